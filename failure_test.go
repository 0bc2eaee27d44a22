package brew_test

import (
	"errors"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"
	"weak"

	"github.com/brew/brew"
	"github.com/brew/brew/internal/testkit"
)

// quietStarts start a child in each way whose failure does not cancel its scope.
var quietStarts = map[string]func(*brew.Fiber, func(*brew.Fiber) error, ...brew.ChildOption){
	"Brew": (*brew.Fiber).Brew,
	"Start": func(f *brew.Fiber, fn func(*brew.Fiber) error, opts ...brew.ChildOption) {
		brew.Start(f, valued(fn), opts...)
	},
	"group": func(f *brew.Fiber, fn func(*brew.Fiber) error, opts ...brew.ChildOption) {
		brew.NewGroup[int](f).Go(valued(fn), opts...)
	},
}

func TestUnseenPanicEscalatesAtScopeExit(t *testing.T) {
	for name, start := range quietStarts {
		t.Run(name, func(t *testing.T) {
			runPlaced(t, func(t *testing.T, f *brew.Fiber, placed brew.ChildOption, _ *testkit.Log) {
				var site position
				raised := testkit.Recovered(func() {
					_ = f.Scope(func() error {
						start(f, func(f *brew.Fiber) error {
							f.Sleep(tick)
							site = nextLine()
							panic("boom")
						}, placed)
						return nil
					})
				})
				p, ok := raised.(*brew.PanicError)
				if !ok {
					t.Fatalf("the scope raised %v", raised)
				}
				site.check(t, testkit.PanicOf(t, p, "boom"))
			})
		})
	}
}

func TestPanicEscalatesThroughGenerationsAndIsLoggedOnce(t *testing.T) {
	runPlaced(t, func(t *testing.T, f *brew.Fiber, placed brew.ChildOption, log *testkit.Log) {
		var generation func(n int) func(*brew.Fiber) error
		generation = func(n int) func(*brew.Fiber) error {
			return func(f *brew.Fiber) error {
				if n == 0 {
					return panicAfter(tick, "boom")(f)
				}
				f.Brew(generation(n-1), placed)
				return returnAfter(time.Duration(n+1)*tick, nil)(f)
			}
		}
		testkit.IsPanic(t, f.Contained(func() error { return generation(3)(f) }), "boom")
		log.Want(t, "boom")
	})
}

func TestErrorThatPassesThroughGenerationsIsLoggedOnce(t *testing.T) {
	runPlaced(t, func(t *testing.T, f *brew.Fiber, placed brew.ChildOption, log *testkit.Log) {
		var generation func(n int, err error) func(*brew.Fiber) error
		generation = func(n int, err error) func(*brew.Fiber) error {
			return func(f *brew.Fiber) error {
				if n > 0 {
					f.Brew(generation(n-1, map[int]error{1: errA, 3: errB}[n]), placed)
				}
				return returnAfter(time.Duration(n+1)*tick, err)(f)
			}
		}
		testkit.Is(t, f.Scope(func() error { return generation(4, nil)(f) }), errA, errB)
		log.Want(t, "failure A", "failure B")
	})
}

func TestUnseenErrorIsJoinedToTheBodysOwn(t *testing.T) {
	for name, start := range quietStarts {
		t.Run(name, func(t *testing.T) {
			runPlaced(t, func(t *testing.T, f *brew.Fiber, placed brew.ChildOption, _ *testkit.Log) {
				testkit.Is(t, f.Scope(func() error {
					start(f, stubborn(tick, errA), placed)
					return errB
				}), errA, errB)
			})
		})
	}
}

func TestBodysPanicComesFirstAndSuppressesTheRest(t *testing.T) {
	runPlaced(t, func(t *testing.T, f *brew.Fiber, placed brew.ChildOption, _ *testkit.Log) {
		err := f.Contained(func() error {
			f.Brew(stubborn(2*tick, errA), placed)
			f.Brew(func(f *brew.Fiber) error {
				return f.Shield(func() error { return panicAfter(tick, "child")(f) })
			}, placed)
			panic("body")
		})
		p := testkit.PanicOf(t, err, "body")
		testkit.Equal(t, len(p.Suppressed), 2)
		testkit.IsPanic(t, errors.Join(p.Suppressed...), "child")
		testkit.Is(t, errors.Join(p.Suppressed...), errA)
		testkit.Equal(t, strings.Contains(p.Error(), "failure A"), true)
	})
}

func TestChildsPanicOutranksTheBodysError(t *testing.T) {
	runPlaced(t, func(t *testing.T, f *brew.Fiber, placed brew.ChildOption, _ *testkit.Log) {
		err := f.Contained(func() error {
			return f.Scope(func() error {
				f.Brew(func(f *brew.Fiber) error {
					return f.Shield(func() error { return panicAfter(tick, "boom")(f) })
				}, placed)
				return errA
			})
		})
		testkit.EqualSlices(t, testkit.PanicOf(t, err, "boom").Suppressed, []error{errA})
	})
}

func TestSuppressedFailuresGatherAsAPanicLeavesNestedScopes(t *testing.T) {
	runPlaced(t, func(t *testing.T, f *brew.Fiber, placed brew.ChildOption, _ *testkit.Log) {
		err := f.Contained(func() error {
			f.Brew(stubborn(2*tick, errB), placed)
			return f.Scope(func() error {
				return f.Scope(func() error {
					f.Brew(stubborn(tick, errA), placed)
					panic("boom")
				})
			})
		})
		testkit.EqualSlices(t, testkit.PanicOf(t, err, "boom").Suppressed, []error{errA, errB})
	})
}

func TestErrorOutranksCancellation(t *testing.T) {
	runPlaced(t, func(t *testing.T, f *brew.Fiber, placed brew.ChildOption, _ *testkit.Log) {
		child := brew.Start(f, func(f *brew.Fiber) (int, error) {
			f.Brew(stubborn(2*tick, errA), placed)
			return 0, testkit.Forever(f)
		}, placed)
		f.Sleep(tick)
		child.Cancel()
		_, err := child.Join(f)
		testkit.Equal(t, err, errA)
	})
}

func TestPassingCancelHandsFailuresToTheEnclosingScope(t *testing.T) {
	runPlaced(t, func(t *testing.T, f *brew.Fiber, placed brew.ChildOption, _ *testkit.Log) {
		passThrough := func(child func(*brew.Fiber) error) error {
			return canceledAfter(f, tick, func() error {
				_ = f.Scope(func() error {
					return f.Scope(func() error {
						f.Brew(child, placed)
						return testkit.Forever(f)
					})
				})
				t.Error("the cancel was stopped")
				return nil
			})
		}
		testkit.Equal(t, passThrough(stubborn(2*tick, errA)), errA)
		testkit.IsPanic(t, f.Contained(func() error {
			return passThrough(func(f *brew.Fiber) error {
				return f.Shield(func() error { return panicAfter(2*tick, "boom")(f) })
			})
		}), "boom")
	})
}

func TestPassingCancelKeepsTheBodysOwnError(t *testing.T) {
	runPlaced(t, func(t *testing.T, f *brew.Fiber, placed brew.ChildOption, _ *testkit.Log) {
		testkit.Equal(t, canceledAfter(f, tick, func() error {
			return f.Scope(func() error {
				f.Brew(stubborn(2*tick, nil), placed)
				return errA
			})
		}), errA)
	})
}

func TestPanicThatNobodyIsWaitingForIsLoggedAtOnceWithItsStack(t *testing.T) {
	for name, start := range quietStarts {
		t.Run(name, func(t *testing.T) {
			runPlaced(t, func(t *testing.T, f *brew.Fiber, placed brew.ChildOption, log *testkit.Log) {
				err := f.Contained(func() error {
					start(f, func(*brew.Fiber) error {
						atDepth(1, func() { panic("boom") })
						return nil
					}, placed, brew.Named("culprit"))
					testkit.Settle(f)
					records := log.Take()
					testkit.Equal(t, len(records), 1)
					for _, want := range []string{"level=ERROR", "boom", "culprit", "atDepth", "failure_test.go"} {
						if !strings.Contains(strings.Join(records, ""), want) {
							t.Errorf("%q lacks %q", records, want)
						}
					}
					return nil
				})
				testkit.IsPanic(t, err, "boom")
			})
		})
	}
}

func TestPanicIsLoggedWhileTheWalkWaitsForAnotherChild(t *testing.T) {
	for name, start := range quietStarts {
		t.Run(name, func(t *testing.T) {
			runPlaced(t, func(t *testing.T, f *brew.Fiber, placed brew.ChildOption, log *testkit.Log) {
				time.AfterFunc(2*tick, func() { log.Want(t, "boom") })
				testkit.IsPanic(t, f.Contained(func() error {
					start(f, panicAfter(tick, "boom"), placed)
					f.Brew(returnAfter(3*tick, nil), placed)
					return nil
				}), "boom")
			})
		})
	}
}

func TestOnlyTheErrorOfABrewChildIsLogged(t *testing.T) {
	for name, start := range quietStarts {
		t.Run(name, func(t *testing.T) {
			runPlaced(t, func(t *testing.T, f *brew.Fiber, placed brew.ChildOption, log *testkit.Log) {
				testkit.Equal(t, f.Scope(func() error {
					start(f, returnAfter(0, errA), placed)
					testkit.Settle(f)
					if name == "Brew" {
						log.Want(t, "returnAfter") // its function names it
					}
					return nil
				}), errA)
			})
		})
	}
}

func TestSeparateFailuresWithOneErrorValueAreEachLogged(t *testing.T) {
	runPlaced(t, func(t *testing.T, f *brew.Fiber, placed brew.ChildOption, log *testkit.Log) {
		_ = f.Scope(func() error {
			f.Brew(returnAfter(tick, errA), placed)
			f.Brew(returnAfter(2*tick, errA), placed)
			f.Sleep(3 * tick)
			return nil
		})
		log.Want(t, "failure A", "failure A")
	})
}

// A listError cannot be compared with ==.
type listError []string

func (e listError) Error() string { return strings.Join(e, ", ") }

func TestErrorThatCannotBeComparedIsLoggedOnceAndReturned(t *testing.T) {
	runPlaced(t, func(t *testing.T, f *brew.Fiber, placed brew.ChildOption, log *testkit.Log) {
		err := f.Scope(func() error {
			f.Brew(func(f *brew.Fiber) error {
				f.Brew(returnAfter(tick, listError{"odd"}), placed)
				return returnAfter(2*tick, nil)(f)
			}, placed)
			return returnAfter(3*tick, nil)(f)
		})
		testkit.Equal(t, fmt.Sprint(err), "odd")
		log.Want(t, "odd")

		err = f.Scope(func() error {
			_, err := f.Go(returnAfter(tick, listError{"joined"}), placed).Join(f)
			return err
		})
		testkit.Equal(t, fmt.Sprint(err), "joined")
	})
}

func TestScopeKeepsABoundedNumberOfBrewFailuresAndLogsThemAll(t *testing.T) {
	const failures, kept = 100, 32
	flood := func(f *brew.Fiber) {
		for i := range failures {
			f.Brew(returnAfter(0, fmt.Errorf("failure <%d>", i)))
		}
		testkit.Settle(f)
	}
	testkit.RunLogged(t, func(t *testing.T, f *brew.Fiber, log *testkit.Log) {
		err := f.Scope(func() error {
			flood(f)
			return nil
		})
		if n := strings.Count(err.Error(), "failure"); n < kept-1 || n > kept {
			t.Errorf("the scope kept %d failures", n)
		}
		testkit.Equal(t, len(log.Take()), failures)

		err = f.Contained(func() error {
			flood(f)
			f.Brew(panicAfter(0, "boom"))
			flood(f)
			f.Brew(panicAfter(0, "too late"))
			testkit.Settle(f)
			return nil
		})
		testkit.Equal(t, len(testkit.PanicOf(t, err, "boom").Suppressed), kept-1)
		testkit.Equal(t, len(log.Take()), 2*failures+2)
	})
}

func TestBrewFailureThatIsNotKeptIsLoggedEvenIfAwaited(t *testing.T) {
	testkit.RunLogged(t, func(t *testing.T, f *brew.Fiber, log *testkit.Log) {
		const failures = 100
		err := f.Scope(func() error {
			for i := range failures {
				f.Brew(returnAfter(time.Duration(failures-i)*tick, fmt.Errorf("failure <%d>", i)))
			}
			return nil
		})
		reports := err.Error() + strings.Join(log.Take(), "")
		for i := range failures {
			testkit.Equal(t, strings.Count(reports, fmt.Sprintf("failure <%d>", i)), 1)
		}
	})
}

func TestScopeForgetsWhatHasEnded(t *testing.T) {
	type ballast [1 << 10]byte
	starts := maps.Clone(quietStarts)
	starts["Go"] = func(f *brew.Fiber, fn func(*brew.Fiber) error, opts ...brew.ChildOption) { f.Go(fn, opts...) }
	starts["canceled"] = func(f *brew.Fiber, fn func(*brew.Fiber) error, opts ...brew.ChildOption) { f.Go(fn, opts...).Cancel() }
	starts["spawned"] = func(f *brew.Fiber, fn func(*brew.Fiber) error, opts ...brew.ChildOption) {
		_, _ = f.Spawner().Brew(f, fn, append(opts, brew.Named("spawned"))...)
	}
	starts["group"] = func(f *brew.Fiber, fn func(*brew.Fiber) error, opts ...brew.ChildOption) {
		group := brew.NewGroup[int](f)
		group.Go(valued(fn), opts...)
		group.Next(f)
	}
	for name, start := range starts {
		t.Run(name, func(t *testing.T) {
			runPlaced(t, func(t *testing.T, f *brew.Fiber, placed brew.ChildOption, _ *testkit.Log) {
				var held []weak.Pointer[ballast]
				for range 20 {
					b := new(ballast)
					held = append(held, weak.Make(b))
					start(f, func(f *brew.Fiber) error {
						defer runtime.KeepAlive(b)
						f.Yield()
						return nil
					}, placed)
				}
				testkit.Settle(f)
				runtime.GC()
				held = slices.DeleteFunc(held, func(p weak.Pointer[ballast]) bool { return p.Value() == nil })
				if len(held) > 2 { // a stale pointer or two is no growth
					t.Errorf("%d children of 20 are still held", len(held))
				}
			})
		})
	}
}
