package main

import (
	"context"
	"math/rand/v2"
	"runtime"
	"slices"
	"time"

	"github.com/brew/brew"
	"github.com/brew/brew/inbox"
)

// A check is a figure of brew's that has an upper limit.
type check struct {
	name    string
	limit   float64
	measure func() float64
}

func allChecks() []check {
	return slices.Concat(memoryChecks(), []check{
		growth("fibers", waitingFibers(func(f *brew.Fiber, _ int) { brew.Never[int]().Sync(f) })),
		growthFrom(30_000, "fibers, from 30,000", waitingFibers(func(f *brew.Fiber, _ int) { brew.Never[int]().Sync(f) })),
		growth("timers", waitingFibers(func(f *brew.Fiber, i int) { f.Sleep(time.Hour + time.Duration(i*7919%1000)) })),
		growth("waiters", waitingFibers(func(f *brew.Fiber, _ int) { shut.Wait(f) })),
		growth("nested scopes", nestedScopes),
		growth("queued calls", queuedCalls),
	}, latencyChecks())
}

var shut brew.Gate

// growth compares the time for 100,000 of something with that for 10,000.
func growth(what string, w way) check { return growthFrom(10_000, what, w) }

func growthFrom(n int, what string, w way) check {
	return check{"Scale: time for ten times the " + what + ", as a multiple", 20, func() float64 {
		var ratios []float64
		for range *rounds {
			ratios = append(ratios, float64(w.time(10*n))/float64(w.time(n)))
		}
		return median(ratios)
	}}
}

// waitingFibers parks n fibers and cancels them in no order.
func waitingFibers(wait func(f *brew.Fiber, i int)) way {
	return onFiber(func(f *brew.Fiber, n int) {
		children := make([]*brew.Child[struct{}], n)
		for i := range children {
			//brewvet:ignore the slice does not outlive the scope
			children[i] = f.Go(func(f *brew.Fiber) error {
				wait(f, i)
				return nil
			})
		}
		f.Yield()
		for _, i := range rand.Perm(n) {
			children[i].Cancel()
		}
	})
}

// nestedScopes unwinds through n scopes, each with a cleanup.
var nestedScopes = onFiber(func(f *brew.Fiber, n int) {
	cleaned := 0
	var nest func(depth int) error
	nest = func(depth int) error {
		if depth == n {
			shut.Wait(f)
		}
		return f.Timeout(time.Hour, func() error {
			f.Defer(func() { cleaned++ })
			return nest(depth + 1)
		})
	}
	_ = f.Timeout(0, func() error { return nest(0) })
	expect(cleaned, n)
})

// queuedCalls withdraws n calls in no order.
var queuedCalls = way{"brew", func(n int) {
	c := inbox.NewCalls[int, int](n, inbox.DropNewest)
	cancels := make([]context.CancelFunc, n)
	answers := make([]*brew.Future[int], n)
	for i := range n {
		ctx, cancel := context.WithCancel(context.Background())
		cancels[i] = cancel
		answers[i] = c.Call(ctx, i)
	}
	for _, i := range rand.Perm(n) {
		cancels[i]()
		<-answers[i].Done()
	}
	expect(c.Len(), 0)
}}

func latencyChecks() []check {
	return []check{
		{"Latency: a goroutine beside a busy worker on 1 core, 99th percentile, ms", 1, beside(func(f *brew.Fiber) time.Duration {
			start := time.Now()
			waited, _ := brew.Blocking(f, func(context.Context) (time.Duration, error) { return time.Since(start), nil })
			return waited
		})},
		{"Latency: a post to a busy worker on 1 core, 99th percentile, ms", 1, beside(func(f *brew.Fiber) time.Duration {
			b := inbox.New[time.Time](1, inbox.DropNewest)
			start := time.Now()
			go b.Post(start)
			b.Recv(f)
			return time.Since(start)
		})},
		{"Latency: a busy worker's timers, 99th percentile, ms late", 1, beside(func(f *brew.Fiber) time.Duration {
			start := time.Now()
			f.Sleep(time.Millisecond)
			return time.Since(start) - time.Millisecond
		})},
		{"Idle: CPU used by a worker over 2 s, ms", 5, idleCPU},
	}
}

// beside measures a delay on a worker that two other fibers keep busy.
func beside(delay func(*brew.Fiber) time.Duration) func() float64 {
	return func() float64 {
		defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
		delays := make([]float64, 500)
		onFiber(func(f *brew.Fiber, _ int) {
			for range 2 {
				f.Go(spin, brew.Daemon())
			}
			for i := range delays {
				delays[i] = delay(f).Seconds() * 1000
			}
		}).run(0)
		slices.Sort(delays)
		return delays[len(delays)*99/100]
	}
}

func spin(f *brew.Fiber) error {
	for {
		f.Yield()
	}
}
