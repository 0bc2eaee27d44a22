package tests

import (
	"context"
	"math"
	"runtime"
	"testing"
	"testing/synctest"
	"time"

	"github.com/brew/brew"
	. "github.com/brew/brew/internal/fixture"
	"github.com/brew/brew/internal/testkit"
)

func TestAfterCountsFromEachSync(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		start := time.Now()
		delay := brew.After(time.Second)
		f.Sleep(time.Minute)
		testkit.NotReady(t, delay)
		testkit.Equal(t, delay.Sync(f).Sub(start), time.Minute+time.Second)
		testkit.Equal(t, delay.Sync(f).Sub(start), time.Minute+2*time.Second)
	})
}

func TestTimersThatAreDueAreReady(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		now := time.Now()
		for _, e := range []brew.Event[time.Time]{
			brew.After(0), brew.After(math.MinInt64), brew.At(now), brew.At(now.Add(-time.Hour)), brew.At(time.Time{}),
		} {
			testkit.Ready(t, e, now)
		}
		testkit.NotReady(t, brew.After(1))
		testkit.NotReady(t, brew.At(now.Add(1)))
	})
}

func TestDistantTimersDoNotOverflow(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		f.Sleep(time.Hour)
		for _, e := range []brew.Event[time.Time]{
			brew.After(math.MaxInt64), brew.Every(math.MaxInt64), brew.At(time.Date(9999, 1, 1, 0, 0, 0, 0, time.UTC)),
		} {
			testkit.Equal(t, f.Select(e.Into(nil), brew.After(time.Hour).Into(nil)), 1)
			child := testkit.Waiting(f, e.Sync)
			f.Sleep(time.Hour)
			testkit.CancelAndJoin(t, f, child)
		}
	})
}

func TestAtIsReadyFromItsTimeOn(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		start := time.Now()
		at := brew.At(start.Add(time.Minute))
		f.Sleep(time.Second)
		testkit.Equal(t, at.Sync(f).Sub(start), time.Minute)
		testkit.Equal(t, at.Sync(f).Sub(start), time.Minute)
	})
}

func TestTheEarliestTimerOfAChoiceWins(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		testkit.NoError(t, brew.Run(t.Context(), func(f *brew.Fiber) error {
			onGoroutine := func(e brew.Event[string]) string {
				v, err := brew.Blocking(f, e.SyncContext)
				testkit.NoError(t, err)
				return v
			}
			onFiber := func(e brew.Event[string]) string { return e.Sync(f) }
			for _, sync := range []func(brew.Event[string]) string{onFiber, onGoroutine} {
				start := time.Now()
				testkit.Equal(t, sync(brew.Prefer(
					Labelled(brew.After(3*time.Second), "late"),
					Labelled(brew.At(start.Add(time.Second)), "first"),
					Labelled(brew.After(time.Second), "tied"),
					Labelled(brew.Every(2*time.Second), "later"),
				)), "first")
				testkit.Equal(t, time.Since(start), time.Second)
			}
			return nil
		}))
	})
}

func TestTimersFireByDeadlineAndThenInTheOrderArmed(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		var trace testkit.Trace
		arm := func(name string, e brew.Event[time.Time]) {
			f.Brew(func(f *brew.Fiber) error {
				trace.Add(Labelled(e, name).Sync(f))
				return nil
			})
		}
		arm("last", brew.After(3*time.Second))
		arm("at", brew.At(time.Now().Add(2*time.Second)))
		arm("after", brew.After(2*time.Second))
		f.Brew(func(f *brew.Fiber) error {
			f.Sleep(2 * time.Second)
			trace.Add("sleep")
			return nil
		})
		arm("every", brew.Every(2*time.Second))
		arm("first", brew.After(time.Second))
		f.Sleep(time.Minute)
		trace.Want(t, "first", "at", "after", "sleep", "every", "last")
	})
}

func TestALosingTimerDoesNotWakeALaterWait(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		var first, second brew.Gate
		child := testkit.Waiting(f, func(f *brew.Fiber) int {
			f.Select(brew.After(time.Second).Into(nil), first.Opened().Into(nil))
			return f.Select(new(brew.Gate).Opened().Into(nil), second.Opened().Into(nil))
		})
		first.Open()
		f.Sleep(time.Minute)
		testkit.NotReady(t, child.Done())
		second.Open()
		testkit.Joined(t, f, child, 1)
	})
}

func TestEveryKeepsAFixedBeatAndFoldsMissedTicks(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		start := time.Now()
		beat := brew.Every(10 * time.Second)
		var ticks []time.Duration
		for _, work := range []time.Duration{3, 4, 35, 0, 10, 0} {
			f.Sleep(work * time.Second)
			beat.Sync(f)
			ticks = append(ticks, time.Since(start)/time.Second)
		}
		testkit.EqualSlices(t, ticks, []time.Duration{10, 20, 55, 60, 70, 80})
	})
}

func TestEveryKeepsATickThatLosesAChoice(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		beat := brew.Every(time.Second)
		testkit.Equal(t, brew.Prefer(Labelled(brew.After(time.Second), "after"), Labelled(beat, "beat")).Sync(f), "after")
		testkit.Equal(t, brew.Prefer(brew.Always("always"), Labelled(beat, "beat")).Sync(f), "always")
		testkit.Ready(t, beat, time.Now())
		testkit.NotReady(t, beat)
	})
}

// A shared beat is a rate limit, as a shared time.Ticker is.
func TestEveryGivesEachTickToOneWaiter(t *testing.T) {
	testkit.EachPlacement(t, func(t *testing.T, placed brew.ChildOption) {
		testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
			start := time.Now()
			beat := brew.Every(time.Second)
			var waiters []*brew.Child[time.Duration]
			for range 3 {
				waiters = append(waiters, testkit.Waiting(f, func(f *brew.Fiber) time.Duration {
					return beat.Sync(f).Sub(start)
				}, placed))
			}
			var total time.Duration
			for _, waiter := range waiters {
				waited, _ := waiter.Join(f)
				total += waited
			}
			testkit.Equal(t, total, (1+2+3)*time.Second)
		})
	})
}

func TestEveryServesWaitersThatComeBackInTurn(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		var trace testkit.Trace
		beat := brew.Every(time.Second)
		for _, name := range []string{"a", "b", "c"} {
			f.Brew(func(f *brew.Fiber) error {
				for {
					trace.Add(Labelled(beat, name).Sync(f))
				}
			}, brew.Daemon())
		}
		f.Sleep(6500 * time.Millisecond)
		trace.Want(t, "a", "b", "c", "a", "b", "c")
	})
}

func TestADelayKeepsItsDeadlineWhileOthersTakeTheTicks(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		beat := brew.Every(2 * time.Second)
		testkit.Waiting(f, beat.Sync)
		start := time.Now()
		testkit.Equal(t, f.Select(beat.Into(nil), brew.After(3*time.Second).Into(nil)), 1)
		testkit.Equal(t, time.Since(start), 3*time.Second)
	})
}

func TestAWaitThatFollowsATickKeepsWhatItReceives(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		c := brew.NewChan[int](0)
		child := testkit.Waiting(f, func(f *brew.Fiber) int {
			brew.Every(time.Second).Sync(f)
			return c.RecvEvent().Sync(f)
		})
		f.Sleep(time.Minute)
		c.Send(f, 1)
		testkit.Joined(t, f, child, 1)
	})
}

func TestEveryTicksOnAPlainGoroutine(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), 3500*time.Millisecond)
		defer cancel()
		beat := brew.Every(time.Second)
		for range 3 {
			_, err := beat.SyncContext(ctx)
			testkit.NoError(t, err)
		}
		_, err := beat.SyncContext(ctx)
		testkit.Is(t, err, context.DeadlineExceeded)
	})
}

func TestTimersAreNeverEarlyOnTheRealClock(t *testing.T) {
	testkit.NoError(t, brew.Run(t.Context(), func(f *brew.Fiber) error {
		for i := range 30 {
			f.Brew(func(f *brew.Fiber) error {
				delay := time.Duration(i+1) * 70 * time.Microsecond
				due := time.Now().Add(delay)
				[]brew.Event[time.Time]{brew.After(delay), brew.At(due), brew.Every(delay)}[i%3].Sync(f)
				if early := time.Until(due); early > 0 {
					t.Errorf("timer %d fired %v early", i, early)
				}
				return nil
			})
		}
		return nil
	}))
}

func TestEveryRefusesAPeriodThatIsNotPositive(t *testing.T) {
	testkit.Misuse(t, "Every", func() { brew.Every(0) })
	testkit.Misuse(t, "Every", func() { brew.Every(-time.Second) })
}

func TestDueTimerFiresByTheEndOfTheTurn(t *testing.T) {
	for _, wait := range []time.Duration{time.Millisecond, time.Minute} {
		testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
			var due time.Time
			turnsSinceDue := 0
			f.Go(func(f *brew.Fiber) error {
				for turn := 0; ; turn++ {
					if turn >= 1005 { // by now the worker expects short turns
						time.Sleep(wait * 2 / 3)
					}
					if time.Now().After(due) {
						turnsSinceDue++
					}
					f.Yield()
				}
			}, brew.Daemon())
			due = time.Now().Add(wait)
			f.Sleep(wait)
			if turnsSinceDue > 2 { // the one in which it fell due, and one that was queued
				t.Errorf("the sleeper waited for %d turns", turnsSinceDue)
			}
		})
	}
}

func TestCostOfATickDoesNotGrowWithTheWaiters(t *testing.T) {
	const waiters = 20_000 // at a cost for each, this test would take minutes
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		beat, served := brew.Every(Tick), 0
		elapsed := Stopwatch()
		testkit.NoError(t, f.Scope(func() error {
			for i := range waiters / 5 {
				f.Go(func(f *brew.Fiber) error {
					for round := range 5 {
						beat.Sync(f)
						testkit.Equal(t, served, round*waiters/5+i)
						served++
					}
					return nil
				})
			}
			return nil
		}))
		testkit.Equal(t, elapsed(), waiters*Tick)
	})
}

func TestIdleStacksAreLetGoAfterABurst(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		before := runtime.NumGoroutine()
		for range 2 {
			testkit.NoError(t, f.Scope(func() error {
				for range 1000 {
					f.Go(ReturnAfter(Tick, nil))
				}
				return nil
			}))
			if kept := runtime.NumGoroutine() - before; kept < 900 {
				t.Errorf("only %d stacks are kept for the next burst", kept)
			}
			f.Sleep(10 * time.Second)
			if kept := runtime.NumGoroutine() - before; kept > 100 {
				t.Errorf("%d stacks are still kept", kept)
			}
		}
	})
}
