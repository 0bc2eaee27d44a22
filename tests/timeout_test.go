package tests

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/brew/brew"
	. "github.com/brew/brew/internal/fixture"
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
			RunPlaced(t, func(t *testing.T, f *brew.Fiber, placed brew.ChildOption, _ *testkit.Log) {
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
								f.Sleep(Tick + 1)
								return brew.ErrCanceled
							})
						}, placed)
						return nil
					},
				}
				for _, body := range bodies {
					for _, d := range []time.Duration{-Tick, 0, Tick} {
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
			RunPlaced(t, func(t *testing.T, f *brew.Fiber, placed brew.ChildOption, _ *testkit.Log) {
				for _, result := range []error{nil, ErrA} {
					testkit.Equal(t, within(f, 0, func() error { return result }), result)
					testkit.Equal(t, within(f, 2*Tick, func() error { return ReturnAfter(Tick, result)(f) }), result)
					testkit.Equal(t, within(f, Tick, func() error { return Stubborn(2*Tick, result)(f) }), result)
					testkit.Equal(t, within(f, Tick, func() error {
						f.Defer(func() { f.Sleep(2 * Tick) })
						return result
					}), result)
					testkit.Equal(t, within(f, Tick, func() error {
						f.Brew(Stubborn(2*Tick, nil), placed)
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
			RunPlaced(t, func(t *testing.T, f *brew.Fiber, placed brew.ChildOption, _ *testkit.Log) {
				testkit.Is(t, within(f, Tick, func() error {
					f.Brew(Stubborn(2*Tick, ErrA), placed)
					return testkit.Forever(f)
				}), ErrA, context.DeadlineExceeded)
			})
		})
	}
}

func TestNestedDeadlinesEachEndTheirOwnScope(t *testing.T) {
	for name, within := range deadlines {
		t.Run(name, func(t *testing.T) {
			testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
				forever := func() error { return testkit.Forever(f) }
				elapsed := Stopwatch()
				testkit.NoError(t, within(f, 2*Tick, func() error {
					testkit.Equal(t, f.Timeout(Tick, forever), context.DeadlineExceeded)
					return nil
				}))
				testkit.Equal(t, elapsed(), Tick)

				testkit.Equal(t, within(f, Tick, func() error {
					_ = f.Timeout(2*Tick, forever)
					t.Error("the inner Timeout returned")
					return nil
				}), context.DeadlineExceeded)
				testkit.Equal(t, elapsed(), 2*Tick)

				testkit.Equal(t, within(f, Tick, func() error {
					_ = f.Timeout(Tick, forever)
					return forever()
				}), context.DeadlineExceeded)
				testkit.Equal(t, elapsed(), 3*Tick)
			})
		})
	}
}

func TestOuterCancelDuringTheCleanupOfATimeoutIsNotLost(t *testing.T) {
	RunPlaced(t, func(t *testing.T, f *brew.Fiber, placed brew.ChildOption, _ *testkit.Log) {
		elapsed := Stopwatch()
		err := CanceledAfter(f, 2*Tick, func() error {
			_ = f.Timeout(Tick, func() error {
				f.Brew(Stubborn(3*Tick, nil), placed)
				return testkit.Forever(f)
			})
			return testkit.Forever(f)
		})
		testkit.Is(t, err, brew.ErrCanceled, ErrWhy)
		testkit.Equal(t, elapsed(), 3*Tick)
	})
}

func TestTimeoutGivesTheValueEvenBesideAnError(t *testing.T) {
	RunPlaced(t, func(t *testing.T, f *brew.Fiber, placed brew.ChildOption, _ *testkit.Log) {
		v, err := brew.Timeout(f, Tick, func() (int, error) {
			f.Brew(testkit.Forever, placed)
			return 7, nil
		})
		testkit.Equal(t, v, 7)
		testkit.Equal(t, err, context.DeadlineExceeded)

		v, err = brew.Timeout(f, Tick, func() (int, error) { return 8, ErrA })
		testkit.Equal(t, v, 8)
		testkit.Equal(t, err, ErrA)
	})
}

func TestWithContextGivesTheErrorOfItsContext(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		for _, cause := range []error{nil, ErrWhy} {
			ctx, cancel := context.WithCancelCause(t.Context())
			time.AfterFunc(Tick, func() { cancel(cause) })
			for range 2 { // as it ends, and once it has
				err := f.WithContext(ctx, func() error { return testkit.Forever(f) })
				testkit.Is(t, err, context.Canceled, context.Cause(ctx))
				testkit.IsNot(t, err, brew.ErrCanceled)
			}
		}
	})
}

func TestGracefulDrainsAndLetsItsBodyFinish(t *testing.T) {
	RunPlaced(t, func(t *testing.T, f *brew.Fiber, placed brew.ChildOption, _ *testkit.Log) {
		var trace testkit.Trace
		var stop brew.Gate
		elapsed := Stopwatch()
		err := CanceledAfter(f, Tick, func() error {
			f.Brew(Traced(&trace, "outside", time.Hour))
			f.Brew(Traced(&trace, "daemon", time.Hour), brew.Daemon())
			testkit.Equal(t, f.Graceful(5*Tick, stop.Open, func() error {
				f.Brew(Traced(&trace, "inside", 3*Tick), placed)
				stop.Wait(f)
				testkit.Equal(t, elapsed(), Tick)
				f.Sleep(3 * Tick)
				return ErrA
			}), ErrA)
			trace.Add("returned")
			return testkit.Forever(f)
		})
		testkit.Is(t, err, brew.ErrCanceled, ErrWhy)
		testkit.Equal(t, elapsed(), 4*Tick)
		trace.Want(t, "outside canceled", "inside done", "returned", "daemon canceled")
	})
}

func TestGracefulTimesOutOnceTheGraceHasPassed(t *testing.T) {
	RunPlaced(t, func(t *testing.T, f *brew.Fiber, placed brew.ChildOption, _ *testkit.Log) {
		for _, grace := range []time.Duration{0, 2 * Tick} {
			var trace testkit.Trace
			elapsed := Stopwatch()
			err := CanceledAfter(f, Tick, func() error {
				err := f.Graceful(grace, trace.Step("drain"), func() error {
					f.Brew(testkit.Forever, placed)
					return testkit.Forever(f)
				})
				testkit.Equal(t, err, context.DeadlineExceeded)
				trace.Add("returned")
				return testkit.Forever(f)
			})
			testkit.Is(t, err, brew.ErrCanceled, ErrWhy)
			testkit.Equal(t, elapsed(), Tick+grace)
			trace.Want(t, "drain", "returned")
		}
	})
}

func TestGracefulWithoutACancelNeitherDrainsNorTimesOut(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		var trace testkit.Trace
		_ = CanceledAfter(f, 3*Tick, func() error {
			testkit.NoError(t, f.Graceful(Tick, trace.Step("drain"), func() error { return ReturnAfter(2*Tick, nil)(f) }))
			return f.Shield(func() error { return ReturnAfter(5*Tick, nil)(f) })
		})
		trace.Want(t)
	})
}

func TestGracefulEnteredWithACancelPendingDrainsAndUnwinds(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		var trace testkit.Trace
		enter := func() error {
			_ = f.Graceful(Tick, trace.Step("drain"), func() error { return Noting(&trace, "body")(f) })
			trace.Add("returned")
			return nil
		}
		testkit.Is(t, WithCancelPending(f, enter), brew.ErrCanceled, ErrWhy)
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
		elapsed := Stopwatch()
		_ = f.Timeout(2*Tick, func() error {
			return f.Timeout(Tick, func() error {
				return f.Graceful(3*Tick, trace.Step("drain"), func() error { return testkit.Forever(f) })
			})
		})
		testkit.Equal(t, elapsed(), 4*Tick)
		trace.Want(t, "drain")
	})
}

func TestNestedGracefulScopesDrainInTurn(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		var trace testkit.Trace
		elapsed := Stopwatch()
		drain := func() { trace.Add(elapsed().String()) }
		_ = CanceledAfter(f, Tick, func() error {
			return f.Graceful(2*Tick, drain, func() error {
				return f.Graceful(4*Tick, drain, func() error { return testkit.Forever(f) })
			})
		})
		testkit.Equal(t, elapsed(), 7*Tick)
		trace.Want(t, "1s", "3s")
	})
}

func TestGracefulInAShelterIgnoresTheOuterCancel(t *testing.T) {
	for name, shelter := range shelters {
		t.Run(name, func(t *testing.T) {
			testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
				var trace testkit.Trace
				_ = CanceledAfter(f, Tick, func() error {
					shelter(f, func() {
						testkit.NoError(t, f.Graceful(0, trace.Step("drain"), func() error { return Traced(&trace, "body", 3*Tick)(f) }))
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
		ctx, stop := context.WithTimeout(t.Context(), Tick)
		defer stop()
		var drained brew.Gate
		elapsed := Stopwatch()
		testkit.NoError(t, brew.Run(ctx, func(f *brew.Fiber) error {
			return f.Graceful(time.Hour, drained.Open, func() error {
				drained.Wait(f)
				return ReturnAfter(Tick, nil)(f)
			})
		}))
		testkit.Equal(t, elapsed(), 2*Tick)
	})
}

func TestDrainMayUseItsFiberButNotPark(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		drainWith := func(drain func()) error {
			return f.Contained(func() error {
				return f.Timeout(Tick, func() error {
					return f.Graceful(time.Hour, drain, func() error { return ReturnAfter(2*Tick, nil)(f) })
				})
			})
		}
		param := brew.NewParam(7)
		got := 0
		testkit.NoError(t, drainWith(func() { got = param.Get(f) }))
		testkit.Equal(t, got, 7)
		testkit.Is(t, drainWith(func() { f.Sleep(Tick) }), brew.ErrMisuse)
		testkit.Is(t, drainWith(f.Yield), brew.ErrMisuse)
		testkit.IsPanic(t, drainWith(func() { panic("boom") }), "boom")
	})
}

func TestScopeWhoseChildrenWereStoppedDoesNotClaimSuccess(t *testing.T) {
	RunPlaced(t, func(t *testing.T, f *brew.Fiber, placed brew.ChildOption, _ *testkit.Log) {
		err := CanceledAfter(f, Tick, func() error {
			err := f.Scope(func() error {
				f.Brew(testkit.Forever, placed)
				return f.Graceful(time.Hour, func() {}, func() error { return ReturnAfter(2*Tick, nil)(f) })
			})
			t.Errorf("the inner scope returned %v", err)
			return nil
		})
		testkit.Is(t, err, brew.ErrCanceled, ErrWhy)
	})
}
