package brew_test

import (
	"context"
	"errors"
	"runtime"
	"testing"
	"time"

	"github.com/brew/brew"
	"github.com/brew/brew/internal/testkit"
)

// tick is the unit of virtual time in which tests order what happens.
const tick = time.Second

var (
	errA   = errors.New("failure A")
	errB   = errors.New("failure B")
	errC   = errors.New("failure C")
	errWhy = errors.New("the reason to cancel")
)

// runPlaced runs main twice on virtual time: placed first leaves a child on its
// parent's worker, and then gives it a thread.
func runPlaced(t *testing.T, main func(t *testing.T, f *brew.Fiber, placed brew.ChildOption, log *testkit.Log)) {
	t.Helper()
	testkit.EachPlacement(t, func(t *testing.T, placed brew.ChildOption) {
		testkit.RunLogged(t, func(t *testing.T, f *brew.Fiber, log *testkit.Log) { main(t, f, placed, log) })
	})
}

// stopwatch returns a function that tells the time since this call.
func stopwatch() func() time.Duration {
	start := time.Now()
	return func() time.Duration { return time.Since(start) }
}

func succeed() error { return nil }

func returnAfter(d time.Duration, err error) func(*brew.Fiber) error {
	return func(f *brew.Fiber) error {
		f.Sleep(d)
		return err
	}
}

func resultAfter(d time.Duration, v int, err error) func(*brew.Fiber) (int, error) {
	return func(f *brew.Fiber) (int, error) {
		f.Sleep(d)
		return v, err
	}
}

func panicAfter(d time.Duration, value any) func(*brew.Fiber) error {
	return func(f *brew.Fiber) error {
		f.Sleep(d)
		panic(value)
	}
}

// valued turns a body into one that gives 0.
func valued(body func(*brew.Fiber) error) func(*brew.Fiber) (int, error) {
	return func(f *brew.Fiber) (int, error) { return 0, body(f) }
}

// traced returns a body that sleeps for d, and records whether it got through.
func traced(trace *testkit.Trace, name string, d time.Duration) func(*brew.Fiber) error {
	return func(f *brew.Fiber) error {
		outcome := " canceled"
		defer func() { trace.Add(name + outcome) }()
		f.Sleep(d)
		outcome = " done"
		return nil
	}
}

// noting returns a body that records step, and never parks.
func noting(trace *testkit.Trace, step string) func(*brew.Fiber) error {
	return func(*brew.Fiber) error {
		trace.Add(step)
		return nil
	}
}

// stubborn returns a body that takes d whether or not it is cancelled.
func stubborn(d time.Duration, err error) func(*brew.Fiber) error {
	return func(f *brew.Fiber) error {
		return f.Shield(func() error { return returnAfter(d, err)(f) })
	}
}

// canceledAfter calls fn in a scope that a plain goroutine cancels after d, with
// errWhy.
func canceledAfter(f *brew.Fiber, d time.Duration, fn func() error) error {
	return f.Scope(func() error {
		cancel := f.Canceler()
		timer := time.AfterFunc(d, func() { cancel(errWhy) })
		f.Defer(func() { timer.Stop() })
		return fn()
	})
}

// withCancelPending calls fn in a scope that has been cancelled with errWhy.
func withCancelPending(f *brew.Fiber, fn func() error) error {
	return f.Scope(func() error {
		f.Canceler()(errWhy)
		return fn()
	})
}

// runAlone calls brew.Run with a captured log, and also returns what it panicked with.
func runAlone(log *testkit.Log, main func(*brew.Fiber) error) (panicked, err error) {
	panicked, _ = testkit.Recovered(func() { err = brew.Run(context.Background(), main, log.Option()) }).(error)
	return panicked, err
}

// atDepth calls fn below that many frames.
//
//go:noinline
func atDepth(frames int, fn func()) {
	if frames == 0 {
		fn()
		return
	}
	atDepth(frames-1, fn)
}

// liveHeap returns the bytes in use after a collection.
func liveHeap() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}
