package brew_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/brew/brew"
	"github.com/brew/brew/internal/testkit"
)

func TestBlockingLetsSiblingsRunAndGivesItsResult(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		handOver := make(chan int)
		f.Brew(func(f *brew.Fiber) error {
			f.Sleep(tick)
			handOver <- 7
			return nil
		})
		v, err := brew.Blocking(f, func(context.Context) (int, error) { return <-handOver, errA })
		testkit.Equal(t, v, 7)
		testkit.Equal(t, err, errA)
	})
}

func TestBlockingGetsTheContextOfItsScope(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		deadline := time.Now().Add(tick)
		testkit.NoError(t, f.Timeout(tick, func() error {
			want := f.Context()
			return f.Blocking(func(ctx context.Context) error {
				testkit.Equal(t, ctx.Done(), want.Done())
				wantDeadline(t, ctx, deadline)
				return nil
			})
		}))
	})
}

func TestCanceledBlockingWaitsAndReturnsASuccess(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		var trace testkit.Trace
		elapsed := stopwatch()
		err := canceledAfter(f, tick, func() error {
			f.Brew(traced(&trace, "child", 2*tick))
			v, err := brew.Blocking(f, func(ctx context.Context) (int, error) {
				<-ctx.Done()
				testkit.Equal(t, context.Cause(ctx), errWhy)
				time.Sleep(2 * tick)
				return 7, nil
			})
			testkit.NoError(t, err)
			testkit.Equal(t, v, 7)
			trace.Add("returned")
			return testkit.Forever(f)
		})
		testkit.Is(t, err, brew.ErrCanceled, errWhy)
		testkit.Equal(t, elapsed(), 3*tick)
		trace.Want(t, "child canceled", "returned")
	})
}

func TestBlockingReturnsALateErrorAsPartOfTheCancel(t *testing.T) {
	results := map[string]func(context.Context) error{
		"the context's error": context.Context.Err,
		"its cause":           context.Cause,
		"wrapped":             func(ctx context.Context) error { return fmt.Errorf("query: %w", ctx.Err()) },
		"another error":       func(context.Context) error { return errA },
		"both":                func(ctx context.Context) error { return errors.Join(ctx.Err(), errA) },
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
					testkit.Is(t, canceledAfter(f, tick, block), brew.ErrCanceled, errWhy)
					testkit.Is(t, returned, own, brew.ErrCanceled, errWhy)

					timedOut := func(err error) {
						t.Helper()
						testkit.Is(t, returned, own)
						for _, err := range []error{err, returned} {
							testkit.Is(t, err, context.DeadlineExceeded)
							testkit.IsNot(t, err, brew.ErrCanceled, context.Canceled)
						}
					}
					timedOut(f.Timeout(tick, block))
					timedOut(f.Timeout(tick, func() error { return f.Scope(block) }))
					ctx, stop := context.WithTimeout(t.Context(), tick)
					defer stop()
					timedOut(f.WithContext(ctx, block))
				})
			})
		}
	}
}

func TestBlockingInAChildEndsWithItsParentsTimeout(t *testing.T) {
	runPlaced(t, func(t *testing.T, f *brew.Fiber, placed brew.ChildOption, _ *testkit.Log) {
		err := f.Timeout(tick, func() error {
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
		testkit.Equal(t, canceledAfter(f, tick, func() error {
			return f.Shield(func() error {
				return f.Blocking(func(ctx context.Context) error {
					time.Sleep(2 * tick)
					testkit.NoError(t, ctx.Err())
					return errA
				})
			})
		}), errA)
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
		var site position
		explode := func(context.Context) error {
			site = nextLine()
			panic("boom")
		}
		testkit.Equal(t, testkit.Recovered(func() { _ = f.Blocking(explode) }), "boom")
		err := f.Contained(func() error { return f.Blocking(explode) })
		site.check(t, testkit.PanicOf(t, err, "boom"))
	})
}

func TestPanicInCanceledBlockingOutranksTheCancel(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		err := f.Contained(func() error {
			return f.Timeout(tick, func() error {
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
		testkit.NoError(t, withCancelPending(f, func() error {
			return f.Blocking(func(ctx context.Context) error {
				cause = context.Cause(ctx)
				return nil
			})
		}))
		testkit.Equal(t, cause, errWhy)
	})
}

func TestGoFailureAfterBlockingHasReturnedIsNotLogged(t *testing.T) {
	runPlaced(t, func(t *testing.T, f *brew.Fiber, placed brew.ChildOption, _ *testkit.Log) {
		testkit.Equal(t, f.Scope(func() error {
			f.Go(returnAfter(tick, errA), placed)
			testkit.NoError(t, f.Blocking(context.Context.Err))
			return testkit.Forever(f)
		}), errA)
	})
}
