package inbox_test

import (
	"context"
	"strconv"
	"testing"

	"github.com/brew/brew"
	"github.com/brew/brew/inbox"
	"github.com/brew/brew/internal/testkit"
)

type (
	intCalls = inbox.Calls[int, int]
	intCall  = inbox.Call[int, int]
	answer   = brew.Result[int]
)

func newCalls(capacity int, policy inbox.WhenFull) *intCalls {
	return inbox.NewCalls[int, int](capacity, policy)
}

// traceDroppedCalls is traceDrops for the requests of calls.
func traceDroppedCalls(calls *intCalls) *testkit.Trace {
	drops := new(testkit.Trace)
	calls.OnDrop(func(call *intCall) {
		calls.Len()
		drops.Add(strconv.Itoa(call.Request()))
	})
	return drops
}

// doing returns a wait that makes a call with Do.
func doing(calls *intCalls, q int) func(*brew.Fiber) answer {
	return func(f *brew.Fiber) answer {
		r, err := calls.Do(f, q)
		return answer{Value: r, Err: err}
	}
}

// wantFailed checks that a call has failed by now, with an error that matches
// every target.
func wantFailed(t *testing.T, future *brew.Future[int], targets ...error) {
	t.Helper()
	result, _ := future.Event().Poll()
	testkit.Is(t, result.Err, targets...)
}

// wantRequests takes all the calls that there are now, and checks their requests.
func wantRequests(t *testing.T, calls *intCalls, want ...int) {
	t.Helper()
	var got []int
	for call, ok := calls.RecvEvent().Poll(); ok; call, ok = calls.RecvEvent().Poll() {
		got = append(got, call.Request())
	}
	testkit.EqualSlices(t, got, want)
}

type traceKey struct{}

func TestACallCarriesItsRequestAndContextAndTakesTheFirstAnswer(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		calls := newCalls(2, inbox.DropNewest)
		replied := calls.Call(context.WithValue(t.Context(), traceKey{}, "id"), 1)
		failed, accepted := calls.TryCall(context.Background(), 2)
		testkit.Equal(t, accepted, true)

		call, _ := calls.Recv(f)
		testkit.Equal(t, call.Request(), 1)
		testkit.Equal(t, call.Context().Value(traceKey{}), any("id"))
		testkit.NotReady(t, replied.Event())
		testkit.EqualSlices(t, []bool{call.Reply(10), call.Reply(11), call.Fail(errFirst)}, []bool{true, false, false})
		testkit.Ready(t, replied.Event(), answer{Value: 10})

		call, _ = calls.Recv(f)
		testkit.EqualSlices(t, []bool{call.Fail(errFirst), call.Fail(errSecond), call.Reply(1)}, []bool{true, false, false})
		testkit.Ready(t, failed.Event(), answer{Err: errFirst})
	})
}

func TestDoAndDoContextGiveTheAnswer(t *testing.T) {
	testkit.EachPlacement(t, func(t *testing.T, placed brew.ChildOption) {
		testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
			calls := newCalls(1, inbox.DropNewest)
			onGoroutine := func(f *brew.Fiber) answer {
				r, err := brew.Blocking(f, func(ctx context.Context) (int, error) { return calls.DoContext(ctx, 1) })
				return answer{Value: r, Err: err}
			}
			for _, do := range []func(*brew.Fiber) answer{doing(calls, 1), onGoroutine} {
				caller := testkit.Waiting(f, do, placed)
				testkit.Is(t, do(f).Err, inbox.ErrFull)
				calls.RecvEvent().Sync(f).Reply(2)
				caller.Cancel() // too late
				testkit.Joined(t, f, caller, answer{Value: 2})

				caller = testkit.Waiting(f, do, placed)
				calls.RecvEvent().Sync(f).Fail(context.Canceled) // the receiver's own error
				testkit.Joined(t, f, caller, answer{Err: context.Canceled})
			}
			calls.Close()
			testkit.Is(t, doing(calls, 1)(f).Err, inbox.ErrClosed)
			testkit.Is(t, onGoroutine(f).Err, inbox.ErrClosed)
		})
	})
}

func TestACallThatDoesNotFitIsRefusedUnderDropNewest(t *testing.T) {
	calls := newCalls(1, inbox.DropNewest)
	drops := traceDroppedCalls(calls)
	calls.Call(t.Context(), 1)
	wantFailed(t, calls.Call(t.Context(), 2), inbox.ErrFull)
	future, accepted := calls.TryCall(t.Context(), 3)
	testkit.Equal(t, accepted, false)
	testkit.Equal(t, future, nil)
	testkit.Equal(t, calls.Dropped(), 2)
	wantRequests(t, calls, 1)
	drops.Want(t)
}

func TestACallEvictsTheOldestUnderDropOldest(t *testing.T) {
	calls := newCalls(2, inbox.DropOldest)
	drops := traceDroppedCalls(calls)
	oldest := calls.Call(t.Context(), 1)
	calls.Call(t.Context(), 2)
	_, accepted := calls.TryCall(t.Context(), 3)
	testkit.Equal(t, accepted, true)
	wantFailed(t, oldest, inbox.ErrFull)
	testkit.Equal(t, calls.Dropped(), 1)
	wantRequests(t, calls, 2, 3)
	drops.Want(t, "1")
}

func TestCloseKeepsQueuedCallsAndAbortFailsThem(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		calls := newCalls(3, inbox.DropOldest)
		drops := traceDroppedCalls(calls)
		taken, queued := calls.Call(t.Context(), 1), calls.Call(t.Context(), 2)
		calls.Fail(errFirst)
		wantFailed(t, calls.Call(t.Context(), 3), inbox.ErrClosed)
		_, accepted := calls.TryCall(t.Context(), 4)
		testkit.Equal(t, accepted, false)

		call, _ := calls.Recv(f)
		calls.Abort()
		wantFailed(t, queued, inbox.ErrClosed)
		drops.Want(t, "2")
		call.Reply(10)
		testkit.Ready(t, taken.Event(), answer{Value: 10})
		testkit.Equal(t, calls.Dropped(), 0)
	})
}

func TestOnDropComesBeforeTheCallFailsAndCannotLeaveItPending(t *testing.T) {
	calls := newCalls(2, inbox.DropNewest)
	calls.OnDrop(func(call *intCall) {
		if call.Request() == 1 {
			panic(errFirst)
		}
		call.Reply(-1)
	})
	first, second := calls.Call(t.Context(), 1), calls.Call(t.Context(), 2)
	testkit.Panics(t, errFirst, calls.Abort)
	wantFailed(t, first, inbox.ErrClosed)
	testkit.Ready(t, second.Event(), answer{Value: -1})
}

func TestCallsMisuse(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		var noContext context.Context
		calls := newCalls(1, inbox.DropNewest)
		testkit.Misuse(t, "capacity", func() { newCalls(0, inbox.DropNewest) })
		testkit.Misuse(t, "policy", func() { newCalls(1, 0) })
		testkit.Misuse(t, "OnDrop", func() { calls.OnDrop(nil) })
		testkit.Misuse(t, "Calls.Call", func() { calls.Call(noContext, 1) })
		testkit.Misuse(t, "Calls.TryCall", func() { calls.TryCall(noContext, 1) })
		testkit.Misuse(t, "Calls.DoContext", func() { _, _ = calls.DoContext(noContext, 1) })
		testkit.Misuse(t, "Calls.Do", func() { _, _ = calls.Do(nil, 1) })
		testkit.Misuse(t, "Calls.Serve", func() { _ = calls.Serve(nil, 1, sleepSeconds) })
		testkit.Misuse(t, "limit", func() { _ = newCalls(1, inbox.DropNewest).Serve(f, 0, sleepSeconds) })
		testkit.Misuse(t, "nil function", func() { _ = newCalls(1, inbox.DropNewest).Serve(f, 1, nil) })

		future := calls.Call(t.Context(), 1)
		call, _ := calls.Recv(f)
		testkit.Misuse(t, "nil error", func() { call.Fail(nil) })
		testkit.NotReady(t, future.Event())
	})
}
