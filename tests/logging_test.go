package tests

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/brew/brew"
	. "github.com/brew/brew/internal/fixture"
	"github.com/brew/brew/internal/testkit"
)

func TestPanicEscalatesThroughGenerationsAndIsLoggedOnce(t *testing.T) {
	RunPlaced(t, func(t *testing.T, f *brew.Fiber, placed brew.ChildOption, log *testkit.Log) {
		var generation func(n int) func(*brew.Fiber) error
		generation = func(n int) func(*brew.Fiber) error {
			return func(f *brew.Fiber) error {
				if n == 0 {
					return PanicAfter(Tick, "boom")(f)
				}
				f.Brew(generation(n-1), placed)
				return ReturnAfter(time.Duration(n+1)*Tick, nil)(f)
			}
		}
		testkit.IsPanic(t, f.Contained(func() error { return generation(3)(f) }), "boom")
		log.Want(t, "boom")
	})
}

func TestErrorThatPassesThroughGenerationsIsLoggedOnce(t *testing.T) {
	RunPlaced(t, func(t *testing.T, f *brew.Fiber, placed brew.ChildOption, log *testkit.Log) {
		var generation func(n int, err error) func(*brew.Fiber) error
		generation = func(n int, err error) func(*brew.Fiber) error {
			return func(f *brew.Fiber) error {
				if n > 0 {
					f.Brew(generation(n-1, map[int]error{1: ErrA, 3: ErrB}[n]), placed)
				}
				return ReturnAfter(time.Duration(n+1)*Tick, err)(f)
			}
		}
		testkit.Is(t, f.Scope(func() error { return generation(4, nil)(f) }), ErrA, ErrB)
		log.Want(t, "failure A", "failure B")
	})
}

func TestPanicThatNobodyIsWaitingForIsLoggedAtOnceWithItsStack(t *testing.T) {
	for name, start := range quietStarts {
		t.Run(name, func(t *testing.T) {
			RunPlaced(t, func(t *testing.T, f *brew.Fiber, placed brew.ChildOption, log *testkit.Log) {
				err := f.Contained(func() error {
					start(f, func(*brew.Fiber) error {
						AtDepth(1, func() { panic("boom") })
						return nil
					}, placed, brew.Named("culprit"))
					testkit.Settle(f)
					records := log.Take()
					testkit.Equal(t, len(records), 1)
					for _, want := range []string{"level=ERROR", "boom", "culprit", "AtDepth", "logging_test.go"} {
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
			RunPlaced(t, func(t *testing.T, f *brew.Fiber, placed brew.ChildOption, log *testkit.Log) {
				time.AfterFunc(2*Tick, func() { log.Want(t, "boom") })
				testkit.IsPanic(t, f.Contained(func() error {
					start(f, PanicAfter(Tick, "boom"), placed)
					f.Brew(ReturnAfter(3*Tick, nil), placed)
					return nil
				}), "boom")
			})
		})
	}
}

func TestOnlyTheErrorOfABrewChildIsLogged(t *testing.T) {
	for name, start := range quietStarts {
		t.Run(name, func(t *testing.T) {
			RunPlaced(t, func(t *testing.T, f *brew.Fiber, placed brew.ChildOption, log *testkit.Log) {
				testkit.Equal(t, f.Scope(func() error {
					start(f, ReturnAfter(0, ErrA), placed)
					testkit.Settle(f)
					if name == "Brew" {
						log.Want(t, "ReturnAfter") // its function names it
					}
					return nil
				}), ErrA)
			})
		})
	}
}

func TestSeparateFailuresWithOneErrorValueAreEachLogged(t *testing.T) {
	RunPlaced(t, func(t *testing.T, f *brew.Fiber, placed brew.ChildOption, log *testkit.Log) {
		_ = f.Scope(func() error {
			f.Brew(ReturnAfter(Tick, ErrA), placed)
			f.Brew(ReturnAfter(2*Tick, ErrA), placed)
			f.Sleep(3 * Tick)
			return nil
		})
		log.Want(t, "failure A", "failure A")
	})
}

// A listError cannot be compared with ==.
type listError []string

func (e listError) Error() string { return strings.Join(e, ", ") }

func TestErrorThatCannotBeComparedIsLoggedOnceAndReturned(t *testing.T) {
	RunPlaced(t, func(t *testing.T, f *brew.Fiber, placed brew.ChildOption, log *testkit.Log) {
		err := f.Scope(func() error {
			f.Brew(func(f *brew.Fiber) error {
				f.Brew(ReturnAfter(Tick, listError{"odd"}), placed)
				return ReturnAfter(2*Tick, nil)(f)
			}, placed)
			return ReturnAfter(3*Tick, nil)(f)
		})
		testkit.Equal(t, fmt.Sprint(err), "odd")
		log.Want(t, "odd")

		err = f.Scope(func() error {
			_, err := f.Go(ReturnAfter(Tick, listError{"joined"}), placed).Join(f)
			return err
		})
		testkit.Equal(t, fmt.Sprint(err), "joined")
	})
}

func TestScopeKeepsABoundedNumberOfBrewFailuresAndLogsThemAll(t *testing.T) {
	const failures, kept = 100, 32
	flood := func(f *brew.Fiber) {
		for i := range failures {
			f.Brew(ReturnAfter(0, fmt.Errorf("failure <%d>", i)))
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
			f.Brew(PanicAfter(0, "boom"))
			flood(f)
			f.Brew(PanicAfter(0, "too late"))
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
				f.Brew(ReturnAfter(time.Duration(failures-i)*Tick, fmt.Errorf("failure <%d>", i)))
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
	RunPlaced(t, func(t *testing.T, f *brew.Fiber, placed brew.ChildOption, log *testkit.Log) {
		err := f.Scope(func() error {
			f.Brew(func(f *brew.Fiber) error {
				f.Brew(func(f *brew.Fiber) error {
					return errors.Join(f.Contained(func() error { panic("boom") }), ErrA)
				}, placed)
				return ReturnAfter(Tick, nil)(f)
			}, placed)
			return ReturnAfter(2*Tick, nil)(f)
		})
		testkit.IsPanic(t, err, "boom")
		logged := strings.Join(log.Take(), "")
		testkit.Equal(t, strings.Count(logged, "boom"), 1)
		testkit.Equal(t, strings.Count(logged, "failure A"), 1)
	})
}

func TestManyFailuresThatPassThroughGenerationsAreEachLoggedOnce(t *testing.T) {
	RunPlaced(t, func(t *testing.T, f *brew.Fiber, placed brew.ChildOption, log *testkit.Log) {
		const failures = 200
		_ = f.Scope(func() error {
			f.Brew(func(f *brew.Fiber) error {
				f.Brew(func(f *brew.Fiber) error {
					for i := range failures {
						brew.Start(f, ResultAfter(0, 0, fmt.Errorf("failure <%d>", i)))
					}
					return nil
				}, placed)
				return ReturnAfter(Tick, nil)(f)
			}, placed)
			return ReturnAfter(2*Tick, nil)(f)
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
			_, err := GroupOf(f, placed, fn).WaitAll(f)
			return err
		},
	}
	for name, take := range takers {
		t.Run(name, func(t *testing.T) {
			RunPlaced(t, func(t *testing.T, f *brew.Fiber, placed brew.ChildOption, log *testkit.Log) {
				logsItsFailure := func(f *brew.Fiber) (int, error) {
					f.Brew(ReturnAfter(0, ErrA))
					return ResultAfter(Tick, 0, nil)(f)
				}
				testkit.Is(t, f.Scope(func() error {
					f.Brew(func(f *brew.Fiber) error { return fmt.Errorf("step: %w", take(f, logsItsFailure, placed)) }, placed)
					return ReturnAfter(2*Tick, nil)(f)
				}), ErrA)
				log.Want(t, "failure A")
			})
		})
	}
}
