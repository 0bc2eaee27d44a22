package brew_test

import (
	"context"
	"math"
	"runtime"
	"slices"
	"testing"
	"time"
	"weak"

	"github.com/brew/brew"
	. "github.com/brew/brew/internal/fixture"
	"github.com/brew/brew/internal/testkit"
)

// sending returns a wait that sends v, and gives v.
func sending(c *brew.Chan[int], v int) func(*brew.Fiber) int {
	return func(f *brew.Fiber) int {
		c.Send(f, v)
		return v
	}
}

// receiving returns a wait that gives the next item, or -1 at the end.
func receiving(c *brew.Chan[int]) func(*brew.Fiber) int {
	return func(f *brew.Fiber) int {
		if v, ok := c.Recv(f); ok {
			return v
		}
		return -1
	}
}

func TestChanHoldsUpToItsCapacityInOrder(t *testing.T) {
	const capacity = 11
	c := brew.NewChan[int](capacity)
	testkit.Equal(t, c.Cap(), capacity)
	sent, received := 0, 0
	// Three in and two out, so that the buffer grows while it is wrapped around.
	for c.Len() < capacity-2 {
		for range 3 {
			testkit.Equal(t, c.TrySend(sent), true)
			sent++
		}
		for range 2 {
			testkit.Ready(t, c.RecvEvent(), received)
			received++
		}
	}
	for c.TrySend(sent) {
		sent++
	}
	testkit.Equal(t, sent-received, capacity)
	testkit.Equal(t, c.Len(), capacity)
	testkit.NotReady(t, c.SendEvent(-1))
	for v, ok := c.TryRecv(); ok; v, ok = c.TryRecv() {
		testkit.Equal(t, v, received)
		received++
	}
	testkit.Equal(t, received, sent)
}

func TestChanTakesMemoryOnlyAsItFills(t *testing.T) {
	c := brew.NewChan[[1024]byte](math.MaxInt)
	testkit.Equal(t, c.TrySend([1024]byte{}), true)
	testkit.Equal(t, c.Cap(), math.MaxInt)
}

func TestChanOfCapacityZeroIsARendezvous(t *testing.T) {
	testkit.EachPlacement(t, func(t *testing.T, placed brew.ChildOption) {
		testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
			c := brew.NewChan[int](0)
			testkit.Equal(t, c.TrySend(1), false)

			sender := testkit.Waiting(f, sending(c, 2), placed)
			testkit.NotReady(t, sender.Done())
			testkit.Equal(t, c.Len(), 0)
			v, _ := c.TryRecv()
			testkit.Equal(t, v, 2)
			testkit.Joined(t, f, sender, 2)

			receiver := testkit.Waiting(f, receiving(c), placed)
			testkit.Equal(t, c.TrySend(3), true)
			testkit.Joined(t, f, receiver, 3)
		})
	})
}

func TestChanServesReceiversOfEveryKindInOrder(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		c := brew.NewChan[int](9)
		receivers := []*brew.Child[int]{
			testkit.Waiting(f, c.RecvEvent().Sync),
			testkit.Waiting(f, receiving(c), brew.Thread()),
			testkit.Waiting(f, func(f *brew.Fiber) int {
				v, _ := brew.Blocking(f, c.RecvEvent().SyncContext)
				return v
			}),
			testkit.Waiting(f, func(f *brew.Fiber) int { return c.NextEvent().Sync(f).Value }),
			testkit.Waiting(f, receiving(c)),
		}
		for i := range receivers {
			c.Send(f, i+1)
			testkit.NotReady(t, c.RecvEvent()) // a newcomer cannot overtake
		}
		for i, receiver := range receivers {
			testkit.Joined(t, f, receiver, i+1)
		}
	})
}

func TestChanServesSendersOfEveryKindInOrder(t *testing.T) {
	for _, capacity := range []int{0, 1} {
		testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
			c := brew.NewChan[int](capacity)
			testkit.Waiting(f, sending(c, 0))
			testkit.Waiting(f, c.SendEvent(1).Sync)
			testkit.Waiting(f, sending(c, 2), brew.Thread())
			testkit.Waiting(f, func(f *brew.Fiber) error {
				_, err := brew.Blocking(f, c.SendEvent(3).SyncContext)
				return err
			})
			testkit.Waiting(f, sending(c, 4))
			for i := range 5 {
				testkit.Equal(t, c.TrySend(-1), false) // a newcomer cannot overtake
				testkit.Equal(t, receiving(c)(f), i)
			}
		})
	}
}

func TestACancelledChanWaitLeavesTheLineAndHasNoEffect(t *testing.T) {
	testkit.EachPlacement(t, func(t *testing.T, placed brew.ChildOption) {
		testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
			c := brew.NewChan[int](0)
			testkit.Waiting(f, sending(c, 1), placed)
			middle := testkit.Waiting(f, sending(c, 2), placed)
			testkit.Waiting(f, sending(c, 3), placed)
			testkit.CancelAndJoin(t, f, middle)
			testkit.Ready(t, c.RecvEvent(), 1)
			testkit.Ready(t, c.RecvEvent(), 3)

			first := testkit.Waiting(f, receiving(c), placed)
			second := testkit.Waiting(f, receiving(c), placed)
			testkit.CancelAndJoin(t, f, first)
			c.Send(f, 4)
			testkit.Joined(t, f, second, 4)
		})
	})
}

func TestAChanPassesOverAWaiterThatIsCancelledButHasNotRun(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		c := brew.NewChan[int](1)
		testkit.Waiting(f, receiving(c)).Cancel()
		c.Send(f, 1)
		testkit.Waiting(f, sending(c, 2)).Cancel()
		testkit.Equal(t, receiving(c)(f), 1)
		testkit.NotReady(t, c.RecvEvent())
	})
}

func TestAFiberWaitsAgainAfterAChanWaitTimesOut(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		given, up, later := brew.NewChan[int](0), brew.NewChan[int](0), brew.NewChan[int](0)
		child := testkit.Waiting(f, func(f *brew.Fiber) int {
			for _, wait := range []func(*brew.Fiber) int{sending(given, 1), receiving(up)} {
				_, err := brew.Timeout(f, time.Second, func() (int, error) { return wait(f), nil })
				testkit.Is(t, err, context.DeadlineExceeded)
			}
			return receiving(later)(f)
		})
		f.Sleep(time.Minute)
		testkit.NotReady(t, given.RecvEvent())
		testkit.Equal(t, up.TrySend(2), false)
		later.Send(f, 3)
		testkit.Joined(t, f, child, 3)
	})
}

func TestACommittedChanWaitWinsOverALaterCancel(t *testing.T) {
	testkit.EachPlacement(t, func(t *testing.T, placed brew.ChildOption) {
		testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
			c := brew.NewChan[int](0)
			receiver := testkit.Waiting(f, receiving(c), placed)
			c.Send(f, 1)
			receiver.Cancel()
			testkit.Joined(t, f, receiver, 1)

			sender := testkit.Waiting(f, sending(c, 2), placed)
			c.TryRecv()
			sender.Cancel()
			testkit.Joined(t, f, sender, 2)
		})
	})
}

func TestAClosedChanIsDrainedAndThenEnds(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		c := brew.NewChan[int](9)
		testkit.NotReady(t, c.Closed())
		testkit.NotReady(t, c.NextEvent())
		for i := range 3 {
			c.Send(f, i)
		}
		watcher := testkit.Waiting(f, c.Closed().Sync)
		c.Close()
		c.Close()
		testkit.Panics(t, brew.ErrClosed, func() { c.Send(f, 9) })
		testkit.Equal(t, c.TrySend(9), false)
		testkit.NotReady(t, c.SendEvent(9))

		testkit.Equal(t, receiving(c)(f), 0)
		testkit.Ready(t, c.NextEvent(), brew.Result[int]{Value: 1})
		testkit.Settle(f)
		testkit.NotReady(t, c.Closed())
		testkit.NotReady(t, watcher.Done())
		testkit.Ready(t, c.RecvEvent(), 2)

		testkit.Joined(t, f, watcher, struct{}{})
		testkit.Ready(t, c.Closed(), struct{}{})
		testkit.Equal(t, receiving(c)(f), -1)
		testkit.Is(t, c.NextEvent().Sync(f).Err, brew.ErrClosed)
		won := f.Select(c.RecvEvent().Into(nil), c.SendEvent(9).Into(nil), brew.After(time.Second).Into(nil))
		testkit.Equal(t, won, 2)
		testkit.Equal(t, c.Len(), 0)
	})
}

func TestChanCloseEndsParkedReceivesButNotRecvEvents(t *testing.T) {
	testkit.EachPlacement(t, func(t *testing.T, placed brew.ChildOption) {
		testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
			c := brew.NewChan[int](0)
			event := testkit.Waiting(f, c.RecvEvent().Sync, placed)
			receiver := testkit.Waiting(f, receiving(c), placed)
			next := testkit.Waiting(f, c.NextEvent().Sync, placed)
			both := testkit.Waiting(f, brew.Choose(Labelled(c.RecvEvent(), "item"), Labelled(c.Closed(), "end")).Sync, placed)
			c.Close()
			testkit.Joined(t, f, receiver, -1)
			testkit.Joined(t, f, both, "end")
			result, _ := next.Join(f)
			testkit.Is(t, result.Err, brew.ErrClosed)
			testkit.Settle(f)
			testkit.CancelAndJoin(t, f, event)
		})
	})
}

func TestChanCloseMakesAParkedSendPanicAndASendEventWait(t *testing.T) {
	testkit.EachPlacement(t, func(t *testing.T, placed brew.ChildOption) {
		testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
			c := brew.NewChan[int](1)
			c.Send(f, 1)
			event := testkit.Waiting(f, c.SendEvent(2).Sync, placed)
			testkit.Waiting(f, func(f *brew.Fiber) error {
				return testkit.Panics(t, brew.ErrClosed, func() { c.Send(f, 3) })
			}, placed)
			c.Close()
			testkit.EqualSlices(t, slices.Collect(c.All(f)), []int{1})
			testkit.Settle(f)
			testkit.CancelAndJoin(t, f, event)
		})
	})
}

func TestARecvHearsOfCloseAfterItsFiberHasUsedEvents(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		c := brew.NewChan[int](0)
		child := testkit.Waiting(f, func(f *brew.Fiber) int {
			c.RecvEvent().Sync(f)
			return receiving(c)(f)
		})
		c.Send(f, 1)
		testkit.Settle(f)
		c.Close()
		testkit.Joined(t, f, child, -1)
	})
}

func TestChanAllTakesNothingMoreAfterABreak(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		c := brew.NewChan[int](3)
		for i := range 3 {
			c.Send(f, i)
		}
		for v := range c.All(f) {
			if v == 1 {
				break
			}
		}
		testkit.Ready(t, c.RecvEvent(), 2)
	})
}

func TestChanCarriesNilAndEmptyItems(t *testing.T) {
	errs, signals := brew.NewChan[error](1), brew.NewChan[struct{}](1)
	testkit.Ready(t, errs.SendEvent(nil), struct{}{})
	testkit.Ready(t, errs.NextEvent(), brew.Result[error]{})
	testkit.Ready(t, signals.SendEvent(struct{}{}), struct{}{})
	testkit.Ready(t, signals.RecvEvent(), struct{}{})
}

func TestChanDoesNotKeepItemsAlive(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		type item [64]byte
		var items []weak.Pointer[item]
		newItem := func() *item {
			v := new(item)
			items = append(items, weak.Make(v))
			return v
		}
		c, unread := brew.NewChan[*item](1), brew.NewChan[*item](0)
		child := testkit.Waiting(f, func(f *brew.Fiber) error {
			c.Send(f, newItem())
			c.Send(f, newItem())
			f.Select(unread.SendEvent(newItem()).Into(nil), c.SendEvent(newItem()).Into(nil))
			return testkit.Forever(f)
		})
		for range 3 {
			f.Select(c.RecvEvent().Into(nil))
			testkit.Settle(f)
		}
		runtime.GC()
		for i, v := range items {
			if v.Value() != nil {
				t.Errorf("item %d is still reachable", i)
			}
		}
		testkit.CancelAndJoin(t, f, child)
		runtime.KeepAlive(c)
	})
}

func TestChanMisuse(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		testkit.Misuse(t, "capacity", func() { brew.NewChan[int](-1) })
		var zero brew.Chan[int]
		testkit.Misuse(t, "NewChan", func() { zero.Send(f, 1) })
		testkit.Misuse(t, "NewChan", func() { zero.Recv(f) })
		testkit.Misuse(t, "NewChan", func() { zero.TrySend(1) })
		testkit.Misuse(t, "NewChan", func() { zero.SendEvent(1).Poll() })
		testkit.Misuse(t, "NewChan", func() { zero.RecvEvent().Poll() })
		testkit.Misuse(t, "NewChan", func() { zero.NextEvent().Poll() })
		testkit.Misuse(t, "NewChan", func() { zero.Closed().Poll() })
	})
}
