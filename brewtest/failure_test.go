package brewtest_test

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	"github.com/brew/brew"
	"github.com/brew/brew/brewtest"
	"github.com/brew/brew/internal/testkit"
)

var errLate = errors.New("too late")

// overslept sleeps for 9 ms, and reports whether that took more than 10.
func overslept(f *brew.Fiber) bool {
	began := time.Now()
	f.Sleep(9 * ms)
	return time.Since(began) > 10*ms
}

func failsWhenLate(f *brew.Fiber) error {
	if overslept(f) {
		return errLate
	}
	return nil
}

func TestReportTellsTheStory(t *testing.T) {
	runs := 0
	found := mustFind(t, func(f *brew.Fiber) error {
		runs++
		return failsWhenLate(f)
	})
	testkit.Is(t, found.Err, errLate)
	if found.Schedules < 2 || found.Schedules >= runs {
		t.Errorf("Schedules is %d, after %d runs in all", found.Schedules, runs)
	}
	matches(t, found.Trace, `^too late

main failed at 11 ms.
1 departure from production order:
  1. main's 9 ms sleep at failure_test.go:\d+ woke 2 ms late

Last steps:
  0 s    main  starts
  0 s    main  waits in Sleep at failure_test.go:\d+
  9 ms   main  \* main's 9 ms sleep .*
  11 ms  main  resumes
  11 ms  main  fails: too late

Replay it with:
  BREW_REPLAY=`+found.Token+` go test -run '\^TestReportTellsTheStory\$' (-short )?(-race )?github.com/brew/brew/brewtest$`)
}

func TestPanicIsAFailure(t *testing.T) {
	found := mustFind(t, func(f *brew.Fiber) error {
		f.Brew(func(*brew.Fiber) error { panic("boom") }, brew.Named("fuse"))
		f.Sleep(ms)
		return nil
	})
	testkit.PanicOf(t, found.Err, "boom")
	mentions(t, found.Trace, "It fails in production order", "Logged:", "fiber=fuse")
}

func TestDoublePanicIsAFailure(t *testing.T) {
	found := mustFind(t, func(f *brew.Fiber) error {
		f.Defer(func() { panic("second") })
		panic("first")
	})
	testkit.Is(t, found.Err, brew.ErrDoublePanic)
	if strings.Contains(found.Trace, "goroutine ") {
		t.Errorf("the trace has a stack, which differs from run to run:\n%s", found.Trace)
	}
}

func TestGoexitIsAFailure(t *testing.T) {
	found := mustFind(t, func(*brew.Fiber) error {
		runtime.Goexit()
		return nil
	})
	mentions(t, found.Err.Error(), "Goexit")
}

func TestErrorfFailsTheScheduleAndNotTheTest(t *testing.T) {
	found := mustFind(t, func(f *brew.Fiber) error {
		if overslept(f) {
			brewtest.Errorf(f, "first: %w", errLate)
			brewtest.Errorf(f, "second")
		}
		return nil
	})
	testkit.Is(t, found.Err, errLate)
	mentions(t, found.Trace, "woke 2 ms late", "reports: first: too late at failure_test.go")
}

func TestDeadlockNamesFibersHoldersAndTheCycle(t *testing.T) {
	found := mustFind(t, func(f *brew.Fiber) error {
		lock := brew.NewMutex(0)
		start(f, func(f *brew.Fiber) { f.Select(brew.NewChan[int](0).RecvEvent().Into(nil)) }, brew.Named("bystander"))
		lock.With(f, func(*int) {
			_, _ = f.Go(func(f *brew.Fiber) error {
				lock.With(f, func(*int) {})
				return nil
			}, brew.Named("helper"), brew.Thread()).Join(f)
		})
		return nil
	})
	testkit.Is(t, found.Err, brewtest.ErrDeadlock)
	matches(t, found.Err.Error(), `
cycle: main -> helper -> main
  main waits in Child.Join at failure_test.go:\d+ for helper
  helper waits in Mutex.With at failure_test.go:\d+, held by main
other fibers:
  bystander waits in Chan.RecvEvent at failure_test.go:\d+$`)
}

func TestStuckRunsAreTakenDownWhole(t *testing.T) {
	spin := func(f *brew.Fiber) error {
		for {
			f.Yield()
		}
	}
	for name, stuck := range map[string]struct {
		body func(*brew.Fiber) error
		want error
	}{
		"parked": {testkit.Forever, brewtest.ErrDeadlock},
		"asleep for years": {func(f *brew.Fiber) error {
			f.Sleep(2 * 365 * 24 * time.Hour)
			return nil
		}, brewtest.ErrDeadlock},
		"in cleanup": {func(f *brew.Fiber) error {
			f.Defer(func() { _ = testkit.Forever(f) })
			defer f.Sleep(time.Second)
			return nil
		}, brewtest.ErrDeadlock},
		"in Blocking": {func(f *brew.Fiber) error {
			return f.Blocking(func(ctx context.Context) error {
				<-ctx.Done()
				return ctx.Err()
			})
		}, brewtest.ErrDeadlock},
		"in Graceful": {func(f *brew.Fiber) error {
			return f.Graceful(time.Hour, func() {}, func() error { return testkit.Forever(f) })
		}, brewtest.ErrDeadlock},
		"yielding": {spin, brewtest.ErrStepLimit},
		"polling": {func(f *brew.Fiber) error {
			for {
				_ = f.Cause()
			}
		}, brewtest.ErrStepLimit},
		"recovering": {func(f *brew.Fiber) error {
			for {
				testkit.Recovered(func() { _ = testkit.Forever(f) })
			}
		}, brewtest.ErrDeadlock},
	} {
		t.Run(name, func(t *testing.T) {
			testkit.EachPlacement(t, func(t *testing.T, placed brew.ChildOption) {
				defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
				open := 0
				found := mustFind(t, func(f *brew.Fiber) error {
					return f.Shield(func() error {
						f.Go(func(f *brew.Fiber) error {
							open++
							f.Defer(func() { open-- })
							return f.Shield(func() error { return stuck.body(f) })
						}, placed)
						return nil
					})
				}, brewtest.MaxSteps(1000))
				testkit.Is(t, found.Err, stuck.want)
				testkit.Equal(t, open, 0)
			})
		})
	}
}

func TestFiberBlockedInPlainGoIsNamed(t *testing.T) {
	found := mustFind(t, func(f *brew.Fiber) error {
		f.Yield()
		select {}
	})
	testkit.Is(t, found.Err, brewtest.ErrDeadlock)
	mentions(t, found.Err.Error(), "main is blocked in plain Go code", "Yield at failure_test.go")
}

func TestDeadlockBehindAGoroutinesTickerIsFound(t *testing.T) {
	if !*thorough {
		t.Skip("needs -thorough: it takes many seconds to give up on the year")
	}
	found := mustFind(t, func(f *brew.Fiber) error {
		ctx := f.Context()
		go func() {
			for ctx.Err() == nil {
				time.Sleep(ms)
			}
		}()
		return testkit.Forever(f)
	})
	testkit.Is(t, found.Err, brewtest.ErrDeadlock)
}

func TestLeakNamesTheGoroutine(t *testing.T) {
	found := mustFind(t, func(*brew.Fiber) error {
		go func() { time.Sleep(time.Hour) }()
		return nil
	})
	testkit.Is(t, found.Err, brewtest.ErrLeak)
	matches(t, found.Err.Error(), `\n  a goroutine in sleep at failure_test.go:\d+, started at failure_test.go:\d+$`)
}

func TestFailingTheTestEndsTheSearch(t *testing.T) {
	for name, want := range map[string]struct {
		fail   func(*testing.T, ...any)
		goesOn bool
	}{"Error": {(*testing.T).Error, true}, "Fatal": {(*testing.T).Fatal, false}} {
		t.Run(name, func(t *testing.T) {
			if inChild() {
				brewtest.Explore(t, func(f *brew.Fiber) error {
					if overslept(f) {
						want.fail(t, "overslept")
					}
					return nil
				}, brewtest.Schedules(200))
				t.Log("went on")
				return
			}
			output, passed := runChild(t)
			testkit.Equal(t, passed, false)
			testkit.Equal(t, strings.Contains(output, "went on"), want.goesOn)
			mentions(t, output, "overslept", "the test failed", "ms late", "not shrunk")

			output, _ = runChild(t, matches(t, output, `BREW_REPLAY=\S+`)[0])
			mentions(t, output, "schedule 1 failed: the test failed")
		})
	}
}

func TestSkipInAFiberSkipsTheTest(t *testing.T) {
	var inner *testing.T
	t.Run("inner", func(t *testing.T) {
		inner = t
		brewtest.Explore(t, func(*brew.Fiber) error {
			t.Skip("not today")
			return nil
		})
		t.Error("the test went on")
	})
	testkit.Equal(t, inner.Skipped(), true)
}

func TestExhaustiveSaysWhatItCovered(t *testing.T) {
	if inChild() {
		twoSleeps := func(f *brew.Fiber) error {
			f.Sleep(ms)
			f.Sleep(ms)
			return nil
		}
		brewtest.Explore(t, twoSleeps, brewtest.Exhaustive(1))
		brewtest.Explore(t, twoSleeps, brewtest.Exhaustive(2), brewtest.Schedules(36))
		brewtest.Explore(t, twoSleeps, brewtest.Exhaustive(2), brewtest.Schedules(35))
		for _, body := range []func(*brew.Fiber){
			func(f *brew.Fiber) { f.Rand() },
			func(f *brew.Fiber) { _ = f.Blocking(func(context.Context) error { return nil }) },
			func(f *brew.Fiber) { start(f, func(*brew.Fiber) {}, brew.Thread()) },
		} {
			brewtest.Explore(t, func(f *brew.Fiber) error {
				body(f)
				return nil
			}, brewtest.Exhaustive(9))
		}
		first := true
		brewtest.Explore(t, func(f *brew.Fiber) error {
			if first {
				first = false
				f.Sleep(ms)
			}
			return nil
		}, brewtest.Exhaustive(1))
		return
	}
	output, passed := runChild(t)
	testkit.Equal(t, passed, true)
	mentions(t, output,
		" complete: covered every schedule within 1 departure (11 schedules); some with more remain",
		" complete: covered every schedule that the program has (36 schedules)",
		"incomplete: 35 schedules passed", "because the program does not repeat itself",
		"because the program draws random numbers", "because plain goroutines took part", "but workers change over only at")
	testkit.Equal(t, strings.Count(output, "every schedule that the program has"), 1)
}

func TestLoggerGetsEverySchedulesRecords(t *testing.T) {
	log := new(testkit.Log)
	brewtest.Explore(t, func(f *brew.Fiber) error {
		_ = f.Scope(func() error {
			f.Brew(func(*brew.Fiber) error { return errLate })
			f.Yield()
			return nil
		})
		return nil
	}, brewtest.Schedules(2), brewtest.Logger(log.Logger()))
	log.Want(t, "too late", "too late")
}

func TestMisuseIsRefused(t *testing.T) {
	testkit.Misuse(t, "Schedules", func() { brewtest.Schedules(0) })
	testkit.Misuse(t, "MaxSteps", func() { brewtest.MaxSteps(0) })
	testkit.Misuse(t, "Exhaustive", func() { brewtest.Exhaustive(-1) })
	testkit.Misuse(t, "nil function", func() { brewtest.Run(t, nil) })
	testkit.Misuse(t, "nil function", func() { brewtest.Run(t, failsWhenLate, nil) })
	synctest.Test(t, func(t *testing.T) {
		testkit.Misuse(t, "inside a synctest bubble", func() { brewtest.Run(t, failsWhenLate) })
	})
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		testkit.Misuse(t, "brewtest.Errorf", func() { brewtest.Errorf(f, "outside") })
	})
}

func TestLongListsAreCut(t *testing.T) {
	found := mustFind(t, func(f *brew.Fiber) error {
		g := brew.NewGroup[int](f)
		for i := range 2000 {
			g.Go(func(f *brew.Fiber) (int, error) { return 0, testkit.Forever(f) }, brew.Named(fmt.Sprint("n", i)))
		}
		_, err := g.WaitAll(f)
		return err
	})
	mentions(t, found.Trace, "for n0, n1, n2 and 1997 more", "\n  and 1951 more\n")
	if lines := strings.Count(found.Trace, "\n"); lines > 100 {
		t.Errorf("the report has %d lines", lines)
	}
}
