package inbox_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/brew/brew"
	"github.com/brew/brew/inbox"
	"github.com/brew/brew/internal/testkit"
)

// sleepSeconds is a handler that takes q seconds to answer q.
func sleepSeconds(f *brew.Fiber, q int) (int, error) {
	f.Sleep(time.Duration(q) * time.Second)
	return q, nil
}

// startServing serves calls on a child, whose error is that of Serve.
func startServing(f *brew.Fiber, calls *intCalls, limit int, handle func(*brew.Fiber, int) (int, error), opts ...brew.ChildOption) *brew.Child[struct{}] {
	return brew.Start(f, func(f *brew.Fiber) (struct{}, error) { return struct{}{}, calls.Serve(f, limit, handle) }, opts...)
}

func TestServeAnswersWithTheHandlersResult(t *testing.T) {
	testkit.EachPlacement(t, func(t *testing.T, placed brew.ChildOption) {
		testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
			calls := newCalls(1, inbox.DropNewest)
			failures := []error{nil, errFirst, context.Canceled, nil}
			server := startServing(f, calls, 1, func(_ *brew.Fiber, q int) (int, error) { return q, failures[q] }, placed)
			for q, failure := range failures {
				testkit.Equal(t, doing(calls, q)(f), answer{Value: q, Err: failure})
			}
			calls.Close()
			testkit.Joined(t, f, server, struct{}{})
		})
	})
}

func TestServeTakesNoCallBeforeItHasRoomAndDrainsAfterAFailure(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		calls := newCalls(9, inbox.DropNewest)
		var last *brew.Future[int]
		for _, q := range []int{1, 5, 2, 4} {
			last = calls.Call(t.Context(), q)
		}
		calls.Fail(errFirst)
		start := time.Now()
		server := startServing(f, calls, 2, sleepSeconds)
		testkit.Settle(f)
		testkit.Equal(t, calls.Len(), 2)
		f.Sleep(time.Second)
		testkit.Equal(t, calls.Len(), 1)

		_, err := server.Join(f)
		testkit.Equal(t, err, errFirst)
		testkit.Equal(t, time.Since(start), (1+2+4)*time.Second)
		testkit.Ready(t, last.Event(), answer{Value: 4})
	})
}

func TestAHandlerRunsUnderItsCallsContextAndTheServersBindings(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		calls := newCalls(1, inbox.DropNewest)
		param := brew.NewParam(0)
		ctx, cancel := context.WithTimeout(context.WithValue(t.Context(), traceKey{}, "id"), time.Hour)
		defer cancel()
		future := calls.Call(ctx, 0)
		calls.Close()
		testkit.NoError(t, param.With(f, 7, func() error {
			return calls.Serve(f, 1, func(f *brew.Fiber, _ int) (int, error) {
				testkit.Equal(t, f.Context().Value(traceKey{}), any("id"))
				deadline, _ := f.Context().Deadline()
				testkit.Equal(t, time.Until(deadline), time.Hour)
				return param.Get(f), nil
			})
		}))
		testkit.Ready(t, future.Event(), answer{Value: 7})
	})
}

func TestACallIsAnsweredOnlyOnceItsHandlersScopeHasEnded(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		calls := newCalls(1, inbox.DropNewest)
		var trace testkit.Trace
		server := startServing(f, calls, 1, func(f *brew.Fiber, q int) (int, error) {
			f.Defer(trace.Step("cleaned up"))
			f.Go(func(f *brew.Fiber) error {
				f.Sleep(time.Second)
				return errFirst
			})
			return q, nil
		})
		testkit.Is(t, doing(calls, 1)(f).Err, errFirst)
		trace.Want(t, "cleaned up")
		calls.Close()
		testkit.Joined(t, f, server, struct{}{})
	})
}

func TestAHandlersPanicIsTheAnswerAndIsLoggedOnceAndServingGoesOn(t *testing.T) {
	boom := func(*brew.Fiber) error { panic("boom") }
	for name, fail := range map[string]func(*brew.Fiber) error{
		"handler": boom,
		"cleanup": func(f *brew.Fiber) error {
			f.Defer(func() { panic("boom") })
			return nil
		},
		"child": func(f *brew.Fiber) error {
			f.Brew(boom)
			f.Sleep(time.Second)
			return nil
		},
	} {
		t.Run(name, func(t *testing.T) {
			testkit.RunLogged(t, func(t *testing.T, f *brew.Fiber, log *testkit.Log) {
				calls := newCalls(1, inbox.DropNewest)
				server := startServing(f, calls, 1, func(f *brew.Fiber, _ int) (int, error) { return 0, fail(f) })
				for range 2 {
					testkit.PanicOf(t, doing(calls, 1)(f).Err, "boom")
					log.Want(t, "boom")
				}
				calls.Close()
				testkit.Joined(t, f, server, struct{}{})
			})
		})
	}
}

func TestAnAbandonedCallCancelsOnlyItsOwnHandler(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		calls := newCalls(3, inbox.DropNewest)
		ctx, cancel := context.WithTimeoutCause(t.Context(), time.Second, errWhy)
		defer cancel()
		abandoned, beside, behind := calls.Call(ctx, 60), calls.Call(t.Context(), 3), calls.Call(t.Context(), 1)
		calls.Close()
		start := time.Now()
		testkit.NoError(t, calls.Serve(f, 2, sleepSeconds))
		testkit.Equal(t, time.Since(start), 3*time.Second)
		wantFailed(t, abandoned, context.DeadlineExceeded, errWhy)
		testkit.Ready(t, beside.Event(), answer{Value: 3})
		testkit.Ready(t, behind.Event(), answer{Value: 1})
	})
}

func TestThePanicOfAHandlerThatIsBeingCancelledIsLoggedOnce(t *testing.T) {
	for _, by := range []string{"caller", "server"} {
		t.Run(by, func(t *testing.T) {
			testkit.RunLogged(t, func(t *testing.T, f *brew.Fiber, log *testkit.Log) {
				calls := newCalls(1, inbox.DropNewest)
				server := startServing(f, calls, 1, func(f *brew.Fiber, q int) (int, error) {
					defer panic("boom")
					return sleepSeconds(f, q)
				})
				ctx, cancel := context.WithCancel(t.Context())
				defer cancel()
				future := calls.Call(ctx, 60)
				testkit.Settle(f)
				map[string]func(){"caller": cancel, "server": server.Cancel}[by]()
				if _, err := future.Wait(f); err == nil {
					t.Error("the call succeeded")
				}
				testkit.CancelAndJoin(t, f, server)
				log.Want(t, "boom")
			})
		})
	}
}

func TestACancelledServeFailsEveryCallWithErrClosed(t *testing.T) {
	handlers := map[string]func(*brew.Fiber, int) (int, error){
		"handler unwinds": sleepSeconds,
		"handler returns its context's error": func(f *brew.Fiber, _ int) (int, error) {
			ctx := f.Context()
			return 0, f.Shield(func() error { return fmt.Errorf("query: %w", brew.ContextDone(ctx).Sync(f)) })
		},
	}
	for name, handle := range handlers {
		for _, queued := range []int{0, 2} {
			t.Run(fmt.Sprintf("%s, %d queued", name, queued), func(t *testing.T) {
				testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
					calls := newCalls(9, inbox.DropNewest)
					var futures []*brew.Future[int]
					for range 1 + queued {
						futures = append(futures, calls.Call(t.Context(), 60))
					}
					testkit.Is(t, f.Timeout(time.Second, func() error { return calls.Serve(f, 2, handle) }), context.DeadlineExceeded)
					for _, future := range append(futures, calls.Call(t.Context(), 1)) {
						wantFailed(t, future, inbox.ErrClosed)
					}
				})
			})
		}
	}
}

func TestACancelledServeKeepsAFailureThatIsJoinedToTheCancel(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		calls := newCalls(1, inbox.DropNewest)
		future := calls.Call(t.Context(), 1)
		server := startServing(f, calls, 1, func(f *brew.Fiber, _ int) (int, error) {
			_ = f.Shield(func() error { f.Sleep(time.Second); return nil })
			return 0, errors.Join(f.Context().Err(), errFirst)
		})
		testkit.Settle(f)
		testkit.CancelAndJoin(t, f, server)
		wantFailed(t, future, errFirst)
	})
}

func TestServeAnswersACallThatCameJustBeforeItsCancel(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		calls := newCalls(1, inbox.DropNewest)
		server := startServing(f, calls, 1, sleepSeconds)
		testkit.Settle(f)
		future := calls.Call(t.Context(), 60)
		testkit.CancelAndJoin(t, f, server)
		wantFailed(t, future, inbox.ErrClosed)
	})
}

func TestServeCancelledWhileItWaitsForItsLastHandler(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		calls := newCalls(1, inbox.DropNewest)
		future := calls.Call(t.Context(), 60)
		calls.Close()
		server := startServing(f, calls, 2, sleepSeconds)
		testkit.Settle(f)
		testkit.CancelAndJoin(t, f, server)
		wantFailed(t, future, inbox.ErrClosed)
	})
}

func TestAnAbortedServeFinishesItsHandlersAndReturnsErrClosed(t *testing.T) {
	for _, failure := range []error{nil, errFirst} {
		testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
			calls := newCalls(2, inbox.DropNewest)
			taken, queued := calls.Call(t.Context(), 5), calls.Call(t.Context(), 1)
			server := startServing(f, calls, 1, sleepSeconds)
			testkit.Settle(f)
			calls.Fail(failure)
			calls.Abort()
			wantFailed(t, queued, inbox.ErrClosed)
			_, err := server.Join(f)
			testkit.Is(t, err, inbox.ErrClosed)
			if failure != nil {
				testkit.Is(t, err, failure)
			}
			testkit.Ready(t, taken.Event(), answer{Value: 5})
		})
	}
}

func TestAHandlerThatSwallowsItsCancelIsEndedAndItsCallAnswered(t *testing.T) {
	testkit.RunLogged(t, func(t *testing.T, f *brew.Fiber, log *testkit.Log) {
		calls := newCalls(2, inbox.DropNewest)
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		stubborn, behind := calls.Call(ctx, 60), calls.Call(t.Context(), 0)
		calls.Close()
		testkit.Is(t, calls.Serve(f, 1, func(f *brew.Fiber, q int) (int, error) {
			for q > 0 {
				testkit.Recovered(func() { f.Sleep(time.Hour) })
			}
			return q, nil
		}), brew.ErrMisuse)
		if result, _ := stubborn.Event().Poll(); result.Err == nil {
			t.Error("the call has not failed")
		}
		testkit.Ready(t, behind.Event(), answer{})
		log.Want(t, "recovered from the same cancel")
	})
}

func TestAServeThatIsMisusedLeavesNoCallerHanging(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		calls := newCalls(1, inbox.DropNewest)
		queued := calls.Call(t.Context(), 1)
		testkit.Misuse(t, "limit", func() { _ = calls.Serve(f, 0, sleepSeconds) })
		wantFailed(t, queued, inbox.ErrClosed)
	})
}

func TestSeveralWorkersServeOneInbox(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		calls := newCalls(6, inbox.DropNewest)
		for range 6 {
			calls.Call(t.Context(), 1)
		}
		calls.Close()
		start := time.Now()
		testkit.NoError(t, f.Scope(func() error {
			for range 3 {
				startServing(f, calls, 1, sleepSeconds, brew.Thread())
			}
			return nil
		}))
		testkit.Equal(t, time.Since(start), 2*time.Second)
	})
}

func TestAllFailsOnlyTheCurrentCallWhenTheLoopUnwinds(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		calls := newCalls(9, inbox.DropNewest)
		actor := func() error {
			for call := range calls.All(f) {
				if call.Request() < 0 {
					panic("negative")
				}
				r, _ := sleepSeconds(f, call.Request())
				call.Reply(r)
			}
			return nil
		}
		panics, slow, quick := calls.Call(t.Context(), -1), calls.Call(t.Context(), 60), calls.Call(t.Context(), 0)

		crash := testkit.PanicOf(t, f.Contained(actor), "negative")
		result, _ := panics.Event().Poll()
		testkit.Equal(t, testkit.PanicOf(t, result.Err, "negative").Line, crash.Line)
		testkit.Equal(t, calls.Len(), 2)

		testkit.Is(t, f.Timeout(time.Second, actor), context.DeadlineExceeded)
		wantFailed(t, slow, inbox.ErrClosed)
		testkit.Is(t, f.Timeout(time.Second, actor), context.DeadlineExceeded)
		testkit.Ready(t, quick.Event(), answer{})
	})
}

func TestAllLeavesACallPendingThatTheLoopHasKept(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		calls := newCalls(2, inbox.DropNewest)
		first, second := calls.Call(t.Context(), 1), calls.Call(t.Context(), 2)
		for range calls.All(f) {
			break
		}
		testkit.Is(t, f.Timeout(time.Second, func() error {
			for call := range calls.All(f) {
				testkit.Equal(t, call.Request(), 2)
			}
			return nil
		}), context.DeadlineExceeded)
		testkit.NotReady(t, first.Event())
		testkit.NotReady(t, second.Event())
	})
}
