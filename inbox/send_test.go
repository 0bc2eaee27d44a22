package inbox_test

import (
	"context"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/brew/brew"
	"github.com/brew/brew/inbox"
	"github.com/brew/brew/internal/testkit"
)

// A sendKind is one of the four ways to send, as a wait that a cancel gives up.
type sendKind struct {
	name string
	send func(f *brew.Fiber, b *inbox.Inbox[int], v int) error
}

var sendKinds = []sendKind{
	{"Send", func(f *brew.Fiber, b *inbox.Inbox[int], v int) error { return b.Send(f, v) }},
	{"SendContext", func(f *brew.Fiber, b *inbox.Inbox[int], v int) error {
		return f.Blocking(func(ctx context.Context) error { return b.SendContext(ctx, v) })
	}},
	{"SendAsync", func(f *brew.Fiber, b *inbox.Inbox[int], v int) error {
		result := b.SendAsync(f.Context(), v)
		return f.Shield(func() error { return result.Event().Sync(f).Err })
	}},
	{"SendEvent", func(f *brew.Fiber, b *inbox.Inbox[int], v int) error {
		b.SendEvent(v).Sync(f)
		return nil
	}},
}

// start begins a send on a child, and returns once that is waiting or has ended.
func (k sendKind) start(f *brew.Fiber, b *inbox.Inbox[int], v int, opts ...brew.ChildOption) *brew.Child[struct{}] {
	child := brew.Start(f, func(f *brew.Fiber) (struct{}, error) { return struct{}{}, k.send(f, b, v) }, opts...)
	testkit.Settle(f)
	return child
}

// wantRefused checks that a send of this kind has met a closed inbox.
func (k sendKind) wantRefused(t *testing.T, f *brew.Fiber, sender *brew.Child[struct{}]) {
	t.Helper()
	testkit.Settle(f)
	if k.name == "SendEvent" {
		testkit.CancelAndJoin(t, f, sender) // it is still waiting
		return
	}
	_, err := sender.Join(f)
	testkit.Is(t, err, inbox.ErrClosed, brew.ErrClosed)
}

// eachSend runs test on virtual time, for each kind of send and each policy.
func eachSend(t *testing.T, test func(t *testing.T, f *brew.Fiber, kind sendKind, policy inbox.WhenFull)) {
	t.Helper()
	for _, kind := range sendKinds {
		t.Run(kind.name, func(t *testing.T) {
			eachPolicy(t, func(t *testing.T, policy inbox.WhenFull) {
				testkit.Run(t, func(t *testing.T, f *brew.Fiber) { test(t, f, kind, policy) })
			})
		})
	}
}

func TestASendWaitsForRoomWhateverThePolicy(t *testing.T) {
	eachSend(t, func(t *testing.T, f *brew.Fiber, kind sendKind, policy inbox.WhenFull) {
		b := inbox.New[int](1, policy)
		receiver := testkit.Waiting(f, receiving(b))
		testkit.NoError(t, kind.send(f, b, 1))
		testkit.NoError(t, kind.send(f, b, 2))
		testkit.Joined(t, f, receiver, 1)

		sender := kind.start(f, b, 3)
		testkit.NotReady(t, sender.Done())
		testkit.Equal(t, receiving(b)(f), 2)
		sender.Cancel() // too late
		testkit.Joined(t, f, sender, struct{}{})
		testkit.Equal(t, b.Stats(), inbox.Stats{Len: 1, Cap: 1, Accepted: 3})
		wantItems(t, b, 3)
	})
}

func TestSendersOfAllKindsStandInOneLine(t *testing.T) {
	testkit.EachPlacement(t, func(t *testing.T, placed brew.ChildOption) {
		testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
			b := filled(inbox.DropNewest, 0)
			kinds := slices.Repeat(sendKinds, 2)
			for i, kind := range kinds {
				kind.start(f, b, i+1, placed)
			}
			for i := range len(kinds) + 1 {
				testkit.Equal(t, b.Post(-1), false) // a newcomer cannot overtake
				testkit.Equal(t, receiving(b)(f), i)
			}
		})
	})
}

func TestASendThatIsGivenUpEnqueuesNothing(t *testing.T) {
	eachSend(t, func(t *testing.T, f *brew.Fiber, kind sendKind, policy inbox.WhenFull) {
		b := filled(policy, 0)
		drops := traceDrops(b)
		gone, leaving := kind.start(f, b, 1), kind.start(f, b, 2)
		kind.start(f, b, 3)
		testkit.CancelAndJoin(t, f, gone)
		leaving.Cancel() // and room comes before it has left the line
		wantItems(t, b, 0, 3)
		testkit.CancelAndJoin(t, f, leaving)
		testkit.Equal(t, b.Stats(), inbox.Stats{Cap: 1, Accepted: 2})
		drops.Want(t)
	})
}

func TestWaitsThatAreGivenUpDoNotPileUp(t *testing.T) {
	type item [4096]byte
	const rounds = 500
	for name, wait := range map[string]func(f *brew.Fiber, empty, full *inbox.Inbox[item]){
		"Recv":      func(f *brew.Fiber, empty, _ *inbox.Inbox[item]) { empty.Recv(f) },
		"Send":      func(f *brew.Fiber, _, full *inbox.Inbox[item]) { _ = full.Send(f, item{}) },
		"SendAsync": func(f *brew.Fiber, _, full *inbox.Inbox[item]) { _, _ = full.SendAsync(f.Context(), item{}).Wait(f) },
		"Select": func(f *brew.Fiber, empty, full *inbox.Inbox[item]) {
			f.Select(empty.RecvEvent().Into(nil), full.SendEvent(item{}).Into(nil))
		},
	} {
		t.Run(name, func(t *testing.T) {
			testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
				empty, full := inbox.New[item](1, inbox.DropNewest), inbox.New[item](1, inbox.DropNewest)
				full.Post(item{})
				before := liveHeap()
				for range rounds {
					_ = f.Timeout(time.Second, func() error {
						wait(f, empty, full)
						return nil
					})
				}
				if kept := (liveHeap() - before) / len(item{}); kept > rounds/4 {
					t.Errorf("the heap grew by as much as %d items", kept)
				}
				testkit.Equal(t, empty.Len()+full.Len(), 1)
			})
		})
	}
}

func liveHeap() int {
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

func TestASendGivesTheErrorOfAContextThatEndsOrHadEnded(t *testing.T) {
	for name, send := range map[string]func(context.Context, *inbox.Inbox[int]) error{
		"SendContext": func(ctx context.Context, b *inbox.Inbox[int]) error { return b.SendContext(ctx, 1) },
		"SendAsync": func(ctx context.Context, b *inbox.Inbox[int]) error {
			_, err := b.SendAsync(ctx, 1).WaitContext(context.Background())
			return err
		},
	} {
		t.Run(name, func(t *testing.T) {
			testkit.Run(t, func(t *testing.T, _ *brew.Fiber) {
				b := filled(inbox.DropOldest, 0)
				ctx, cancel := context.WithTimeoutCause(t.Context(), time.Second, errWhy)
				defer cancel()
				testkit.Is(t, send(ctx, b), context.DeadlineExceeded, errWhy)
				wantItems(t, b, 0)
				testkit.Is(t, send(ctx, b), context.DeadlineExceeded, errWhy)
				wantItems(t, b)
			})
		})
	}
}

func TestSendAsyncTakesItsPlaceAtOnce(t *testing.T) {
	b := filled(inbox.DropNewest, 0)
	first, second := b.SendAsync(t.Context(), 1), b.SendAsync(context.Background(), 2)
	testkit.Ready(t, b.RecvEvent(), 0)
	testkit.Ready(t, first.Event(), brew.Result[struct{}]{})
	testkit.NotReady(t, second.Event())
	wantItems(t, b, 1, 2)
}

func TestASendBegunOnAClosedInboxIsRefused(t *testing.T) {
	eachSend(t, func(t *testing.T, f *brew.Fiber, kind sendKind, policy inbox.WhenFull) {
		b := filled(policy, 0)
		b.Fail(errFirst)
		whileFull := kind.start(f, b, 1)
		wantItems(t, b, 0)
		kind.wantRefused(t, f, whileFull)
		kind.wantRefused(t, f, kind.start(f, b, 2))
		wantItems(t, b)
	})
}

func TestASendThatIsWaitingGetsThroughACloseOrAFailure(t *testing.T) {
	eachSend(t, func(t *testing.T, f *brew.Fiber, kind sendKind, policy inbox.WhenFull) {
		b := filled(policy, 0)
		first, second := kind.start(f, b, 1), kind.start(f, b, 2)
		b.Close()
		b.Fail(errFirst)
		for i := range 3 {
			testkit.NotReady(t, b.Closed())
			testkit.Equal(t, receiving(b)(f), i)
		}
		testkit.Ready(t, b.Closed(), errFirst)
		testkit.Joined(t, f, first, struct{}{})
		testkit.Joined(t, f, second, struct{}{})
	})
}

func TestAClosedInboxEndsOnceItsLastSenderHasLeft(t *testing.T) {
	eachSend(t, func(t *testing.T, f *brew.Fiber, kind sendKind, policy inbox.WhenFull) {
		b := filled(policy, 0)
		sender := kind.start(f, b, 1)
		watcher := testkit.Waiting(f, b.Closed().Sync)
		b.Close()
		sender.Cancel()
		wantItems(t, b, 0)
		testkit.Joined(t, f, watcher, nil)
		testkit.CancelAndJoin(t, f, sender)
	})
}

func TestAbortEndsASendThatIsWaiting(t *testing.T) {
	eachSend(t, func(t *testing.T, f *brew.Fiber, kind sendKind, policy inbox.WhenFull) {
		b := filled(policy, 0)
		drops := traceDrops(b)
		sender := kind.start(f, b, 1)
		b.Abort()
		wantItems(t, b)
		kind.wantRefused(t, f, sender)
		drops.Want(t, "0") // the sender's item was never accepted
	})
}
