package brew_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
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
