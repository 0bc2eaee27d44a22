package inbox_test

import (
	"context"
	"runtime"
	"strconv"
	"sync/atomic"
	"testing"
	"time"
	"weak"

	"github.com/brew/brew"
	"github.com/brew/brew/inbox"
	"github.com/brew/brew/internal/testkit"
)

// A lateContext tells those who watch it of its end only when asked to, so that a
// test can act between the end and the withdrawal.
type lateContext struct {
	context.Context
	end      context.CancelFunc
	watchers []func()
	stopped  int
}

func newLateContext() *lateContext {
	ctx, end := context.WithCancel(context.Background())
	return &lateContext{Context: ctx, end: end}
}

func (*lateContext) Value(any) any { return nil } // so that package context calls AfterFunc

func (c *lateContext) AfterFunc(fn func()) func() bool {
	c.watchers = append(c.watchers, fn)
	return func() bool {
		c.stopped++
		return true
	}
}

func (c *lateContext) tell(f *brew.Fiber) {
	for _, fn := range c.watchers {
		fn()
	}
	testkit.Settle(f)
}

func TestACallWhoseContextHadEndedIsNotQueued(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		calls := newCalls(1, inbox.DropOldest)
		drops := traceDroppedCalls(calls)
		calls.Call(t.Context(), 1)
		ctx, cancel := context.WithCancelCause(t.Context())
		cancel(errWhy)
		wantFailed(t, calls.Call(ctx, 2), context.Canceled, errWhy)
		_, accepted := calls.TryCall(ctx, 3)
		testkit.Equal(t, accepted, false)
		_, err := calls.DoContext(ctx, 4)
		testkit.Is(t, err, context.Canceled, errWhy)
		testkit.Is(t, f.WithContext(ctx, func() error {
			t.Errorf("Do returned %v", doing(calls, 5)(f))
			return nil
		}), context.Canceled)
		wantRequests(t, calls, 1)
		drops.Want(t)
	})
}

func TestAQueuedCallWhoseContextEndsFreesItsSlot(t *testing.T) {
	eachPolicy(t, func(t *testing.T, policy inbox.WhenFull) {
		for leaver := range 3 {
			testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
				calls := newCalls(3, policy)
				drops := traceDroppedCalls(calls)
				ctx, cancel := context.WithTimeoutCause(t.Context(), time.Second, errWhy)
				defer cancel()
				var (
					left *brew.Future[int]
					want []int
				)
				for q := range 3 {
					if q == leaver {
						left = calls.Call(ctx, q)
					} else {
						calls.Call(t.Context(), q)
						want = append(want, q)
					}
				}
				_, err := left.Wait(f)
				testkit.Is(t, err, context.DeadlineExceeded, errWhy)
				calls.Call(t.Context(), 3)
				testkit.Equal(t, calls.Stats(), inbox.Stats{Len: 3, Cap: 3, Accepted: 4})
				wantRequests(t, calls, append(want, 3)...)
				testkit.Equal(t, calls.Len(), 0)
				drops.Want(t, strconv.Itoa(leaver))
			})
		}
	})
}

func TestEvictionAndAbortPassOverWithdrawnCalls(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		calls := newCalls(3, inbox.DropOldest)
		drops := traceDroppedCalls(calls)
		first, third := newLateContext(), newLateContext()
		calls.Call(first, 1)
		evicted := calls.Call(t.Context(), 2)
		calls.Call(third, 3)
		first.end()
		first.tell(f)
		calls.Call(t.Context(), 4)
		calls.Call(t.Context(), 5)
		wantFailed(t, evicted, inbox.ErrFull)
		third.end()
		third.tell(f)
		testkit.Equal(t, calls.Len(), 2)
		calls.Abort()
		drops.Want(t, "1", "2", "3", "4", "5")
		testkit.Equal(t, calls.Stats(), inbox.Stats{Cap: 3, Accepted: 5, Dropped: 1})
	})
}

func TestWithdrawnCallsDoNotPileUpBehindOneThatStays(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		calls := newCalls(2, inbox.DropNewest)
		var withdrawn []weak.Pointer[intCall]
		calls.OnDrop(func(call *intCall) { withdrawn = append(withdrawn, weak.Make(call)) })
		calls.Call(t.Context(), 1)
		for range 100 {
			testkit.CancelAndJoin(t, f, testkit.Waiting(f, doing(calls, 2)))
		}
		runtime.GC()
		for i, call := range withdrawn[:90] {
			if call.Value() != nil {
				t.Fatalf("call %d is still reachable", i)
			}
		}
		wantRequests(t, calls, 1)
	})
}

func TestAReceiverSkipsACallThatIsNotYetWithdrawn(t *testing.T) {
	for name, take := range map[string]func(*brew.Fiber, *intCalls) *intCall{
		"RecvEvent": func(f *brew.Fiber, calls *intCalls) *intCall { return calls.RecvEvent().Sync(f) },
		"NextEvent": func(f *brew.Fiber, calls *intCalls) *intCall { return calls.NextEvent().Sync(f).Value },
		"Recv": func(f *brew.Fiber, calls *intCalls) *intCall {
			call, _ := calls.Recv(f)
			return call
		},
		"RecvBatch": func(f *brew.Fiber, calls *intCalls) *intCall {
			batch := make([]*intCall, 2)
			return batch[calls.RecvBatch(f, batch)-1]
		},
	} {
		t.Run(name, func(t *testing.T) {
			testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
				calls := newCalls(3, inbox.DropNewest)
				drops := traceDroppedCalls(calls)
				ctx := newLateContext()
				before := calls.Call(ctx, 1)
				calls.Call(t.Context(), 2)
				after := calls.Call(ctx, 3)
				ctx.end()
				testkit.Equal(t, take(f, calls).Request(), 2)
				wantFailed(t, before, context.Canceled)

				receiver := testkit.Waiting(f, func(f *brew.Fiber) int { return take(f, calls).Request() })
				wantFailed(t, after, context.Canceled)
				ctx.tell(f)
				calls.Call(t.Context(), 4)
				testkit.Joined(t, f, receiver, 4)
				drops.Want(t, "1", "3")
				testkit.Equal(t, calls.Stats(), inbox.Stats{Cap: 3, Accepted: 4})
			})
		})
	}
}

func TestAReceiverInWhichOnDropPanicsIsLeftInNoLine(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		calls := newCalls(1, inbox.DropNewest)
		calls.OnDrop(func(*intCall) { panic(errFirst) })
		for _, receive := range []func(){func() { calls.Recv(f) }, func() { calls.RecvEvent().Sync(f) }} {
			ctx := newLateContext()
			skipped := calls.Call(ctx, 1)
			ctx.end()
			testkit.Panics(t, errFirst, receive)
			wantFailed(t, skipped, context.Canceled)
			calls.Call(t.Context(), 2)
			wantRequests(t, calls, 2)
		}
	})
}

func TestACallNotYetWithdrawnFailsWithItsContextsErrorHoweverItIsDropped(t *testing.T) {
	calls := newCalls(1, inbox.DropOldest)
	first, second := newLateContext(), newLateContext()
	evicted := calls.Call(first, 1)
	first.end()
	aborted := calls.Call(second, 2)
	second.end()
	calls.Abort()
	wantFailed(t, evicted, context.Canceled)
	wantFailed(t, aborted, context.Canceled)
	testkit.Equal(t, calls.Dropped(), 0)
}

func TestAClosedInboxEndsWhenItsLastCallIsWithdrawnOrSkipped(t *testing.T) {
	for name, remove := range map[string]func(*testing.T, *brew.Fiber, *intCalls, *lateContext){
		"withdrawn": func(_ *testing.T, f *brew.Fiber, _ *intCalls, ctx *lateContext) { ctx.tell(f) },
		"skipped": func(t *testing.T, f *brew.Fiber, calls *intCalls, _ *lateContext) {
			testkit.Is(t, calls.NextEvent().Sync(f).Err, errFirst)
		},
	} {
		t.Run(name, func(t *testing.T) {
			testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
				calls := newCalls(1, inbox.DropNewest)
				ctx := newLateContext()
				calls.Call(ctx, 1)
				calls.Fail(errFirst)
				watcher := testkit.Waiting(f, calls.Closed().Sync)
				ctx.end()
				remove(t, f, calls, ctx)
				testkit.Joined(t, f, watcher, errFirst)
			})
		})
	}
}

func TestOnlyTheReceiverCompletesACallThatWasAbandonedInItsHands(t *testing.T) {
	for name, parkedFirst := range map[string]bool{"from the queue": false, "to a parked receiver": true} {
		t.Run(name, func(t *testing.T) {
			testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
				calls := newCalls(1, inbox.DropNewest)
				drops := traceDroppedCalls(calls)
				ctx, cancel := context.WithCancel(t.Context())
				receiver := brew.Start(f, func(f *brew.Fiber) (*intCall, error) { return calls.RecvEvent().Sync(f), nil })
				if parkedFirst {
					testkit.Settle(f)
				}
				lent := calls.Call(ctx, 1)
				call, _ := receiver.Join(f)
				watcher := testkit.Waiting(f, call.Abandoned().Sync)
				testkit.NotReady(t, watcher.Done())

				cancel()
				testkit.Ready(t, call.Abandoned(), struct{}{})
				testkit.Joined(t, f, watcher, struct{}{})
				testkit.Settle(f)
				testkit.NotReady(t, lent.Event())
				testkit.Equal(t, call.Reply(2), true)
				testkit.Ready(t, lent.Event(), answer{Value: 2})
				testkit.Equal(t, calls.Len(), 0)
				drops.Want(t)
			})
		})
	}
}

func TestDoAndDoContextLeaveAtOnceAndAbandonTheCall(t *testing.T) {
	for name, do := range map[string]func(*brew.Fiber, *intCalls) (int, error){
		"Do": func(f *brew.Fiber, calls *intCalls) (int, error) { return calls.Do(f, 1) },
		"DoContext": func(f *brew.Fiber, calls *intCalls) (int, error) {
			return brew.Blocking(f, func(ctx context.Context) (int, error) { return calls.DoContext(ctx, 1) })
		},
	} {
		t.Run(name, func(t *testing.T) {
			testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
				calls := newCalls(1, inbox.DropNewest)
				drops := traceDroppedCalls(calls)
				_, err := brew.Timeout(f, time.Second, func() (int, error) { return do(f, calls) })
				testkit.Is(t, err, context.DeadlineExceeded)
				testkit.Equal(t, calls.Len(), 0)
				drops.Want(t, "1")

				caller := brew.Start(f, brew.BindValue(do, calls))
				call, _ := calls.Recv(f)
				testkit.NotReady(t, call.Abandoned())
				testkit.CancelAndJoin(t, f, caller)
				testkit.Ready(t, call.Abandoned(), struct{}{})
				testkit.Equal(t, call.Reply(2), true)
				drops.Want(t)
			})
		})
	}
}

func TestDoUnwindsIfTheReceiverHearsOfItsCancelFirst(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		calls := newCalls(1, inbox.DropNewest)
		ctx, cancel := context.WithCancel(t.Context())
		caller := testkit.Waiting(f, func(f *brew.Fiber) error {
			return f.WithContext(ctx, func() error {
				t.Errorf("Do returned %v", doing(calls, 1)(f))
				return nil
			})
		})
		call, _ := calls.Recv(f)
		cancel()
		call.Fail(call.Context().Err())
		err, _ := caller.Join(f)
		testkit.Is(t, err, context.Canceled)
	})
}

func TestFinishedCallsAndSendsLetGoOfTheirContext(t *testing.T) {
	ctx := newLateContext()
	calls, b := newCalls(1, inbox.DropNewest), filled(inbox.DropNewest, 0)
	calls.Call(ctx, 1)
	calls.Call(ctx, 2) // refused
	call, _ := calls.RecvEvent().Poll()
	call.Reply(1)
	calls.Call(ctx, 3)
	calls.Abort()
	b.SendAsync(ctx, 1)
	wantItems(t, b, 0, 1)
	testkit.Equal(t, ctx.stopped, len(ctx.watchers))
}

func TestACallWhoseContextEndsAsItIsReceivedHasOneFate(t *testing.T) {
	const rounds = 2000
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		calls := newCalls(1, inbox.DropNewest)
		var received, dropped, answered, withdrawn atomic.Int32
		calls.OnDrop(func(*intCall) { dropped.Add(1) })
		server := f.Go(func(f *brew.Fiber) error {
			for call := range calls.All(f) {
				received.Add(1)
				call.Abandoned().Sync(f)
				testkit.Equal(t, call.Reply(call.Request()), true)
			}
			return nil
		}, brew.Thread())
		for i := range rounds {
			ctx, cancel := context.WithCancel(t.Context())
			future := calls.Call(ctx, i)
			cancel()
			if r, err := future.Wait(f); err != nil {
				testkit.Is(t, err, context.Canceled)
				withdrawn.Add(1)
			} else if r == i {
				answered.Add(1)
			}
		}
		calls.Close()
		testkit.Joined(t, f, server, struct{}{})
		testkit.Equal(t, answered.Load(), received.Load())
		testkit.Equal(t, withdrawn.Load(), dropped.Load())
		testkit.Equal(t, received.Load()+dropped.Load(), rounds)
	})
}
