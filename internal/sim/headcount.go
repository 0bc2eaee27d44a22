package sim

import (
	"math"
	"runtime"
	"runtime/metrics"
	"sync/atomic"
)

// A headcount counts goroutines. It tells when the bubble has no plain goroutines. Workers may then pick
// without the conductor, which is several times faster and picks just the same.
//
// Go's counts are those of the whole process, so other tests can make a run seem
// crowded, which only slows it. The count of goroutines created is exact, but
// reading it would grow every fiber's stack. So workers watch the live count,
// and leave it to the conductor if that moves. One goroutine that ends can hide
// another there, so it is trusted only if the previous run was uncrowded.
type headcount struct {
	trusted bool
	crowded bool
	created uint64       // what Go's counts read, if they are all accounted for
	live    atomic.Int64 // never matches unless trusted and uncrowded
	sample  [1]metrics.Sample
}

// bubbleGoroutines is how many goroutines synctest.Test starts for itself.
const bubbleGoroutines = 2

// begin is called just before the bubble starts, and end just after it has ended.
func (c *headcount) begin(trusted bool) {
	c.trusted = trusted
	c.sample[0].Name = "/sched/goroutines-created:goroutines"
	c.created = c.read()
	c.doubt()
	if trusted {
		c.live.Store(int64(runtime.NumGoroutine()))
	}
	c.account(bubbleGoroutines)
}

func (c *headcount) end() (uncrowded bool) { return !c.crowded && c.read() == c.created }

func (c *headcount) read() uint64 {
	metrics.Read(c.sample[:])
	return c.sample[0].Value.Uint64()
}

// account notes goroutines that the run itself has started.
func (c *headcount) account(n int) {
	c.created += uint64(n)
	c.live.Add(int64(n))
}

// take is called by the conductor.
func (c *headcount) take() {
	if !c.trusted || c.crowded || c.alone() {
		return
	}
	if live := runtime.NumGoroutine(); c.read() == c.created {
		c.live.Store(int64(live)) // goroutines have only ended
	} else {
		c.crowd()
	}
}

// crowd notes that from now on there may be plain goroutines.
func (c *headcount) crowd() {
	c.crowded = true
	c.doubt()
}

// doubt stops the live count from being believed until the next exact one.
func (c *headcount) doubt() { c.live.Store(math.MinInt64) }

// alone reports whether nothing can be running but the holder of the baton. Any
// goroutine may call it.
func (c *headcount) alone() bool { return int64(runtime.NumGoroutine()) == c.live.Load() }
