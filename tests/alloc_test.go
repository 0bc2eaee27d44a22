//go:build !race

package tests

import (
	"context"
	"testing"
	"time"

	"github.com/brew/brew"
	"github.com/brew/brew/inbox"
)

// bulky is too large to fit an interface, or a closure's capture by value.
type bulky [32]int64

// echoing starts a daemon that sends back what it receives.
func echoing[T any](f *brew.Fiber) (to, from *brew.Chan[T]) {
	to, from = brew.NewChan[T](0), brew.NewChan[T](0)
	f.Go(func(f *brew.Fiber) error {
		for v := range to.All(f) {
			from.Send(f, v)
		}
		return nil
	}, brew.Daemon())
	return to, from
}

func yieldingWhile(f *brew.Fiber, turn func(*brew.Fiber)) func() {
	f.Go(func(f *brew.Fiber) error {
		for {
			turn(f)
		}
	}, brew.Daemon())
	return func() { turn(f) }
}

var allocationCases = map[string]struct {
	want  float64
	setUp func(f *brew.Fiber) (op func())
}{
	"park and wake": {0, func(f *brew.Fiber) func() {
		to, from := echoing[int](f)
		return func() {
			to.Send(f, 1<<20)
			from.Recv(f)
		}
	}},
	"park and wake with two types": {0, func(f *brew.Fiber) func() {
		to, from := echoing[bulky](f)
		toText, fromText := echoing[string](f)
		return func() {
			to.Send(f, bulky{1})
			from.Recv(f)
			toText.Send(f, "text")
			fromText.Recv(f)
		}
	}},
	"Select with cases and variables made in the loop": {0, func(f *brew.Fiber) func() {
		to, from := echoing[bulky](f)
		var stop brew.Gate
		return func() {
			var got bulky
			stopped := false
			f.Select(to.SendEvent(got).Into(nil), stop.Opened().Then(func(struct{}) { stopped = true }))
			f.Select(from.RecvEvent().Into(&got), from.Closed().Into(nil), brew.After(time.Hour).Into(nil))
			if stopped {
				panic("the gate is shut")
			}
		}
	}},
	"Sync of a kept choice": {0, func(f *brew.Fiber) func() {
		to, from := echoing[int](f)
		either := brew.Prefer(brew.Never[int](), brew.Wrap(from.RecvEvent(), func(v int) int { return v + 1 }))
		return func() {
			to.SendEvent(1 << 20).Sync(f)
			either.Sync(f)
		}
	}},
	"Yield": {0, func(f *brew.Fiber) func() { return yieldingWhile(f, (*brew.Fiber).Yield) }},
	"Sleep on a busy worker": {0, func(f *brew.Fiber) func() {
		yieldingWhile(f, (*brew.Fiber).Yield)
		return func() { f.Sleep(time.Nanosecond) }
	}},
	"contended Mutex": {0, func(f *brew.Fiber) func() {
		m := brew.NewMutex(0)
		return yieldingWhile(f, func(f *brew.Fiber) { m.With(f, func(*int) { f.Yield() }) })
	}},
	"contended Semaphore": {0, func(f *brew.Fiber) func() {
		s := brew.NewSemaphore(1)
		return yieldingWhile(f, func(f *brew.Fiber) {
			s.Acquire(f)
			f.Yield()
			s.Release()
		})
	}},
	"Timeout and Contained": {0, func(f *brew.Fiber) func() {
		return func() {
			_, _ = brew.Timeout(f, time.Hour, func() (bulky, error) {
				return brew.Contained(f, func() (bulky, error) { return bulky{1}, nil })
			})
		}
	}},
	"Post, SendContext and Recv": {0, func(f *brew.Fiber) func() {
		b := inbox.New[bulky](2, inbox.DropOldest)
		return func() {
			_ = b.SendContext(context.Background(), bulky{1})
			b.Post(bulky{2})
			b.Post(bulky{3})
			b.Recv(f)
			b.Recv(f)
		}
	}},
	"Brew": {0, func(f *brew.Fiber) func() {
		return func() {
			f.Brew(func(*brew.Fiber) error { return nil })
			f.Yield()
		}
	}},
	"a member of a group": {0, func(f *brew.Fiber) func() {
		g := brew.NewGroup[bulky](f)
		return func() {
			g.Go(func(*brew.Fiber) (bulky, error) { return bulky{1}, nil })
			g.Next(f)
		}
	}},
	"Start and Join, for the identity of the fiber": {1, func(f *brew.Fiber) func() {
		return func() {
			_, _ = brew.Start(f, func(*brew.Fiber) (bulky, error) { return bulky{1}, nil }).Join(f)
		}
	}},
}

// The counts are whole numbers: the identity of a fiber with no handle, which is
// allocated 64 at a time, rounds down to nothing.
func TestSteadyStateAllocations(t *testing.T) {
	for name, c := range allocationCases {
		t.Run(name, func(t *testing.T) {
			err := brew.Run(t.Context(), func(f *brew.Fiber) error {
				if got := testing.AllocsPerRun(500, c.setUp(f)); got > c.want {
					t.Errorf("got %v allocations, want %v", got, c.want)
				}
				return nil
			})
			if err != nil {
				t.Fatal(err)
			}
		})
	}
}
