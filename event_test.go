package brew_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/brew/brew"
	. "github.com/brew/brew/internal/fixture"
	"github.com/brew/brew/internal/testkit"
)

func TestEventsThatAreNeverReady(t *testing.T) {
	for name, e := range map[string]brew.Event[int]{
		"zero":           {},
		"Never":          brew.Never[int](),
		"empty Choose":   brew.Choose[int](),
		"empty Prefer":   brew.Prefer[int](),
		"Wrap of Never":  brew.Wrap(brew.Never[string](), func(string) int { return 1 }),
		"Guard of Never": brew.Guard(brew.Never[int]),
	} {
		t.Run(name, func(t *testing.T) {
			testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
				testkit.NotReady(t, e)
				testkit.CancelAndJoin(t, f, testkit.Waiting(f, e.Sync))
				testkit.Equal(t, brew.Prefer(e, brew.Always(7), e).Sync(f), 7)
			})
		})
	}
}

func TestAnEventDoesNothingUntilSyncedAndMayBeSyncedAgain(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		c := brew.NewChan[int](5)
		send := c.SendEvent(4)
		recv := brew.Wrap(c.RecvEvent(), func(v int) int { return 2 * v })
		testkit.Equal(t, c.Len(), 0)
		for range 3 {
			send.Sync(f)
		}
		testkit.Equal(t, recv.Sync(f), 8)
		testkit.Ready(t, recv, 8)
		v, err := recv.SyncContext(t.Context())
		testkit.NoError(t, err)
		testkit.Equal(t, v, 8)
		testkit.NotReady(t, recv)
	})
}

func TestAReadyEventDoesNotSwitchFibers(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		ran := false
		f.Brew(func(*brew.Fiber) error {
			ran = true
			return nil
		})
		brew.Always(1).Sync(f)
		f.Select(brew.After(0).Into(nil))
		testkit.Equal(t, ran, false)
	})
}

func TestIntoNilStillRunsTheWrapFunction(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		seen := 0
		f.Select(brew.Wrap(brew.Always(3), func(v int) int {
			seen = v
			return v
		}).Into(nil))
		testkit.Equal(t, seen, 3)
	})
}

func TestGuardsAndHandlersMaySyncInTheirTurn(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		c, out := brew.NewChan[int](0), brew.NewChan[int](0)
		f.Brew(func(f *brew.Fiber) error {
			for i := 1; ; i++ {
				f.Sleep(time.Second)
				c.Send(f, i)
			}
		}, brew.Daemon())
		recv := brew.Choose(c.RecvEvent(), brew.Never[int]())
		appendDigit := func(v int) int { return 10*v + recv.Sync(f) }
		e := brew.Guard(func() brew.Event[int] {
			first := recv.Sync(f)
			return brew.Wrap(brew.Wrap(recv, func(v int) int { return 10*first + v }), appendDigit)
		})
		got := 0
		won := f.Select(out.SendEvent(9).Into(nil), e.Then(func(v int) { got = appendDigit(v) }))
		testkit.Equal(t, won, 1)
		testkit.Equal(t, got, 1234)
	})
}

func TestAFiberChoosesAgainAfterAHandlerPanics(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		c := brew.NewChan[int](2)
		c.Send(f, 1)
		c.Send(f, 2)
		failing := brew.Wrap(c.RecvEvent(), func(v int) int { panic(v) })
		testkit.Equal(t, testkit.Recovered(func() { Labelled(failing, "").Sync(f) }), any(1))
		testkit.Equal(t, brew.Choose(c.RecvEvent()).Sync(f), 2)
	})
}

func TestGuardRunsOnceAtEachSyncEvenIfItLoses(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		runs := 0
		e := brew.Guard(func() brew.Event[int] {
			runs++
			return brew.Always(runs)
		})
		testkit.Equal(t, runs, 0)
		testkit.Equal(t, e.Sync(f), 1)
		testkit.Equal(t, brew.Prefer(brew.Always(0), e).Sync(f), 0)
		testkit.Ready(t, e, 3)
	})
}

func TestLostIsReadyForLosersAndNotForTheWinner(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		for _, delay := range []time.Duration{0, time.Second} {
			var outer, winner, sibling, stranger brew.Event[struct{}]
			brew.Choose(
				Nacked(brew.Choose(
					Nacked(brew.After(time.Hour), &sibling),
					Nacked(brew.After(delay), &winner),
				), &outer),
				Nacked(brew.Never[time.Time](), &stranger),
			).Sync(f)
			testkit.NotReady(t, outer)
			testkit.NotReady(t, winner)
			testkit.Ready(t, sibling, struct{}{})
			testkit.Ready(t, stranger, struct{}{})
		}
	})
}

func TestLostIsReadyHoweverASyncIsGivenUp(t *testing.T) {
	type event = brew.Event[int]
	for name, giveUp := range map[string]func(t *testing.T, f *brew.Fiber, e event){
		"cancel": func(t *testing.T, f *brew.Fiber, e event) { testkit.CancelAndJoin(t, f, testkit.Waiting(f, e.Sync)) },
		"Poll":   func(t *testing.T, _ *brew.Fiber, e event) { testkit.NotReady(t, e) },
		"context": func(t *testing.T, f *brew.Fiber, e event) {
			testkit.Is(t, f.Timeout(time.Second, func() error {
				_, err := brew.Blocking(f, e.SyncContext)
				return err
			}), context.DeadlineExceeded)
		},
		"a later Guard panics": func(t *testing.T, f *brew.Fiber, e event) {
			failing := brew.Guard(func() event { panic(ErrA) })
			testkit.Panics(t, ErrA, func() { f.Select(e.Into(nil), failing.Into(nil)) })
		},
		"a later Guard is cancelled": func(t *testing.T, f *brew.Fiber, e event) {
			slow := brew.Guard(func() event { return brew.Always(brew.Never[int]().Sync(f)) })
			testkit.Is(t, f.Timeout(time.Second, func() error {
				brew.Choose(e, slow).Sync(f)
				return nil
			}), context.DeadlineExceeded)
		},
	} {
		t.Run(name, func(t *testing.T) {
			testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
				var lost brew.Event[struct{}]
				giveUp(t, f, Nacked(brew.Never[int](), &lost))
				testkit.Ready(t, lost, struct{}{})
			})
		})
	}
}

func TestLostWakesAServerAndIsNewAtEachSync(t *testing.T) {
	testkit.EachPlacement(t, func(t *testing.T, placed brew.ChildOption) {
		testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
			var trace testkit.Trace
			request := brew.WithNack(func(lost brew.Event[struct{}]) brew.Event[string] {
				reply := brew.NewChan[string](0)
				f.Brew(func(f *brew.Fiber) error {
					f.Sleep(time.Second)
					trace.Add(brew.Prefer(Labelled(lost, "undo"), Labelled(reply.SendEvent("ok"), "commit")).Sync(f))
					return nil
				}, placed)
				return reply.RecvEvent()
			})
			testkit.Equal(t, brew.Choose(request, Labelled(brew.After(time.Millisecond), "late")).Sync(f), "late")
			testkit.Equal(t, request.Sync(f), "ok")
			testkit.Settle(f)
			trace.Want(t, "undo", "commit")
		})
	})
}

func TestSyncContextWaitsOnAPlainGoroutine(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		in, out := brew.NewChan[int](0), brew.NewChan[int](0)
		go func() {
			v, err := brew.Choose(in.RecvEvent(), brew.Never[int]()).SyncContext(t.Context())
			testkit.NoError(t, err)
			_, err = out.SendEvent(v + 1).SyncContext(context.Background())
			testkit.NoError(t, err)
		}()
		testkit.Settle(f)
		in.Send(f, 1)
		testkit.Settle(f)
		testkit.Equal(t, out.RecvEvent().Sync(f), 2)
	})
}

func TestSyncContextHasNoEffectOnceItsContextHasEnded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := brew.NewChan[int](1)
		ctx, cancel := context.WithCancelCause(t.Context())
		recv := func() {
			_, err := c.RecvEvent().SyncContext(ctx)
			testkit.Is(t, err, context.Canceled, ErrWhy)
		}
		go recv()
		synctest.Wait()
		cancel(ErrWhy)
		c.TrySend(1) // before the goroutine has heard
		synctest.Wait()
		recv()
		testkit.Ready(t, c.RecvEvent(), 1)
	})
}

func TestContextDoneIsReadyWithTheContextsError(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		ctx, cancel := context.WithTimeoutCause(t.Context(), time.Second, ErrWhy)
		defer cancel()
		done := brew.ContextDone(ctx)
		testkit.NotReady(t, done)
		testkit.NotReady(t, brew.ContextDone(context.Background()))
		onGoroutine := brew.Start(f, func(f *brew.Fiber) (error, error) { return brew.Blocking(f, done.SyncContext) })

		testkit.Is(t, brew.Choose(brew.ContextDone(t.Context()), done).Sync(f), context.DeadlineExceeded, ErrWhy)
		testkit.Is(t, done.Sync(f), context.DeadlineExceeded)
		got, err := onGoroutine.Join(f)
		testkit.NoError(t, err)
		testkit.Is(t, got, context.DeadlineExceeded)
	})
}

func TestALosingContextDoneLetsGoOfTheContext(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		ctx := &WatchedContext{Context: t.Context()}
		child := testkit.Waiting(f, func(f *brew.Fiber) int {
			return f.Select(brew.ContextDone(ctx).Into(nil), brew.After(time.Second).Into(nil))
		})
		testkit.Equal(t, ctx.Watchers, 1)
		testkit.Joined(t, f, child, 1)
		testkit.Equal(t, ctx.Watchers, 0)
	})
}

func TestEventMisuse(t *testing.T) {
	var noContext context.Context
	testkit.Misuse(t, "Wrap", func() { brew.Wrap[int, int](brew.Always(1), nil) })
	testkit.Misuse(t, "Guard", func() { brew.Guard[int](nil) })
	testkit.Misuse(t, "WithNack", func() { brew.WithNack[int](nil) })
	testkit.Misuse(t, "Then", func() { brew.Always(1).Then(nil) })
	testkit.Misuse(t, "ContextDone", func() { brew.ContextDone(noContext) })
	testkit.Misuse(t, "SyncContext", func() { _, _ = brew.Always(1).SyncContext(noContext) })
}

func TestWaitsRefuseAFiberThatIsNotRunning(t *testing.T) {
	testkit.Run(t, func(t *testing.T, parent *brew.Fiber) {
		c, permits := brew.NewChan[int](2), brew.NewSemaphore(1)
		future, _ := brew.NewFuture[int]()
		c.Send(parent, 1)
		testkit.Waiting(parent, func(*brew.Fiber) bool {
			for _, f := range []*brew.Fiber{parent, nil} {
				testkit.Misuse(t, "Sync", func() { c.RecvEvent().Sync(f) })
				testkit.Misuse(t, "Select", func() { f.Select(c.RecvEvent().Into(nil)) })
				testkit.Misuse(t, "Chan.Send", func() { c.Send(f, 2) })
				testkit.Misuse(t, "Chan.Recv", func() { c.Recv(f) })
				testkit.Misuse(t, "FromChan", func() { brew.FromChan(f, make(chan int)) })
				testkit.Misuse(t, "Gate.Wait", func() { new(brew.Gate).Wait(f) })
				testkit.Misuse(t, "Future.Wait", func() { _, _ = future.Wait(f) })
				testkit.Misuse(t, "Semaphore.Acquire", func() { permits.Acquire(f) })
				testkit.Misuse(t, "Mutex.With", func() { brew.NewMutex(0).With(f, func(*int) {}) })
			}
			return true
		})
		testkit.Equal(t, c.Len(), 1)
		testkit.Equal(t, permits.TryAcquire(), true)
	})
}
