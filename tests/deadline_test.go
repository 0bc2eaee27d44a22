package tests

// These tests check that a context tells the truth, whatever its worker is doing.

import (
	"context"
	"testing"
	"time"

	"github.com/brew/brew"
	. "github.com/brew/brew/internal/fixture"
	"github.com/brew/brew/internal/testkit"
)

// wantTimeoutAfter holds the worker until ctx and a context derived from it have
// ended, and checks when and how they did.
func wantTimeoutAfter(t *testing.T, ctx context.Context, d time.Duration) {
	t.Helper()
	elapsed := Stopwatch()
	WantDeadline(t, ctx, time.Now().Add(d))
	derived, stop := context.WithTimeout(ctx, time.Hour)
	defer stop()
	<-derived.Done()
	testkit.Equal(t, elapsed(), d)
	testkit.Equal(t, ctx.Err(), context.DeadlineExceeded)
	testkit.Equal(t, derived.Err(), context.DeadlineExceeded)
}

func TestContextEndsByItsDeadlineWhileTheWorkerIsHeld(t *testing.T) {
	type place func(f *brew.Fiber, check func(*brew.Fiber) error) error
	inChild := func(opts ...brew.ChildOption) place {
		return func(f *brew.Fiber, check func(*brew.Fiber) error) error {
			f.Go(check, opts...)
			return Stubborn(5*Tick, nil)(f)
		}
	}
	places := map[string]place{
		"the scope": func(f *brew.Fiber, check func(*brew.Fiber) error) error { return check(f) },
		"WithContext inside": func(f *brew.Fiber, check func(*brew.Fiber) error) error {
			return f.WithContext(context.Background(), func() error { return check(f) })
		},
		"a child":  inChild(),
		"a thread": inChild(brew.Thread()),
		"a grandchild": func(f *brew.Fiber, check func(*brew.Fiber) error) error {
			return inChild()(f, func(f *brew.Fiber) error { return inChild(brew.Thread())(f, check) })
		},
	}
	for kind, deadline := range deadlines {
		for name, place := range places {
			t.Run(kind+", "+name, func(t *testing.T) {
				testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
					err := deadline(f, Tick, func() error {
						return place(f, func(f *brew.Fiber) error {
							wantTimeoutAfter(t, f.Context(), Tick)
							return f.Blocking(FailWhenDone) // no failure, and not logged
						})
					})
					testkit.Is(t, err, context.DeadlineExceeded)
					testkit.IsNot(t, err, brew.ErrCanceled)
				})
			})
		}
	}
}

func TestErrOfAContextIsNeverLate(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		_ = f.Timeout(Tick, func() error {
			ctx := f.Context()
			time.Sleep(Tick)
			testkit.Equal(t, ctx.Err(), context.DeadlineExceeded)
			return nil
		})
		outer, cancel := context.WithCancelCause(t.Context())
		_ = f.WithContext(outer, func() error {
			return f.Timeout(Tick, func() error {
				ctx := f.Context()
				cancel(ErrWhy)
				testkit.Equal(t, context.Cause(ctx), ErrWhy)
				testkit.Equal(t, ctx.Err(), context.Canceled)
				return nil
			})
		})
	})
}

func TestContextThatNobodyLookedAtStillSaysThatItsDeadlineCameFirst(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		for _, cancelLater := range []bool{false, true} {
			var ctx context.Context
			_ = f.Timeout(Tick, func() error {
				ctx = f.Context()
				cancel := f.Canceler()
				time.Sleep(2 * Tick)
				if cancelLater {
					cancel(ErrWhy)
				}
				return nil
			})
			testkit.Equal(t, ctx.Err(), context.DeadlineExceeded)
		}
	})
}

func TestOnlyATimeoutEndsAChildsContextAsOne(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		var seen, cause error
		watcher := func(f *brew.Fiber) error {
			return f.Blocking(func(ctx context.Context) error {
				<-ctx.Done()
				seen, cause = ctx.Err(), context.Cause(ctx)
				return seen
			})
		}
		watch := func() error { //nolint:unparam // it is the body of a scope
			f.Go(watcher)
			return nil
		}
		ctx, stop := context.WithTimeoutCause(t.Context(), Tick, ErrWhy)
		defer stop()
		testkit.Is(t, f.WithContext(ctx, watch), context.DeadlineExceeded, ErrWhy)
		testkit.Equal(t, seen, context.DeadlineExceeded)
		testkit.Equal(t, cause, ErrWhy)

		_ = CanceledAfter(f, Tick, func() error { return f.Graceful(Tick, func() {}, watch) })
		testkit.Equal(t, seen, context.DeadlineExceeded)

		_ = f.Scope(func() error { // a sibling's own timeout is a failure like any other
			f.Go(func(f *brew.Fiber) error { return f.Timeout(Tick, func() error { return testkit.Forever(f) }) })
			f.Go(watcher)
			return nil
		})
		testkit.Equal(t, seen, context.Canceled)
	})
}

func TestDaemonsContextHasNoDeadlineFromOutside(t *testing.T) {
	RunPlaced(t, func(t *testing.T, f *brew.Fiber, placed brew.ChildOption, _ *testkit.Log) {
		checked := false
		_ = f.Timeout(Tick, func() error {
			f.Go(func(f *brew.Fiber) error {
				ctx := f.Context()
				f.Sleep(2 * Tick)
				WantDeadline(t, ctx, time.Time{})
				testkit.NoError(t, ctx.Err())
				checked = true
				return nil
			}, brew.Daemon(), placed)
			f.Defer(func() { f.Sleep(2 * Tick) })
			return testkit.Forever(f)
		})
		testkit.Equal(t, checked, true)
	})
}

func TestCancelerTakenLateEndsContextsTakenEarlier(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		child := f.Go(func(f *brew.Fiber) error {
			return f.WithContext(t.Context(), func() error {
				return f.Timeout(time.Hour, func() error {
					ctx := f.Context()
					f.Yield()
					<-ctx.Done() // holds the worker
					testkit.Equal(t, context.Cause(ctx), ErrWhy)
					return nil
				})
			})
		})
		f.Yield()
		cancel := child.Canceler()
		time.AfterFunc(Tick, func() { cancel(ErrWhy) })
	})
}

// A countingContext counts the look-ups that reach it.
type countingContext struct {
	context.Context
	lookups *int
}

func (c countingContext) Value(key any) any {
	*c.lookups++
	return c.Context.Value(key)
}

func TestLookUpsAreLinearInDepth(t *testing.T) {
	type level int
	const depth = 200
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		lookups := 0
		var descend func(n level) error
		descend = func(n level) error {
			ctx := f.Context()
			if n == depth {
				lookups = 0
				testkit.Equal(t, ctx.Value("absent"), nil)
				if lookups > 30*depth {
					t.Errorf("one miss made %d look-ups", lookups)
				}
				for n := range level(depth) {
					testkit.Equal(t, ctx.Value(n), "first")
					testkit.Equal(t, ctx.Value(-n-1), "second")
				}
				return ctx.Err()
			}
			// Both derive from the scope's context, so every level has two ways down.
			return f.WithContext(countingContext{context.WithValue(ctx, n, "first"), &lookups}, func() error {
				return f.WithContext(context.WithValue(ctx, -n-1, "second"), func() error { return descend(n + 1) })
			})
		}
		testkit.NoError(t, descend(0))
	})
}
