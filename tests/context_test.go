package tests

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/brew/brew"
	. "github.com/brew/brew/internal/fixture"
	"github.com/brew/brew/internal/testkit"
)

type contextKey string

func TestContextEndsWhenItsScopeExits(t *testing.T) {
	RunPlaced(t, func(t *testing.T, f *brew.Fiber, placed brew.ChildOption, _ *testkit.Log) {
		var nested, ofChild context.Context
		testkit.NoError(t, f.Scope(func() error {
			nested = f.Context()
			f.Defer(func() { testkit.NoError(t, nested.Err()) })
			f.Brew(func(f *brew.Fiber) error {
				ofChild = f.Context()
				return ofChild.Err()
			}, placed)
			return nil
		}))
		testkit.Is(t, nested.Err(), context.Canceled)
		testkit.Is(t, ofChild.Err(), context.Canceled)
		testkit.NoError(t, f.Context().Err())
		testkit.NoError(t, f.Scope(func() error { return f.Context().Err() }))
	})
}

func TestContextEndsAtOnceWhenACancelReachesItsScope(t *testing.T) {
	inner := map[string]func(f *brew.Fiber, fn func() error) error{
		"the scope itself": func(_ *brew.Fiber, fn func() error) error { return fn() },
		"Scope":            (*brew.Fiber).Scope,
		"Contained":        (*brew.Fiber).Contained,
		"Timeout":          func(f *brew.Fiber, fn func() error) error { return f.Timeout(time.Hour, fn) },
		"WithContext":      func(f *brew.Fiber, fn func() error) error { return f.WithContext(context.Background(), fn) },
	}
	for name, open := range inner {
		t.Run(name, func(t *testing.T) {
			testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
				var ctx context.Context
				child := f.Go(func(f *brew.Fiber) error {
					return open(f, func() error {
						ctx = f.Context()
						return testkit.Forever(f)
					})
				})
				f.Yield()
				testkit.NoError(t, ctx.Err())
				child.Cancel()
				testkit.Is(t, ctx.Err(), context.Canceled)

				testkit.NoError(t, WithCancelPending(f, func() error {
					return open(f, func() error {
						testkit.Equal(t, context.Cause(f.Context()), ErrWhy)
						return nil
					})
				}))
				testkit.NoError(t, f.Context().Err())
			})
		})
	}
}

func TestContextEndsWhileItsFiberIsComputing(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		compute := func(f *brew.Fiber) error {
			<-f.Context().Done()
			testkit.Equal(t, f.Cause(), context.Cause(f.Context()))
			return f.Context().Err()
		}
		here := func() error { return compute(f) }
		testkit.Equal(t, f.Timeout(Tick, here), context.DeadlineExceeded)
		testkit.Is(t, CanceledAfter(f, Tick, here), brew.ErrCanceled, ErrWhy)
		testkit.Is(t, CanceledAfter(f, Tick, func() error { return f.WithContext(t.Context(), here) }), context.Canceled)

		ctx, stop := context.WithTimeout(t.Context(), Tick)
		defer stop()
		testkit.Equal(t, f.WithContext(ctx, here), context.DeadlineExceeded)

		child := f.Go(compute, brew.Thread())
		f.Sleep(Tick)
		child.Cancel()
		_, err := child.Join(f)
		testkit.Is(t, err, brew.ErrCanceled)
	})
}

func TestContextCarriesTheValuesOfRunAndOfEachWithContext(t *testing.T) {
	with := func(key contextKey, v string) context.Context { return context.WithValue(t.Context(), key, v) }
	check := func(f *brew.Fiber, want map[contextKey]any) {
		for key, v := range want {
			testkit.Equal(t, f.Context().Value(key), v)
		}
	}
	testkit.NoError(t, brew.Run(context.WithValue(with("run", "r"), contextKey("both"), "outer"), func(f *brew.Fiber) error {
		defer check(f, map[contextKey]any{"run": "r", "first": nil, "both": "outer"})
		return f.WithContext(with("first", "1"), func() error {
			return f.WithContext(with("both", "inner"), func() error {
				all := func(f *brew.Fiber) error {
					check(f, map[contextKey]any{"run": "r", "first": "1", "both": "inner"})
					return f.Context().Err()
				}
				f.Go(all)
				f.Go(all, brew.Thread())
				f.Defer(func() { _ = all(f) })
				_ = f.Shield(func() error { return all(f) })
				return all(f)
			})
		})
	}))
}

func TestContextReportsTheNearestDeadline(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		ctx, stop := context.WithTimeout(t.Context(), 5*Tick)
		defer stop()
		testkit.NoError(t, brew.Run(ctx, func(f *brew.Fiber) error {
			expect := func(ticks time.Duration) func() error {
				return func() error {
					WantDeadline(t, f.Context(), start.Add(ticks*Tick))
					return nil
				}
			}
			near, stop := context.WithTimeout(context.Background(), 2*Tick)
			defer stop()
			return errors.Join(
				f.Timeout(9*Tick, expect(5)),
				f.Timeout(3*Tick, expect(3)),
				f.Timeout(3*Tick, func() error { return f.Timeout(4*Tick, expect(3)) }),
				f.Timeout(3*Tick, func() error { return f.WithContext(near, expect(2)) }),
				f.Timeout(Tick, func() error { return f.WithContext(near, expect(1)) }),
				f.WithContext(context.Background(), expect(5)),
				f.Scope(expect(5)),
			)
		}))
	})
}

func TestProtectedContextIgnoresOuterCancelsAndDeadlines(t *testing.T) {
	protections := map[string]func(f *brew.Fiber, fn func() error) error{
		"Shield":   (*brew.Fiber).Shield,
		"Graceful": func(f *brew.Fiber, fn func() error) error { return f.Graceful(time.Hour, func() {}, fn) },
		"Defer": func(f *brew.Fiber, fn func() error) error {
			f.Defer(func() { _ = fn() })
			return nil
		},
		"Defer after the cancel": func(f *brew.Fiber, fn func() error) error {
			f.Defer(func() { _ = fn() })
			return testkit.Forever(f)
		},
		"Finally after the cancel": func(f *brew.Fiber, fn func() error) error {
			f.Finally(func(error) error { return fn() })
			return testkit.Forever(f)
		},
		"Shield in a defer after the cancel": func(f *brew.Fiber, fn func() error) error {
			defer func() { _ = f.Shield(fn) }()
			return testkit.Forever(f)
		},
	}
	for name, protect := range protections {
		t.Run(name, func(t *testing.T) {
			testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
				checked := false
				_ = f.Timeout(Tick, func() error {
					f.Context()
					return protect(f, func() error {
						ctx := f.Context()
						WantDeadline(t, ctx, time.Time{})
						f.Sleep(2 * Tick)
						testkit.NoError(t, ctx.Err())
						testkit.NoError(t, f.Timeout(Tick, func() error {
							WantDeadline(t, f.Context(), time.Now().Add(Tick))
							return f.Context().Err()
						}))
						checked = true
						return nil
					})
				})
				testkit.Equal(t, checked, true)
			})
		})
	}
}

func TestChildStartsWithWhatIsInForceWhereItWasStarted(t *testing.T) {
	RunPlaced(t, func(t *testing.T, f *brew.Fiber, placed brew.ChildOption, _ *testkit.Log) {
		param := brew.NewParam("unbound")
		deadline := time.Now().Add(time.Hour)
		var checks atomic.Int32
		expect := func(value string) func(*brew.Fiber) error {
			return func(f *brew.Fiber) error {
				f.Sleep(Tick) // outlasts the binding
				testkit.Equal(t, param.Get(f), value)
				testkit.Equal[any](t, f.Context().Value(contextKey("id")), value)
				WantDeadline(t, f.Context(), deadline)
				checks.Add(1)
				return nil
			}
		}
		within := func(value string, d time.Duration, fn func() error) error {
			return f.WithContext(context.WithValue(t.Context(), contextKey("id"), value), func() error {
				return f.Timeout(d, func() error { return param.With(f, value, fn) })
			})
		}
		testkit.NoError(t, within("made", time.Hour, func() error {
			f.Brew(expect("made"), placed)
			f.Go(func(f *brew.Fiber) error {
				f.Go(expect("made"), placed)
				return nil
			}, placed)
			group, spawner := brew.NewGroup[int](f), f.Spawner()
			return within("used", time.Minute, func() error {
				group.Go(Valued(expect("made")), placed)
				_, err := spawner.Go(f, expect("made"), placed)
				return err
			})
		}))
		testkit.Equal(t, checks.Load(), 4)
	})
}

func TestReceiverKeepsItsOwnContextAndBindings(t *testing.T) {
	RunPlaced(t, func(t *testing.T, f *brew.Fiber, placed brew.ChildOption, _ *testkit.Log) {
		param := brew.NewParam("receiver")
		ch := brew.NewChan[int](0)
		f.Go(func(f *brew.Fiber) error {
			ch.Recv(f)
			testkit.Equal(t, param.Get(f), "receiver")
			WantDeadline(t, f.Context(), time.Time{})
			return nil
		}, placed)
		testkit.NoError(t, f.Timeout(time.Hour, func() error {
			return param.With(f, "sender", func() error {
				ch.Send(f, 1)
				f.Sleep(Tick)
				return nil
			})
		}))
	})
}

func TestParamBindingsNestAndAreUndoneOnEveryExit(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		param, other := brew.NewParam(0), brew.NewParam(-1)
		testkit.Equal(t, param.With(f, 1, func() error {
			_ = param.With(f, 2, func() error {
				return other.With(f, 3, func() error {
					testkit.Equal(t, param.Get(f), 2)
					testkit.Equal(t, other.Get(f), 3)
					return nil
				})
			})
			testkit.Equal(t, param.Get(f), 1)
			_ = f.Contained(func() error { return param.With(f, 4, func() error { panic("boom") }) })
			testkit.Equal(t, param.Get(f), 1)
			_ = f.Timeout(Tick, func() error { return param.With(f, 5, func() error { return testkit.Forever(f) }) })
			testkit.Equal(t, param.Get(f), 1)
			return ErrA
		}), ErrA)
		testkit.Equal(t, param.Get(f), 0)
		testkit.Equal(t, other.Get(f), -1)
	})
}

func TestParamWithIsNotAScope(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		var trace testkit.Trace
		testkit.NoError(t, f.Scope(func() error {
			defer trace.Add("after With")
			return brew.NewParam(0).With(f, 1, func() error {
				f.Defer(trace.Step("cleanup"))
				f.Brew(Noting(&trace, "child"))
				return nil
			})
		}))
		trace.Want(t, "after With", "child", "cleanup")
	})
}

func TestCauseSaysWhyTheCodeIsBeingCanceled(t *testing.T) {
	RunPlaced(t, func(t *testing.T, f *brew.Fiber, placed brew.ChildOption, _ *testkit.Log) {
		var checks atomic.Int32
		expect := func(f *brew.Fiber, want error) {
			t.Helper()
			testkit.Equal(t, f.Cause(), want)
			checks.Add(1)
		}
		expect(f, nil)
		_ = CanceledAfter(f, Tick, func() error {
			f.Defer(func() { expect(f, ErrWhy) })
			defer expect(f, ErrWhy)
			f.Brew(func(f *brew.Fiber) error {
				f.Defer(func() { expect(f, ErrWhy) })
				return testkit.Forever(f)
			}, placed)
			return testkit.Forever(f)
		})
		_ = WithCancelPending(f, func() error {
			expect(f, ErrWhy)
			return f.Shield(func() error {
				expect(f, nil)
				return nil
			})
		})
		_ = f.Timeout(Tick, func() error {
			f.Defer(func() { expect(f, context.DeadlineExceeded) })
			return testkit.Forever(f)
		})
		_ = f.Scope(func() error {
			f.Defer(func() { expect(f, nil) })
			f.Brew(func(f *brew.Fiber) error {
				f.Defer(func() { expect(f, ErrA) })
				return testkit.Forever(f)
			}, placed)
			return ErrA
		})
		testkit.Equal(t, checks.Load(), 9)
	})
}

func TestEndedScopeLetsGoOfALongLivedContext(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		ctx := &WatchedContext{Context: t.Context()}
		testkit.NoError(t, f.WithContext(ctx, func() error {
			f.Sleep(Tick)
			testkit.Equal(t, ctx.Watchers, 1)
			return f.Timeout(Tick, func() error { return f.Context().Err() })
		}))
		testkit.Equal(t, ctx.Watchers, 0)
	})
}
