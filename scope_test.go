package brew_test

import (
	"context"
	"testing"
	"time"

	"github.com/brew/brew"
	. "github.com/brew/brew/internal/fixture"
	"github.com/brew/brew/internal/testkit"
)

// scopeKinds open each kind of scope, with nothing that would cancel it.
var scopeKinds = map[string]func(f *brew.Fiber, fn func(*brew.Fiber) error) error{
	"Scope": func(f *brew.Fiber, fn func(*brew.Fiber) error) error {
		return f.Scope(func() error { return fn(f) })
	},
	"Shield": func(f *brew.Fiber, fn func(*brew.Fiber) error) error {
		return f.Shield(func() error { return fn(f) })
	},
	"Contained": func(f *brew.Fiber, fn func(*brew.Fiber) error) error {
		return f.Contained(func() error { return fn(f) })
	},
	"Timeout": func(f *brew.Fiber, fn func(*brew.Fiber) error) error {
		return f.Timeout(time.Hour, func() error { return fn(f) })
	},
	"WithContext": func(f *brew.Fiber, fn func(*brew.Fiber) error) error {
		return f.WithContext(context.Background(), func() error { return fn(f) })
	},
	"Graceful": func(f *brew.Fiber, fn func(*brew.Fiber) error) error {
		return f.Graceful(Tick, func() {}, func() error { return fn(f) })
	},
	"child": func(f *brew.Fiber, fn func(*brew.Fiber) error) error {
		_, err := brew.Start(f, Valued(fn)).Join(f)
		return err
	},
	"thread": func(f *brew.Fiber, fn func(*brew.Fiber) error) error {
		_, err := brew.Start(f, Valued(fn), brew.Thread()).Join(f)
		return err
	},
}

func TestNilReturnJoinsAndCleansUpNewestFirst(t *testing.T) {
	for name, open := range scopeKinds {
		t.Run(name, func(t *testing.T) {
			RunPlaced(t, func(t *testing.T, f *brew.Fiber, placed brew.ChildOption, _ *testkit.Log) {
				var trace testkit.Trace
				testkit.NoError(t, open(f, func(f *brew.Fiber) error {
					defer trace.Add("defer")
					f.Defer(trace.Step("cleanup 1"))
					f.Brew(Traced(&trace, "brew", 4*Tick), placed)
					f.Defer(trace.Step("cleanup 2"))
					group := brew.NewGroup[int](f)
					f.Defer(trace.Step("cleanup 3"))
					f.Go(Traced(&trace, "go", 2*Tick), placed)
					f.Defer(trace.Step("cleanup 4"))
					brew.Start(f, Valued(Traced(&trace, "start", Tick)), placed)
					f.Defer(trace.Step("cleanup 5"))
					group.Go(Valued(Traced(&trace, "member", 3*Tick)), placed)
					return nil
				}))
				trace.Want(t, "defer", "cleanup 5", "start done", "cleanup 4", "go done",
					"cleanup 3", "member done", "cleanup 2", "brew done", "cleanup 1")
			})
		})
	}
}

func TestUnstartedChildRunsAfterTheBodysLastStatement(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		var trace testkit.Trace
		testkit.NoError(t, f.Scope(func() error {
			f.Brew(Noting(&trace, "child"))
			trace.Add("last statement")
			return nil
		}))
		trace.Want(t, "last statement", "child")
	})
}

func TestChildrenAndCleanupsJoinTheInnermostOpenScope(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		var trace testkit.Trace
		testkit.NoError(t, f.Scope(func() error {
			f.Brew(Traced(&trace, "outer child", 2*Tick))
			f.Defer(trace.Step("outer cleanup"))
			defer trace.Add("between")
			return f.Scope(func() error {
				f.Defer(trace.Step("inner cleanup"))
				f.Brew(Traced(&trace, "inner child", Tick))
				return nil
			})
		}))
		trace.Want(t, "inner child done", "inner cleanup", "between", "outer cleanup", "outer child done")
	})
}

func TestWhatACleanupStartsEndsBeforeOlderCleanupsRun(t *testing.T) {
	RunPlaced(t, func(t *testing.T, f *brew.Fiber, placed brew.ChildOption, log *testkit.Log) {
		var trace testkit.Trace
		err := f.Scope(func() error {
			f.Defer(trace.Step("older"))
			f.Defer(func() {
				f.Defer(trace.Step("nested"))
				f.Brew(Traced(&trace, "child", 2*Tick), placed)
				f.Brew(ReturnAfter(Tick, ErrA), placed)
			})
			return ErrB
		})
		testkit.Is(t, err, ErrA, ErrB)
		trace.Want(t, "child done", "nested", "older")
		log.Want(t)
	})
}

func TestAbruptExitCancelsAllChildrenNewestFirstAndThenWalks(t *testing.T) {
	for name, leave := range AbruptExits {
		t.Run(name, func(t *testing.T) {
			testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
				var trace testkit.Trace
				err := f.Contained(func() error {
					f.Defer(trace.Step("cleanup 1"))
					f.Brew(Traced(&trace, "a", Tick))
					group := brew.NewGroup[int](f)
					f.Go(Traced(&trace, "d", Tick))
					group.Go(Valued(Traced(&trace, "b", Tick)))
					group.Go(Valued(Traced(&trace, "c", Tick)))
					f.Defer(trace.Step("cleanup 2"))
					brew.Start(f, Valued(Traced(&trace, "e", Tick)))
					f.Defer(trace.Step("cleanup 3"))
					f.Yield()
					return leave(f)
				})
				testkit.Equal(t, err != nil, true)
				trace.Want(t, "cleanup 3", "e canceled", "d canceled", "c canceled", "b canceled", "a canceled", "cleanup 2", "cleanup 1")
			})
		})
	}
}

func TestAbruptExitStillWaitsForEveryChild(t *testing.T) {
	for name, leave := range AbruptExits {
		t.Run(name, func(t *testing.T) {
			RunPlaced(t, func(t *testing.T, f *brew.Fiber, placed brew.ChildOption, _ *testkit.Log) {
				elapsed := Stopwatch()
				_ = f.Contained(func() error {
					f.Brew(Stubborn(2*Tick, nil), placed)
					f.Defer(func() { testkit.Equal(t, elapsed(), Tick) })
					f.Brew(Stubborn(Tick, nil), placed)
					return leave(f)
				})
				testkit.Equal(t, elapsed(), 2*Tick)
			})
		})
	}
}

func TestPanicMetDuringTheWalkCancelsTheRest(t *testing.T) {
	sources := map[string]func(*brew.Fiber, brew.ChildOption){
		"Brew":  func(f *brew.Fiber, placed brew.ChildOption) { f.Brew(PanicAfter(Tick, "boom"), placed) },
		"Start": func(f *brew.Fiber, placed brew.ChildOption) { brew.Start(f, Valued(PanicAfter(Tick, "boom")), placed) },
		"group": func(f *brew.Fiber, placed brew.ChildOption) {
			brew.NewGroup[int](f).Go(Valued(PanicAfter(Tick, "boom")), placed)
		},
		"cleanup": func(f *brew.Fiber, _ brew.ChildOption) { f.Defer(func() { _ = PanicAfter(Tick, "boom")(f) }) },
	}
	for name, add := range sources {
		t.Run(name, func(t *testing.T) {
			RunPlaced(t, func(t *testing.T, f *brew.Fiber, placed brew.ChildOption, _ *testkit.Log) {
				var trace testkit.Trace
				err := f.Contained(func() error {
					f.Brew(Traced(&trace, "older", time.Hour), placed)
					f.Defer(func() {
						f.Sleep(Tick)
						trace.Add("cleanup")
					})
					add(f, placed)
					return nil
				})
				testkit.IsPanic(t, err, "boom")
				trace.Want(t, "older canceled", "cleanup")
			})
		})
	}
}

func TestCancelWhileTheWalkWaitsCancelsTheRest(t *testing.T) {
	RunPlaced(t, func(t *testing.T, f *brew.Fiber, placed brew.ChildOption, _ *testkit.Log) {
		var trace testkit.Trace
		elapsed := Stopwatch()
		err := CanceledAfter(f, Tick, func() error {
			_ = f.Scope(func() error {
				f.Defer(trace.Step("cleanup"))
				f.Brew(Traced(&trace, "older", time.Hour), placed)
				f.Brew(Stubborn(2*Tick, nil), placed)
				return nil
			})
			t.Error("the inner scope returned")
			return nil
		})
		testkit.Is(t, err, brew.ErrCanceled, ErrWhy)
		testkit.Equal(t, elapsed(), 2*Tick)
		trace.Want(t, "older canceled", "cleanup")
	})
}

func TestErrorMetDuringTheWalkIsOnlyCollected(t *testing.T) {
	RunPlaced(t, func(t *testing.T, f *brew.Fiber, placed brew.ChildOption, _ *testkit.Log) {
		var trace testkit.Trace
		err := f.Scope(func() error {
			f.Brew(Traced(&trace, "older", 3*Tick), placed)
			brew.Start(f, ResultAfter(2*Tick, 0, ErrB), placed)
			f.Brew(ReturnAfter(Tick, ErrA), placed)
			return nil
		})
		testkit.Is(t, err, ErrA, ErrB)
		trace.Want(t, "older done")
	})
}

func TestScopesNestDeeply(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		const depth = 200
		cleaned := 0
		var nest func(level int) error
		nest = func(level int) error {
			if level == depth {
				return testkit.Forever(f)
			}
			return f.Scope(func() error {
				f.Defer(func() {
					cleaned++
					testkit.Equal(t, cleaned, depth-level)
				})
				return nest(level + 1)
			})
		}
		for range 2 {
			cleaned = 0
			testkit.Equal(t, f.Timeout(Tick, func() error { return nest(0) }), context.DeadlineExceeded)
			testkit.Equal(t, cleaned, depth)
		}
	})
}

func TestScopeLeavesNothingToTheNextOneInItsPlace(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		var staleCancel context.CancelCauseFunc
		earlier := []func(){
			func() { _ = f.Timeout(Tick, func() error { return testkit.Forever(f) }) },
			func() { _ = f.Timeout(Tick, func() error { return nil }) },
			func() { _ = f.Shield(func() error { return ErrA }) },
			func() {
				_ = f.Scope(func() error {
					f.Brew(testkit.Forever)
					return ErrA
				})
			},
			func() { _ = f.Contained(func() error { panic("boom") }) },
			func() { _ = WithCancelPending(f, func() error { return nil }) },
			func() {
				ctx, cancel := context.WithCancel(t.Context())
				_ = f.WithContext(ctx, func() error {
					f.Yield()
					cancel()
					return nil
				})
			},
		}
		for _, run := range earlier {
			_ = f.Scope(func() error {
				staleCancel = f.Canceler()
				return nil
			})
			run()
			testkit.NoError(t, f.Scope(func() error {
				staleCancel(ErrWhy)
				WantDeadline(t, f.Context(), time.Time{})
				f.Brew(ReturnAfter(2*Tick, nil))
				return ReturnAfter(2*Tick, nil)(f)
			}))
			run()
			testkit.Equal(t, testkit.Recovered(func() { _ = f.Scope(func() error { panic("mine") }) }), "mine")
			run()
			testkit.NoError(t, f.Timeout(0, Succeed))
			run()
			testkit.Is(t, WithCancelPending(f, func() error { return testkit.Forever(f) }), brew.ErrCanceled, ErrWhy)
		}
	})
}
