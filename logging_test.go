package brew_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/brew/brew"
	"github.com/brew/brew/internal/testkit"
)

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
					for _, want := range []string{"level=ERROR", "boom", "culprit", "atDepth", "logging_test.go"} {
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

func TestPanicInsideAnErrorIsLoggedOnce(t *testing.T) {
	runPlaced(t, func(t *testing.T, f *brew.Fiber, placed brew.ChildOption, log *testkit.Log) {
		err := f.Scope(func() error {
			f.Brew(func(f *brew.Fiber) error {
				f.Brew(func(f *brew.Fiber) error {
					return errors.Join(f.Contained(func() error { panic("boom") }), errA)
				}, placed)
				return returnAfter(tick, nil)(f)
			}, placed)
			return returnAfter(2*tick, nil)(f)
		})
		testkit.IsPanic(t, err, "boom")
		logged := strings.Join(log.Take(), "")
		testkit.Equal(t, strings.Count(logged, "boom"), 1)
		testkit.Equal(t, strings.Count(logged, "failure A"), 1)
	})
}

func TestManyFailuresThatPassThroughGenerationsAreEachLoggedOnce(t *testing.T) {
	runPlaced(t, func(t *testing.T, f *brew.Fiber, placed brew.ChildOption, log *testkit.Log) {
		const failures = 200
		_ = f.Scope(func() error {
			f.Brew(func(f *brew.Fiber) error {
				f.Brew(func(f *brew.Fiber) error {
					for i := range failures {
						brew.Start(f, resultAfter(0, 0, fmt.Errorf("failure <%d>", i)))
					}
					return nil
				}, placed)
				return returnAfter(tick, nil)(f)
			}, placed)
			return returnAfter(2*tick, nil)(f)
		})
		testkit.Equal(t, strings.Count(strings.Join(log.Take(), ""), "failure <"), failures)
	})
}

func TestLoggedErrorThatIsTakenAndReturnedIsNotLoggedAgain(t *testing.T) {
	takers := map[string]func(*brew.Fiber, func(*brew.Fiber) (int, error), brew.ChildOption) error{
		"Join": func(f *brew.Fiber, fn func(*brew.Fiber) (int, error), placed brew.ChildOption) error {
			_, err := brew.Start(f, fn, placed).Join(f)
			return err
		},
		"WaitAll": func(f *brew.Fiber, fn func(*brew.Fiber) (int, error), placed brew.ChildOption) error {
			_, err := groupOf(f, placed, fn).WaitAll(f)
			return err
		},
	}
	for name, take := range takers {
		t.Run(name, func(t *testing.T) {
			runPlaced(t, func(t *testing.T, f *brew.Fiber, placed brew.ChildOption, log *testkit.Log) {
				logsItsFailure := func(f *brew.Fiber) (int, error) {
					f.Brew(returnAfter(0, errA))
					return resultAfter(tick, 0, nil)(f)
				}
				testkit.Is(t, f.Scope(func() error {
					f.Brew(func(f *brew.Fiber) error { return fmt.Errorf("step: %w", take(f, logsItsFailure, placed)) }, placed)
					return returnAfter(2*tick, nil)(f)
				}), errA)
				log.Want(t, "failure A")
			})
		})
	}
}
