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
	"github.com/brew/brew/internal/testkit"
)

type itemFunc = func(*brew.Fiber, int) (int, error)

// mappers map a slice through Map, and through MapChan.
var mappers = map[string]func(*brew.Fiber, int, []int, itemFunc, ...brew.ChildOption) ([]int, error){
	"Map": brew.Map[int, int],
	"MapChan": func(f *brew.Fiber, limit int, items []int, fn itemFunc, opts ...brew.ChildOption) ([]int, error) {
		out := brew.NewChan[int](len(items))
		if err := brew.MapChan(f, limit, closedChanOf(items...), out, fn, opts...); err != nil {
			return nil, err
		}
		return slices.Collect(out.All(f)), nil
	},
}

func closedChanOf(items ...int) *brew.Chan[int] {
	ch := brew.NewChan[int](len(items))
	for _, item := range items {
		ch.TrySend(item)
	}
	ch.Close()
	return ch
}

// sleepTicks sleeps for as many ticks as the item says, and gives ten times it.
func sleepTicks(f *brew.Fiber, item int) (int, error) {
	f.Sleep(time.Duration(item) * tick)
	return 10 * item, nil
}

func TestMappingKeepsInputOrderAndItsLimit(t *testing.T) {
	for name, mapItems := range mappers {
		t.Run(name, func(t *testing.T) {
			runPlaced(t, func(t *testing.T, f *brew.Fiber, placed brew.ChildOption, _ *testkit.Log) {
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
						return sleepTicks(f, item)
					}, placed)
					testkit.NoError(t, err)
					testkit.EqualSlices(t, got, []int{50, 10, 40, 20, 60, 10, 30})
					testkit.Equal(t, peak, want)
				}
				got, err := mapItems(f, 2, nil, sleepTicks, placed)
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
				elapsed := stopwatch()
				_, err := mapItems(f, 3, make([]int, 9), func(f *brew.Fiber, _ int) (int, error) {
					workers.Store(f, true)
					time.Sleep(tick) // freezes its worker
					return 0, nil
				}, brew.Thread())
				testkit.NoError(t, err)
				testkit.Equal(t, elapsed(), 3*tick)
				testkit.Equal(t, len(maps.Collect(workers.Range)), 3)
			})
		})
	}
}

func TestMappingStopsAtTheFirstFailure(t *testing.T) {
	for name, mapItems := range mappers {
		t.Run(name, func(t *testing.T) {
			runPlaced(t, func(t *testing.T, f *brew.Fiber, placed brew.ChildOption, _ *testkit.Log) {
				var trace testkit.Trace
				mapFailing := func(fail func(*brew.Fiber) error) error {
					defer trace.Want(t, "1 canceled")
					_, err := mapItems(f, 2, []int{1, 2, 3, 4}, func(f *brew.Fiber, item int) (int, error) {
						if item == 2 {
							return 0, fail(f)
						}
						return 0, traced(&trace, strconv.Itoa(item), time.Hour)(f)
					}, placed)
					return err
				}
				testkit.Equal(t, mapFailing(returnAfter(tick, errA)), errA)
				testkit.Equal(t, mapFailing(returnAfter(tick, context.Canceled)), context.Canceled)
				raised, _ := testkit.Recovered(func() { _ = mapFailing(panicAfter(tick, "boom")) }).(error)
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
					return 0, errA
				})
				testkit.Equal(t, err, errA)
				testkit.Equal(t, calls, 1)

				calls = 0
				err = f.Scope(func() error {
					cancel := f.Canceler()
					_, err := mapItems(f, 1, make([]int, 1000), func(*brew.Fiber, int) (int, error) {
						calls++
						cancel(errWhy)
						return 0, nil
					})
					t.Errorf("it returned %v", err)
					return nil
				})
				testkit.Is(t, err, brew.ErrCanceled)
				testkit.Equal(t, calls <= readyBudget+1, true)
			})
		})
	}
}

func TestMapChanClosesItsOutputOnlyOnSuccess(t *testing.T) {
	runPlaced(t, func(t *testing.T, f *brew.Fiber, placed brew.ChildOption, _ *testkit.Log) {
		isClosed := func(fn itemFunc) bool {
			out := brew.NewChan[int](2)
			_ = f.Contained(func() error {
				return f.Timeout(time.Hour, func() error { return brew.MapChan(f, 2, closedChanOf(1, 2), out, fn, placed) })
			})
			out.TryRecv()
			out.TryRecv()
			_, closed := out.Closed().Poll()
			return closed
		}
		testkit.Equal(t, isClosed(sleepTicks), true)
		for _, fail := range []func(*brew.Fiber) error{returnAfter(tick, errA), panicAfter(tick, "boom"), testkit.Forever} {
			testkit.Equal(t, isClosed(func(f *brew.Fiber, _ int) (int, error) { return 0, fail(f) }), false)
		}
	})
}

func TestMapChanStreamsAndReadsNoFurtherAheadThanItsLimit(t *testing.T) {
	runPlaced(t, func(t *testing.T, f *brew.Fiber, placed brew.ChildOption, _ *testkit.Log) {
		in, out := closedChanOf(1, 1, 1, 1, 1), brew.NewChan[int](0)
		f.Go(func(f *brew.Fiber) error { return brew.MapChan(f, 2, in, out, sleepTicks, placed) })
		f.Sleep(time.Hour)
		testkit.Equal(t, in.Len(), 3)
		testkit.Equal(t, len(slices.Collect(out.All(f))), 5)
	})
}

func TestMapChanFailsWhileItsInputIsIdle(t *testing.T) {
	runPlaced(t, func(t *testing.T, f *brew.Fiber, placed brew.ChildOption, _ *testkit.Log) {
		in := brew.NewChan[int](1)
		in.Send(f, 1)
		testkit.Equal(t, brew.MapChan(f, 2, in, brew.NewChan[int](0), func(f *brew.Fiber, _ int) (int, error) {
			return resultAfter(tick, 0, errA)(f)
		}, placed), errA)
	})
}

func TestRaceGivesTheFirstSuccessAndLeavesNothingRunning(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		var trace testkit.Trace
		elapsed := stopwatch()
		v, err := brew.Race(f,
			resultAfter(tick, 1, errA),
			valued(traced(&trace, "slow", time.Hour)),
			resultAfter(2*tick, 3, nil),
			valued(stubborn(3*tick, nil)),
			valued(stubborn(3*tick, errB)))
		testkit.Equal(t, v, 3)
		testkit.NoError(t, err)
		testkit.Equal(t, elapsed(), 3*tick)
		trace.Want(t, "slow canceled")
	})
}

func TestRaceCancelsTheRestAtTheInstantOfSuccess(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		ch := brew.NewChan[int](1)
		var gate brew.Gate
		f.Brew(func(f *brew.Fiber) error {
			gate.Wait(f) // runs just after the winner, ahead of the caller of Race
			ch.Send(f, 7)
			return nil
		})
		_, err := brew.Race(f,
			func(f *brew.Fiber) (int, error) {
				v, _ := ch.Recv(f)
				return v, nil
			},
			func(*brew.Fiber) (int, error) {
				gate.Open()
				return 1, nil
			})
		testkit.NoError(t, err)
		testkit.Equal(t, ch.Len(), 1)
	})
}

func TestRaceJoinsAllErrorsIfNoneSucceeds(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		v, err := brew.Race(f, resultAfter(2*tick, 1, errA), resultAfter(tick, 2, errB), resultAfter(0, 3, errC))
		testkit.Equal(t, v, 0)
		testkit.Is(t, err, errA, errB, errC)
	})
}

func TestRacePassesAPanicOn(t *testing.T) {
	testkit.RunLogged(t, func(t *testing.T, f *brew.Fiber, log *testkit.Log) {
		late := func(value string) func(*brew.Fiber) (int, error) {
			return func(f *brew.Fiber) (int, error) {
				return 0, f.Shield(func() error { return panicAfter(2*tick, value)(f) })
			}
		}
		race := func(fns ...func(*brew.Fiber) (int, error)) error {
			raised, _ := testkit.Recovered(func() { _, _ = brew.Race(f, fns...) }).(error)
			return raised
		}
		testkit.IsPanic(t, race(valued(testkit.Forever), valued(panicAfter(tick, "boom"))), "boom")
		testkit.IsPanic(t, race(resultAfter(tick, 1, nil), late("loser")), "loser")
		log.Want(t)
		testkit.IsPanic(t, race(late("second"), valued(panicAfter(tick, "first"))), "first")
		log.Want(t, "second")
	})
}

func TestRaceThatIsWonKeepsItsResultThroughALaterCancel(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		v, err := brew.Timeout(f, 2*tick, func() (int, error) {
			return brew.Race(f, resultAfter(tick, 7, nil), valued(stubborn(3*tick, nil)))
		})
		testkit.Equal(t, v, 7)
		testkit.NoError(t, err)
	})
}
