package tests

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/brew/brew"
	"github.com/brew/brew/inbox"
	. "github.com/brew/brew/internal/fixture"
	"github.com/brew/brew/internal/testkit"
)

// parks wait in each way that a cancel can end, for at least an hour.
var parks = map[string]func(*brew.Fiber){
	"Sleep":            func(f *brew.Fiber) { f.Sleep(time.Hour) },
	"Join":             func(f *brew.Fiber) { _, _ = f.Go(testkit.Forever).Join(f) },
	"Join of a thread": func(f *brew.Fiber) { _, _ = f.Go(testkit.Forever, brew.Thread()).Join(f) },
	"Child.Done":       func(f *brew.Fiber) { f.Go(testkit.Forever).Done().Sync(f) },
	"scope exit": func(f *brew.Fiber) {
		_ = f.Scope(func() error {
			f.Brew(testkit.Forever)
			return nil
		})
	},
	"scope exit with a group": func(f *brew.Fiber) {
		_ = f.Scope(func() error {
			endlessGroup(f)
			return nil
		})
	},
	"Group.Next":      func(f *brew.Fiber) { endlessGroup(f).Next(f) },
	"Group.NextEvent": func(f *brew.Fiber) { endlessGroup(f).NextEvent().Sync(f) },
	"Group.WaitAll":   func(f *brew.Fiber) { _, _ = endlessGroup(f).WaitAll(f) },
	"Race":            func(f *brew.Fiber) { _, _ = brew.Race(f, Valued(testkit.Forever), Valued(testkit.Forever)) },
	"Map": func(f *brew.Fiber) {
		_, _ = brew.Map(f, 2, make([]int, 3), func(f *brew.Fiber, _ int) (int, error) { return 0, testkit.Forever(f) })
	},
	"MapChan": func(f *brew.Fiber) {
		_ = brew.MapChan(f, 2, brew.NewChan[int](0), brew.NewChan[int](0), func(*brew.Fiber, int) (int, error) { return 0, nil })
	},
	"RecvFrom":     func(f *brew.Fiber) { brew.RecvFrom(f, make(chan int)) },
	"SendTo":       func(f *brew.Fiber) { brew.SendTo(f, make(chan int), 1) },
	"FromChan":     func(f *brew.Fiber) { brew.FromChan(f, make(chan int)).Recv(f) },
	"Gate":         func(f *brew.Fiber) { new(brew.Gate).Wait(f) },
	"Send":         func(f *brew.Fiber) { brew.NewChan[int](0).Send(f, 1) },
	"Recv":         func(f *brew.Fiber) { brew.NewChan[int](0).Recv(f) },
	"Never":        func(f *brew.Fiber) { brew.Never[int]().Sync(f) },
	"After":        func(f *brew.Fiber) { brew.After(time.Hour).Sync(f) },
	"empty Select": func(f *brew.Fiber) { f.Select() },
	"Select": func(f *brew.Fiber) {
		f.Select(brew.After(time.Hour).Into(nil), brew.NewChan[int](0).RecvEvent().Into(nil))
	},
	"Semaphore": func(f *brew.Fiber) {
		permits := brew.NewSemaphore(1)
		permits.Acquire(f)
		permits.Acquire(f)
	},
	"Mutex": func(f *brew.Fiber) {
		mu := brew.NewMutex(0)
		f.Brew(func(f *brew.Fiber) error {
			mu.With(f, func(*int) { _ = testkit.Forever(f) })
			return nil
		})
		f.Yield()
		mu.With(f, func(*int) {})
	},
	"Future": func(f *brew.Fiber) {
		future, _ := brew.NewFuture[int]()
		_, _ = future.Wait(f)
	},
	"Inbox.Recv": func(f *brew.Fiber) { inbox.New[int](1, inbox.DropNewest).Recv(f) },
	"Calls.Do":   func(f *brew.Fiber) { _, _ = inbox.NewCalls[int, int](1, inbox.DropNewest).Do(f, 1) },
}

func endlessGroup(f *brew.Fiber) *brew.Group[int] {
	group := brew.NewGroup[int](f)
	group.Go(Valued(testkit.Forever))
	return group
}

func TestCancelEndsEveryKindOfPark(t *testing.T) {
	for name, park := range parks {
		t.Run(name, func(t *testing.T) {
			RunPlaced(t, func(t *testing.T, f *brew.Fiber, placed brew.ChildOption, _ *testkit.Log) {
				var trace testkit.Trace
				body := func(f *brew.Fiber) error {
					f.Defer(trace.Step("Defer"))
					defer trace.Add("defer")
					park(f)
					trace.Add("returned")
					return nil
				}
				elapsed := Stopwatch()
				for _, delay := range []time.Duration{0, Tick} { // before the park, and during it
					child := f.Go(body, placed)
					f.Sleep(delay)
					child.Canceler()(ErrWhy)
					_, err := child.Join(f)
					testkit.Is(t, err, brew.ErrCanceled, ErrWhy)
					trace.Want(t, "defer", "Defer")

					testkit.Equal(t, f.Timeout(delay, func() error { return body(f) }), context.DeadlineExceeded)
					trace.Want(t, "defer", "Defer")
				}
				testkit.Equal(t, elapsed(), 2*Tick)
				f.Sleep(2 * time.Hour) // nothing is left to wake the fiber early
				testkit.Equal(t, elapsed(), 2*Tick+2*time.Hour)
			})
		})
	}
}

func TestYieldSeesACancelThatComesBeforeOrDuringIt(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		var trace testkit.Trace
		yielder := func(f *brew.Fiber) error {
			trace.Add("before")
			f.Yield()
			return Noting(&trace, "after")(f)
		}
		during := f.Go(yielder)
		f.Yield()
		during.Cancel()
		_, err := during.Join(f)
		testkit.Is(t, err, brew.ErrCanceled)
		testkit.Is(t, WithCancelPending(f, func() error { return yielder(f) }), brew.ErrCanceled)
		trace.Want(t, "before", "before")
	})
}

func TestChildCanceledBeforeItStartsRunsToItsFirstRealPark(t *testing.T) {
	RunPlaced(t, func(t *testing.T, f *brew.Fiber, placed brew.ChildOption, _ *testkit.Log) {
		var trace testkit.Trace
		parker := f.Go(func(f *brew.Fiber) error {
			f.Sleep(0)
			trace.Add(brew.Always("ready operation").Sync(f))
			return Traced(&trace, "park", Tick)(f)
		}, placed)
		parker.Cancel()
		finisher := brew.Start(f, ResultAfter(0, 7, nil), placed)
		finisher.Cancel()

		_, err := parker.Join(f)
		testkit.Is(t, err, brew.ErrCanceled)
		trace.Want(t, "ready operation", "park canceled")
		v, err := finisher.Join(f)
		testkit.Equal(t, v, 7)
		testkit.NoError(t, err)
	})
}

func TestCancelingTwiceOrAfterTheEndDoesNothing(t *testing.T) {
	RunPlaced(t, func(t *testing.T, f *brew.Fiber, placed brew.ChildOption, _ *testkit.Log) {
		for _, delay := range []time.Duration{0, Tick} {
			child := f.Go(func(f *brew.Fiber) error {
				f.Defer(func() { f.Sleep(Tick) })
				return testkit.Forever(f)
			}, placed)
			cancel := child.Canceler()
			f.Sleep(delay)
			cancel(ErrWhy)
			cancel(ErrA)
			child.Cancel()
			_, err := child.Join(f)
			testkit.Is(t, err, ErrWhy)
			testkit.IsNot(t, err, ErrA)
		}

		ended := brew.Start(f, ResultAfter(0, 7, nil), placed)
		testkit.Settle(f)
		ended.Cancel()
		ended.Canceler()(ErrWhy)
		f.Go(ReturnAfter(Tick, nil), placed) // may be given the same stack
		v, err := ended.Join(f)
		testkit.Equal(t, v, 7)
		testkit.NoError(t, err)
	})
}

func TestCancelUnwindsOnlyToItsScope(t *testing.T) {
	RunPlaced(t, func(t *testing.T, f *brew.Fiber, placed brew.ChildOption, _ *testkit.Log) {
		var trace testkit.Trace
		f.Brew(Traced(&trace, "outside", 2*Tick), placed)
		err := CanceledAfter(f, Tick, func() error {
			defer trace.Add("outer defer")
			f.Defer(trace.Step("outer Defer"))
			_ = f.Contained(func() error {
				defer trace.Add("inner defer")
				f.Defer(trace.Step("inner Defer"))
				return testkit.Forever(f)
			})
			trace.Add("Contained returned")
			return nil
		})
		testkit.Is(t, err, brew.ErrCanceled, context.Canceled, ErrWhy)
		f.Sleep(2 * Tick)
		trace.Want(t, "inner defer", "inner Defer", "outer defer", "outer Defer", "outside done")
	})
}

func TestChildrenOfEveryScopeBeingLeftAreCanceledBeforeTheUnwind(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		var trace testkit.Trace
		_ = CanceledAfter(f, Tick, func() error {
			f.Brew(Traced(&trace, "outer", time.Hour))
			return f.Scope(func() error {
				f.Brew(Traced(&trace, "inner", time.Hour))
				defer trace.Add("defer")
				defer f.Sleep(Tick)
				return testkit.Forever(f)
			})
		})
		trace.Want(t, "inner canceled", "outer canceled", "defer")
	})
}

func TestOutermostCanceledScopeIsTheOneUnwoundTo(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		for _, outerFirst := range []bool{true, false} {
			err := f.Scope(func() error {
				cancelOuter := f.Canceler()
				_ = f.Scope(func() error {
					if outerFirst {
						cancelOuter(ErrWhy)
					}
					f.Canceler()(ErrA)
					cancelOuter(ErrWhy)
					return testkit.Forever(f)
				})
				t.Error("the inner scope returned")
				return nil
			})
			testkit.Is(t, err, brew.ErrCanceled, ErrWhy)
		}
	})
}

func TestUnwindIsAPanicWhoseValueMatchesErrCanceled(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		var trace testkit.Trace
		_ = CanceledAfter(f, Tick, func() error {
			defer func() {
				if v := recover(); v != nil {
					err, _ := v.(error)
					testkit.Is(t, err, brew.ErrCanceled, context.Canceled)
					trace.Add("roll back")
					panic(v)
				}
				trace.Add("commit")
			}()
			return testkit.Forever(f)
		})
		trace.Want(t, "roll back")
	})
}

func TestRecoveringDoesNotEndACancel(t *testing.T) {
	RunPlaced(t, func(t *testing.T, f *brew.Fiber, placed brew.ChildOption, _ *testkit.Log) {
		child := f.Go(func(f *brew.Fiber) error {
			_ = testkit.Panics(t, brew.ErrCanceled, func() { f.Sleep(time.Hour) })
			_ = testkit.Panics(t, brew.ErrCanceled, f.Yield)
			_ = testkit.Panics(t, brew.ErrCanceled, func() { _ = f.Scope(func() error { return testkit.Forever(f) }) })
			return nil
		}, placed)
		f.Sleep(Tick)
		child.Cancel()
		_, err := child.Join(f)
		testkit.Is(t, err, brew.ErrCanceled)

		testkit.Equal(t, f.Timeout(Tick, func() error {
			_ = f.Scope(func() error {
				testkit.Recovered(func() { _ = testkit.Forever(f) })
				return nil
			})
			t.Error("the inner scope returned")
			return nil
		}), context.DeadlineExceeded)
	})
}

func TestErrorReturnedAfterARecoveredCancelIsLogged(t *testing.T) {
	testkit.RunLogged(t, func(t *testing.T, f *brew.Fiber, log *testkit.Log) {
		recoverInto := func(convert func(error) error) error {
			return CanceledAfter(f, Tick, func() error {
				unwind, _ := testkit.Recovered(func() { _ = testkit.Forever(f) }).(error)
				return convert(unwind)
			})
		}
		err := recoverInto(func(error) error { return ErrA })
		testkit.Is(t, err, brew.ErrCanceled, ErrWhy)
		testkit.IsNot(t, err, ErrA)
		log.Want(t, "failure A")

		err = recoverInto(func(unwind error) error { return fmt.Errorf("recovered: %w", unwind) })
		testkit.Is(t, err, brew.ErrCanceled, ErrWhy)
		log.Want(t)
	})
}

func TestFiberThatKeepsRecoveringIsEnded(t *testing.T) {
	RunPlaced(t, func(t *testing.T, f *brew.Fiber, placed brew.ChildOption, _ *testkit.Log) {
		var trace testkit.Trace
		recoveries := 0
		child := brew.Start(f, func(f *brew.Fiber) (int, error) {
			f.Defer(trace.Step("outer cleanup"))
			return 0, f.Contained(func() error {
				f.Defer(func() {
					f.Sleep(Tick)
					trace.Add("inner cleanup")
				})
				f.Brew(Traced(&trace, "child", time.Hour))
				for {
					testkit.Recovered(func() { f.Sleep(time.Hour) })
					recoveries++
				}
			})
		}, placed)
		f.Brew(Traced(&trace, "sibling", 3*Tick))
		f.Sleep(Tick)
		child.Cancel()
		_, err := child.Join(f)
		testkit.Is(t, err, brew.ErrMisuse)
		testkit.Equal(t, recoveries, 100)
		f.Sleep(2 * Tick)
		trace.Want(t, "child canceled", "inner cleanup", "outer cleanup", "sibling done")
	})
}

func TestRootThatKeepsRecoveringFailsTheRun(t *testing.T) {
	err := brew.Run(t.Context(), func(f *brew.Fiber) error {
		f.Canceler()(nil)
		for {
			testkit.Recovered(f.Yield)
		}
	})
	testkit.Is(t, err, brew.ErrMisuse)
}

func TestRecoveriesFromSeparateCancelsDoNotAddUp(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		for range 300 {
			testkit.Equal(t, f.Timeout(Tick, func() error {
				testkit.Recovered(func() { _ = testkit.Forever(f) })
				return nil
			}), context.DeadlineExceeded)
		}
	})
}

func TestCommittedOperationWinsOverALaterCancel(t *testing.T) {
	RunPlaced(t, func(t *testing.T, f *brew.Fiber, placed brew.ChildOption, _ *testkit.Log) {
		ch := brew.NewChan[int](0)
		got := 0
		child := f.Go(func(f *brew.Fiber) error {
			got, _ = ch.Recv(f)
			return testkit.Forever(f)
		}, placed)
		testkit.Settle(f)
		ch.Send(f, 7)
		child.Cancel()
		_, err := child.Join(f)
		testkit.Is(t, err, brew.ErrCanceled)
		testkit.Equal(t, got, 7)
	})
}

func TestCompletedJoinWinsOverALaterCancel(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		got := 0
		err := f.Scope(func() error {
			cancel := f.Canceler()
			child := brew.Start(f, ResultAfter(0, 7, nil))
			f.Brew(func(*brew.Fiber) error { // runs between the child's end and the Join's return
				cancel(ErrWhy)
				return nil
			})
			got, _ = child.Join(f)
			return testkit.Forever(f)
		})
		testkit.Is(t, err, brew.ErrCanceled)
		testkit.Equal(t, got, 7)
	})
}

func TestCanceledOperationHasNoEffect(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		in, out := brew.NewChan[int](1), brew.NewChan[int](0)
		receiver := f.Go(func(f *brew.Fiber) error {
			in.Recv(f)
			return nil
		})
		sender := f.Go(func(f *brew.Fiber) error {
			out.Send(f, 1)
			return nil
		})
		f.Yield()
		receiver.Cancel()
		sender.Cancel()

		// Neither has had a turn since.
		in.Send(f, 7)
		_, sent := out.TryRecv()
		testkit.Equal(t, sent, false)
		f.Yield()
		testkit.Equal(t, in.Len(), 1)
	})
}
