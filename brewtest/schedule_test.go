package brewtest_test

// What schedules vary, and what they must leave as production has it.

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/brew/brew"
	"github.com/brew/brew/brewtest"
	"github.com/brew/brew/inbox"
	"github.com/brew/brew/internal/testkit"
)

// A story is a program that notes the order in which things happen.
type story func(f *brew.Fiber, note func(string))

// tell runs a story as a program, and passes on its notes.
func (s story) tell(told func(notes string) error) func(*brew.Fiber) error {
	return func(f *brew.Fiber) error {
		var mu sync.Mutex
		var notes strings.Builder
		err := f.Scope(func() error {
			s(f, func(text string) {
				mu.Lock()
				defer mu.Unlock()
				notes.WriteString(text)
			})
			return nil
		})
		return errors.Join(err, told(notes.String()))
	}
}

// wantOutcomes checks that exploring a story gives these notes and no others.
func wantOutcomes(t *testing.T, s story, want string, opts ...brewtest.Option) {
	t.Helper()
	seen := map[string]bool{}
	brewtest.Explore(t, s.tell(func(notes string) error {
		seen[notes] = true
		return nil
	}), opts...)
	testkit.EqualSlices(t, slices.Sorted(maps.Keys(seen)), strings.Fields(want))
}

// start starts a child that cannot fail.
func start(f *brew.Fiber, body func(*brew.Fiber), opts ...brew.ChildOption) {
	f.Go(func(f *brew.Fiber) error {
		body(f)
		return nil
	}, opts...)
}

// waiters starts a child for each name that notes it once its gate is open, and
// returns when they are all waiting.
func waiters(f *brew.Fiber, note func(string), names ...string) []brew.Gate {
	gates := startWaiters(f, note, names...)
	f.Yield() // a child may have yielded before it waits
	return gates
}

func startWaiters(f *brew.Fiber, note func(string), names ...string) []brew.Gate {
	gates := make([]brew.Gate, len(names))
	for i, name := range names {
		start(f, func(f *brew.Fiber) {
			gates[i].Wait(f)
			note(name)
		})
	}
	f.Yield()
	return gates
}

func threeChildren(f *brew.Fiber, note func(string)) {
	for _, name := range []string{"a", "b", "c"} {
		start(f, func(*brew.Fiber) { note(name) })
	}
}

func TestRunQueueKeepsItsOrder(t *testing.T) { wantOutcomes(t, threeChildren, "abc") }

func TestAnyOrderShufflesTheRunQueue(t *testing.T) {
	wantOutcomes(t, threeChildren, "abc acb bac bca cab cba", brewtest.AnyOrder())
}

func twoThreads(f *brew.Fiber, note func(string)) {
	for _, name := range []string{"a", "b"} {
		start(f, func(f *brew.Fiber) {
			note(name)
			f.Yield()
			note(name)
		}, brew.Thread())
	}
}

func TestWorkersInterleaveInEveryWay(t *testing.T) {
	wantOutcomes(t, twoThreads, "aabb abab abba baab baba bbaa")
	wantOutcomes(t, twoThreads, "aabb abab abba baab baba bbaa", brewtest.Exhaustive(3))
	wantOutcomes(t, twoThreads, "aabb", brewtest.Exhaustive(0))
}

func sleepers(second time.Duration) story {
	return func(f *brew.Fiber, note func(string)) {
		for i, d := range []time.Duration{ms, second} {
			start(f, func(f *brew.Fiber) {
				f.Sleep(d)
				note(fmt.Sprint(i))
			}, brew.Thread())
		}
	}
}

func TestTimersOfOneWorkerKeepTheirOrder(t *testing.T) {
	for _, gap := range []time.Duration{0, ms} {
		wantOutcomes(t, func(f *brew.Fiber, note func(string)) {
			first := time.Now().Add(time.Second)
			for i, at := range []time.Time{first, first.Add(gap)} {
				start(f, func(f *brew.Fiber) {
					brew.At(at).Sync(f)
					note(fmt.Sprint(i))
				})
				f.Sleep(100 * ms) // so that they are armed in this order
			}
		}, "01")
	}
}

func TestTimersOfTwoWorkersSwapOnlyWithinTenMilliseconds(t *testing.T) {
	wantOutcomes(t, sleepers(10*ms), "01 10")
	wantOutcomes(t, sleepers(12*ms), "01")
}

func TestTimersAreLateButNeverEarly(t *testing.T) {
	elapsed := func(wait func(*brew.Fiber)) story {
		return func(f *brew.Fiber, note func(string)) {
			began := time.Now()
			wait(f)
			note(time.Since(began).String())
		}
	}
	const want = "1.001s 1.002s 1.003s 1.005s 1.01s 1s"
	wantOutcomes(t, elapsed(func(f *brew.Fiber) { f.Sleep(time.Second) }), want)
	wantOutcomes(t, elapsed(func(f *brew.Fiber) {
		ctx, cancel := context.WithTimeout(f.Context(), time.Second)
		defer cancel()
		testkit.Is(t, brew.ContextDone(ctx).Sync(f), context.DeadlineExceeded)
	}), want)
	wantOutcomes(t, elapsed(func(f *brew.Fiber) {
		_ = f.Blocking(func(context.Context) error {
			time.Sleep(time.Second)
			return nil
		})
	}), want)
}

func TestBusyWorkerNoticesALateTimer(t *testing.T) {
	brewtest.Explore(t, func(f *brew.Fiber) error {
		woke := false
		gate := new(brew.Gate)
		start(f, func(f *brew.Fiber) {
			f.Sleep(ms)
			woke = true
		})
		time.AfterFunc(2*ms, gate.Open)
		gate.Wait(f)
		for !woke {
			f.Yield()
		}
		return nil
	}, brewtest.MaxSteps(500))
}

func TestFibersMailKeepsProgramOrder(t *testing.T) {
	wantOutcomes(t, func(f *brew.Fiber, note func(string)) {
		gates := waiters(f, note, "a", "b")
		gates[1].Open()
		gates[0].Open()
		start(f, func(*brew.Fiber) { note("c") })
	}, "bac")
	// What a child does last comes before the news of its end.
	wantOutcomes(t, func(f *brew.Fiber, note func(string)) {
		gates := waiters(f, note, "a")
		_ = f.Scope(func() error {
			start(f, func(*brew.Fiber) { gates[0].Open() })
			return nil
		})
		note("b")
	}, "ab")
}

func TestGoroutinesWakeUpsKeepTheirOrderButLandAtAnyStep(t *testing.T) {
	s := story(func(f *brew.Fiber, note func(string)) {
		gates := waiters(f, note, "a", "b")
		go func() {
			gates[1].Open()
			gates[0].Open()
		}()
		f.Yield()
		note("m")
	})
	wantOutcomes(t, s, "bam bma mba")
}

func TestBlockingReturnsAfterWhatItsFunctionDid(t *testing.T) {
	wantOutcomes(t, func(f *brew.Fiber, note func(string)) {
		gates := waiters(f, note, "a")
		_ = f.Blocking(func(context.Context) error {
			gates[0].Open()
			return nil
		})
		note("b")
	}, "ab")
}

func TestBlockingFunctionsRunInAnyOrder(t *testing.T) {
	wantOutcomes(t, func(f *brew.Fiber, note func(string)) {
		for _, name := range []string{"a", "b"} {
			f.Go(func(f *brew.Fiber) error {
				return f.Blocking(func(context.Context) error {
					note(name)
					return nil
				})
			})
		}
	}, "ab ba")
}

func TestCancelFromAGoroutineIsSeenAtTheNextPark(t *testing.T) {
	brewtest.Explore(t, func(f *brew.Fiber) error {
		err := f.Scope(func() error {
			cancel, done := f.Canceler(), make(chan struct{})
			go func() {
				cancel(nil)
				close(done)
			}()
			<-done
			f.Yield()
			return nil
		})
		testkit.Is(t, err, brew.ErrCanceled)
		return nil
	})
}

// Go wakes goroutines that sleep until the same instant in a random order.
func TestGoroutinesThatRaceOnlyToWakeFibersStillReplay(t *testing.T) {
	main := story(func(f *brew.Fiber, note func(string)) {
		gates := waiters(f, note, "a", "b", "c")
		for i := range gates {
			time.AfterFunc(ms, gates[i].Open)
		}
	}).tell(func(notes string) error { return errors.New(notes) })
	for range 10 {
		found := mustFind(t, main)
		testkit.Equal(t, mustFind(t, main, brewtest.Replay(found.Token)).Err.Error(), found.Err.Error())
	}
}

func TestChooseVariesAndPreferDoesNot(t *testing.T) {
	a, b, c := brew.Always("a"), brew.Always("b"), brew.Always("c")
	wantOutcomes(t, func(f *brew.Fiber, note func(string)) { note(brew.Choose(a, b, c).Sync(f)) }, "a b c", brewtest.Exhaustive(1))
	wantOutcomes(t, func(f *brew.Fiber, note func(string)) { note(brew.Prefer(a, b, c).Sync(f)) }, "a")
}

func TestChooseIsFairInProductionOrder(t *testing.T) {
	brewtest.Run(t, func(f *brew.Fiber) error {
		var wins [2][2]int
		for i := range 2000 {
			wins[i%2][brew.Choose(brew.Always(0), brew.Always(1)).Sync(f)]++
		}
		if min(wins[0][0], wins[0][1], wins[1][0], wins[1][1]) < 400 {
			return fmt.Errorf("wins: %v", wins)
		}
		return nil
	})
}

func TestNobodyIsStarvedBySpinning(t *testing.T) {
	main := func(f *brew.Fiber) error {
		var ready atomic.Int32
		for _, opt := range []brew.ChildOption{{}, brew.Thread()} {
			start(f, func(f *brew.Fiber) {
				ready.Add(1)
				for ready.Load() < 3 {
					f.Yield()
				}
			}, opt)
		}
		ready.Add(1)
		for ready.Load() < 3 {
			f.Yield()
		}
		return nil
	}
	brewtest.Explore(t, main, brewtest.MaxSteps(50_000))
	brewtest.Explore(t, main, brewtest.MaxSteps(50_000), brewtest.AnyOrder())
}

func TestFiberThatBlocksItsWorkerDoesNotStopOthers(t *testing.T) {
	wantOutcomes(t, func(f *brew.Fiber, note func(string)) {
		began, native := time.Now(), make(chan string)
		start(f, func(f *brew.Fiber) {
			time.Sleep(time.Second)
			f.Yield()
			native <- time.Since(began).String()
		}, brew.Thread())
		note(<-native)
	}, "1s")
}

func TestPostingUnderAGoMutexDoesNotHang(t *testing.T) {
	brewtest.Explore(t, func(f *brew.Fiber) error {
		var mu sync.Mutex
		box := inbox.New[int](2, inbox.DropNewest)
		for i := range 2 {
			time.AfterFunc(time.Duration(i)*ms, func() {
				mu.Lock()
				defer mu.Unlock()
				box.Post(i)
			})
		}
		for want := range 2 {
			got, _ := box.Recv(f)
			mu.Lock()
			testkit.Equal(t, got, want)
			mu.Unlock()
		}
		return nil
	})
}

func TestRunIsOneScheduleOnVirtualTime(t *testing.T) {
	runs := 0
	brewtest.Run(t, func(f *brew.Fiber) error {
		runs++
		began := time.Now()
		f.Sleep(365 * 24 * time.Hour)
		testkit.Equal(t, time.Since(began), 365*24*time.Hour)
		return nil
	}, brewtest.Schedules(5), brewtest.Exhaustive(1))
	testkit.Equal(t, runs, 1)
}

// Other tests' goroutines change how a simulation passes its baton.
func TestSeedAloneFixesTheSchedulesEvenInParallel(t *testing.T) {
	history := func(t *testing.T, opts ...brewtest.Option) (all []string) {
		brewtest.Explore(t, story(twoThreads).tell(func(notes string) error {
			all = append(all, notes)
			return nil
		}), opts...)
		return all
	}
	want := history(t)
	testkit.Equal(t, len(want), 200)
	if slices.Equal(history(t, brewtest.Seed(2)), want) {
		t.Error("another seed gave the same schedules")
	}
	for i := range 4 {
		t.Run(fmt.Sprint(i), func(t *testing.T) {
			t.Parallel()
			testkit.EqualSlices(t, history(t, brewtest.Seed(1)), want)
		})
	}
}

// The loop stops the clock, so what the schedule makes late would never come.
func TestLatenessDoesNotStrandABusyFiber(t *testing.T) {
	brewtest.Explore(t, func(f *brew.Fiber) error {
		ctx, stop := context.WithCancel(context.Background())
		f.Go(func(f *brew.Fiber) error {
			defer stop()
			return f.Blocking(func(context.Context) error { return nil })
		})
		_ = f.WithContext(ctx, func() error {
			for {
				f.Yield()
			}
		})
		return nil
	}, brewtest.Schedules(20))
}
