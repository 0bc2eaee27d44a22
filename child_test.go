package brew_test

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/brew/brew"
	. "github.com/brew/brew/internal/fixture"
	"github.com/brew/brew/internal/testkit"
)

func TestJoinGivesTheValueAndError(t *testing.T) {
	RunPlaced(t, func(t *testing.T, f *brew.Fiber, placed brew.ChildOption, _ *testkit.Log) {
		child := brew.Start(f, ResultAfter(Tick, 7, ErrA), placed)
		v, err := child.Join(f)
		testkit.Equal(t, v, 7)
		testkit.Equal(t, err, ErrA)

		v, err = child.Join(f)
		testkit.Equal(t, v, 0)
		testkit.Is(t, err, brew.ErrClosed)
	})
}

func TestJoinOfAChildThatHasEndedTakesItsResult(t *testing.T) {
	RunPlaced(t, func(t *testing.T, f *brew.Fiber, placed brew.ChildOption, _ *testkit.Log) {
		good := brew.Start(f, ResultAfter(0, 7, nil), placed)
		bad := brew.Start(f, ResultAfter(0, 0, ErrA), placed)
		f.Sleep(Tick)
		v, err := good.Join(f)
		testkit.Equal(t, v, 7)
		testkit.NoError(t, err)
		_, err = bad.Join(f)
		testkit.Equal(t, err, ErrA)
	})
}

func TestJoinGivesAPanicAsAnError(t *testing.T) {
	RunPlaced(t, func(t *testing.T, f *brew.Fiber, placed brew.ChildOption, _ *testkit.Log) {
		_, err := brew.Start(f, Valued(PanicAfter(Tick, "boom")), placed).Join(f)
		testkit.IsPanic(t, err, "boom")
	})
}

func TestJoinOfACanceledChildGivesTheCause(t *testing.T) {
	RunPlaced(t, func(t *testing.T, f *brew.Fiber, placed brew.ChildOption, _ *testkit.Log) {
		causes := map[error]func(*brew.Child[struct{}]){
			ErrWhy:           func(c *brew.Child[struct{}]) { c.Canceler()(ErrWhy) },
			brew.ErrCanceled: func(c *brew.Child[struct{}]) { c.Canceler()(nil) },
			context.Canceled: (*brew.Child[struct{}]).Cancel,
		}
		for cause, cancel := range causes {
			child := f.Go(testkit.Forever, placed)
			f.Sleep(Tick)
			cancel(child)
			_, err := child.Join(f)
			testkit.Is(t, err, brew.ErrCanceled, cause)
			testkit.Equal(t, strings.Count(err.Error(), "canceled"), 1)
		}
	})
}

func TestCanceledJoinConsumesNothing(t *testing.T) {
	RunPlaced(t, func(t *testing.T, f *brew.Fiber, placed brew.ChildOption, _ *testkit.Log) {
		child := brew.Start(f, ResultAfter(2*Tick, 7, ErrA), placed)
		_, err := brew.Timeout(f, Tick, func() (int, error) { return child.Join(f) })
		testkit.Equal(t, err, context.DeadlineExceeded)
		v, err := child.Join(f)
		testkit.Equal(t, v, 7)
		testkit.Equal(t, err, ErrA)
	})
}

func TestCleanupCanJoinAChild(t *testing.T) {
	RunPlaced(t, func(t *testing.T, f *brew.Fiber, placed brew.ChildOption, _ *testkit.Log) {
		testkit.NoError(t, f.Scope(func() error {
			child := brew.Start(f, ResultAfter(Tick, 0, ErrA), placed)
			f.Defer(func() {
				_, err := child.Join(f)
				testkit.Equal(t, err, ErrA)
			})
			return nil
		}))
	})
}

func TestDoneIsReadyOnceTheChildHasEndedAndConsumesNothing(t *testing.T) {
	RunPlaced(t, func(t *testing.T, f *brew.Fiber, placed brew.ChildOption, _ *testkit.Log) {
		elapsed := Stopwatch()
		testkit.Equal(t, f.Scope(func() error {
			child := brew.Start(f, ResultAfter(Tick, 0, ErrA), placed)
			early := brew.Start(f, ResultAfter(0, 7, nil), placed)
			_, ready := child.Done().Poll()
			testkit.Equal(t, ready, false)
			child.Done().Sync(f)
			child.Done().Sync(f)
			early.Done().Sync(f)
			testkit.Equal(t, elapsed(), Tick)
			v, err := early.Join(f)
			testkit.Equal(t, v, 7)
			return err
		}), ErrA)
	})
}

func TestCancelerWorksFromAnywhereAtAnyTime(t *testing.T) {
	var cancels []context.CancelCauseFunc
	RunPlaced(t, func(t *testing.T, f *brew.Fiber, placed brew.ChildOption, _ *testkit.Log) {
		child := f.Go(testkit.Forever, placed)
		cancel := child.Canceler()
		time.AfterFunc(Tick, func() { cancel(ErrWhy) })
		_, err := child.Join(f)
		testkit.Is(t, err, brew.ErrCanceled, ErrWhy)

		child = f.Go(testkit.Forever, placed)
		cancel2 := child.Canceler()
		f.Go(func(*brew.Fiber) error {
			cancel2(ErrA)
			return nil
		}, brew.Thread())
		_, err = child.Join(f)
		testkit.Is(t, err, brew.ErrCanceled, ErrA)

		cancels = append(cancels, f.Canceler(), f.Go(ReturnAfter(0, nil), placed).Canceler())
	})
	for _, cancel := range cancels {
		cancel(ErrWhy) // after the run
	}
}

func TestBindFixesTheArgumentNow(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		n := 1
		plain := f.Go(brew.Bind(func(_ *brew.Fiber, n int) error {
			testkit.Equal(t, n, 1)
			return nil
		}, n))
		double := brew.Start(f, brew.BindValue(func(_ *brew.Fiber, n int) (int, error) { return 2 * n, ErrA }, n))
		n = 2
		_, err := plain.Join(f)
		testkit.NoError(t, err)
		v, err := double.Join(f)
		testkit.Equal(t, v, n)
		testkit.Equal(t, err, ErrA)
	})
}

func TestGoFailureCancelsItsScopeAndSiblingsAtOnce(t *testing.T) {
	RunPlaced(t, func(t *testing.T, f *brew.Fiber, placed brew.ChildOption, _ *testkit.Log) {
		var trace testkit.Trace
		elapsed := Stopwatch()
		f.Brew(Traced(&trace, "outside", 2*Tick), placed)
		err := f.Scope(func() error {
			f.Brew(Traced(&trace, "sibling", time.Hour), placed)
			f.Go(ReturnAfter(Tick, ErrA), placed)
			f.Defer(func() { testkit.Equal(t, f.Cause(), ErrA) })
			return f.Scope(func() error { return testkit.Forever(f) })
		})
		testkit.Equal(t, err, ErrA)
		testkit.Equal(t, elapsed(), Tick)
		f.Sleep(2 * Tick)
		trace.Want(t, "sibling canceled", "outside done")
	})
}

func TestGoFailureDuringTheWalkCancelsNewerChildren(t *testing.T) {
	RunPlaced(t, func(t *testing.T, f *brew.Fiber, placed brew.ChildOption, _ *testkit.Log) {
		elapsed := Stopwatch()
		testkit.Equal(t, f.Scope(func() error {
			f.Go(ReturnAfter(Tick, ErrA), placed)
			f.Go(testkit.Forever, placed)
			return nil
		}), ErrA)
		testkit.IsPanic(t, f.Contained(func() error {
			f.Go(PanicAfter(Tick, "boom"), placed)
			f.Go(testkit.Forever, placed)
			return nil
		}), "boom")
		testkit.Equal(t, elapsed(), 2*Tick)
	})
}

func TestScopeEndsWithAGoFailureEvenIfItWasJoined(t *testing.T) {
	RunPlaced(t, func(t *testing.T, f *brew.Fiber, placed brew.ChildOption, _ *testkit.Log) {
		testkit.Equal(t, f.Scope(func() error {
			_, _ = f.Go(ReturnAfter(Tick, ErrA), placed).Join(f)
			return nil
		}), ErrA)
		testkit.Equal(t, f.Scope(func() error {
			_, err := f.Go(ReturnAfter(Tick, ErrA), placed).Join(f)
			return err
		}), ErrA)
		err := f.Contained(func() error {
			_, err := f.Go(PanicAfter(Tick, "boom"), placed).Join(f)
			return err
		})
		testkit.Equal(t, len(testkit.PanicOf(t, err, "boom").Suppressed), 0)
	})
}

func TestEveryGoFailureIsReported(t *testing.T) {
	RunPlaced(t, func(t *testing.T, f *brew.Fiber, placed brew.ChildOption, _ *testkit.Log) {
		testkit.Is(t, f.Scope(func() error {
			f.Go(Stubborn(2*Tick, ErrB), placed)
			f.Go(ReturnAfter(Tick, ErrA), placed)
			return testkit.Forever(f)
		}), ErrA, ErrB)
	})
}

func TestGoFailureIsLoggedAtOnceIfTheBodyCannotBeInterrupted(t *testing.T) {
	busy := map[string]func(*brew.Fiber){
		"Shield": func(f *brew.Fiber) { _ = Stubborn(3*Tick, nil)(f) },
		"Defer":  func(f *brew.Fiber) { f.Defer(func() { f.Sleep(3 * Tick) }) },
		"Graceful": func(f *brew.Fiber) {
			_ = f.Graceful(time.Hour, func() {}, func() error { return ReturnAfter(3*Tick, nil)(f) })
		},
		"Blocking": func(f *brew.Fiber) {
			_ = f.Blocking(func(context.Context) error {
				time.Sleep(3 * Tick)
				return nil
			})
		},
		"defer under a panic": func(f *brew.Fiber) {
			testkit.Recovered(func() {
				defer f.Sleep(3 * Tick)
				panic("boom")
			})
		},
	}
	for name, occupy := range busy {
		t.Run(name, func(t *testing.T) {
			RunPlaced(t, func(t *testing.T, f *brew.Fiber, placed brew.ChildOption, log *testkit.Log) {
				var trace testkit.Trace
				time.AfterFunc(2*Tick, func() {
					log.Want(t, "failure A")
					trace.Want(t, "sibling canceled")
				})
				testkit.Equal(t, f.Scope(func() error {
					f.Brew(Traced(&trace, "sibling", time.Hour), placed)
					f.Go(ReturnAfter(Tick, ErrA), placed)
					occupy(f)
					return nil
				}), ErrA)
			})
		})
	}
}

func TestCanceledChildIsSilentOnlyIfItSaysNothingElse(t *testing.T) {
	ended, end := context.WithCancelCause(t.Context())
	end(ErrB)
	cases := map[string]struct {
		result error
		silent bool
	}{
		"context.Canceled":       {context.Canceled, true},
		"ErrCanceled":            {brew.ErrCanceled, true},
		"wrapped":                {fmt.Errorf("query: %w", context.Canceled), true},
		"a context with a cause": {new(brew.Gate).WaitContext(ended), true},
		"in every branch":        {errors.Join(context.Canceled, fmt.Errorf("query: %w", brew.ErrCanceled)), true},
		"in one branch":          {errors.Join(context.Canceled, ErrA), false},
		"in one wrapped branch":  {fmt.Errorf("query: %w", errors.Join(ErrA, context.Canceled)), false},
		"another error":          {ErrA, false},
	}
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			RunPlaced(t, func(t *testing.T, f *brew.Fiber, placed brew.ChildOption, _ *testkit.Log) {
				ofChild := f.Scope(func() error {
					f.Go(Stubborn(Tick, c.result), placed).Cancel()
					return nil
				})
				ofScope := WithCancelPending(f, func() error { return c.result })
				if c.silent {
					testkit.NoError(t, ofChild)
					testkit.Is(t, ofScope, brew.ErrCanceled, ErrWhy)
				} else {
					testkit.Equal(t, ofChild, c.result)
					testkit.Equal(t, ofScope, c.result)
				}
			})
		})
	}
}

func TestCancelErrorThatNobodyAskedForIsAnOrdinaryError(t *testing.T) {
	RunPlaced(t, func(t *testing.T, f *brew.Fiber, placed brew.ChildOption, _ *testkit.Log) {
		for _, result := range []error{brew.ErrCanceled, context.Canceled} {
			testkit.Equal(t, f.Scope(func() error {
				f.Go(ReturnAfter(Tick, result), placed)
				return testkit.Forever(f)
			}), result)
		}
		testkit.Is(t, f.Scope(func() error {
			f.Brew(func(f *brew.Fiber) error {
				grandchild := f.Go(testkit.Forever)
				grandchild.Canceler()(ErrWhy)
				_, err := grandchild.Join(f)
				return err
			}, placed)
			return nil
		}), brew.ErrCanceled, ErrWhy)
	})
}

func TestCancelWhoseCauseIsACancelSaysSoOnce(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		first := WithCancelPending(f, func() error { return testkit.Forever(f) })
		child := f.Go(testkit.Forever)
		child.Canceler()(first)
		_, err := child.Join(f)
		testkit.Equal(t, err.Error(), "brew: canceled: "+ErrWhy.Error())
	})
}

func TestChildrenOfDifferentResultTypesKeepTheirOwnResults(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		for i := range 100 {
			numbers, words := brew.NewGroup[int](f), brew.NewGroup[string](f)
			numbers.Go(ResultAfter(0, i, nil))
			words.Go(func(*brew.Fiber) (string, error) { return strconv.Itoa(i), nil })
			number, _ := numbers.Next(f)
			word, _ := words.Next(f)
			testkit.Equal(t, number, brew.Result[int]{Value: i})
			testkit.Equal(t, word, brew.Result[string]{Value: strconv.Itoa(i)})
		}
	})
}

func TestHandleKeepsItsResultWhileLaterChildrenComeAndGo(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		good, canceled := f.Go(ReturnAfter(0, nil)), f.Go(testkit.Forever)
		valuable := brew.Start(f, ResultAfter(0, 7, nil))
		canceled.Cancel()
		f.Yield()
		var later []*brew.Child[struct{}]
		for range 100 {
			later = append(later, f.Go(ReturnAfter(Tick, nil)))
		}
		good.Cancel()
		good.Canceler()(ErrWhy)
		good.Done().Sync(f)
		_, err := canceled.Join(f)
		testkit.Is(t, err, brew.ErrCanceled)
		v, _ := valuable.Join(f)
		testkit.Equal(t, v, 7)
		for _, child := range append(later, good) {
			_, err := child.Join(f)
			testkit.NoError(t, err)
		}
	})
}

func TestGoChildsPanicThatTheBodyRaisesAgainIsReportedOnce(t *testing.T) {
	RunPlaced(t, func(t *testing.T, f *brew.Fiber, placed brew.ChildOption, _ *testkit.Log) {
		err := f.Contained(func() error {
			_, err := f.Go(PanicAfter(Tick, "boom"), placed).Join(f)
			panic(err)
		})
		testkit.Equal(t, len(testkit.PanicOf(t, err, "boom").Suppressed), 0)
	})
}
