package brewkit_test

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/brew/brew"
	"github.com/brew/brew/brewkit"
	"github.com/brew/brew/internal/testkit"
)

func TestFlightSharesOneLoadForAKey(t *testing.T) {
	testkit.EachPlacement(t, func(t *testing.T, placed brew.ChildOption) {
		testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
			loads := 0 // only the Flight's worker touches it
			flight := brewkit.NewFlight(f, func(f *brew.Fiber, key int) (int, error) {
				loads++
				f.Sleep(ms)
				return -key, nil
			})
			for round := range 2 {
				takes(t, ms, func() {
					got, err := brew.Map(f, 5, []int{1, 2, 1, 1, 2}, flight.Get, placed)
					testkit.NoError(t, err)
					testkit.EqualSlices(t, got, []int{-1, -2, -1, -1, -2})
				})
				testkit.Equal(t, loads, 2*(round+1))
			}
		})
	})
}

func TestFlightGivesAFailureToAll(t *testing.T) {
	testkit.RunLogged(t, func(t *testing.T, f *brew.Fiber, log *testkit.Log) {
		flight := brewkit.NewFlight(f, func(f *brew.Fiber, key string) (int, error) {
			f.Sleep(ms)
			if key == "panic" {
				panic("bug")
			}
			f.Go(func(*brew.Fiber) error { return errFirst })
			return 0, nil
		})
		for key, check := range map[string]func(error){
			"panic": func(err error) { testkit.IsPanic(t, err, "bug") },
			"error": func(err error) { testkit.Is(t, err, errFirst) },
		} {
			other := brew.Start(f, brew.BindValue(flight.Get, key), brew.Thread())
			_, err := flight.Get(f, key)
			check(err)
			_, err = other.Join(f)
			check(err)
		}
		log.Want(t, "bug")
	})
}

type key struct{}

func TestFlightLoadHasTheValuesButNotTheDeadlineOfItsFirstCaller(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		flight := brewkit.NewFlight(f, func(f *brew.Fiber, _ int) (any, error) {
			f.Sleep(time.Hour)
			_, hasDeadline := f.Context().Deadline()
			testkit.Equal(t, hasDeadline, false)
			return f.Context().Value(key{}), nil
		})
		second := brew.Start(f, brew.BindValue(flight.Get, 1))
		ctx, cancel := context.WithTimeout(context.WithValue(t.Context(), key{}, "first"), ms)
		defer cancel()
		takes(t, ms, func() {
			testkit.Is(t, f.WithContext(ctx, func() error {
				_, err := flight.Get(f, 1)
				return err
			}), context.DeadlineExceeded)
		})
		v, err := second.Join(f)
		testkit.NoError(t, err)
		testkit.Equal(t, v, "first")
	})
}

func TestFlightWaitsForAnAbandonedLoadAndBeginsAnother(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		var trace testkit.Trace
		flight := brewkit.NewFlight(f, func(f *brew.Fiber, _ int) (int, error) {
			trace.Add("begin")
			f.Defer(func() {
				f.Sleep(5 * ms)
				trace.Add("end")
			})
			f.Sleep(100 * ms)
			return 7, nil
		})
		canceled(t, f, func() { _, _ = flight.Get(f, 1) })
		_, err := brew.Timeout(f, ms, func() (int, error) { return flight.Get(f, 1) })
		testkit.Is(t, err, context.DeadlineExceeded)
		takes(t, 110*ms, func() {
			got, err := brew.Map(f, 2, []int{1, 1}, flight.Get)
			testkit.NoError(t, err)
			testkit.EqualSlices(t, got, []int{7, 7})
		})
		trace.Want(t, "begin", "end", "begin", "end")
		inCleanup(f, func() {
			v, _ := flight.Get(f, 1)
			testkit.Equal(t, v, 7)
		})
	})
}

func TestFlightLoadMayGetOtherKeysButNotItsOwn(t *testing.T) {
	testkit.RunLogged(t, func(t *testing.T, f *brew.Fiber, log *testkit.Log) {
		needs := map[string]string{"a": "b", "b": "c", "x": "y", "y": "x"}
		var flight *brewkit.Flight[string, string]
		flight = brewkit.NewFlight(f, func(f *brew.Fiber, key string) (string, error) {
			if next, ok := needs[key]; ok {
				return flight.Get(f, next)
			}
			return key, nil
		})
		v, err := flight.Get(f, "a")
		testkit.NoError(t, err)
		testkit.Equal(t, v, "c")
		_, err = flight.Get(f, "x")
		testkit.Is(t, err, brew.ErrMisuse)
		testkit.Equal(t, len(log.Take()) > 0, true)
	})
}

func TestFlightEndsWithItsScope(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		outer := f.Spawner()
		var flight *brewkit.Flight[int, int]
		wantClosed := func(f *brew.Fiber, key int) error {
			_, err := flight.Get(f, key)
			if !errors.Is(err, brew.ErrClosed) || errors.Is(err, context.Canceled) {
				return fmt.Errorf("want only ErrClosed, got: %w", err)
			}
			return nil
		}
		testkit.NoError(t, f.Scope(func() error {
			flight = brewkit.NewFlight(f, func(f *brew.Fiber, key int) (int, error) {
				if key == 0 {
					return 0, testkit.Forever(f)
				}
				return brew.Blocking(f, func(ctx context.Context) (int, error) {
					<-ctx.Done()
					return 0, errFirst
				})
			})
			for key := range 2 {
				_, err := outer.Go(f, brew.Bind(wantClosed, key), brew.Thread())
				testkit.NoError(t, err)
			}
			testkit.Settle(f)
			return nil
		}))
		testkit.NoError(t, wantClosed(f, 0))
	})
}

// Callers come from two workers, some leave, and one outlives the Flight.
func TestFlightExplored(t *testing.T) {
	explore(t, func(f *brew.Fiber) error {
		var loading atomic.Int32
		f.Defer(func() { must(f, loading.Load() == 0, "a load has outlived the Flight") })
		outer := f.Spawner()
		return f.Scope(func() error {
			flight := brewkit.NewFlight(f, func(f *brew.Fiber, _ int) (int, error) {
				must(f, loading.Add(1) == 1, "two loads of one key run at once")
				f.Defer(func() {
					f.Sleep(ms)
					loading.Add(-1)
				})
				f.Sleep(4 * ms)
				return 7, nil
			})
			caller := func(after, patience time.Duration, mayGet error) func(*brew.Fiber) error {
				return func(f *brew.Fiber) error {
					f.Sleep(after)
					_ = f.Timeout(patience, func() error {
						v, err := flight.Get(f, 1)
						must(f, v == 7 && err == nil || mayGet != nil && errors.Is(err, mayGet), "got %d, %v", v, err)
						return nil
					})
					return nil
				}
			}
			f.Go(caller(0, ms, nil))
			f.Go(caller(ms, time.Hour, nil), brew.Thread())
			f.Go(caller(2*ms, 5*ms, nil))
			_, _ = outer.Go(f, caller(7*ms, time.Hour, brew.ErrClosed), brew.Thread())
			return nil
		})
	})
}
