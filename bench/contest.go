package main

import (
	"context"
	"fmt"
	"log"
	"math"
	"runtime"
	"slices"
	"time"

	"github.com/brew/brew"
)

// A way is one implementation of some work. It does n operations.
type way struct {
	name string
	run  func(n int)
}

// A contest is brew against its peers on one kind of work.
type contest struct {
	name  string
	goal  float64 // the ratio to reach; 0 for a row that is there for reference
	batch int     // operations come in multiples of this
	brew  way
	peers []way
}

// A result holds median nanoseconds for one operation.
type result struct {
	brew, best float64
	peer       string // the fastest
}

// hold runs the contest. Each round times every way once, so that a disturbance
// of the machine falls on all alike.
func (c contest) hold(procs int) result {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(procs))
	ways := append([]way{c.brew}, c.peers...)
	counts := make([]int, len(ways))
	for i, w := range ways {
		counts[i] = w.calibrate(c.batch, *length)
	}
	timings := make([][]float64, len(ways))
	for range *rounds {
		for i, w := range ways {
			timings[i] = append(timings[i], float64(w.time(counts[i]))/float64(counts[i]))
		}
	}
	r := result{brew: median(timings[0])}
	for i, peer := range c.peers {
		ns := median(timings[i+1])
		if *verbose {
			log.Printf("  %d cores: %s %.0f ns", procs, peer.name, ns)
		}
		if i == 0 || ns < r.best {
			r.best, r.peer = ns, peer.name
		}
	}
	return r
}

func (c contest) goalText() string {
	if c.goal == 0 {
		return "–"
	}
	return fmt.Sprint(c.goal)
}

func (c contest) ratioText(r result) string {
	ratio := math.Round(100*r.best/r.brew) / 100
	return marked(fmt.Sprintf("%.2f", ratio), ratio < c.goal)
}

// calibrate returns a number of operations that take about as long as length.
func (w way) calibrate(batch int, length time.Duration) int {
	n := 4 * batch // several at the least, so that every side has warm pools
	for {
		took := w.time(n)
		if took > length*3/4 {
			return n
		}
		n = batch * (1 + int(float64(n/batch)*min(16, float64(length)/float64(took))))
	}
}

func (w way) time(n int) time.Duration {
	runtime.GC()
	start, used := time.Now(), cpuTime()
	w.run(n)
	if *byCPU {
		return cpuTime() - used
	}
	return time.Since(start)
}

func median(xs []float64) float64 {
	slices.Sort(xs)
	return xs[len(xs)/2]
}

// onFiber is brew's way: main, under a context that can be cancelled.
func onFiber(main func(f *brew.Fiber, n int)) way {
	return cancellable("brew", func(ctx context.Context, n int) {
		must(brew.Run(ctx, func(f *brew.Fiber) error {
			main(f, n)
			return nil
		}))
	})
}

// cancellable is a way that has a context, which ends afterwards.
func cancellable(name string, run func(ctx context.Context, n int)) way {
	return way{name, func(n int) {
		ctx, cancel := context.WithCancel(context.Background())
		defer cancel()
		run(ctx, n)
	}}
}

func must(err error) {
	if err != nil {
		log.Fatalf("bench: %v", err)
	}
}

// The two sizes of item. Neither value fits Go's cache of small integers.
type (
	small struct{ n int64 }
	large struct{ n [32]int64 }
	item  interface{ small | large }
)

// sized names the same contest for each size of item.
func sized(small, large contest) []contest {
	small.name += ", 8 B"
	large.name += ", 256 B"
	return []contest{small, large}
}

func sample[T item]() (v T) {
	switch p := any(&v).(type) {
	case *small:
		p.n = 1 << 40
	case *large:
		p.n[0], p.n[31] = 1<<40, 1<<41
	}
	return v
}

// expect stops the benchmark if a way has not done its work.
func expect[T comparable](got, want T) {
	if got != want {
		log.Fatalf("bench: got %v, want %v", got, want)
	}
}

// send and recv are channel operations that can be cancelled.
func send[T any](ctx context.Context, ch chan<- T, v T) bool {
	select {
	case ch <- v:
		return true
	case <-ctx.Done():
		return false
	}
}

func recv[T any](ctx context.Context, ch <-chan T) (v T, ok bool) {
	select {
	case v, ok = <-ch:
	case <-ctx.Done():
	}
	return v, ok
}
