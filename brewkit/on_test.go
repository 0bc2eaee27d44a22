package brewkit_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/brew/brew"
	"github.com/brew/brew/brewkit"
	"github.com/brew/brew/internal/testkit"
)

type shardFunc = func(*brew.Fiber, *int) (int, error)

// eachCaller runs test on a fiber that is away from the shard, and on its own.
func eachCaller(t *testing.T, test func(*testing.T, *brew.Fiber, *brewkit.Shard[*int])) {
	t.Run("other worker", func(t *testing.T) {
		testkit.Run(t, func(t *testing.T, f *brew.Fiber) { test(t, f, counters(t, f, 1).At(0)) })
	})
	t.Run("own shard", func(t *testing.T) {
		testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
			shard := counters(t, f, 1).At(0)
			_, err := brewkit.On(f, shard, func(f *brew.Fiber, _ *int) (int, error) {
				test(t, f, shard)
				return 0, nil
			})
			testkit.NoError(t, err)
		})
	})
}

func TestOnGivesTheResultOfAScope(t *testing.T) {
	eachCaller(t, func(t *testing.T, f *brew.Fiber, shard *brewkit.Shard[*int]) {
		v, err := brewkit.On(f, shard, func(f *brew.Fiber, _ *int) (int, error) {
			f.Go(func(*brew.Fiber) error { return errFirst })
			return 7, nil
		})
		testkit.Equal(t, v, 7)
		testkit.Is(t, err, errFirst)

		_, err = brewkit.On(f, shard, func(*brew.Fiber, *int) (int, error) { panic("bug") })
		testkit.IsPanic(t, err, "bug")

		_, err = brewkit.On(f, shard, func(f *brew.Fiber, _ *int) (int, error) {
			f.Canceler()(nil)
			return 0, testkit.Forever(f)
		})
		testkit.Is(t, err, brew.ErrCanceled)

		letsOthersRun(t, f, func() { v, _ = brewkit.On(f, shard, increment) })
		testkit.Equal(t, v, 1000)
	})
}

func TestOnCarriesValuesAndTheDeadline(t *testing.T) {
	eachCaller(t, func(t *testing.T, f *brew.Fiber, shard *brewkit.Shard[*int]) {
		deadline := time.Now().Add(time.Hour)
		testkit.NoError(t, f.WithContext(context.WithValue(t.Context(), key{}, "mine"), func() error {
			return f.Timeout(time.Hour, func() error {
				ctx, err := brewkit.On(f, shard, func(f *brew.Fiber, _ *int) (context.Context, error) { return f.Context(), nil })
				got, _ := ctx.Deadline()
				testkit.Equal(t, got.Equal(deadline), true)
				testkit.Equal(t, ctx.Value(key{}), "mine")
				return err
			})
		}))
	})
}

// Each function takes 5 ms to stop, once the caller's timeout has come after 1 ms.
func TestOnWaitsForACancelledFunction(t *testing.T) {
	for name, test := range map[string]struct {
		fn   shardFunc
		want error
	}{
		"parked": {func(f *brew.Fiber, _ *int) (int, error) {
			f.Defer(func() { f.Sleep(5 * ms) })
			return 0, testkit.Forever(f)
		}, context.DeadlineExceeded},
		"in Blocking": {func(f *brew.Fiber, _ *int) (int, error) {
			return brew.Blocking(f, func(ctx context.Context) (int, error) {
				<-ctx.Done()
				time.Sleep(5 * ms)
				return 0, errSecond
			})
		}, context.DeadlineExceeded},
		"succeeds": {func(f *brew.Fiber, _ *int) (int, error) {
			return 7, f.Shield(func() error {
				f.Sleep(6 * ms)
				return nil
			})
		}, nil},
		"fails to clean up": {func(f *brew.Fiber, _ *int) (int, error) {
			f.Finally(func(error) error {
				f.Sleep(5 * ms)
				return errFirst
			})
			return 0, testkit.Forever(f)
		}, errFirst},
		"fails": {func(f *brew.Fiber, _ *int) (int, error) {
			return 0, f.Shield(func() error {
				f.Sleep(6 * ms)
				return errFirst
			})
		}, errFirst},
	} {
		t.Run(name, func(t *testing.T) {
			eachCaller(t, func(t *testing.T, f *brew.Fiber, shard *brewkit.Shard[*int]) {
				check := func(v int, err error) {
					testkit.Is(t, err, test.want)
					testkit.Equal(t, v == 7, test.want == nil)
				}
				takes(t, 6*ms, func() {
					check(brew.Timeout(f, ms, func() (int, error) {
						v, err := brewkit.On(f, shard, test.fn)
						if name == "parked" {
							t.Error("On returned, and should have unwound")
						}
						return v, err
					}))
				})
				takes(t, 6*ms, func() {
					check(brew.Blocking(f, func(ctx context.Context) (int, error) {
						ctx, cancel := context.WithTimeout(ctx, ms)
						defer cancel()
						return brewkit.OnContext(ctx, shard, test.fn)
					}))
				})
			})
		})
	}
}

func TestOnUnwindsWhateverTheCauseOfTheCancel(t *testing.T) {
	eachCaller(t, func(t *testing.T, f *brew.Fiber, shard *brewkit.Shard[*int]) {
		for _, cause := range []error{nil, errFirst, errors.Join(errFirst, errSecond), f.Contained(func() error { panic("bug") })} {
			testkit.Is(t, f.Scope(func() error {
				cancel := f.Canceler()
				_, err := brewkit.On(f, shard, func(f *brew.Fiber, _ *int) (int, error) {
					cancel(cause)
					return 0, testkit.Forever(f)
				})
				t.Errorf("On returned %v", err)
				return nil
			}), brew.ErrCanceled)
		}
	})
}

func TestOnTellsACancelFromAFailureThatMentionsIt(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		shard := counters(t, f, 1).At(0)
		returns := func(then func(error) error) (returned bool) {
			_ = f.Timeout(ms, func() error {
				_, _ = brewkit.On(f, shard, func(f *brew.Fiber, _ *int) (int, error) {
					time.Sleep(2 * ms)
					return 0, then(f.Context().Err())
				})
				returned = true
				return nil
			})
			return returned
		}
		testkit.Equal(t, returns(func(err error) error { return fmt.Errorf("wrapped: %w", err) }), false)
		testkit.Equal(t, returns(func(err error) error { return errors.Join(err, errFirst) }), true)
		testkit.Equal(t, returns(func(err error) error { panic(err) }), true)
	})
}

func TestOnDoesNothingAfterACancelExceptInCleanup(t *testing.T) {
	eachCaller(t, func(t *testing.T, f *brew.Fiber, shard *brewkit.Shard[*int]) {
		canceled(t, f, func() { _, _ = brewkit.On(f, shard, increment) })
		ended, cancel := context.WithCancel(t.Context())
		cancel()
		_, err := brew.Blocking(f, func(context.Context) (int, error) { return brewkit.OnContext(ended, shard, increment) })
		testkit.Is(t, err, context.Canceled)

		inCleanup(f, func() {
			_, err := brewkit.On(f, shard, func(f *brew.Fiber, n *int) (int, error) {
				f.Sleep(ms)
				return increment(f, n)
			})
			testkit.NoError(t, err)

			takes(t, ms, func() {
				testkit.Is(t, f.Timeout(ms, func() error {
					_, err := brewkit.On(f, shard, func(f *brew.Fiber, _ *int) (int, error) { return 0, testkit.Forever(f) })
					return err
				}), context.DeadlineExceeded)
			})
		})
		n, _ := brewkit.On(f, shard, increment)
		testkit.Equal(t, n, 3)
	})
}

func TestOnLeavesTheQueueOfAShardThatIsHeld(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		shard := counters(t, f, 1).At(0)
		for range 2 {
			f.Go(func(f *brew.Fiber) error {
				_, err := brewkit.On(f, shard, func(*brew.Fiber, *int) (int, error) {
					time.Sleep(time.Second)
					return 0, nil
				})
				return err
			})
			testkit.Settle(f)
			takes(t, ms, func() {
				_, err := brew.Timeout(f, ms, func() (int, error) { return brewkit.On(f, shard, increment) })
				testkit.Is(t, err, context.DeadlineExceeded)
			})
			takes(t, ms, func() {
				_, err := brew.Timeout(f, ms, func() (int, error) {
					return brew.Blocking(f, func(ctx context.Context) (int, error) { return brewkit.OnContext(ctx, shard, increment) })
				})
				testkit.Is(t, err, context.DeadlineExceeded)
			})
			f.Sleep(time.Second)
		}
		n, _ := brewkit.On(f, shard, increment)
		testkit.Equal(t, n, 1)
	})
}

func TestOnSurvivesADoublePanic(t *testing.T) {
	testkit.RunLogged(t, func(t *testing.T, f *brew.Fiber, log *testkit.Log) {
		shard := counters(t, f, 1).At(0)
		_, err := brewkit.On(f, shard, func(f *brew.Fiber, _ *int) (int, error) {
			f.Defer(func() { panic("second") })
			panic("first")
		})
		_, panicked := errors.AsType[*brew.PanicError](err)
		testkit.Equal(t, panicked, true)
		log.Want(t, "second")
		_, err = brewkit.On(f, shard, increment)
		testkit.NoError(t, err)
	})
}
