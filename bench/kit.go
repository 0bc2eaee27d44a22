package main

// These contests time package brewkit.

import (
	"context"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"
	"golang.org/x/time/rate"

	"github.com/brew/brew"
	"github.com/brew/brew/brewkit"
	"github.com/brew/brew/inbox"
)

func kitContests() []contest {
	return []contest{publish(), onShard(false), onShard(true), hedge(), retry(), throttle(), flight(), readLock(), watch()}
}

func publish() contest {
	return contest{
		name: "`Publish` to 2,000 subscribers, and their fibers", goal: 2, batch: subscribers,
		brew: onFiber(func(f *brew.Fiber, n int) {
			topic := brewkit.NewTopic[int]()
			broadcastOnFibers(f, n, func(f *brew.Fiber) *inbox.Inbox[int] { return topic.Subscribe(f, 8, inbox.DropNewest) }, topic.Publish)
		}),
		peers: []way{broadcastOnChannels},
	}
}

func onShard(own bool) contest {
	c := contest{name: "`On` another shard", goal: 1, batch: 1}
	if own {
		c.name, c.goal = "`On` the caller's own shard", 4
	}
	c.brew = onFiber(func(f *brew.Fiber, n int) {
		shards, err := brewkit.NewShards(f, 1, func(*brew.Fiber, int) (*int, error) { return new(int), nil })
		must(err)
		calls := func(f *brew.Fiber, _ *int) (int, error) {
			for i := range n {
				got, _ := brewkit.On(f, shards.At(0), func(_ *brew.Fiber, count *int) (int, error) {
					*count++
					return *count, nil
				})
				expect(got, i+1)
			}
			return n, nil
		}
		if own {
			_, err = brewkit.On(f, shards.At(0), calls)
		} else {
			_, err = calls(f, nil)
		}
		must(err)
	})
	c.peers = []way{cancellable("request and reply channels", func(ctx context.Context, n int) {
		requests := make(chan chan int, 1)
		go func() {
			for count := 1; ; count++ {
				reply, ok := recv(ctx, requests)
				if !ok {
					return
				}
				reply <- count
			}
		}()
		for i := range n {
			reply := make(chan int, 1)
			send(ctx, requests, reply)
			got, _ := recv(ctx, reply)
			expect(got, i+1)
		}
	})}
	return c
}

func hedge() contest {
	return contest{
		name: "`Hedge` whose first function wins", batch: 1,
		brew: onFiber(func(f *brew.Fiber, n int) {
			for i := range n {
				answer := func(*brew.Fiber) (int, error) { return i, nil }
				got, _ := brewkit.Hedge(f, time.Minute, nil, answer, answer)
				expect(got, i)
			}
		}),
		peers: []way{cancellable("goroutine, timer, context", func(ctx context.Context, n int) {
			for i := range n {
				ctx, cancel := context.WithCancel(ctx)
				results := make(chan int, 2)
				answer := func() { results <- i }
				go answer()
				second := time.AfterFunc(time.Minute, answer)
				got, _ := recv(ctx, results)
				second.Stop()
				cancel()
				expect(got, i)
			}
		})},
	}
}

func retry() contest {
	return contest{
		name: "`Retry` whose first attempt succeeds", batch: 1,
		brew: onFiber(func(f *brew.Fiber, n int) {
			for i := range n {
				got, _ := brewkit.Retry(f, brewkit.Backoff{}, func() (int, error) { return i, nil })
				expect(got, i)
			}
		}),
		peers: []way{cancellable("a context for the attempt", func(ctx context.Context, n int) {
			for range n {
				ctx, cancel := context.WithCancel(ctx)
				must(ctx.Err())
				cancel()
			}
		})},
	}
}

func throttle() contest {
	newLimiter := func() *rate.Limiter { return rate.NewLimiter(1e12, 1e9) }
	return contest{
		name: "`Throttle` with tokens to spare", batch: 1,
		brew: onFiber(func(f *brew.Fiber, n int) {
			limiter := newLimiter()
			for range n {
				must(brewkit.Throttle(f, limiter, 1))
			}
		}),
		peers: []way{cancellable("Limiter.Wait", func(ctx context.Context, n int) {
			limiter := newLimiter()
			for range n {
				must(limiter.Wait(ctx))
			}
		})},
	}
}

func flight() contest {
	return contest{
		name: "`Flight.Get` with one caller", batch: 1,
		brew: onFiber(func(f *brew.Fiber, n int) {
			lengths := brewkit.NewFlight(f, func(_ *brew.Fiber, key string) (int, error) { return len(key), nil })
			for range n {
				got, _ := lengths.Get(f, "key")
				expect(got, 3)
			}
		}),
		peers: []way{cancellable("singleflight.DoChan", func(ctx context.Context, n int) {
			var lengths singleflight.Group
			for range n {
				got, _ := recv(ctx, lengths.DoChan("key", func() (any, error) { return len("key"), nil }))
				expect(got.Val, any(3))
			}
		})},
	}
}

func readLock() contest {
	return contest{
		name: "`RWMutex.Read`, uncontended", batch: 1,
		brew: onFiber(func(f *brew.Fiber, n int) {
			value, sum := brewkit.NewRWMutex(1), 0
			for range n {
				value.Read(f, func(v *int) { sum += *v })
			}
			expect(sum, n)
		}),
		peers: []way{{"sync.RWMutex, which no cancel ends", func(n int) {
			var mu sync.RWMutex
			sum := 0
			for range n {
				mu.RLock()
				sum++
				mu.RUnlock()
			}
			expect(sum, n)
		}}},
	}
}

// watch has two parties count by turns, each waiting for the other's number.
func watch() contest {
	return contest{
		name: "`Watch`, set and awaited", batch: 2,
		brew: onFiber(func(f *brew.Fiber, n int) {
			count := brewkit.NewWatch(0)
			for party := range 2 {
				f.Go(func(f *brew.Fiber) error {
					for own := party; own < n; own += 2 {
						count.Set(count.Wait(f, func(v int) bool { return v == own }) + 1)
					}
					return nil
				})
			}
		}),
		peers: []way{cancellable("a channel closed at each change", func(ctx context.Context, n int) {
			var (
				mu      sync.Mutex
				count   int
				changed = make(chan struct{})
				parties sync.WaitGroup
			)
			advanceFrom := func(own int) (wait <-chan struct{}) {
				mu.Lock()
				defer mu.Unlock()
				if count != own {
					return changed
				}
				count++
				close(changed)
				changed = make(chan struct{})
				return nil
			}
			for party := range 2 {
				parties.Go(func() {
					for own := party; own < n; own += 2 {
						for wait := advanceFrom(own); wait != nil; wait = advanceFrom(own) {
							recv(ctx, wait)
						}
					}
				})
			}
			parties.Wait()
			expect(count, n)
		})},
	}
}
