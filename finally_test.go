package brew_test

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/brew/brew"
	. "github.com/brew/brew/internal/fixture"
	"github.com/brew/brew/internal/testkit"
)

func TestFinallyIsToldTheOutcomeOfTheBodyAndOfWhatIsNewer(t *testing.T) {
	start := func(child func(*brew.Fiber) error) func(*brew.Fiber) error {
		return func(f *brew.Fiber) error {
			brew.Start(f, Valued(child))
			return nil
		}
	}
	for name, c := range map[string]struct {
		body func(*brew.Fiber) error
		want error
	}{
		"success":           {ReturnAfter(0, nil), nil},
		"error":             {ReturnAfter(0, ErrA), ErrA},
		"panic":             {PanicAfter(0, ErrA), ErrA},
		"timeout":           {testkit.Forever, context.DeadlineExceeded},
		"finished too late": {Stubborn(9*Tick, nil), nil},
		"cancel":            {AbruptExits["cancel"], ErrWhy},
		"a child's error":   {start(ReturnAfter(Tick, ErrA)), ErrA},
		"a child's panic":   {start(PanicAfter(Tick, ErrA)), ErrA},
		"a child cut short": {start(testkit.Forever), context.DeadlineExceeded},
		"an ignored error of Blocking": {func(f *brew.Fiber) error {
			_ = f.Blocking(FailWhenDone)
			return nil
		}, context.DeadlineExceeded},
		"a recovered cancel": {func(f *brew.Fiber) error {
			testkit.Recovered(func() { _ = testkit.Forever(f) })
			return nil
		}, context.DeadlineExceeded},
		"a newer Finally": {func(f *brew.Fiber) error {
			f.Finally(func(error) error { return ErrA })
			return nil
		}, ErrA},
		"a newer cleanup's panic": {func(f *brew.Fiber) error {
			f.Defer(func() { panic(ErrA) })
			return nil
		}, ErrA},
	} {
		for _, nested := range []bool{false, true} {
			t.Run(fmt.Sprint(name, ", nested: ", nested), func(t *testing.T) {
				testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
					told := ErrC
					body := func() error {
						f.Finally(func(err error) error {
							told = err
							f.Sleep(Tick)
							testkit.NoError(t, f.Context().Err())
							return err
						})
						return c.body(f)
					}
					err := f.Contained(func() error {
						return f.Timeout(5*Tick, func() error {
							if nested {
								return f.Scope(body)
							}
							return body()
						})
					})
					testkit.Is(t, told, c.want)
					testkit.Equal(t, fmt.Sprint(err), fmt.Sprint(told)) // to return it adds nothing
				})
			})
		}
	}
}

func TestFinallyAddsItsErrorAndClearsNone(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		run := func(result error, finally func(error) error) string {
			return fmt.Sprint(f.Scope(func() error {
				f.Finally(finally)
				return result
			}))
		}
		testkit.Equal(t, run(nil, func(error) error { return ErrB }), "failure B")
		testkit.Equal(t, run(ErrA, func(error) error { return nil }), "failure A")
		testkit.Equal(t, run(ErrA, func(error) error { return ErrB }), "failure A\nfailure B")
		testkit.Equal(t, run(ErrA, func(err error) error { return errors.Join(err, ErrB) }), "failure A\nfailure B")
		testkit.Equal(t, run(ErrA, func(err error) error { return fmt.Errorf("saving: %w", err) }), "saving: failure A")
	})
}

func TestFinallyThatPassesOnACancelLeavesItSilent(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		cancelChild := func(finally func(error) error) error {
			return f.Scope(func() error {
				testkit.Waiting(f, func(f *brew.Fiber) error {
					f.Finally(finally)
					return testkit.Forever(f)
				}).Cancel()
				return nil
			})
		}
		testkit.NoError(t, cancelChild(func(err error) error { return fmt.Errorf("saving: %w", errors.Join(err, nil)) }))
		testkit.Is(t, cancelChild(func(err error) error { return errors.Join(err, ErrB) }), ErrB)
	})
}

func TestFinallyRunsInItsPlaceAndIgnoresOlderChildren(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		var trace testkit.Trace
		testkit.Equal(t, f.Scope(func() error {
			brew.Start(f, ResultAfter(Tick, 0, ErrA))
			f.Defer(trace.Step("older"))
			f.Finally(func(err error) error {
				trace.Add(fmt.Sprint("finally ", err))
				return nil
			})
			f.Defer(trace.Step("newer"))
			f.Go(Traced(&trace, "child", 2*Tick))
			return nil
		}), ErrA)
		trace.Want(t, "child done", "newer", "finally <nil>", "older")
	})
}

func TestFinallyHearsOfAFailureThatItsScopeHadNoRoomFor(t *testing.T) {
	testkit.RunLogged(t, func(t *testing.T, f *brew.Fiber, log *testkit.Log) {
		var told error
		_ = f.Scope(func() error {
			for range 40 {
				f.Brew(ReturnAfter(0, ErrA))
			}
			f.Finally(func(err error) error {
				told = err
				return nil
			})
			f.Brew(ReturnAfter(0, ErrB))
			f.Sleep(Tick)
			return nil
		})
		testkit.Equal(t, told, ErrB)
		testkit.Equal(t, len(log.Take()), 41)
	})
}

func TestFinallyKeepsItsOwnTimeoutAfterAnother(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		err := f.Timeout(Tick, func() error {
			f.Finally(func(error) error {
				return fmt.Errorf("rollback: %w", f.Timeout(Tick, func() error { return testkit.Forever(f) }))
			})
			return testkit.Forever(f)
		})
		testkit.Equal(t, fmt.Sprint(err), "rollback: context deadline exceeded")
	})
}

func TestTextOfManyFinallysThatQuoteTheirArgumentStaysShort(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		err := f.Scope(func() error {
			for range 20 {
				f.Finally(func(err error) error { return fmt.Errorf("closing after %s", err.Error()) })
			}
			return ErrA
		})
		if n := len(err.Error()); n > 10_000 {
			t.Errorf("the text has %d bytes", n)
		}
	})
}
