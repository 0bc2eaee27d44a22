package brew_test

import (
	"context"
	"sync"
	"testing"
	"time"

	"github.com/brew/brew"
	. "github.com/brew/brew/internal/fixture"
	"github.com/brew/brew/internal/testkit"
)

func TestAGateIsShutUntilOpenedAndThenStaysOpen(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		var gate brew.Gate
		testkit.Equal(t, gate.IsOpen(), false)
		testkit.NotReady(t, gate.Opened())
		for range 2 {
			gate.Open()
			testkit.Equal(t, gate.IsOpen(), true)
			gate.Wait(f)
			testkit.NoError(t, gate.WaitContext(t.Context()))
			testkit.Ready(t, gate.Opened(), struct{}{})
		}
	})
}

func TestAGateWakesItsWaitersInOrderWithoutSwitching(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		var (
			gate  brew.Gate
			trace testkit.Trace
		)
		waiter := func(name string, wait func(*brew.Fiber)) *brew.Child[string] {
			return testkit.Waiting(f, func(f *brew.Fiber) string {
				wait(f)
				trace.Add(name)
				return name
			})
		}
		waiter("a", gate.Wait)
		waiter("b", func(f *brew.Fiber) { gate.Opened().Sync(f) })
		leaver := waiter("cancelled", gate.Wait)
		waiter("c", gate.Wait)
		testkit.CancelAndJoin(t, f, leaver)
		gate.Open()
		trace.Add("opened")
		f.Yield()
		trace.Want(t, "opened", "a", "b", "c")
	})
}

func TestGateWaitContextEndsWithTheGateOrTheContext(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		var gate brew.Gate
		patient := testkit.Waiting(f, func(f *brew.Fiber) error { return f.Blocking(gate.WaitContext) })
		ctx, cancel := context.WithTimeoutCause(t.Context(), time.Second, ErrWhy)
		defer cancel()
		err := f.Blocking(func(context.Context) error { return gate.WaitContext(ctx) })
		testkit.Is(t, err, context.DeadlineExceeded, ErrWhy)
		testkit.NotReady(t, patient.Done())

		gate.Open()
		testkit.Joined(t, f, patient, nil)
		testkit.NoError(t, gate.WaitContext(ctx))
	})
}

func TestAGateLosesNoWaiterThatComesAsItOpens(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		gates := make([]brew.Gate, 500)
		var others sync.WaitGroup
		others.Go(func() {
			for i := range gates {
				testkit.NoError(t, gates[i].WaitContext(t.Context()))
			}
		})
		// Each side opens the gate that the other is about to wait at.
		relay := func(f *brew.Fiber, side int) error {
			for i := range gates {
				if i%2 == side {
					gates[i].Open()
				}
				gates[i].Wait(f)
			}
			return nil
		}
		other := f.Go(brew.Bind(relay, 1), brew.Thread())
		testkit.NoError(t, relay(f, 0))
		testkit.Joined(t, f, other, struct{}{})
		others.Wait()
	})
}

func TestGateWaitContextRefusesANilContext(t *testing.T) {
	var noContext context.Context
	testkit.Misuse(t, "nil context", func() { _ = new(brew.Gate).WaitContext(noContext) })
}
