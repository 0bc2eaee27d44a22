package brew_test

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"testing"
	"testing/synctest"
	"time"
	"weak"

	"github.com/brew/brew"
	. "github.com/brew/brew/internal/fixture"
	"github.com/brew/brew/internal/testkit"
)

func TestFromChanFollowsAGoChannelUntilItCloses(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		source := make(chan int)
		go func() {
			for i := range 3 {
				time.Sleep(time.Second)
				source <- i
			}
			close(source)
		}()
		testkit.EqualSlices(t, slices.Collect(brew.FromChan(f, source).All(f)), []int{0, 1, 2})
	})
}

func TestFromChanReadsOnlyWhileSomebodyWaitsOrPolls(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		source := make(chan int, 9)
		var c *brew.Chan[int]
		testkit.NoError(t, f.Scope(func() error {
			c = brew.FromChan(f, source)
			testkit.Equal(t, f.Select(c.RecvEvent().Into(nil), brew.After(Tick).Into(nil)), 1)
			testkit.Is(t, f.Timeout(Tick, func() error { c.Recv(f); return nil }), context.DeadlineExceeded)
			for i := range 9 {
				source <- i
			}
			testkit.Settle(f)
			testkit.Equal(t, len(source), 9)

			testkit.Equal(t, receiving(c)(f), 0)
			testkit.Ready(t, c.RecvEvent(), 1)
			testkit.Ready(t, c.NextEvent(), brew.Result[int]{Value: 2})
			v, _ := c.TryRecv()
			testkit.Equal(t, v, 3)
			testkit.Equal(t, brew.Prefer(brew.Always(-1), c.RecvEvent()).Sync(f), -1)
			testkit.Settle(f)
			return nil
		}))
		testkit.Ready(t, c.Closed(), struct{}{})
		testkit.Equal(t, len(source), 5)
	})
}

func TestFromChanIsFairInASelect(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		source := make(chan int, 200)
		c := brew.FromChan(f, source)
		always := brew.Always(0).Into(nil)
		testkit.Equal(t, f.Select(c.RecvEvent().Into(nil), always), 1)
		for i := range cap(source) {
			source <- i
		}
		for range cap(source) {
			f.Select(c.RecvEvent().Into(nil), always)
		}
		if left := len(source); left < 40 || left > 160 {
			t.Errorf("%d of 200 items are left after 200 choices of two", left)
		}
	})
}

func TestFromChanKeepsAnItemThatLostAndLogsItAtTheEnd(t *testing.T) {
	testkit.RunLogged(t, func(t *testing.T, f *brew.Fiber, log *testkit.Log) {
		source := make(chan int)
		go func() {
			source <- 7
			source <- 8
		}()
		var c *brew.Chan[int]
		testkit.NoError(t, f.Scope(func() error {
			c = brew.FromChan(f, source)
			waitForEnd := func() { testkit.Equal(t, f.Select(c.Closed().Into(nil), brew.After(Tick).Into(nil)), 1) }
			waitForEnd()
			testkit.Equal(t, receiving(c)(f), 7)
			waitForEnd()
			return nil
		}))
		log.Want(t, "item=8")
		testkit.EqualSlices(t, slices.Collect(c.All(f)), []int{8})
	})
}

func TestFromChanUnderTimeoutsLosesNothing(t *testing.T) {
	const items = 200
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		source := make(chan int)
		go func() {
			defer close(source)
			for i := range items {
				time.Sleep(Tick) // each send ties with a timeout
				source <- i
			}
		}()
		var got []int
		for err := context.DeadlineExceeded; err != nil; {
			err = f.Timeout(Tick, func() error {
				c := brew.FromChan(f, source)
				for {
					next := brew.Result[int]{Err: brew.ErrClosed}
					if len(got)%2 == 0 {
						next = c.NextEvent().Sync(f)
					} else if v, ok := c.Recv(f); ok {
						next = brew.Result[int]{Value: v}
					}
					if next.Err != nil {
						return nil
					}
					got = append(got, next.Value)
				}
			})
		}
		WantEachOnce(t, got, items)
	})
}

func TestDrainedFromChanIsForgotten(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		drain := func() weak.Pointer[brew.Chan[int]] {
			source := make(chan int)
			close(source)
			c := brew.FromChan(f, source)
			c.Recv(f)
			return weak.Make(c)
		}
		first := drain()
		before := LiveHeap()
		for range 50_000 {
			drain()
		}
		if grown := LiveHeap() - before; grown > 200_000 || first.Value() != nil {
			t.Errorf("the heap grew by %d bytes, and the first Chan is at %p", grown, first.Value())
		}
	})
}

func TestFromChanLosesNothingWhenItsScopeExitsAtAnyMoment(t *testing.T) {
	const items = 300
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		source := make(chan int, items)
		for i := range items {
			source <- i
		}
		var got []int
		for len(source) > 0 {
			read := brew.NewChan[*brew.Chan[int]](1)
			outsider := testkit.Waiting(f, func(f *brew.Fiber) []int { return slices.Collect(read.RecvEvent().Sync(f).All(f)) })
			testkit.NoError(t, f.Scope(func() error {
				read.Send(f, brew.FromChan(f, source))
				f.Yield()
				runtime.Gosched()
				return nil
			}))
			batch, _ := outsider.Join(f)
			got = append(got, batch...)
		}
		testkit.Equal(t, slices.IsSorted(got), true)
		WantEachOnce(t, got, items)
	})
}

func TestFromChanStopsFollowingOnceItsChanIsClosed(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		source := make(chan int, 1)
		c := brew.FromChan(f, source)
		testkit.Settle(f)
		c.Close()
		testkit.Ready(t, c.Closed(), struct{}{})
		testkit.Settle(f)
		source <- 1
		testkit.Settle(f)
		testkit.Equal(t, len(source), 1)
		testkit.Ready(t, c.Closed(), struct{}{})
	})
}

func TestFromChanGivesNoItemAfterTheEndOfItsClosedChan(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		for range 100 {
			source := make(chan int)
			c := brew.FromChan(f, source)
			receiver := testkit.Waiting(f, receiving(c))
			source <- 7 // the Chan has read it, and has not yet passed it on
			c.Close()
			testkit.Joined(t, f, receiver, 7)
		}
	})
}

func TestRecvFromAndSendToMeetGoroutinesAndEachOther(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		for _, capacity := range []int{0, 2} {
			ch := make(chan int, capacity)
			f.Go(func(f *brew.Fiber) error {
				defer close(ch)
				for i := range 5 {
					brew.SendTo(f, ch, i)
				}
				f.Sleep(Tick)
				return nil
			})
			var got []int
			for v, ok := brew.RecvFrom(f, ch); ok; v, ok = brew.RecvFrom(f, ch) {
				got = append(got, v)
			}
			testkit.EqualSlices(t, got, []int{0, 1, 2, 3, 4})
		}
	})
}

func TestSendToPanicsOnTheFiberIfTheChannelCloses(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		ch := make(chan int)
		sender := testkit.Waiting(f, func(f *brew.Fiber) any { return testkit.Recovered(func() { brew.SendTo(f, ch, 1) }) })
		synctest.Wait() // or else the race detector would report the close
		close(ch)
		raised, _ := sender.Join(f)
		testkit.Equal(t, fmt.Sprint(raised), "send on closed channel")
	})
}

func TestRecvFromAndSendToTakePlaceOrHaveNoEffect(t *testing.T) {
	const items = 200
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		ch := make(chan int)
		f.Go(func(f *brew.Fiber) error {
			for next := 0; next < items; {
				f.Sleep(time.Duration(next%3) * Tick) // so that operations tie with timeouts
				_ = f.Timeout(Tick, func() error {
					brew.SendTo(f, ch, next)
					next++
					return nil
				})
			}
			return nil
		}, brew.Thread())
		var got []int
		for len(got) < items {
			_ = f.Timeout(Tick, func() error {
				v, _ := brew.RecvFrom(f, ch)
				got = append(got, v)
				return nil
			})
		}
		WantEachOnce(t, got, items)
	})
}
