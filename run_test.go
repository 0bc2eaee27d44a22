package brew_test

import (
	"context"
	stdlog "log"
	"log/slog"
	"runtime"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	"github.com/brew/brew"
	. "github.com/brew/brew/internal/fixture"
	"github.com/brew/brew/internal/testkit"
)

func TestRunReturnsTheErrorOfMain(t *testing.T) {
	testkit.NoError(t, brew.Run(t.Context(), ReturnAfter(0, nil)))
	testkit.Equal(t, brew.Run(t.Context(), ReturnAfter(0, ErrA)), ErrA)
}

func TestRunWaitsForEverythingThatItStarted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var trace testkit.Trace
		err := brew.Run(t.Context(), func(f *brew.Fiber) error {
			f.Brew(Traced(&trace, "fiber", Tick))
			f.Brew(func(f *brew.Fiber) error {
				f.Brew(Traced(&trace, "thread", 2*Tick), brew.Thread())
				return nil
			}, brew.Thread())
			f.Brew(func(f *brew.Fiber) error {
				return f.Blocking(func(context.Context) error {
					time.Sleep(3 * Tick)
					trace.Add("goroutine")
					return nil
				})
			}, brew.Daemon())
			f.Yield()
			return nil
		})
		testkit.NoError(t, err)
		trace.Want(t, "fiber done", "thread done", "goroutine")
	})
}

// busyMain switches between fibers, threads and goroutines, on the real clock.
func busyMain(f *brew.Fiber) error {
	f.Go(testkit.Forever, brew.Daemon())
	f.Go(ReturnAfter(time.Microsecond, nil), brew.Thread())
	f.Go(ReturnAfter(time.Microsecond, nil))
	f.Yield()
	return f.Blocking(func(context.Context) error { return nil })
}

func TestRunLeavesNoGoroutineBehind(t *testing.T) {
	before := goleak.IgnoreCurrent()
	testkit.NoError(t, brew.Run(t.Context(), busyMain))
	goleak.VerifyNone(t, before, ignoreHostEvents)
}

func TestRunWorksFromManyGoroutinesAndLockedThreads(t *testing.T) {
	var runs sync.WaitGroup
	for i := range 16 {
		runs.Go(func() {
			if i%2 == 0 {
				runtime.LockOSThread()
				defer runtime.UnlockOSThread()
			}
			testkit.NoError(t, brew.Run(t.Context(), busyMain))
		})
	}
	runs.Wait()
}

func TestRunWorksInsideAnotherRun(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		testkit.Equal(t, brew.Run(f.Context(), ReturnAfter(Tick, ErrA)), ErrA)
		err := f.Timeout(Tick, func() error {
			return f.Blocking(func(ctx context.Context) error { return brew.Run(ctx, testkit.Forever) })
		})
		testkit.Equal(t, err, context.DeadlineExceeded)
	})
}

func TestEndOfTheContextCancelsTheRootWithItsCause(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var trace testkit.Trace
		ctx, cancel := context.WithCancelCause(t.Context())
		time.AfterFunc(Tick, func() { cancel(ErrWhy) })
		err := brew.Run(ctx, func(f *brew.Fiber) error {
			f.Defer(func() { testkit.Equal(t, f.Cause(), ErrWhy) })
			f.Brew(Traced(&trace, "child", 2*Tick))
			return testkit.Forever(f)
		})
		testkit.Is(t, err, brew.ErrCanceled, context.Canceled, ErrWhy)
		trace.Want(t, "child canceled")
	})
}

func TestDeadlineOfTheContextCancelsARootThatOnlyWaitsForChildren(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, stop := context.WithTimeout(t.Context(), Tick)
		defer stop()
		err := brew.Run(ctx, func(f *brew.Fiber) error {
			f.Brew(testkit.Forever)
			return nil
		})
		testkit.Is(t, err, brew.ErrCanceled, context.DeadlineExceeded)
	})
}

func TestRunWithAnEndedContextRunsToTheFirstPark(t *testing.T) {
	ctx, cancel := context.WithCancelCause(t.Context())
	cancel(ErrWhy)
	var trace testkit.Trace
	testkit.NoError(t, brew.Run(ctx, Noting(&trace, "ran")))
	testkit.Is(t, brew.Run(ctx, Traced(&trace, "sleep", time.Hour)), brew.ErrCanceled, ErrWhy)
	trace.Want(t, "ran", "sleep canceled")
}

func TestFailuresGoToTheDefaultLogger(t *testing.T) {
	var log testkit.Log
	// Setting the default also redirects package log, for good.
	defer stdlog.SetOutput(stdlog.Writer())
	defer stdlog.SetFlags(stdlog.Flags())
	defer slog.SetDefault(slog.Default())
	slog.SetDefault(log.Logger())
	err := brew.Run(t.Context(), func(f *brew.Fiber) error {
		f.Brew(ReturnAfter(0, ErrA))
		f.Yield()
		return nil
	})
	testkit.Equal(t, err, ErrA)
	log.Want(t, "failure A")
}
