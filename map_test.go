package brew_test

import (
	"context"
	"maps"
	"math"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/brew/brew"
	. "github.com/brew/brew/internal/fixture"
	"github.com/brew/brew/internal/testkit"
)

type itemFunc = func(*brew.Fiber, int) (int, error)

// mappers map a slice through Map, and through MapChan.
var mappers = map[string]func(*brew.Fiber, int, []int, itemFunc, ...brew.ChildOption) ([]int, error){
	"Map": brew.Map[int, int],
	"MapChan": func(f *brew.Fiber, limit int, items []int, fn itemFunc, opts ...brew.ChildOption) ([]int, error) {
		out := brew.NewChan[int](len(items))
		if err := brew.MapChan(f, limit, ClosedChanOf(items...), out, fn, opts...); err != nil {
			return nil, err
		}
		return slices.Collect(out.All(f)), nil
	},
}

func TestMappingKeepsInputOrderAndItsLimit(t *testing.T) {
	for name, mapItems := range mappers {
		t.Run(name, func(t *testing.T) {
			RunPlaced(t, func(t *testing.T, f *brew.Fiber, placed brew.ChildOption, _ *testkit.Log) {
				for limit, want := range map[int]int{1: 1, 3: 3, math.MaxInt: 7} {
					var mu sync.Mutex
					running, peak := 0, 0
					count := func(delta int) {
						mu.Lock()
						defer mu.Unlock()
						running += delta
						peak = max(peak, running)
					}
					got, err := mapItems(f, limit, []int{5, 1, 4, 2, 6, 1, 3}, func(f *brew.Fiber, item int) (int, error) {
						count(1)
						f.Defer(func() { count(-1) }) // each call has a scope of its own
						return SleepTicks(f, item)
					}, placed)
					testkit.NoError(t, err)
					testkit.EqualSlices(t, got, []int{50, 10, 40, 20, 60, 10, 30})
					testkit.Equal(t, peak, want)
				}
				got, err := mapItems(f, 2, nil, SleepTicks, placed)
				testkit.NoError(t, err)
				testkit.Equal(t, len(got), 0)
			})
		})
	}
}

func TestMappingWithThreadsUsesAsManyWorkersAsItsLimit(t *testing.T) {
	for name, mapItems := range mappers {
		t.Run(name, func(t *testing.T) {
			testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
				var workers sync.Map
				elapsed := Stopwatch()
				_, err := mapItems(f, 3, make([]int, 9), func(f *brew.Fiber, _ int) (int, error) {
					workers.Store(f, true)
					time.Sleep(Tick) // freezes its worker
					return 0, nil
				}, brew.Thread())
				testkit.NoError(t, err)
				testkit.Equal(t, elapsed(), 3*Tick)
				testkit.Equal(t, len(maps.Collect(workers.Range)), 3)
			})
		})
	}
}

func TestMappingStopsAtTheFirstFailure(t *testing.T) {
	for name, mapItems := range mappers {
		t.Run(name, func(t *testing.T) {
			RunPlaced(t, func(t *testing.T, f *brew.Fiber, placed brew.ChildOption, _ *testkit.Log) {
				var trace testkit.Trace
				mapFailing := func(fail func(*brew.Fiber) error) error {
					defer trace.Want(t, "1 canceled")
					_, err := mapItems(f, 2, []int{1, 2, 3, 4}, func(f *brew.Fiber, item int) (int, error) {
						if item == 2 {
							return 0, fail(f)
						}
						return 0, Traced(&trace, strconv.Itoa(item), time.Hour)(f)
					}, placed)
					return err
				}
				testkit.Equal(t, mapFailing(ReturnAfter(Tick, ErrA)), ErrA)
				testkit.Equal(t, mapFailing(ReturnAfter(Tick, context.Canceled)), context.Canceled)
				raised, _ := testkit.Recovered(func() { _ = mapFailing(PanicAfter(Tick, "boom")) }).(error)
				testkit.IsPanic(t, raised, "boom")
			})
		})
	}
}

func TestMappingCallsThatNeverParkStopsAtAFailureOrACancel(t *testing.T) {
	for name, mapItems := range mappers {
		t.Run(name, func(t *testing.T) {
			testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
				calls := 0
				_, err := mapItems(f, 4, make([]int, 1000), func(*brew.Fiber, int) (int, error) {
					calls++
					return 0, ErrA
				})
				testkit.Equal(t, err, ErrA)
				testkit.Equal(t, calls, 1)

				calls = 0
				err = f.Scope(func() error {
					cancel := f.Canceler()
					_, err := mapItems(f, 1, make([]int, 1000), func(*brew.Fiber, int) (int, error) {
						calls++
						cancel(ErrWhy)
						return 0, nil
					})
					t.Errorf("it returned %v", err)
					return nil
				})
				testkit.Is(t, err, brew.ErrCanceled)
				testkit.Equal(t, calls <= ReadyBudget+1, true)
			})
		})
	}
}

func TestMapChanClosesItsOutputOnlyOnSuccess(t *testing.T) {
	RunPlaced(t, func(t *testing.T, f *brew.Fiber, placed brew.ChildOption, _ *testkit.Log) {
		isClosed := func(fn itemFunc) bool {
			out := brew.NewChan[int](2)
			_ = f.Contained(func() error {
				return f.Timeout(time.Hour, func() error { return brew.MapChan(f, 2, ClosedChanOf(1, 2), out, fn, placed) })
			})
			out.TryRecv()
			out.TryRecv()
			_, closed := out.Closed().Poll()
			return closed
		}
		testkit.Equal(t, isClosed(SleepTicks), true)
		for _, fail := range []func(*brew.Fiber) error{ReturnAfter(Tick, ErrA), PanicAfter(Tick, "boom"), testkit.Forever} {
			testkit.Equal(t, isClosed(func(f *brew.Fiber, _ int) (int, error) { return 0, fail(f) }), false)
		}
	})
}

func TestMapChanStreamsAndReadsNoFurtherAheadThanItsLimit(t *testing.T) {
	RunPlaced(t, func(t *testing.T, f *brew.Fiber, placed brew.ChildOption, _ *testkit.Log) {
		in, out := ClosedChanOf(1, 1, 1, 1, 1), brew.NewChan[int](0)
		f.Go(func(f *brew.Fiber) error { return brew.MapChan(f, 2, in, out, SleepTicks, placed) })
		f.Sleep(time.Hour)
		testkit.Equal(t, in.Len(), 3)
		testkit.Equal(t, len(slices.Collect(out.All(f))), 5)
	})
}

func TestMapChanFailsWhileItsInputIsIdle(t *testing.T) {
	RunPlaced(t, func(t *testing.T, f *brew.Fiber, placed brew.ChildOption, _ *testkit.Log) {
		in := brew.NewChan[int](1)
		in.Send(f, 1)
		testkit.Equal(t, brew.MapChan(f, 2, in, brew.NewChan[int](0), func(f *brew.Fiber, _ int) (int, error) {
			return ResultAfter(Tick, 0, ErrA)(f)
		}, placed), ErrA)
	})
}
