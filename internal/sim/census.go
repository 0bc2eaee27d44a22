package sim

import (
	"math"
	"runtime"
	"runtime/metrics"
	"sync/atomic"
)

// A census tells when the bubble has no plain goroutines. Workers may then pick
// without the conductor, which is several times faster and picks just the same.
//
// Go's counts are those of the whole process, so other tests can make a run seem
// crowded, which only slows it. The count of goroutines created is exact, but
// reading it would grow every fiber's stack. So only the conductor does, and
// workers watch the live count in between. One goroutine that ends can hide
// another there, so that is trusted only if the previous run was uncrowded too.
type census struct {
	trusted bool
	crowded bool
	created uint64       // what Go's counts read, if they are all accounted for
	live    atomic.Int64 // never matches unless trusted and uncrowded
	sample  [1]metrics.Sample
}

func (c *census) begin(trusted bool) {
	c.trusted = trusted
	c.live.Store(math.MinInt64)
	c.sample[0].Name = "/sched/goroutines-created:goroutines"
	c.created = c.read()
}

func (c *census) read() uint64 {
	metrics.Read(c.sample[:])
	return c.sample[0].Value.Uint64()
}

// account notes goroutines that the run itself has started.
func (c *census) account(n int) {
	c.created += uint64(n)
	c.live.Add(int64(n))
}

// take is called by the conductor.
func (c *census) take() {
	live := runtime.NumGoroutine()
	if c.crowded || c.read() != c.created {
		c.crowd()
	} else if c.trusted {
		c.live.Store(int64(live))
	}
}

// crowd notes that from now on there may be plain goroutines.
func (c *census) crowd() {
	c.crowded = true
	c.live.Store(math.MinInt64)
}

// alone reports whether nothing can be running but the holder of the baton. Any
// goroutine may call it.
func (c *census) alone() bool { return int64(runtime.NumGoroutine()) == c.live.Load() }
