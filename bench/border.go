package main

// These contests time the calls that meet ordinary Go code.

import (
	"context"
	"time"

	"github.com/brew/brew"
)

func borderContests() []contest {
	return []contest{
		goChannel("`SendTo` and `RecvFrom`, buffers of 64", 64, func(f *brew.Fiber, ch chan int) func() (int, bool) {
			return func() (int, bool) { return brew.RecvFrom(f, ch) }
		}),
		goChannel("`SendTo` and `RecvFrom`, unbuffered", 0, func(f *brew.Fiber, ch chan int) func() (int, bool) {
			return func() (int, bool) { return brew.RecvFrom(f, ch) }
		}),
		goChannel("`SendTo` and `FromChan`, buffers of 64", 64, func(f *brew.Fiber, ch chan int) func() (int, bool) {
			followed := brew.FromChan(f, ch)
			return func() (int, bool) { return followed.Recv(f) }
		}),
		abandonable(),
		finally(),
	}
}

// goChannel streams items from one fiber to another over a Go channel.
func goChannel(name string, capacity int, receiver func(*brew.Fiber, chan int) func() (int, bool)) contest {
	return contest{
		name: name, batch: 1,
		brew: onFiber(func(f *brew.Fiber, n int) {
			ch := make(chan int, capacity)
			f.Go(func(f *brew.Fiber) error {
				for i := range n {
					brew.SendTo(f, ch, i)
				}
				return nil
			})
			receive := receiver(f, ch)
			for i := range n {
				got, _ := receive()
				expect(got, i)
			}
		}),
		peers: []way{cancellable("channel, context", func(ctx context.Context, n int) {
			ch := make(chan int, capacity)
			go func() {
				for i := range n {
					send(ctx, ch, i)
				}
			}()
			for i := range n {
				got, _ := recv(ctx, ch)
				expect(got, i)
			}
		})},
	}
}

func abandonable() contest {
	c := blocking()
	c.name, c.goal = "`Abandonable`, a trivial call", 0
	c.brew = onFiber(func(f *brew.Fiber, n int) {
		for i := range n {
			got, _ := brew.Abandonable(f, func(context.Context) (int, error) { return i, nil }, nil)
			expect(got, i)
		}
	})
	return c
}

func finally() contest {
	return contest{
		name: "`Finally` under a `Timeout`", batch: 1,
		brew: onFiber(func(f *brew.Fiber, n int) {
			commits := 0
			commit := func(err error) error {
				commits++
				return err
			}
			for range n {
				must(f.Timeout(time.Minute, func() error {
					f.Finally(commit)
					return nil
				}))
			}
			expect(commits, n)
		}),
		peers: []way{cancellable("WithTimeout, defer", func(ctx context.Context, n int) {
			commits := 0
			transact := func() error {
				ctx, cancel := context.WithTimeout(ctx, time.Minute)
				defer cancel()
				defer func() { commits++ }()
				return ctx.Err()
			}
			for range n {
				must(transact())
			}
			expect(commits, n)
		})},
	}
}
