package main

import (
	"context"
	"crypto/sha256"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/brew/brew"
)

func parallelContests() []contest {
	return slices.Concat(
		sized(acrossWorkers[small](0), acrossWorkers[large](0)),
		[]contest{acrossWorkers[small](inboxCapacity), blocking(), cpuBoundMap()},
	)
}

// acrossWorkers streams items from one worker to another.
func acrossWorkers[T item](capacity int) contest {
	token := sample[T]()
	name := "`Chan` between two workers"
	if capacity > 0 {
		name += ", buffered"
	}
	return contest{
		name: name, goal: 1, batch: 1,
		brew: onFiber(func(f *brew.Fiber, n int) {
			c := brew.NewChan[T](capacity)
			f.Go(func(f *brew.Fiber) error {
				for range n {
					c.Send(f, token)
				}
				return nil
			}, brew.Thread())
			var v T
			for range n {
				v, _ = c.Recv(f)
			}
			expect(v, token)
		}),
		peers: []way{cancellable("channel, context", func(ctx context.Context, n int) {
			c := make(chan T, capacity)
			go onGoroutines(1, n, func() { send(ctx, c, token) })
			var v T
			for range n {
				v, _ = recv(ctx, c)
			}
			expect(v, token)
		})},
	}
}

func blocking() contest {
	return contest{
		name: "A trivial call in `Blocking`", goal: 1, batch: 1,
		brew: onFiber(func(f *brew.Fiber, n int) {
			for i := range n {
				got, _ := brew.Blocking(f, func(context.Context) (int, error) { return i, nil })
				expect(got, i)
			}
		}),
		peers: []way{cancellable("goroutine, reply channel", func(ctx context.Context, n int) {
			for i := range n {
				reply := make(chan int, 1)
				go func() { reply <- i }()
				got, _ := recv(ctx, reply)
				expect(got, i)
			}
		})},
	}
}

func cpuBoundMap() contest {
	const items = 256
	type digest = [sha256.Size]byte
	in := slices.Repeat([][]byte{make([]byte, 32<<10)}, items)
	want := sha256.Sum256(in[0])
	return contest{
		name: "CPU-bound `Map` with `Thread()`", goal: 0.95, batch: items,
		brew: onFiber(func(f *brew.Fiber, n int) {
			hash := func(_ *brew.Fiber, data []byte) (digest, error) { return sha256.Sum256(data), nil }
			for range n / items {
				out, _ := brew.Map(f, runtime.GOMAXPROCS(0), in, hash, brew.Thread())
				expect(out[items-1], want)
			}
		}),
		peers: []way{cancellable("errgroup", func(ctx context.Context, n int) {
			for range n / items {
				out := make([]digest, items)
				g, ctx := errgroup.WithContext(ctx)
				g.SetLimit(runtime.GOMAXPROCS(0))
				for i, data := range in {
					g.Go(func() error {
						out[i] = sha256.Sum256(data)
						return ctx.Err()
					})
				}
				must(g.Wait())
				expect(out[items-1], want)
			}
		})},
	}
}
