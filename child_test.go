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
	"github.com/brew/brew/internal/testkit"
)

func TestJoinGivesTheValueAndError(t *testing.T) {
	runPlaced(t, func(t *testing.T, f *brew.Fiber, placed brew.ChildOption, _ *testkit.Log) {
		child := brew.Start(f, resultAfter(tick, 7, errA), placed)
		v, err := child.Join(f)
		testkit.Equal(t, v, 7)
		testkit.Equal(t, err, errA)

		v, err = child.Join(f)
		testkit.Equal(t, v, 0)
		testkit.Is(t, err, brew.ErrClosed)
	})
}

func TestJoinOfAChildThatHasEndedTakesItsResult(t *testing.T) {
	runPlaced(t, func(t *testing.T, f *brew.Fiber, placed brew.ChildOption, _ *testkit.Log) {
		good := brew.Start(f, resultAfter(0, 7, nil), placed)
		bad := brew.Start(f, resultAfter(0, 0, errA), placed)
		f.Sleep(tick)
		v, err := good.Join(f)
		testkit.Equal(t, v, 7)
		testkit.NoError(t, err)
		_, err = bad.Join(f)
		testkit.Equal(t, err, errA)
	})
}

func TestJoinGivesAPanicAsAnError(t *testing.T) {
	runPlaced(t, func(t *testing.T, f *brew.Fiber, placed brew.ChildOption, _ *testkit.Log) {
		_, err := brew.Start(f, valued(panicAfter(tick, "boom")), placed).Join(f)
		testkit.IsPanic(t, err, "boom")
	})
}

func TestJoinOfACanceledChildGivesTheCause(t *testing.T) {
	runPlaced(t, func(t *testing.T, f *brew.Fiber, placed brew.ChildOption, _ *testkit.Log) {
		causes := map[error]func(*brew.Child[struct{}]){
			errWhy:           func(c *brew.Child[struct{}]) { c.Canceler()(errWhy) },
			brew.ErrCanceled: func(c *brew.Child[struct{}]) { c.Canceler()(nil) },
			context.Canceled: (*brew.Child[struct{}]).Cancel,
		}
		for cause, cancel := range causes {
			child := f.Go(testkit.Forever, placed)
			f.Sleep(tick)
			cancel(child)
			_, err := child.Join(f)
			testkit.Is(t, err, brew.ErrCanceled, cause)
			testkit.Equal(t, strings.Count(err.Error(), "canceled"), 1)
		}
	})
}

func TestCanceledJoinConsumesNothing(t *testing.T) {
	runPlaced(t, func(t *testing.T, f *brew.Fiber, placed brew.ChildOption, _ *testkit.Log) {
		child := brew.Start(f, resultAfter(2*tick, 7, errA), placed)
		_, err := brew.Timeout(f, tick, func() (int, error) { return child.Join(f) })
		testkit.Equal(t, err, context.DeadlineExceeded)
		v, err := child.Join(f)
		testkit.Equal(t, v, 7)
		testkit.Equal(t, err, errA)
	})
}

func TestCleanupCanJoinAChild(t *testing.T) {
	runPlaced(t, func(t *testing.T, f *brew.Fiber, placed brew.ChildOption, _ *testkit.Log) {
		testkit.NoError(t, f.Scope(func() error {
			child := brew.Start(f, resultAfter(tick, 0, errA), placed)
			f.Defer(func() {
				_, err := child.Join(f)
				testkit.Equal(t, err, errA)
			})
			return nil
		}))
	})
}

func TestDoneIsReadyOnceTheChildHasEndedAndConsumesNothing(t *testing.T) {
	runPlaced(t, func(t *testing.T, f *brew.Fiber, placed brew.ChildOption, _ *testkit.Log) {
		elapsed := stopwatch()
		testkit.Equal(t, f.Scope(func() error {
			child := brew.Start(f, resultAfter(tick, 0, errA), placed)
			early := brew.Start(f, resultAfter(0, 7, nil), placed)
			_, ready := child.Done().Poll()
			testkit.Equal(t, ready, false)
			child.Done().Sync(f)
			child.Done().Sync(f)
			early.Done().Sync(f)
			testkit.Equal(t, elapsed(), tick)
			v, err := early.Join(f)
			testkit.Equal(t, v, 7)
			return err
		}), errA)
	})
}

func TestCancelerWorksFromAnywhereAtAnyTime(t *testing.T) {
	var cancels []context.CancelCauseFunc
	runPlaced(t, func(t *testing.T, f *brew.Fiber, placed brew.ChildOption, _ *testkit.Log) {
		child := f.Go(testkit.Forever, placed)
		cancel := child.Canceler()
		time.AfterFunc(tick, func() { cancel(errWhy) })
		_, err := child.Join(f)
		testkit.Is(t, err, brew.ErrCanceled, errWhy)

		child = f.Go(testkit.Forever, placed)
		cancel2 := child.Canceler()
		f.Go(func(*brew.Fiber) error {
			cancel2(errA)
			return nil
		}, brew.Thread())
		_, err = child.Join(f)
		testkit.Is(t, err, brew.ErrCanceled, errA)

		cancels = append(cancels, f.Canceler(), f.Go(returnAfter(0, nil), placed).Canceler())
	})
	for _, cancel := range cancels {
		cancel(errWhy) // after the run
	}
}

func TestBindFixesTheArgumentNow(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		n := 1
		plain := f.Go(brew.Bind(func(_ *brew.Fiber, n int) error {
			testkit.Equal(t, n, 1)
			return nil
		}, n))
		double := brew.Start(f, brew.BindValue(func(_ *brew.Fiber, n int) (int, error) { return 2 * n, errA }, n))
		n = 2
		_, err := plain.Join(f)
		testkit.NoError(t, err)
		v, err := double.Join(f)
		testkit.Equal(t, v, n)
		testkit.Equal(t, err, errA)
	})
}

func TestGoFailureCancelsItsScopeAndSiblingsAtOnce(t *testing.T) {
	runPlaced(t, func(t *testing.T, f *brew.Fiber, placed brew.ChildOption, _ *testkit.Log) {
		var trace testkit.Trace
		elapsed := stopwatch()
		f.Brew(traced(&trace, "outside", 2*tick), placed)
		err := f.Scope(func() error {
			f.Brew(traced(&trace, "sibling", time.Hour), placed)
			f.Go(returnAfter(tick, errA), placed)
			f.Defer(func() { testkit.Equal(t, f.Cause(), errA) })
			return f.Scope(func() error { return testkit.Forever(f) })
		})
		testkit.Equal(t, err, errA)
		testkit.Equal(t, elapsed(), tick)
		f.Sleep(2 * tick)
		trace.Want(t, "sibling canceled", "outside done")
	})
}

func TestGoFailureDuringTheWalkCancelsNewerChildren(t *testing.T) {
	runPlaced(t, func(t *testing.T, f *brew.Fiber, placed brew.ChildOption, _ *testkit.Log) {
		elapsed := stopwatch()
		testkit.Equal(t, f.Scope(func() error {
			f.Go(returnAfter(tick, errA), placed)
			f.Go(testkit.Forever, placed)
			return nil
		}), errA)
		testkit.IsPanic(t, f.Contained(func() error {
			f.Go(panicAfter(tick, "boom"), placed)
			f.Go(testkit.Forever, placed)
			return nil
		}), "boom")
		testkit.Equal(t, elapsed(), 2*tick)
	})
}

func TestScopeEndsWithAGoFailureEvenIfItWasJoined(t *testing.T) {
	runPlaced(t, func(t *testing.T, f *brew.Fiber, placed brew.ChildOption, _ *testkit.Log) {
		testkit.Equal(t, f.Scope(func() error {
			_, _ = f.Go(returnAfter(tick, errA), placed).Join(f)
			return nil
		}), errA)
		testkit.Equal(t, f.Scope(func() error {
			_, err := f.Go(returnAfter(tick, errA), placed).Join(f)
			return err
		}), errA)
		err := f.Contained(func() error {
			_, err := f.Go(panicAfter(tick, "boom"), placed).Join(f)
			return err
		})
		testkit.Equal(t, len(testkit.PanicOf(t, err, "boom").Suppressed), 0)
	})
}

func TestEveryGoFailureIsReported(t *testing.T) {
	runPlaced(t, func(t *testing.T, f *brew.Fiber, placed brew.ChildOption, _ *testkit.Log) {
		testkit.Is(t, f.Scope(func() error {
			f.Go(stubborn(2*tick, errB), placed)
			f.Go(returnAfter(tick, errA), placed)
			return testkit.Forever(f)
		}), errA, errB)
	})
}

func TestGoFailureIsLoggedAtOnceIfTheBodyCannotBeInterrupted(t *testing.T) {
	busy := map[string]func(*brew.Fiber){
		"Shield": func(f *brew.Fiber) { _ = stubborn(3*tick, nil)(f) },
		"Defer":  func(f *brew.Fiber) { f.Defer(func() { f.Sleep(3 * tick) }) },
		"Graceful": func(f *brew.Fiber) {
			_ = f.Graceful(time.Hour, func() {}, func() error { return returnAfter(3*tick, nil)(f) })
		},
		"Blocking": func(f *brew.Fiber) {
			_ = f.Blocking(func(context.Context) error {
				time.Sleep(3 * tick)
				return nil
			})
		},
		"defer under a panic": func(f *brew.Fiber) {
			testkit.Recovered(func() {
				defer f.Sleep(3 * tick)
				panic("boom")
			})
		},
	}
	for name, occupy := range busy {
		t.Run(name, func(t *testing.T) {
			runPlaced(t, func(t *testing.T, f *brew.Fiber, placed brew.ChildOption, log *testkit.Log) {
				var trace testkit.Trace
				time.AfterFunc(2*tick, func() {
					log.Want(t, "failure A")
					trace.Want(t, "sibling canceled")
				})
				testkit.Equal(t, f.Scope(func() error {
					f.Brew(traced(&trace, "sibling", time.Hour), placed)
					f.Go(returnAfter(tick, errA), placed)
					occupy(f)
					return nil
				}), errA)
			})
		})
	}
}

func TestCanceledChildIsSilentOnlyIfItSaysNothingElse(t *testing.T) {
	ended, end := context.WithCancelCause(t.Context())
	end(errB)
	cases := map[string]struct {
		result error
		silent bool
	}{
		"context.Canceled":       {context.Canceled, true},
		"ErrCanceled":            {brew.ErrCanceled, true},
		"wrapped":                {fmt.Errorf("query: %w", context.Canceled), true},
		"a context with a cause": {new(brew.Gate).WaitContext(ended), true},
		"in every branch":        {errors.Join(context.Canceled, fmt.Errorf("query: %w", brew.ErrCanceled)), true},
		"in one branch":          {errors.Join(context.Canceled, errA), false},
		"in one wrapped branch":  {fmt.Errorf("query: %w", errors.Join(errA, context.Canceled)), false},
		"another error":          {errA, false},
	}
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			runPlaced(t, func(t *testing.T, f *brew.Fiber, placed brew.ChildOption, _ *testkit.Log) {
				ofChild := f.Scope(func() error {
					f.Go(stubborn(tick, c.result), placed).Cancel()
					return nil
				})
				ofScope := withCancelPending(f, func() error { return c.result })
				if c.silent {
					testkit.NoError(t, ofChild)
					testkit.Is(t, ofScope, brew.ErrCanceled, errWhy)
				} else {
					testkit.Equal(t, ofChild, c.result)
					testkit.Equal(t, ofScope, c.result)
				}
			})
		})
	}
}

func TestCancelErrorThatNobodyAskedForIsAnOrdinaryError(t *testing.T) {
	runPlaced(t, func(t *testing.T, f *brew.Fiber, placed brew.ChildOption, _ *testkit.Log) {
		for _, result := range []error{brew.ErrCanceled, context.Canceled} {
			testkit.Equal(t, f.Scope(func() error {
				f.Go(returnAfter(tick, result), placed)
				return testkit.Forever(f)
			}), result)
		}
		testkit.Is(t, f.Scope(func() error {
			f.Brew(func(f *brew.Fiber) error {
				grandchild := f.Go(testkit.Forever)
				grandchild.Canceler()(errWhy)
				_, err := grandchild.Join(f)
				return err
			}, placed)
			return nil
		}), brew.ErrCanceled, errWhy)
	})
}

func TestCancelWhoseCauseIsACancelSaysSoOnce(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		first := withCancelPending(f, func() error { return testkit.Forever(f) })
		child := f.Go(testkit.Forever)
		child.Canceler()(first)
		_, err := child.Join(f)
		testkit.Equal(t, err.Error(), "brew: canceled: "+errWhy.Error())
	})
}

func TestChildrenOfDifferentResultTypesKeepTheirOwnResults(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		for i := range 100 {
			numbers, words := brew.NewGroup[int](f), brew.NewGroup[string](f)
			numbers.Go(resultAfter(0, i, nil))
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
		good, canceled := f.Go(returnAfter(0, nil)), f.Go(testkit.Forever)
		valuable := brew.Start(f, resultAfter(0, 7, nil))
		canceled.Cancel()
		f.Yield()
		var later []*brew.Child[struct{}]
		for range 100 {
			later = append(later, f.Go(returnAfter(tick, nil)))
		}
		good.Cancel()
		good.Canceler()(errWhy)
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
	runPlaced(t, func(t *testing.T, f *brew.Fiber, placed brew.ChildOption, _ *testkit.Log) {
		err := f.Contained(func() error {
			_, err := f.Go(panicAfter(tick, "boom"), placed).Join(f)
			panic(err)
		})
		testkit.Equal(t, len(testkit.PanicOf(t, err, "boom").Suppressed), 0)
	})
}
