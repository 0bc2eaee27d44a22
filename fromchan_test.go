package brew_test

import (
	"context"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/brew/brew"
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

func TestFromChanStopsWithItsScopeAndKeepsWhatItReadAhead(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		source := make(chan int, 9)
		for i := range 4 {
			source <- i
		}
		var c, idle *brew.Chan[int]
		testkit.Is(t, f.Timeout(time.Second, func() error {
			c = brew.FromChan(f, source)
			idle = brew.FromChan(f, make(chan int))
			testkit.Equal(t, receiving(c)(f), 0)
			return testkit.Forever(f)
		}), context.DeadlineExceeded)

		testkit.Ready(t, idle.Closed(), struct{}{})
		testkit.NotReady(t, c.Closed())
		testkit.EqualSlices(t, slices.Collect(c.All(f)), []int{1})
		testkit.Settle(f)
		testkit.Equal(t, len(source), 2)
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
		wantEachOnce(t, got, items)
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
			testkit.Settle(f)
			source <- 7 // the follower has it, and has not yet passed it on
			c.Close()
			testkit.EqualSlices(t, slices.Collect(c.All(f)), []int{7})
		}
	})
}
