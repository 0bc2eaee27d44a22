package tests

import (
	"context"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/brew/brew"
	. "github.com/brew/brew/internal/fixture"
	"github.com/brew/brew/internal/testkit"
)

func TestSelectWithNoLiveCaseWaitsForACancel(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		testkit.CancelAndJoin(t, f, testkit.Waiting(f, func(f *brew.Fiber) int { return f.Select() }))
		testkit.CancelAndJoin(t, f, testkit.Waiting(f, func(f *brew.Fiber) int { return f.Select(brew.Case{}) }))
	})
}

func TestSelectGivesTheIndexAndDeliversOnlyTheWinner(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		numbers, words := brew.NewChan[int](1), brew.NewChan[string](1)
		number, word := -1, "none"
		cases := []brew.Case{
			{},
			brew.Choose(brew.Never[int](), numbers.RecvEvent()).Into(&number),
			words.RecvEvent().Then(func(w string) { word = w }),
			brew.After(time.Second).Into(nil),
		}
		words.Send(f, "a")
		testkit.Equal(t, f.Select(cases...), 2)
		testkit.Equal(t, word, "a")
		testkit.Equal(t, number, -1)

		f.Brew(func(f *brew.Fiber) error {
			numbers.Send(f, 5)
			return nil
		})
		testkit.Equal(t, f.Select(cases...), 1)
		testkit.Equal(t, number, 5)
		testkit.Equal(t, f.Select(cases...), 3)
	})
}

func TestChooseIsFairAndPreferTakesTheLeftmost(t *testing.T) {
	a, b, c, d := brew.Always("a"), brew.Always("b"), brew.Always("c"), brew.Always("d")
	never := brew.Never[string]()
	shut := Labelled(new(brew.Gate).Opened(), "shut")
	guard := func(e brew.Event[string]) brew.Event[string] {
		return brew.Guard(func() brew.Event[string] { return e })
	}
	for _, test := range []struct {
		name    string
		event   brew.Event[string]
		winners []string
	}{
		{"Choose", brew.Choose(a, shut, b, c), []string{"a", "b", "c"}},
		{"Prefer", brew.Prefer(never, shut, b, a), []string{"b"}},
		{"Choose first in Prefer", brew.Prefer(brew.Choose(a, b), c), []string{"a", "b"}},
		{"Choose second in Prefer", brew.Prefer(a, brew.Choose(b, c)), []string{"a"}},
		{"unready Choose in Prefer", brew.Prefer(brew.Choose(shut, shut), brew.Choose(b, c), d), []string{"b", "c"}},
		{"Prefers in Choose", brew.Choose(brew.Prefer(a, b), brew.Prefer(shut, c, d)), []string{"a", "c"}},
		{"Prefer in Prefer", brew.Prefer(brew.Prefer(shut, b, c), a), []string{"b"}},
		{"three levels", brew.Prefer(shut, brew.Choose(guard(brew.Prefer(a, b)), c), d), []string{"a", "c"}},
		{"Guard in Prefer", brew.Prefer(guard(brew.Choose(shut, b, c)), guard(a)), []string{"b", "c"}},
		{"branch after a Prefer", brew.Choose(brew.Prefer(a, b), c, d), []string{"a", "c", "d"}},
	} {
		t.Run(test.name, func(t *testing.T) {
			testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
				wantEvenShares(t, test.winners, func() string { return test.event.Sync(f) })
				wantEvenShares(t, test.winners, func() string {
					v, _ := test.event.Poll()
					return v
				})
			})
		})
	}
}

func TestSelectIsFair(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		wantEvenShares(t, []int{0, 2}, func() int {
			return f.Select(brew.Always(1).Into(nil), brew.Case{}, brew.Always("").Into(nil))
		})
	})
}

// wantEvenShares checks that draw gives only the winners, and each of them at
// least half its share, which is over ten standard deviations off.
func wantEvenShares[T comparable](t *testing.T, winners []T, draw func() T) {
	t.Helper()
	const share = 400
	counts := map[T]int{}
	for range share * len(winners) {
		counts[draw()]++
	}
	starved := func(w T) bool { return counts[w] < share/2 }
	if len(counts) != len(winners) || slices.ContainsFunc(winners, starved) {
		t.Errorf("got %v, want even shares of %v", counts, winners)
	}
}

func TestChooseKeepsItsOwnCopyOfTheEvents(t *testing.T) {
	events := []brew.Event[int]{brew.Always(1)}
	choice := brew.Choose(events...)
	events[0] = brew.Always(2)
	testkit.Ready(t, choice, 1)
}

func TestOnlyOneOfSeveralReadyBranchesCommits(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		for range 50 {
			in, out, permits := brew.NewChan[int](1), brew.NewChan[int](1), brew.NewSemaphore(1)
			in.Send(f, 1)
			won := f.Select(in.RecvEvent().Into(nil), out.SendEvent(2).Into(nil), permits.AcquireEvent().Into(nil))
			testkit.EqualSlices(t,
				[]bool{in.Len() == 0, out.Len() == 1, !permits.TryAcquire()},
				[]bool{won == 0, won == 1, won == 2})
		}
	})
}

func TestLosingBranchesOfAParkedChoiceHaveNoEffect(t *testing.T) {
	testkit.EachPlacement(t, func(t *testing.T, placed brew.ChildOption) {
		testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
			in, out, permits := brew.NewChan[int](1), brew.NewChan[int](0), brew.NewSemaphore(1)
			var gate brew.Gate
			permits.Acquire(f)
			child := testkit.Waiting(f, func(f *brew.Fiber) int {
				return f.Select(in.RecvEvent().Into(nil), out.SendEvent(2).Into(nil),
					permits.AcquireEvent().Into(nil), gate.Opened().Into(nil))
			}, placed)

			gate.Open() // the choice has won, but may not have left the other lines yet
			in.Send(f, 1)
			permits.Release()
			testkit.NotReady(t, out.RecvEvent())
			testkit.Joined(t, f, child, 3)
			testkit.Ready(t, in.RecvEvent(), 1)
			testkit.Equal(t, permits.TryAcquire(), true)
		})
	})
}

func TestAChoicePassesOverAWaiterThatHasWonElsewhere(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		toStale, fromStale := brew.NewChan[int](0), brew.NewChan[int](0)
		var gate brew.Gate
		stale := testkit.Waiting(f, func(f *brew.Fiber) int {
			return f.Select(toStale.RecvEvent().Into(nil), fromStale.SendEvent(1).Into(nil), gate.Opened().Into(nil))
		})
		f.Brew(func(f *brew.Fiber) error {
			f.Sleep(time.Second)
			fromStale.Send(f, 2)
			return nil
		})
		gate.Open()
		var got int
		testkit.Equal(t, f.Select(toStale.SendEvent(1).Into(nil), fromStale.RecvEvent().Into(&got)), 1)
		testkit.Equal(t, got, 2)
		testkit.Joined(t, f, stale, 2)
	})
}

func TestAGroupKeepsTheResultThatAChoiceDidNotWaitFor(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		group := brew.NewGroup[int](f)
		group.Go(ResultAfter(time.Minute, 7, nil))
		testkit.Equal(t, f.Select(group.NextEvent().Into(nil), brew.After(time.Second).Into(nil)), 1)
		testkit.Equal(t, group.NextEvent().Sync(f).Value, 7)
	})
}

func TestAChoiceNeverMeetsItself(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		c := brew.NewChan[int](0)
		won := f.Select(c.SendEvent(1).Into(nil), c.RecvEvent().Into(nil), brew.After(time.Second).Into(nil))
		testkit.Equal(t, won, 2)
	})
}

func TestTheSameEventTwiceInAChoiceCommitsOnce(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		c, other := brew.NewChan[int](2), brew.NewChan[int](0)
		child := testkit.Waiting(f, brew.Choose(c.RecvEvent(), other.RecvEvent(), c.RecvEvent()).Sync)
		c.Send(f, 1)
		c.Send(f, 2)
		testkit.Joined(t, f, child, 1)
		testkit.Ready(t, brew.Choose(c.RecvEvent(), c.RecvEvent()), 2)
	})
}

func TestLosersAreWithdrawnBeforeAHandlerRunsAndParks(t *testing.T) {
	for name, choose := range map[string]func(f *brew.Fiber, winner brew.Event[time.Time], loser brew.Event[int], handle func()){
		"Wrap": func(f *brew.Fiber, winner brew.Event[time.Time], loser brew.Event[int], handle func()) {
			brew.Choose(loser, brew.Wrap(winner, func(time.Time) int {
				handle()
				return 0
			})).Sync(f)
		},
		"Then": func(f *brew.Fiber, winner brew.Event[time.Time], loser brew.Event[int], handle func()) {
			f.Select(loser.Into(nil), winner.Then(func(time.Time) { handle() }))
		},
	} {
		t.Run(name, func(t *testing.T) {
			testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
				for _, delay := range []time.Duration{0, time.Second} {
					c := brew.NewChan[int](0)
					var lost brew.Event[struct{}]
					start := time.Now()
					choose(f, brew.After(delay), Nacked(c.RecvEvent(), &lost), func() {
						testkit.Equal(t, c.TrySend(1), false)
						testkit.Ready(t, lost, struct{}{})
						f.Sleep(time.Minute)
					})
					testkit.Equal(t, time.Since(start), delay+time.Minute)
				}
			})
		})
	}
}

func TestACancelledChoiceHasNoEffect(t *testing.T) {
	testkit.EachPlacement(t, func(t *testing.T, placed brew.ChildOption) {
		testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
			in, out, permits := brew.NewChan[int](0), brew.NewChan[int](0), brew.NewSemaphore(1)
			permits.Acquire(f)
			testkit.CancelAndJoin(t, f, testkit.Waiting(f, func(f *brew.Fiber) int {
				return f.Select(in.RecvEvent().Into(nil), out.SendEvent(1).Into(nil), permits.AcquireEvent().Into(nil),
					brew.After(time.Hour).Into(nil), brew.ContextDone(t.Context()).Into(nil))
			}, placed))
			testkit.Equal(t, in.TrySend(1), false)
			testkit.NotReady(t, out.RecvEvent())
			permits.Release()
			testkit.Equal(t, permits.TryAcquire(), true)
		})
	})
}

func TestACommittedChoiceWinsOverALaterCancel(t *testing.T) {
	testkit.EachPlacement(t, func(t *testing.T, placed brew.ChildOption) {
		testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
			c := brew.NewChan[int](0)
			child := testkit.Waiting(f, brew.Choose(c.RecvEvent(), brew.Never[int]()).Sync, placed)
			c.Send(f, 1)
			child.Cancel()
			testkit.Joined(t, f, child, 1)
		})
	})
}

func TestChoicesOverTheSameSourcesInOppositeOrdersDoNotDeadlock(t *testing.T) {
	a, b := brew.NewChan[int](0), brew.NewChan[int](0)
	var pollers sync.WaitGroup
	for _, choice := range []brew.Event[int]{brew.Choose(a.RecvEvent(), b.RecvEvent()), brew.Choose(b.RecvEvent(), a.RecvEvent())} {
		for range 2 {
			pollers.Go(func() {
				for range 30000 {
					testkit.NotReady(t, choice)
				}
			})
		}
	}
	pollers.Wait()
}

// Every party offers to send and to receive on both channels, in its own order,
// so each exchange is a choice that meets a choice.
func TestChoiceAgainstChoicePassesEachItemOnce(t *testing.T) {
	const parties, sendsEach = 4, 500
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		chans := []*brew.Chan[int]{brew.NewChan[int](0), brew.NewChan[int](0)}
		received := brew.NewChan[int](parties * sendsEach)
		finished := brew.NewChan[int](parties)
		var stop brew.Gate
		keep := func(v int) string {
			received.TrySend(v)
			return "received"
		}
		trade := func(party int, await func(brew.Event[string]) string) {
			a, b := chans[party%2], chans[1-party%2]
			listen := brew.Choose(brew.Wrap(b.RecvEvent(), keep), brew.Wrap(a.RecvEvent(), keep), Labelled(stop.Opened(), "stop"))
			for v := party * sendsEach; v < (party+1)*sendsEach; {
				if await(brew.Choose(Labelled(a.SendEvent(v), "sent"), listen, Labelled(b.SendEvent(v), "sent"))) == "sent" {
					v++
				}
			}
			finished.TrySend(party)
			for last := ""; last != "stop"; {
				last = await(listen)
			}
		}
		testkit.NoError(t, f.Scope(func() error {
			for party := 1; party < parties; party++ {
				f.Go(func(f *brew.Fiber) error {
					trade(party, func(e brew.Event[string]) string { return e.Sync(f) })
					return nil
				}, brew.Thread())
			}
			f.Go(func(f *brew.Fiber) error {
				return f.Blocking(func(context.Context) error {
					trade(0, func(e brew.Event[string]) string {
						v, _ := e.SyncContext(context.Background())
						return v
					})
					return nil
				})
			})
			for range parties {
				finished.Recv(f)
			}
			stop.Open()
			return nil
		}))
		received.Close()
		WantEachOnce(t, slices.Collect(received.All(f)), parties*sendsEach)
	})
}
