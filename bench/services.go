package main

// These contests have the shapes that a service has: short runs, a few calls into
// libraries side by side, races and broadcasts.

import (
	"context"
	"fmt"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/brew/brew"
	"github.com/brew/brew/inbox"
)

func serviceContests() []contest {
	contests := []contest{emptyRun(), threadChild(), runOfParks(), raceOfTwo(), namedChild(), postToMany()}
	for _, call := range []libraryCall{{12, true}, {2, false}, {60, false}} {
		contests = append(contests, call.inNewRun(), call.underTimeout(), call.alone())
	}
	return contests
}

func emptyRun() contest {
	return contest{
		name: "An empty `Run`", goal: 0.5, batch: 1,
		brew: cancellable("brew", func(ctx context.Context, n int) {
			for range n {
				must(brew.Run(ctx, func(*brew.Fiber) error { return nil }))
			}
		}),
		peers: []way{errgroupOfOne},
	}
}

var errgroupOfOne = cancellable("errgroup of one", func(ctx context.Context, n int) {
	for range n {
		g, _ := errgroup.WithContext(ctx)
		g.Go(func() error { return nil })
		must(g.Wait())
	}
})

// joinEach starts and joins n children that do nothing.
func joinEach(opt brew.ChildOption) way {
	return onFiber(func(f *brew.Fiber, n int) {
		for range n {
			_, err := f.Go(func(*brew.Fiber) error { return nil }, opt).Join(f)
			must(err)
		}
	})
}

func threadChild() contest {
	return contest{
		name: "A `Thread()` child, started and joined", goal: 0.4, batch: 1,
		brew: joinEach(brew.Thread()), peers: []way{errgroupOfOne},
	}
}

func namedChild() contest {
	return contest{
		name: "A `Named` child, started and joined", goal: 2, batch: 1,
		brew: joinEach(brew.Named("child")),
		peers: []way{{"WaitGroup", func(n int) {
			for range n {
				var wg sync.WaitGroup
				wg.Go(func() {})
				wg.Wait()
			}
		}}},
	}
}

func runOfParks() contest {
	const width = 200
	return contest{
		name: "A new `Run` in which 200 fibers park once", goal: 0.6, batch: width,
		brew: cancellable("brew", func(ctx context.Context, n int) {
			for range n / width {
				must(brew.Run(ctx, func(f *brew.Fiber) error {
					var gate brew.Gate
					for range width {
						f.Brew(func(f *brew.Fiber) error {
							gate.Wait(f)
							return nil
						})
					}
					f.Yield()
					gate.Open()
					return nil
				}))
			}
		}),
		peers: []way{cancellable("goroutines, one context", func(ctx context.Context, n int) {
			for range n / width {
				var started, ended sync.WaitGroup
				gate := make(chan struct{})
				started.Add(width)
				for range width {
					ended.Go(func() {
						started.Done()
						recv(ctx, gate)
					})
				}
				started.Wait()
				close(gate)
				ended.Wait()
			}
		})},
	}
}

func raceOfTwo() contest {
	return contest{
		name: "`Race` of two, the loser parked", goal: 0.8, batch: 1,
		brew: onFiber(func(f *brew.Fiber, n int) {
			loser := func(f *brew.Fiber) (int, error) {
				shut.Wait(f)
				return 0, nil
			}
			for i := range n {
				got, _ := brew.Race(f, loser, func(*brew.Fiber) (int, error) { return i, nil })
				expect(got, i)
			}
		}),
		peers: []way{cancellable("goroutines, a context", func(ctx context.Context, n int) {
			never := make(chan int)
			for i := range n {
				ctx, cancel := context.WithCancel(ctx)
				results := make(chan int, 2)
				var wg sync.WaitGroup
				// Go runs the newest goroutine first, so the loser parks before the other wins.
				wg.Go(func() { results <- i })
				wg.Go(func() { recv(ctx, never) })
				expect(<-results, i)
				cancel()
				wg.Wait()
			}
		})},
	}
}

// subscribers is how many receive each item of a broadcast.
const subscribers = 2000

// broadcastOnFibers has publish give one item at a time to the inbox of each fiber.
func broadcastOnFibers(f *brew.Fiber, n int, subscribe func(*brew.Fiber) *inbox.Inbox[int], publish func(int)) {
	received := 0
	for range subscribers {
		box := subscribe(f)
		f.Go(func(f *brew.Fiber) error {
			for range box.All(f) {
				received++
			}
			return nil
		}, brew.Daemon())
	}
	for round := range n / subscribers {
		publish(round)
		for received < (round+1)*subscribers {
			f.Yield()
		}
	}
}

var broadcastOnChannels = cancellable("channels, a context", func(ctx context.Context, n int) {
	var received sync.WaitGroup
	channels := make([]chan int, subscribers)
	for i := range channels {
		channels[i] = make(chan int, 8)
		go func() {
			for _, ok := recv(ctx, channels[i]); ok; _, ok = recv(ctx, channels[i]) {
				received.Done()
			}
		}()
	}
	for round := range n / subscribers {
		received.Add(subscribers)
		for _, ch := range channels {
			ch <- round
		}
		received.Wait()
	}
})

func postToMany() contest {
	return contest{
		name: "One item to each of 2,000 inboxes, and their fibers", goal: 2, batch: subscribers,
		brew: onFiber(func(f *brew.Fiber, n int) {
			var boxes []*inbox.Inbox[int]
			subscribe := func(*brew.Fiber) *inbox.Inbox[int] {
				boxes = append(boxes, inbox.New[int](8, inbox.DropNewest))
				return boxes[len(boxes)-1]
			}
			broadcastOnFibers(f, n, subscribe, func(v int) {
				for _, box := range boxes {
					box.Post(v)
				}
			})
		}),
		peers: []way{broadcastOnChannels},
	}
}

// A libraryCall stands for a driver or a client. It needs some stack, and checks its
// context.
type libraryCall struct {
	kilobytes int
	hasGoal   bool
}

// function returns the call. Each size has code of its own, as in a real program.
func (c libraryCall) function() func(context.Context) error {
	return map[int]func(context.Context) error{
		2:  func(ctx context.Context) error { return descend(ctx, 2*framesPerKilobyte) },
		12: func(ctx context.Context) error { return descend(ctx, 12*framesPerKilobyte) },
		60: func(ctx context.Context) error { return descend(ctx, 60*framesPerKilobyte) },
	}[c.kilobytes]
}

const framesPerKilobyte = 4

//go:noinline
func descend(ctx context.Context, frames int) error {
	var locals [1024/framesPerKilobyte - 48]byte // the rest of the frame is the call itself
	if frames == 0 {
		return ctx.Err()
	}
	locals[frames%len(locals)] = 1
	err := descend(ctx, frames-1)
	expect(locals[frames%len(locals)], 1)
	return err
}

func (c libraryCall) contest(name string, goal float64, onBrew way, peer way) contest {
	if !c.hasGoal {
		goal = 0
	}
	return contest{name: fmt.Sprintf("%s, %d KB", name, c.kilobytes), goal: goal, batch: 1, brew: onBrew, peers: []way{peer}}
}

const sideBySide = 3

func startCalls(f *brew.Fiber, call func(context.Context) error) error {
	for range sideBySide {
		f.Go(func(f *brew.Fiber) error { return f.Blocking(call) })
	}
	return nil
}

func callInErrgroup(ctx context.Context, call func(context.Context) error) {
	g, ctx := errgroup.WithContext(ctx)
	for range sideBySide {
		g.Go(func() error { return call(ctx) })
	}
	must(g.Wait())
}

func (c libraryCall) inNewRun() contest {
	call := c.function()
	return c.contest("A new `Run` with three library calls", 1,
		cancellable("brew", func(ctx context.Context, n int) {
			for range n {
				must(brew.Run(ctx, func(f *brew.Fiber) error { return startCalls(f, call) }))
			}
		}),
		cancellable("errgroup", func(ctx context.Context, n int) {
			for range n {
				callInErrgroup(ctx, call)
			}
		}))
}

func (c libraryCall) underTimeout() contest {
	call := c.function()
	return c.contest("Three library calls under a `Timeout`", 2,
		onFiber(func(f *brew.Fiber, n int) {
			for range n {
				must(f.Timeout(time.Minute, func() error { return startCalls(f, call) }))
			}
		}),
		cancellable("errgroup, WithTimeout", func(ctx context.Context, n int) {
			for range n {
				ctx, cancel := context.WithTimeout(ctx, time.Minute)
				callInErrgroup(ctx, call)
				cancel()
			}
		}))
}

func (c libraryCall) alone() contest {
	call := c.function()
	return c.contest("One library call in `Blocking`", 2.5,
		onFiber(func(f *brew.Fiber, n int) {
			for range n {
				must(f.Blocking(call))
			}
		}),
		cancellable("goroutine, reply channel", func(ctx context.Context, n int) {
			for range n {
				reply := make(chan error, 1)
				go func() { reply <- call(ctx) }()
				err, _ := recv(ctx, reply)
				must(err)
			}
		}))
}
