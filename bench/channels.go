package main

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"sync"

	"github.com/brew/brew"
)

func channelContests() []contest {
	contests := slices.Concat(
		[]contest{rawSwitch()},
		sized(roundTrip[small](), roundTrip[large]()),
		sized(ring[small](10), ring[large](10)),
		[]contest{ring[small](200)},
		sized(ring[small](1000), ring[large](1000)),
	)
	for _, sources := range []int{2, 3, 8} {
		contests = append(contests, sized(choice[small](sources, 0), choice[large](sources, 0))...)
		contests = append(contests, choice[small](sources, 64))
	}
	return slices.Concat(contests, []contest{choiceWithGate(), pipeline(0), pipeline(64)})
}

func newChans[T any](count, capacity int) []*brew.Chan[T] {
	chans := make([]*brew.Chan[T], count)
	for i := range chans {
		chans[i] = brew.NewChan[T](capacity)
	}
	return chans
}

func makeChans[T any](count, capacity int) []chan T {
	chans := make([]chan T, count)
	for i := range chans {
		chans[i] = make(chan T, capacity)
	}
	return chans
}

// rawSwitch is the limit for a round trip: two switches and nothing else.
func rawSwitch() contest {
	return contest{
		name: "Bare `iter.Pull` there and back, in brew's place", batch: 1,
		brew: way{"iter.Pull", func(n int) {
			next, stop := iter.Pull(func(yield func(struct{}) bool) {
				for more := true; more; {
					more = yield(struct{}{})
				}
			})
			defer stop()
			for range n {
				next()
			}
		}},
		peers: roundTrip[small]().peers,
	}
}

func roundTrip[T item]() contest {
	hops := ring[T](2)
	twice := func(w way) way { return way{w.name, func(n int) { w.run(2 * n) }} }
	return contest{name: "Unbuffered round trip", goal: 2, batch: 1, brew: twice(hops.brew), peers: []way{twice(hops.peers[0])}}
}

// ring passes one item round size parties. An operation is one hop.
func ring[T item](size int) contest {
	token := sample[T]()
	return contest{
		name: fmt.Sprintf("Ring of %d, per hop", size), goal: 2, batch: size,
		brew: onFiber(func(f *brew.Fiber, n int) {
			links := newChans[T](size, 0)
			for i := range size - 1 {
				in, out := links[i], links[i+1]
				f.Go(func(f *brew.Fiber) error {
					for range n / size {
						v, _ := in.Recv(f)
						out.Send(f, v)
					}
					return nil
				})
			}
			v := token
			for range n / size {
				links[0].Send(f, v)
				v, _ = links[size-1].Recv(f)
			}
			expect(v, token)
		}),
		peers: []way{{"channels", func(n int) {
			links := makeChans[T](size, 0)
			for i := range size - 1 {
				in, out := links[i], links[i+1]
				go func() {
					for range n / size {
						out <- <-in
					}
				}()
			}
			v := token
			for range n / size {
				links[0] <- v
				v = <-links[size-1]
			}
			expect(v, token)
		}}},
	}
}

// choiceWithGate is a choice of two channels and a signal to stop, which never comes.
func choiceWithGate() contest {
	c := contest{name: "`Select` over three, with a `Gate`", goal: 2, batch: 1}
	c.brew = onFiber(func(f *brew.Fiber, n int) {
		c := newChans[int](2, 0)
		f.Go(func(f *brew.Fiber) error {
			for i := range n {
				c[i%2].Send(f, i)
			}
			return nil
		})
		var (
			stop brew.Gate
			v    int
		)
		for range n {
			f.Select(c[0].RecvEvent().Into(&v), c[1].RecvEvent().Into(&v), stop.Opened().Into(nil))
		}
		expect(v, n-1)
	})
	c.peers = []way{cancellable("select", func(ctx context.Context, n int) {
		c := makeChans[int](2, 0)
		go func() {
			for i := range n {
				c[i%2] <- i
			}
		}()
		var v int
		for range n {
			select {
			case v = <-c[0]:
			case v = <-c[1]:
			case <-ctx.Done():
			}
		}
		expect(v, n-1)
	})}
	return c
}

// choice has a producer send to each source in turn, and a consumer select.
func choice[T item](sources, capacity int) contest {
	token := sample[T]()
	name := fmt.Sprintf("`Select` over %d", sources)
	if capacity > 0 {
		name += ", buffered"
	}
	return contest{
		name: name, goal: 2, batch: 1,
		brew: onFiber(func(f *brew.Fiber, n int) {
			c := newChans[T](sources, capacity)
			f.Go(func(f *brew.Fiber) error {
				for i := range n {
					c[i%sources].Send(f, token)
				}
				return nil
			})
			expect(selectOnFiber(f, c, n), token)
		}),
		peers: []way{{"select", func(n int) {
			c := makeChans[T](sources, capacity)
			go func() {
				for i := range n {
					c[i%sources] <- token
				}
			}()
			expect(selectOnGoroutine(c, n), token)
		}}},
	}
}

func selectOnFiber[T item](f *brew.Fiber, c []*brew.Chan[T], n int) (v T) {
	for range n {
		switch len(c) {
		case 2:
			f.Select(c[0].RecvEvent().Into(&v), c[1].RecvEvent().Into(&v))
		case 3:
			f.Select(c[0].RecvEvent().Into(&v), c[1].RecvEvent().Into(&v), c[2].RecvEvent().Into(&v))
		default:
			f.Select(
				c[0].RecvEvent().Into(&v), c[1].RecvEvent().Into(&v), c[2].RecvEvent().Into(&v), c[3].RecvEvent().Into(&v),
				c[4].RecvEvent().Into(&v), c[5].RecvEvent().Into(&v), c[6].RecvEvent().Into(&v), c[7].RecvEvent().Into(&v),
			)
		}
	}
	return v
}

func selectOnGoroutine[T item](c []chan T, n int) (v T) {
	for range n {
		switch len(c) {
		case 2:
			select {
			case v = <-c[0]:
			case v = <-c[1]:
			}
		case 3:
			select {
			case v = <-c[0]:
			case v = <-c[1]:
			case v = <-c[2]:
			}
		default:
			select {
			case v = <-c[0]:
			case v = <-c[1]:
			case v = <-c[2]:
			case v = <-c[3]:
			case v = <-c[4]:
			case v = <-c[5]:
			case v = <-c[6]:
			case v = <-c[7]:
			}
		}
	}
	return v
}

// pipeline produces, transforms and sums.
func pipeline(capacity int) contest {
	const first = 1 << 20
	return contest{
		name: fmt.Sprintf("Three-stage pipeline, buffers of %d", capacity), goal: 2, batch: 1,
		brew: onFiber(func(f *brew.Fiber, n int) {
			c := newChans[int](2, capacity)
			f.Go(func(f *brew.Fiber) error {
				for range n {
					c[0].Send(f, first)
				}
				c[0].Close()
				return nil
			})
			f.Go(func(f *brew.Fiber) error {
				for v := range c[0].All(f) {
					c[1].Send(f, v+1)
				}
				c[1].Close()
				return nil
			})
			total := 0
			for v := range c[1].All(f) {
				total += v - first
			}
			expect(total, n)
		}),
		peers: []way{cancellable("channels, context", func(ctx context.Context, n int) {
			c := makeChans[int](2, capacity)
			var wg sync.WaitGroup
			wg.Go(func() {
				for range n {
					send(ctx, c[0], first)
				}
				close(c[0])
			})
			wg.Go(func() {
				for v := range c[0] { // closing is how a cancel reaches a receiver
					send(ctx, c[1], v+1)
				}
				close(c[1])
			})
			total := 0
			for v := range c[1] {
				total += v - first
			}
			wg.Wait()
			expect(total, n)
		})},
	}
}
