package main

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/brew/brew"
	"github.com/brew/brew/inbox"
)

func callContests() []contest {
	return slices.Concat(
		sized(calls[small](1, 1), calls[large](1, 1)),
		sized(calls[small](50, 1.5), calls[large](50, 1.5)),
		sized(serve[small](), serve[large]()),
	)
}

type request[T item] struct {
	ctx   context.Context
	value T
	reply chan<- answer[T]
}

type answer[T item] struct {
	value T
	err   error
}

// callFibers has goroutines make n calls, which server answers.
func callFibers[T item](callers int, server func(*brew.Fiber, *inbox.Calls[T, T])) way {
	token := sample[T]()
	return onFiber(func(f *brew.Fiber, n int) {
		c := inbox.NewCalls[T, T](inboxCapacity, inbox.DropNewest)
		ctx, cancel := context.WithCancel(context.Background()) // like the peer's
		defer cancel()
		go func() {
			defer c.Close()
			onGoroutines(callers, n, func() {
				got, _ := c.DoContext(ctx, token)
				expect(got, token)
			})
		}()
		server(f, c)
	})
}

// callGoroutines is callFibers with a request channel and reply channels.
func callGoroutines[T item](name string, callers, servers int, handle func(request[T])) way {
	token := sample[T]()
	return cancellable(name, func(ctx context.Context, n int) {
		requests := make(chan request[T], inboxCapacity)
		go func() {
			defer close(requests)
			onGoroutines(callers, n, func() {
				reply := make(chan answer[T], 1)
				send(ctx, requests, request[T]{ctx, token, reply})
				got, _ := recv(ctx, reply)
				expect(got.value, token)
			})
		}()
		onGoroutines(servers, servers, func() {
			for r := range requests { // closing is how a cancel reaches a server
				if r.ctx.Err() == nil {
					handle(r)
				}
			}
		})
	})
}

func calls[T item](callers int, goal float64) contest {
	return contest{
		name: fmt.Sprintf("`DoContext` from %d", callers), goal: goal, batch: callers,
		brew: callFibers(callers, func(f *brew.Fiber, c *inbox.Calls[T, T]) {
			for call := range c.All(f) {
				call.Reply(call.Request())
			}
		}),
		peers: []way{callGoroutines("request and reply channels", callers, 1, func(r request[T]) {
			r.reply <- answer[T]{value: r.value}
		})},
	}
}

var errPanicked = errors.New("the handler panicked")

func serve[T item]() contest {
	const callers, limit = 50, 16
	return contest{
		name: "`Serve`, trivial handler", goal: 1.5, batch: callers,
		brew: callFibers(callers, func(f *brew.Fiber, c *inbox.Calls[T, T]) {
			must(c.Serve(f, limit, func(_ *brew.Fiber, v T) (T, error) { return v, nil }))
		}),
		peers: []way{callGoroutines("worker pool", callers, limit, func(r request[T]) {
			ctx, cancel := context.WithCancel(r.ctx)
			defer cancel()
			defer func() {
				if recover() != nil {
					r.reply <- answer[T]{err: errPanicked}
				}
			}()
			r.reply <- answer[T]{r.value, ctx.Err()}
		})},
	}
}
