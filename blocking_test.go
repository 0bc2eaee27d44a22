package brew_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/brew/brew"
	. "github.com/brew/brew/internal/fixture"
	"github.com/brew/brew/internal/testkit"
)

func TestBlockingLetsSiblingsRunAndGivesItsResult(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		handOver := make(chan int)
		f.Brew(func(f *brew.Fiber) error {
			f.Sleep(Tick)
			handOver <- 7
			return nil
		})
		v, err := brew.Blocking(f, func(context.Context) (int, error) { return <-handOver, ErrA })
		testkit.Equal(t, v, 7)
		testkit.Equal(t, err, ErrA)
	})
}

func TestBlockingGetsTheContextOfItsScope(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		deadline := time.Now().Add(Tick)
		testkit.NoError(t, f.Timeout(Tick, func() error {
			want := f.Context()
			return f.Blocking(func(ctx context.Context) error {
				testkit.Equal(t, ctx.Done(), want.Done())
				WantDeadline(t, ctx, deadline)
				return nil
			})
		}))
	})
}

func TestCanceledBlockingWaitsAndReturnsASuccess(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		var trace testkit.Trace
		elapsed := Stopwatch()
		err := CanceledAfter(f, Tick, func() error {
			f.Brew(Traced(&trace, "child", 2*Tick))
			v, err := brew.Blocking(f, func(ctx context.Context) (int, error) {
				<-ctx.Done()
				testkit.Equal(t, context.Cause(ctx), ErrWhy)
				time.Sleep(2 * Tick)
				return 7, nil
			})
			testkit.NoError(t, err)
			testkit.Equal(t, v, 7)
			trace.Add("returned")
			return testkit.Forever(f)
		})
		testkit.Is(t, err, brew.ErrCanceled, ErrWhy)
		testkit.Equal(t, elapsed(), 3*Tick)
		trace.Want(t, "child canceled", "returned")
	})
}

func TestBlockingReturnsALateErrorAsPartOfTheCancel(t *testing.T) {
	results := map[string]func(context.Context) error{
		"the context's error": context.Context.Err,
		"its cause":           context.Cause,
		"wrapped":             func(ctx context.Context) error { return fmt.Errorf("query: %w", ctx.Err()) },
		"another error":       func(context.Context) error { return ErrA },
		"both":                func(ctx context.Context) error { return errors.Join(ctx.Err(), ErrA) },
	}
	for name, result := range results {
		for _, passOn := range []bool{false, true} {
			t.Run(fmt.Sprint(name, ", passed on: ", passOn), func(t *testing.T) {
				testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
					var own, returned error
					block := func() error {
						returned = f.Blocking(func(ctx context.Context) error {
							<-ctx.Done()
							own = result(ctx)
							return own
						})
						if passOn {
							return fmt.Errorf("loading: %w", returned)
						}
						return nil
					}
					testkit.Is(t, CanceledAfter(f, Tick, block), brew.ErrCanceled, ErrWhy)
					testkit.Is(t, returned, own, brew.ErrCanceled, ErrWhy)

					timedOut := func(err error) {
						t.Helper()
						testkit.Is(t, returned, own)
						for _, err := range []error{err, returned} {
							testkit.Is(t, err, context.DeadlineExceeded)
							testkit.IsNot(t, err, brew.ErrCanceled, context.Canceled)
						}
					}
					timedOut(f.Timeout(Tick, block))
					timedOut(f.Timeout(Tick, func() error { return f.Scope(block) }))
					ctx, stop := context.WithTimeout(t.Context(), Tick)
					defer stop()
					timedOut(f.WithContext(ctx, block))
				})
			})
		}
	}
}

func TestBlockingInAChildEndsWithItsParentsTimeout(t *testing.T) {
	RunPlaced(t, func(t *testing.T, f *brew.Fiber, placed brew.ChildOption, _ *testkit.Log) {
		err := f.Timeout(Tick, func() error {
			f.Go(func(f *brew.Fiber) error {
				return f.Blocking(func(ctx context.Context) error {
					<-ctx.Done()
					return ctx.Err()
				})
			}, placed)
			return nil
		})
		testkit.Equal(t, err, context.DeadlineExceeded)
	})
}

func TestBlockingUnderAShieldReturnsItsError(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		testkit.Equal(t, CanceledAfter(f, Tick, func() error {
			return f.Shield(func() error {
				return f.Blocking(func(ctx context.Context) error {
					time.Sleep(2 * Tick)
					testkit.NoError(t, ctx.Err())
					return ErrA
				})
			})
		}), ErrA)
	})
}

func TestBlockingReturnsAnErrorWhenNothingWasCanceled(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		err := f.WithContext(t.Context(), func() error {
			err := f.Blocking(func(context.Context) error { return context.Canceled })
			testkit.Equal(t, err, context.Canceled)
			return nil
		})
		testkit.NoError(t, err)
	})
}

func TestPanicInBlockingContinuesOnTheFiber(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		var site Position
		explode := func(context.Context) error {
			site = NextLine()
			panic("boom")
		}
		testkit.Equal(t, testkit.Recovered(func() { _ = f.Blocking(explode) }), "boom")
		err := f.Contained(func() error { return f.Blocking(explode) })
		site.Check(t, testkit.PanicOf(t, err, "boom"))
	})
}

func TestPanicInCanceledBlockingOutranksTheCancel(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		err := f.Contained(func() error {
			return f.Timeout(Tick, func() error {
				return f.Blocking(func(ctx context.Context) error {
					<-ctx.Done()
					panic("boom")
				})
			})
		})
		testkit.IsPanic(t, err, "boom")
	})
}

func TestBlockingWithACancelPendingGetsAnEndedContext(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		var cause error
		testkit.NoError(t, WithCancelPending(f, func() error {
			return f.Blocking(func(ctx context.Context) error {
				cause = context.Cause(ctx)
				return nil
			})
		}))
		testkit.Equal(t, cause, ErrWhy)
	})
}

func TestGoFailureAfterBlockingHasReturnedIsNotLogged(t *testing.T) {
	RunPlaced(t, func(t *testing.T, f *brew.Fiber, placed brew.ChildOption, _ *testkit.Log) {
		testkit.Equal(t, f.Scope(func() error {
			f.Go(ReturnAfter(Tick, ErrA), placed)
			testkit.NoError(t, f.Blocking(context.Context.Err))
			return testkit.Forever(f)
		}), ErrA)
	})
}

func TestBlockingKeepsAFailureThatCameBeforeTheCancel(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		child := brew.Start(f, Valued(func(f *brew.Fiber) error {
			return f.Blocking(func(context.Context) error {
				time.Sleep(Tick)
				return ErrA
			})
		}))
		f.Yield()
		time.Sleep(2 * Tick) // holds the worker, so the child hears of both at once
		child.Cancel()
		_, err := child.Join(f)
		testkit.Equal(t, err, ErrA)
	})
}

func TestLoopOfBlockingCallsEndsAtTheSeventeenth(t *testing.T) {
	for name, result := range map[string]error{"failing": ErrA, "ignoring the context": nil} {
		t.Run(name, func(t *testing.T) {
			testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
				calls, cleanups := 0, 0
				testkit.Is(t, WithCancelPending(f, func() error {
					for range 40 {
						defer f.Blocking(func(context.Context) error { //nolint:errcheck // it cannot fail
							cleanups++
							return nil
						})
					}
					for {
						_ = f.Blocking(func(context.Context) error {
							calls++
							return result
						})
					}
				}), brew.ErrCanceled, ErrWhy)
				testkit.Equal(t, calls, 16)
				testkit.Equal(t, cleanups, 40)
			})
		})
	}
}

func TestLoopOfBlockingCallsInADeferEndsButErasesNoPanic(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		calls := 0
		retry := func() {
			for calls = 0; calls < 50 && f.Blocking(FailWhenDone) != nil; {
				calls++
			}
		}
		testkit.Is(t, WithCancelPending(f, func() error {
			defer retry()
			return testkit.Forever(f)
		}), ErrWhy)
		testkit.Equal(t, calls, 16)

		testkit.IsPanic(t, f.Contained(func() error {
			return WithCancelPending(f, func() error {
				defer retry()
				panic("boom")
			})
		}), "boom")
		testkit.Equal(t, calls, 50)
	})
}

func TestAbandonableReturnsItsResultUnlessCanceled(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		v, err := brew.Abandonable(f, func(context.Context) (int, error) { return 7, ErrA }, func(int) { t.Error("discarded") })
		testkit.Equal(t, v, 7)
		testkit.Equal(t, err, ErrA)
		testkit.Equal(t, testkit.Recovered(func() {
			_, _ = brew.Abandonable(f, func(context.Context) (int, error) { panic("boom") }, nil)
		}), "boom")
	})
}

func TestAbandonableLeavesItsFunctionRunningPastRun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var (
			log   testkit.Log
			trace testkit.Trace
		)
		after := func(d time.Duration, end func() (string, error)) func(context.Context) (string, error) {
			return func(context.Context) (string, error) {
				time.Sleep(d)
				return end()
			}
		}
		elapsed := Stopwatch()
		_, err := RunAlone(&log, func(f *brew.Fiber) error {
			return f.Timeout(Tick, func() error {
				defer func() { // here too it fails rather than waits
					_, err := brew.Abandonable(f, after(time.Hour, func() (string, error) { panic("boom") }), nil)
					testkit.Is(t, err, context.DeadlineExceeded)
				}()
				_, err := brew.Abandonable(f, after(time.Hour, func() (string, error) { return "late", nil }), trace.Add)
				testkit.Is(t, err, context.DeadlineExceeded)
				_, _ = brew.Abandonable(f, after(time.Hour, func() (string, error) { return "failed", ErrA }), trace.Add)
				return testkit.Forever(f)
			})
		})
		testkit.Equal(t, err, context.DeadlineExceeded)
		testkit.Equal(t, elapsed(), Tick)
		time.Sleep(2 * time.Hour)
		trace.Want(t, "late")
		log.Want(t, "boom")
	})
}
