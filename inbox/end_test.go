package inbox_test

import (
	"slices"
	"strconv"
	"testing"

	"github.com/brew/brew"
	"github.com/brew/brew/inbox"
	"github.com/brew/brew/internal/testkit"
)

// wantEnded checks what each way of receiving says about an inbox that has ended.
func wantEnded(t *testing.T, f *brew.Fiber, b *inbox.Inbox[int], failure error) {
	t.Helper()
	testkit.Equal(t, b.Post(9), false)
	testkit.Equal(t, receiving(b)(f), -1)
	testkit.Equal(t, b.RecvBatch(f, make([]int, 1)), 0)
	testkit.NotReady(t, b.RecvEvent())
	testkit.Ready(t, b.Closed(), failure)
	testkit.Equal(t, b.Err(), failure)
	if failure == nil {
		failure = inbox.ErrClosed
	}
	testkit.Ready(t, b.NextEvent(), brew.Result[int]{Err: failure})
}

func TestQueuedItemsComeBeforeTheEndAndTheFirstFailure(t *testing.T) {
	closeIt := (*inbox.Inbox[int]).Close
	fail := func(err error) func(*inbox.Inbox[int]) { return func(b *inbox.Inbox[int]) { b.Fail(err) } }
	for _, test := range []struct {
		name          string
		first, second func(*inbox.Inbox[int])
		failure       error
	}{
		{"Close twice", closeIt, closeIt, nil},
		{"Fail twice", fail(errFirst), fail(errSecond), errFirst},
		{"Fail then Close", fail(errFirst), closeIt, errFirst},
		{"Close then Fail", closeIt, fail(errFirst), errFirst},
		{"Fail with nil", fail(nil), fail(errFirst), errFirst},
	} {
		t.Run(test.name, func(t *testing.T) {
			testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
				b := filled(inbox.DropOldest, 1, 2)
				watcher := testkit.Waiting(f, b.Closed().Sync)
				test.first(b)
				testkit.Equal(t, b.Post(9), false)
				testkit.Ready(t, b.NextEvent(), brew.Result[int]{Value: 1})
				test.second(b)
				testkit.NotReady(t, b.Closed())
				testkit.Ready(t, b.RecvEvent(), 2)
				testkit.Joined(t, f, watcher, test.failure)
				wantEnded(t, f, b, test.failure)

				b.Fail(errSecond) // too late
				b.Abort()
				wantEnded(t, f, b, test.failure)
			})
		})
	}
}

func TestTheEndWakesEveryReceiverButARecvEvent(t *testing.T) {
	for _, test := range []struct {
		name          string
		end           func(*inbox.Inbox[int])
		failure, next error
	}{
		{"Close", (*inbox.Inbox[int]).Close, nil, inbox.ErrClosed},
		{"Abort", (*inbox.Inbox[int]).Abort, nil, inbox.ErrClosed},
		{"Fail", func(b *inbox.Inbox[int]) { b.Fail(errFirst) }, errFirst, errFirst},
	} {
		t.Run(test.name, func(t *testing.T) {
			testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
				b := inbox.New[int](1, inbox.DropNewest)
				event := testkit.Waiting(f, b.RecvEvent().Sync)
				receiver := testkit.Waiting(f, receiving(b), brew.Thread())
				next := testkit.Waiting(f, b.NextEvent().Sync)
				watcher := testkit.Waiting(f, brew.Choose(b.Closed(), brew.Wrap(b.RecvEvent(), func(int) error { return errWhy })).Sync)
				go test.end(b)
				testkit.Joined(t, f, receiver, -1)
				testkit.Joined(t, f, next, brew.Result[int]{Err: test.next})
				testkit.Joined(t, f, watcher, test.failure)
				testkit.CancelAndJoin(t, f, event)
				wantEnded(t, f, b, test.failure)
			})
		})
	}
}

func TestAbortDropsTheQueueOnceAndKeepsAnEarlierFailure(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		b := filled(inbox.DropNewest, 1, 2, 3)
		drops := traceDrops(b)
		watcher := testkit.Waiting(f, b.Closed().Sync)
		b.Fail(errFirst)
		b.Abort()
		b.Abort()
		drops.Want(t, "1", "2", "3")
		testkit.Equal(t, b.Len(), 0)
		testkit.Joined(t, f, watcher, errFirst)
		wantEnded(t, f, b, errFirst)
	})
}

func TestAbortFinishesEvenIfOnDropPanics(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		b := filled(inbox.DropNewest, 1, 2)
		var drops testkit.Trace
		b.OnDrop(func(v int) {
			drops.Add(strconv.Itoa(v))
			panic(errFirst)
		})
		sender := testkit.Waiting(f, func(f *brew.Fiber) error { return b.Send(f, 3) })
		testkit.Panics(t, errFirst, b.Abort)
		drops.Want(t, "1", "2")
		testkit.Joined(t, f, sender, inbox.ErrClosed)
	})
}

func TestEveryAcceptedItemIsReceivedOrDroppedOnce(t *testing.T) {
	const posters, each = 3, 2000
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		b := inbox.New[int](4, inbox.DropOldest)
		accepted, fates := brew.NewChan[int](posters*each), brew.NewChan[int](2*posters*each)
		b.OnDrop(func(v int) { fates.TrySend(v) })
		testkit.NoError(t, f.Scope(func() error {
			for poster := range posters {
				f.Go(func(f *brew.Fiber) error {
					for i := range each {
						v := poster*each + i
						if i%8 == 0 && b.Send(f, v) == nil || i%8 != 0 && b.Post(v) {
							accepted.Send(f, v)
						}
					}
					b.Abort()
					return nil
				}, brew.Thread())
			}
			for v := range b.All(f) {
				fates.Send(f, v)
			}
			return nil
		}))
		accepted.Close()
		fates.Close()
		testkit.Equal(t, b.Stats().Accepted, uint64(accepted.Len()))
		if !slices.Equal(slices.Sorted(fates.All(f)), slices.Sorted(accepted.All(f))) {
			t.Error("the items received or dropped are not those accepted")
		}
	})
}
