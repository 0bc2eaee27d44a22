package tests

import (
	"testing"
	"time"

	"github.com/brew/brew"
	"github.com/brew/brew/inbox"
	"github.com/brew/brew/internal/testkit"
)

// Select rules sources out without their locks, so each way in which one becomes
// ready must be noticed beside a case that always is.
func TestSelectNoticesEveryWayOfBecomingReady(t *testing.T) {
	onChan := func(capacity int, watch func(*brew.Chan[int]) brew.Case, ready func(*brew.Fiber, *brew.Chan[int])) source {
		return func() (brew.Case, func(*brew.Fiber)) {
			c := brew.NewChan[int](capacity)
			return watch(c), func(f *brew.Fiber) { ready(f, c) }
		}
	}
	recv := func(c *brew.Chan[int]) brew.Case { return c.RecvEvent().Into(nil) }
	next := func(c *brew.Chan[int]) brew.Case { return c.NextEvent().Into(nil) }
	closed := func(c *brew.Chan[int]) brew.Case { return c.Closed().Into(nil) }
	send := func(f *brew.Fiber, c *brew.Chan[int]) { c.Send(f, 1) }
	offer := func(f *brew.Fiber, c *brew.Chan[int]) { c.SendEvent(1).Sync(f) }
	shut := func(_ *brew.Fiber, c *brew.Chan[int]) { c.Close() }

	for name, test := range map[string]struct {
		source source
		times  int
	}{
		"an item":                        {onChan(1, recv, send), 3},
		"an item for NextEvent":          {onChan(1, next, send), 3},
		"a waiting sender":               {onChan(0, recv, send), 3},
		"a waiting sender for NextEvent": {onChan(0, next, send), 3},
		"a waiting SendEvent":            {onChan(0, recv, offer), 3},
		"a close for NextEvent":          {onChan(0, next, shut), 1},
		"a close":                        {onChan(0, closed, shut), 1},
		"the last item of a closed Chan": {onChan(1, closed, func(f *brew.Fiber, c *brew.Chan[int]) {
			c.Send(f, 1)
			c.Close()
			c.Recv(f)
		}), 1},
		"an abort": {func() (brew.Case, func(*brew.Fiber)) {
			b := inbox.New[int](1, inbox.DropNewest)
			return b.Closed().Into(nil), func(*brew.Fiber) { b.Abort() }
		}, 1},
		"a gate": {func() (brew.Case, func(*brew.Fiber)) {
			var gate brew.Gate
			return gate.Opened().Into(nil), func(*brew.Fiber) { gate.Open() }
		}, 1},
		"a time": {func() (brew.Case, func(*brew.Fiber)) {
			return brew.At(time.Now().Add(time.Second)).Into(nil), func(*brew.Fiber) {}
		}, 1},
	} {
		t.Run(name, func(t *testing.T) {
			testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
				watched, makeReady := test.source()
				for range test.times {
					testkit.Equal(t, everWins(f, watched), false)
					f.Brew(func(f *brew.Fiber) error {
						makeReady(f)
						return nil
					}, brew.Daemon())
					f.Sleep(time.Second)
					testkit.Equal(t, everWins(f, watched), true)
				}
			})
		})
	}
}

// A source gives a case that is not ready, and a way to make it so.
type source func() (watched brew.Case, makeReady func(*brew.Fiber))

// everWins reports whether c wins one of 64 tosses against a case that is ready.
func everWins(f *brew.Fiber, c brew.Case) bool {
	for range 64 {
		if f.Select(brew.Always(0).Into(nil), c) == 1 {
			return true
		}
	}
	return false
}

func TestSelectIsFairBesideASourceThatWasEmptiedElsewhere(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		emptied, left, right := brew.NewChan[int](1), brew.NewChan[int](1), brew.NewChan[int](1)
		wantEvenShares(t, []int{1, 2}, func() int {
			emptied.Send(f, 1)
			emptied.Recv(f)
			left.TrySend(1)
			right.TrySend(1)
			return f.Select(emptied.RecvEvent().Into(nil), left.RecvEvent().Into(nil), right.RecvEvent().Into(nil))
		})
	})
}
