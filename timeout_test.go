package brew_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/brew/brew"
	"github.com/brew/brew/internal/testkit"
)

// deadlines call fn in a scope that ends d from now, by each means.
var deadlines = map[string]func(f *brew.Fiber, d time.Duration, fn func() error) error{
	"Timeout": (*brew.Fiber).Timeout,
	"WithContext": func(f *brew.Fiber, d time.Duration, fn func() error) error {
		ctx, stop := context.WithTimeout(context.Background(), d)
		defer stop()
		return f.WithContext(ctx, fn)
	},
}

func TestDeadlineCancelsTheScopeAndIsNotReportedAsACancel(t *testing.T) {
	for name, within := range deadlines {
		t.Run(name, func(t *testing.T) {
			runPlaced(t, func(t *testing.T, f *brew.Fiber, placed brew.ChildOption, _ *testkit.Log) {
				bodies := []func() error{
					func() error { return testkit.Forever(f) },
					func() error {
						f.Go(testkit.Forever, placed)
						return nil
					},
					func() error {
						_, err := f.Go(testkit.Forever, placed).Join(f)
						return err
					},
					func() error {
						f.Go(func(f *brew.Fiber) error {
							return f.Shield(func() error {
								f.Sleep(tick + 1)
								return brew.ErrCanceled
							})
						}, placed)
						return nil
					},
				}
				for _, body := range bodies {
					for _, d := range []time.Duration{-tick, 0, tick} {
						err := within(f, d, body)
						testkit.Is(t, err, context.DeadlineExceeded)
						testkit.IsNot(t, err, brew.ErrCanceled, context.Canceled)
					}
				}
			})
		})
	}
}

func TestResultStandsIfNothingWasInterrupted(t *testing.T) {
	for name, within := range deadlines {
		t.Run(name, func(t *testing.T) {
			runPlaced(t, func(t *testing.T, f *brew.Fiber, placed brew.ChildOption, _ *testkit.Log) {
				for _, result := range []error{nil, errA} {
					testkit.Equal(t, within(f, 0, func() error { return result }), result)
					testkit.Equal(t, within(f, 2*tick, func() error { return returnAfter(tick, result)(f) }), result)
					testkit.Equal(t, within(f, tick, func() error { return stubborn(2*tick, result)(f) }), result)
					testkit.Equal(t, within(f, tick, func() error {
						f.Defer(func() { f.Sleep(2 * tick) })
						return result
					}), result)
					testkit.Equal(t, within(f, tick, func() error {
						f.Brew(stubborn(2*tick, nil), placed)
						return result
					}), result)
				}
			})
		})
	}
}

func TestDeadlineIsReportedBesideAnotherError(t *testing.T) {
	for name, within := range deadlines {
		t.Run(name, func(t *testing.T) {
			runPlaced(t, func(t *testing.T, f *brew.Fiber, placed brew.ChildOption, _ *testkit.Log) {
				testkit.Is(t, within(f, tick, func() error {
					f.Brew(stubborn(2*tick, errA), placed)
					return testkit.Forever(f)
				}), errA, context.DeadlineExceeded)
			})
		})
	}
}

func TestNestedDeadlinesEachEndTheirOwnScope(t *testing.T) {
	for name, within := range deadlines {
		t.Run(name, func(t *testing.T) {
			testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
				forever := func() error { return testkit.Forever(f) }
				elapsed := stopwatch()
				testkit.NoError(t, within(f, 2*tick, func() error {
					testkit.Equal(t, f.Timeout(tick, forever), context.DeadlineExceeded)
					return nil
				}))
				testkit.Equal(t, elapsed(), tick)

				testkit.Equal(t, within(f, tick, func() error {
					_ = f.Timeout(2*tick, forever)
					t.Error("the inner Timeout returned")
					return nil
				}), context.DeadlineExceeded)
				testkit.Equal(t, elapsed(), 2*tick)

				testkit.Equal(t, within(f, tick, func() error {
					_ = f.Timeout(tick, forever)
					return forever()
				}), context.DeadlineExceeded)
				testkit.Equal(t, elapsed(), 3*tick)
			})
		})
	}
}

func TestOuterCancelDuringTheCleanupOfATimeoutIsNotLost(t *testing.T) {
	runPlaced(t, func(t *testing.T, f *brew.Fiber, placed brew.ChildOption, _ *testkit.Log) {
		elapsed := stopwatch()
		err := canceledAfter(f, 2*tick, func() error {
			_ = f.Timeout(tick, func() error {
				f.Brew(stubborn(3*tick, nil), placed)
				return testkit.Forever(f)
			})
			return testkit.Forever(f)
		})
		testkit.Is(t, err, brew.ErrCanceled, errWhy)
		testkit.Equal(t, elapsed(), 3*tick)
	})
}

func TestTimeoutGivesTheValueEvenBesideAnError(t *testing.T) {
	runPlaced(t, func(t *testing.T, f *brew.Fiber, placed brew.ChildOption, _ *testkit.Log) {
		v, err := brew.Timeout(f, tick, func() (int, error) {
			f.Brew(testkit.Forever, placed)
			return 7, nil
		})
		testkit.Equal(t, v, 7)
		testkit.Equal(t, err, context.DeadlineExceeded)

		v, err = brew.Timeout(f, tick, func() (int, error) { return 8, errA })
		testkit.Equal(t, v, 8)
		testkit.Equal(t, err, errA)
	})
}

func TestWithContextGivesTheErrorOfItsContext(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		for _, cause := range []error{nil, errWhy} {
			ctx, cancel := context.WithCancelCause(t.Context())
			time.AfterFunc(tick, func() { cancel(cause) })
			for range 2 { // as it ends, and once it has
				err := f.WithContext(ctx, func() error { return testkit.Forever(f) })
				testkit.Is(t, err, context.Canceled, context.Cause(ctx))
				testkit.IsNot(t, err, brew.ErrCanceled)
			}
		}
	})
}

func TestGracefulDrainsAndLetsItsBodyFinish(t *testing.T) {
	runPlaced(t, func(t *testing.T, f *brew.Fiber, placed brew.ChildOption, _ *testkit.Log) {
		var trace testkit.Trace
		var stop brew.Gate
		elapsed := stopwatch()
		err := canceledAfter(f, tick, func() error {
			f.Brew(traced(&trace, "outside", time.Hour))
			f.Brew(traced(&trace, "daemon", time.Hour), brew.Daemon())
			testkit.Equal(t, f.Graceful(5*tick, stop.Open, func() error {
				f.Brew(traced(&trace, "inside", 3*tick), placed)
				stop.Wait(f)
				testkit.Equal(t, elapsed(), tick)
				f.Sleep(3 * tick)
				return errA
			}), errA)
			trace.Add("returned")
			return testkit.Forever(f)
		})
		testkit.Is(t, err, brew.ErrCanceled, errWhy)
		testkit.Equal(t, elapsed(), 4*tick)
		trace.Want(t, "outside canceled", "inside done", "returned", "daemon canceled")
	})
}

func TestGracefulTimesOutOnceTheGraceHasPassed(t *testing.T) {
	runPlaced(t, func(t *testing.T, f *brew.Fiber, placed brew.ChildOption, _ *testkit.Log) {
		for _, grace := range []time.Duration{0, 2 * tick} {
			var trace testkit.Trace
			elapsed := stopwatch()
			err := canceledAfter(f, tick, func() error {
				err := f.Graceful(grace, trace.Step("drain"), func() error {
					f.Brew(testkit.Forever, placed)
					return testkit.Forever(f)
				})
				testkit.Equal(t, err, context.DeadlineExceeded)
				trace.Add("returned")
				return testkit.Forever(f)
			})
			testkit.Is(t, err, brew.ErrCanceled, errWhy)
			testkit.Equal(t, elapsed(), tick+grace)
			trace.Want(t, "drain", "returned")
		}
	})
}

func TestGracefulWithoutACancelNeitherDrainsNorTimesOut(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		var trace testkit.Trace
		_ = canceledAfter(f, 3*tick, func() error {
			testkit.NoError(t, f.Graceful(tick, trace.Step("drain"), func() error { return returnAfter(2*tick, nil)(f) }))
			return f.Shield(func() error { return returnAfter(5*tick, nil)(f) })
		})
		trace.Want(t)
	})
}

func TestGracefulEnteredWithACancelPendingDrainsAndUnwinds(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		var trace testkit.Trace
		enter := func() error {
			_ = f.Graceful(tick, trace.Step("drain"), func() error { return noting(&trace, "body")(f) })
			trace.Add("returned")
			return nil
		}
		testkit.Is(t, withCancelPending(f, enter), brew.ErrCanceled, errWhy)
		trace.Want(t, "drain")

		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		testkit.Is(t, f.WithContext(ctx, enter), context.Canceled)
		trace.Want(t, "drain")
	})
}

func TestGracefulDrainsOnceHoweverManyCancelsCome(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		var trace testkit.Trace
		elapsed := stopwatch()
		_ = f.Timeout(2*tick, func() error {
			return f.Timeout(tick, func() error {
				return f.Graceful(3*tick, trace.Step("drain"), func() error { return testkit.Forever(f) })
			})
		})
		testkit.Equal(t, elapsed(), 4*tick)
		trace.Want(t, "drain")
	})
}

func TestNestedGracefulScopesDrainInTurn(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		var trace testkit.Trace
		elapsed := stopwatch()
		drain := func() { trace.Add(elapsed().String()) }
		_ = canceledAfter(f, tick, func() error {
			return f.Graceful(2*tick, drain, func() error {
				return f.Graceful(4*tick, drain, func() error { return testkit.Forever(f) })
			})
		})
		testkit.Equal(t, elapsed(), 7*tick)
		trace.Want(t, "1s", "3s")
	})
}

func TestGracefulInAShelterIgnoresTheOuterCancel(t *testing.T) {
	for name, shelter := range shelters {
		t.Run(name, func(t *testing.T) {
			testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
				var trace testkit.Trace
				_ = canceledAfter(f, tick, func() error {
					shelter(f, func() {
						testkit.NoError(t, f.Graceful(0, trace.Step("drain"), func() error { return traced(&trace, "body", 3*tick)(f) }))
					})
					return nil
				})
				trace.Want(t, "body done")
			})
		})
	}
}

func TestGracefulHoldsBackTheEndOfTheRun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, stop := context.WithTimeout(t.Context(), tick)
		defer stop()
		var drained brew.Gate
		elapsed := stopwatch()
		testkit.NoError(t, brew.Run(ctx, func(f *brew.Fiber) error {
			return f.Graceful(time.Hour, drained.Open, func() error {
				drained.Wait(f)
				return returnAfter(tick, nil)(f)
			})
		}))
		testkit.Equal(t, elapsed(), 2*tick)
	})
}

func TestDrainMayUseItsFiberButNotPark(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		drainWith := func(drain func()) error {
			return f.Contained(func() error {
				return f.Timeout(tick, func() error {
					return f.Graceful(time.Hour, drain, func() error { return returnAfter(2*tick, nil)(f) })
				})
			})
		}
		param := brew.NewParam(7)
		got := 0
		testkit.NoError(t, drainWith(func() { got = param.Get(f) }))
		testkit.Equal(t, got, 7)
		testkit.Is(t, drainWith(func() { f.Sleep(tick) }), brew.ErrMisuse)
		testkit.Is(t, drainWith(f.Yield), brew.ErrMisuse)
		testkit.IsPanic(t, drainWith(func() { panic("boom") }), "boom")
	})
}

func TestScopeWhoseChildrenWereStoppedDoesNotClaimSuccess(t *testing.T) {
	runPlaced(t, func(t *testing.T, f *brew.Fiber, placed brew.ChildOption, _ *testkit.Log) {
		err := canceledAfter(f, tick, func() error {
			err := f.Scope(func() error {
				f.Brew(testkit.Forever, placed)
				return f.Graceful(time.Hour, func() {}, func() error { return returnAfter(2*tick, nil)(f) })
			})
			t.Errorf("the inner scope returned %v", err)
			return nil
		})
		testkit.Is(t, err, brew.ErrCanceled, errWhy)
	})
}
