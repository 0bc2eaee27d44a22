package tests

// Who goes first when several things become ready in one turn.

import (
	"context"
	"testing"
	"time"

	"github.com/brew/brew"
	"github.com/brew/brew/inbox"
	"github.com/brew/brew/internal/testkit"
)

func TestOpenInsideWithWakesBeforeTheRelease(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		var (
			m     brew.Mutex[int]
			g     brew.Gate
			trace testkit.Trace
		)
		m.With(f, func(*int) {
			f.Brew(func(f *brew.Fiber) error {
				g.Wait(f)
				trace.Add("gate")
				return nil
			})
			f.Brew(func(f *brew.Fiber) error {
				m.With(f, func(*int) { trace.Add("mutex") })
				return nil
			})
			f.Yield()
			g.Open()
		})
		testkit.Settle(f)
		trace.Want(t, "gate", "mutex")
	})
}

func TestEndedContextBeatsALaterSend(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		ctx, cancel := context.WithCancel(context.Background())
		c := brew.NewChan[int](1)
		chooser := testkit.Waiting(f, func(f *brew.Fiber) int {
			return f.Select(brew.ContextDone(ctx).Into(nil), c.RecvEvent().Into(nil))
		})
		cancel()
		c.Send(f, 1)
		testkit.Joined(t, f, chooser, 0)
		testkit.Equal(t, c.Len(), 1)
	})
}

func TestLosingATickCostsNoPlaceInAnotherLine(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		b := inbox.New[int](1, inbox.DropNewest)
		b.Post(1)
		beat := brew.Every(time.Second)
		testkit.Waiting(f, beat.Sync)
		sender := testkit.Waiting(f, func(f *brew.Fiber) int { return f.Select(b.SendEvent(2).Into(nil), beat.Into(nil)) })
		b.Close()
		f.Sleep(1500 * time.Millisecond)
		testkit.Ready(t, b.RecvEvent(), 1)
		testkit.Ready(t, b.RecvEvent(), 2)
		testkit.Joined(t, f, sender, 0)
	})
}

func TestClosingFromChanKeepsItsItemAheadOfTheEnd(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		ch := make(chan int, 1)
		ch <- 1
		c := brew.FromChan(f, ch)
		testkit.NotReady(t, c.Closed()) // to tell, it has to read an item
		c.Close()
		testkit.Ready(t, c.RecvEvent(), 1)
		testkit.Ready(t, c.Closed(), struct{}{})
	})
}

func TestNackIsOpenedWhenALaterCaseIsMisused(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		var lost brew.Event[struct{}]
		first := brew.WithNack(func(l brew.Event[struct{}]) brew.Event[int] {
			lost = l
			return brew.Never[int]()
		})
		testkit.Misuse(t, "zero value", func() { f.Select(first.Into(nil), new(brew.Semaphore).AcquireEvent().Into(nil)) })
		testkit.Ready(t, lost, struct{}{})
	})
}

func TestGroupsKeepTheirPlacesWhenOthersAreDrained(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		var trace testkit.Trace
		idle := func(*brew.Fiber) (int, error) { return 0, nil }
		testkit.NoError(t, f.Scope(func() error {
			f.Defer(trace.Step("older cleanup"))
			reused := brew.NewGroup[int](f)
			reused.Go(idle)
			var others []*brew.Group[int]
			for range 8 {
				g := brew.NewGroup[int](f)
				g.Go(idle)
				others = append(others, g)
			}
			f.Defer(trace.Step("newer cleanup"))
			for _, g := range append(others, reused) {
				g.Next(f)
			}
			reused.Go(func(f *brew.Fiber) (int, error) {
				f.Sleep(time.Second)
				trace.Add("member")
				return 0, nil
			})
			return nil
		}))
		trace.Want(t, "newer cleanup", "member", "older cleanup")
	})
}
