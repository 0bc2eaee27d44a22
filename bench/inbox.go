package main

import (
	"context"
	"fmt"
	"runtime"
	"slices"

	"github.com/puzpuzpuz/xsync/v4"

	"github.com/brew/brew"
	"github.com/brew/brew/inbox"
)

const inboxCapacity = 1024

func inboxContests() []contest {
	return slices.Concat(
		sized(sends[small](1), sends[large](1)),
		sized(sends[small](3), sends[large](3)),
		sized(sends[small](8), sends[large](8)),
		[]contest{pollingSends(1), pollingSends(8)},
		sized(post[small](), post[large]()),
		sized(dropOldest[small](), dropOldest[large]()),
	)
}

func sends[T item](producers int) contest {
	token := sample[T]()
	return contest{
		name: fmt.Sprintf("Inbox sends from %d", producers), goal: 3, batch: producers,
		brew: onFiber(func(f *brew.Fiber, n int) {
			b := inbox.New[T](inboxCapacity, inbox.DropNewest)
			ctx, cancel := context.WithCancel(context.Background()) // like the peer's
			defer cancel()
			go onGoroutines(producers, n, func() { must(b.SendContext(ctx, token)) })
			var v T
			for range n {
				v, _ = b.Recv(f)
			}
			expect(v, token)
		}),
		peers: []way{cancellable("channel, context", func(ctx context.Context, n int) {
			ch := make(chan T, inboxCapacity)
			go onGoroutines(producers, n, func() { send(ctx, ch, token) })
			var v T
			for range n {
				v, _ = recv(ctx, ch)
			}
			expect(v, token)
		})},
	}
}

// pollingSends is apart from sends because xsync's queue cannot wait: both ends
// spin, and use a core each even when idle.
func pollingSends(producers int) contest {
	token := sample[small]()
	c := sends[small](producers)
	c.name += ", against spinning"
	c.goal = 0 // the peer buys its speed with a busy core for each end
	c.peers = []way{cancellable("xsync", func(ctx context.Context, n int) {
		q := xsync.NewMPMCQueue[small](inboxCapacity)
		go onGoroutines(producers, n, func() {
			for ctx.Err() == nil && !q.TryEnqueue(token) {
				runtime.Gosched()
			}
		})
		for n > 0 && ctx.Err() == nil {
			if _, ok := q.TryDequeue(); ok {
				n--
			} else {
				runtime.Gosched()
			}
		}
	})}
	return c
}

// post fills the inbox and empties it, on one goroutine.
func post[T item]() contest {
	token := sample[T]()
	return contest{
		name: "`Post`, and its receive", goal: 1.5, batch: inboxCapacity,
		brew: onFiber(func(f *brew.Fiber, n int) {
			b := inbox.New[T](inboxCapacity, inbox.DropNewest)
			var batch [64]T
			for range n / inboxCapacity {
				for range inboxCapacity {
					expect(b.Post(token), true)
				}
				for range inboxCapacity / len(batch) {
					b.RecvBatch(f, batch[:])
				}
			}
			expect(batch[0], token)
		}),
		peers: []way{{"non-blocking send", func(n int) {
			ch := make(chan T, inboxCapacity)
			var v T
			for range n / inboxCapacity {
				for range inboxCapacity {
					expect(trySend(ch, token), true)
				}
				for range inboxCapacity {
					v = <-ch
				}
			}
			expect(v, token)
		}}},
	}
}

func trySend[T any](ch chan<- T, v T) bool {
	select {
	case ch <- v:
		return true
	default:
		return false
	}
}

func dropOldest[T item]() contest {
	token := sample[T]()
	return contest{
		name: "`Post` under `DropOldest`, when full", goal: 1.5, batch: inboxCapacity,
		brew: way{"brew", func(n int) {
			b := inbox.New[T](inboxCapacity, inbox.DropOldest)
			for range n {
				b.Post(token)
			}
			expect(b.Len(), inboxCapacity)
		}},
		peers: []way{{"evict and retry", func(n int) {
			ch := make(chan T, inboxCapacity)
			for range n {
				for !trySend(ch, token) {
					select {
					case <-ch:
					default:
					}
				}
			}
			expect(len(ch), inboxCapacity)
		}}},
	}
}
