package inbox_test

import (
	"context"
	"slices"
	"strconv"
	"testing"

	"github.com/brew/brew"
	"github.com/brew/brew/inbox"
	"github.com/brew/brew/internal/testkit"
)

// filled returns an inbox that is full with items.
func filled(policy inbox.WhenFull, items ...int) *inbox.Inbox[int] {
	b := inbox.New[int](len(items), policy)
	for _, v := range items {
		b.Post(v)
	}
	return b
}

// traceDrops records what b drops. It uses b meanwhile, which would deadlock
// under b's lock.
func traceDrops(b *inbox.Inbox[int]) *testkit.Trace {
	drops := new(testkit.Trace)
	b.OnDrop(func(v int) {
		b.Len()
		drops.Add(strconv.Itoa(v))
	})
	return drops
}

// wantItems takes all that b has to give now, and checks it.
func wantItems(t *testing.T, b *inbox.Inbox[int], want ...int) {
	t.Helper()
	var got []int
	for v, ok := b.RecvEvent().Poll(); ok; v, ok = b.RecvEvent().Poll() {
		got = append(got, v)
	}
	testkit.EqualSlices(t, got, want)
}

// receiving returns a wait that gives the next item, or -1 at the end.
func receiving(b *inbox.Inbox[int]) func(*brew.Fiber) int {
	return func(f *brew.Fiber) int {
		if v, ok := b.Recv(f); ok {
			return v
		}
		return -1
	}
}

func TestDropNewestRefusesWhatDoesNotFit(t *testing.T) {
	b := inbox.New[int](3, inbox.DropNewest)
	drops := traceDrops(b)
	for i := range 5 {
		testkit.Equal(t, b.Post(i), i < 3)
	}
	testkit.Equal(t, b.Stats(), inbox.Stats{Len: 3, Cap: 3, Accepted: 3, Dropped: 2})
	testkit.Ready(t, b.RecvEvent(), 0)
	testkit.Equal(t, b.Len(), 2)
	testkit.Equal(t, b.Cap(), 3)
	testkit.Equal(t, b.Post(5), true)
	wantItems(t, b, 1, 2, 5)
	drops.Want(t) // a refused item was never accepted
}

func TestDropOldestEvictsWhatHasWaitedLongest(t *testing.T) {
	b := inbox.New[int](3, inbox.DropOldest)
	drops := traceDrops(b)
	for i := range 5 {
		testkit.Equal(t, b.Post(i), true)
	}
	testkit.Equal(t, b.Stats(), inbox.Stats{Len: 3, Cap: 3, Accepted: 5, Dropped: 2})
	drops.Want(t, "0", "1")
	wantItems(t, b, 2, 3, 4)
}

func TestDropOldestEvictsASentItemAndLeavesSendersWaiting(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		b := inbox.New[int](1, inbox.DropOldest)
		drops := traceDrops(b)
		testkit.NoError(t, b.Send(f, 1))
		waiting := b.SendAsync(t.Context(), 2)
		b.Post(3)
		drops.Want(t, "1")
		testkit.NotReady(t, waiting.Event())
		wantItems(t, b, 3, 2)
	})
}

func TestAPostToAParkedReceiverNeedsNoRoomAndDoesNotRunIt(t *testing.T) {
	eachPolicy(t, func(t *testing.T, policy inbox.WhenFull) {
		testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
			b := inbox.New[int](1, policy)
			var trace testkit.Trace
			for _, name := range []string{"a", "b"} {
				testkit.Waiting(f, func(f *brew.Fiber) string {
					trace.Add(name + strconv.Itoa(receiving(b)(f)))
					return name
				})
			}
			for i := range 3 {
				b.Post(i)
			}
			trace.Add("posted")
			f.Yield()
			trace.Want(t, "posted", "a0", "b1")
			testkit.Equal(t, b.Stats(), inbox.Stats{Len: 1, Cap: 1, Accepted: 3})
		})
	})
}

func TestPostCloseAndReplyWakeFibersInProgramOrder(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		posted, sent, closed := inbox.New[int](1, inbox.DropNewest), inbox.New[int](1, inbox.DropNewest), inbox.New[int](1, inbox.DropNewest)
		calls := newCalls(1, inbox.DropNewest)
		var trace testkit.Trace
		waiter := func(name string, wait func(*brew.Fiber) int) {
			testkit.Waiting(f, func(f *brew.Fiber) int {
				defer trace.Add(name)
				return wait(f)
			})
		}
		waiter("replied", func(f *brew.Fiber) int { return doing(calls, 1)(f).Value })
		waiter("closed", receiving(closed))
		waiter("sent", receiving(sent))
		waiter("posted", receiving(posted))
		call, _ := calls.Recv(f)

		posted.Post(1)
		testkit.NoError(t, sent.Send(f, 1))
		closed.Close()
		call.Reply(1)
		f.Brew(func(*brew.Fiber) error {
			trace.Add("started")
			return nil
		})
		f.Yield()
		trace.Want(t, "posted", "sent", "closed", "replied", "started")
	})
}

func TestDroppedCountsOnlyWantOfRoom(t *testing.T) {
	eachPolicy(t, func(t *testing.T, policy inbox.WhenFull) {
		b := filled(policy, 1)
		b.Post(2)
		testkit.NotReady(t, b.SendEvent(3))
		b.SendAsync(t.Context(), 4)
		b.Close()
		testkit.Equal(t, b.Post(5), false)
		b.Abort()
		testkit.Equal(t, b.Dropped(), 1)
	})
}

func TestOnDropMayPostToItsOwnInbox(t *testing.T) {
	b := inbox.New[int](2, inbox.DropOldest)
	b.OnDrop(func(v int) {
		if v == 0 {
			b.Post(10)
		}
	})
	for i := range 3 {
		b.Post(i)
	}
	wantItems(t, b, 2, 10)
}

func TestRecvBatchWaitsForOneAndTakesWhatIsThere(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		b := inbox.New[int](9, inbox.DropNewest)
		into := make([]int, 3)
		batch := func(f *brew.Fiber) int { return b.RecvBatch(f, into) }
		testkit.CancelAndJoin(t, f, testkit.Waiting(f, batch))

		child := testkit.Waiting(f, batch)
		for i := range 5 {
			b.Post(i)
		}
		testkit.Joined(t, f, child, 3)
		testkit.EqualSlices(t, into, []int{0, 1, 2})
		testkit.Equal(t, batch(f), 2)
		testkit.EqualSlices(t, into, []int{3, 4, 2})

		child = testkit.Waiting(f, batch)
		b.Close()
		testkit.Joined(t, f, child, 0)
	})
}

func TestRecvBatchLetsWaitingSendersIn(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		b := filled(inbox.DropNewest, 0, 1)
		first := testkit.Waiting(f, func(f *brew.Fiber) error { return b.Send(f, 2) })
		second := testkit.Waiting(f, func(f *brew.Fiber) error { return b.Send(f, 3) })
		testkit.Equal(t, b.RecvBatch(f, make([]int, 2)), 2)
		testkit.Joined(t, f, first, nil)
		testkit.Joined(t, f, second, nil)
		wantItems(t, b, 2, 3)
	})
}

func TestACancelledReceiveTakesNothingAndACommittedOneKeepsItsItem(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		b := inbox.New[int](1, inbox.DropNewest)
		for _, wait := range []func(*brew.Fiber) int{
			receiving(b),
			b.RecvEvent().Sync,
			func(f *brew.Fiber) int { return b.NextEvent().Sync(f).Value },
			func(f *brew.Fiber) int { return b.RecvBatch(f, make([]int, 2)) },
		} {
			cancelled, committed := testkit.Waiting(f, wait), testkit.Waiting(f, wait)
			cancelled.Cancel()
			b.Post(1)
			committed.Cancel()
			testkit.CancelAndJoin(t, f, cancelled)
			testkit.Joined(t, f, committed, 1)
		}
	})
}

func TestAllStopsAtABreakOrAtTheEnd(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		b := filled(inbox.DropNewest, 1, 2, 3)
		for range b.All(f) {
			break
		}
		go b.Close()
		testkit.EqualSlices(t, slices.Collect(b.All(f)), []int{2, 3})
	})
}

func TestAnObserverPostsFailsAndCloses(t *testing.T) {
	failed, completed := inbox.New[int](2, inbox.DropOldest), inbox.New[int](1, inbox.DropNewest)
	source := failed.Observer()
	for i := range 3 {
		source.OnNext(i)
	}
	source.OnError(errFirst)
	source.OnNext(9)
	wantItems(t, failed, 1, 2)
	testkit.Ready(t, failed.Closed(), errFirst)

	completed.Observer().OnCompleted()
	testkit.Ready(t, completed.Closed(), nil)
}

func TestNewObserverCallsItsFunctions(t *testing.T) {
	var trace testkit.Trace
	o := inbox.NewObserver(trace.Add, func(err error) { trace.Add(err.Error()) }, trace.Step("completed"))
	o.OnNext("item")
	o.OnError(errFirst)
	o.OnCompleted()
	trace.Want(t, "item", errFirst.Error(), "completed")
}

func TestInboxMisuse(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		var noContext context.Context
		b := filled(inbox.DropNewest, 1)
		testkit.Misuse(t, "capacity", func() { inbox.New[int](0, inbox.DropNewest) })
		testkit.Misuse(t, "policy", func() { inbox.New[int](1, 0) })
		testkit.Misuse(t, "policy", func() { inbox.New[int](1, inbox.DropOldest+1) })
		testkit.Misuse(t, "OnDrop", func() { b.OnDrop(nil) })
		testkit.Misuse(t, "RecvBatch", func() { b.RecvBatch(f, nil) })
		testkit.Misuse(t, "SendContext", func() { _ = b.SendContext(noContext, 2) })
		testkit.Misuse(t, "SendAsync", func() { b.SendAsync(noContext, 2) })
		testkit.Misuse(t, "NewObserver", func() { inbox.NewObserver[int](nil, b.Fail, b.Close) })
		testkit.Misuse(t, "NewObserver", func() { inbox.NewObserver(func(int) {}, nil, b.Close) })
		testkit.Misuse(t, "NewObserver", func() { inbox.NewObserver(func(int) {}, b.Fail, nil) })
		testkit.Misuse(t, "Inbox.Send", func() { _ = b.Send(nil, 2) })
		testkit.Misuse(t, "Inbox.Recv", func() { b.Recv(nil) })
		testkit.Misuse(t, "Inbox.RecvBatch", func() { b.RecvBatch(nil, make([]int, 1)) })
		wantItems(t, b, 1)
	})
}

func TestZeroInboxIsRefused(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		var (
			b     inbox.Inbox[int]
			calls inbox.Calls[int, int]
		)
		testkit.Misuse(t, "New", func() { b.Post(1) })
		testkit.Misuse(t, "New", func() { _ = b.Send(f, 1) })
		testkit.Misuse(t, "New", func() { b.SendAsync(t.Context(), 1) })
		testkit.Misuse(t, "New", func() { b.SendEvent(1).Poll() })
		testkit.Misuse(t, "New", func() { b.Recv(f) })
		testkit.Misuse(t, "NewCalls", func() { calls.Call(t.Context(), 1) })
	})
}
