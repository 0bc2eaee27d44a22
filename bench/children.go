package main

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/panjf2000/ants/v2"
	"github.com/sourcegraph/conc"
	"golang.org/x/sync/errgroup"

	"github.com/brew/brew"
)

func childContests() []contest {
	return slices.Concat(
		sized(startAndJoin[small](), startAndJoin[large]()),
		sized(fanOut[small](10), fanOut[large](10)),
		sized(fanOut[small](1000), fanOut[large](1000)),
		sized(fanOut[small](100_000), fanOut[large](100_000)),
		[]contest{tree(), startParkCancel()},
	)
}

// forkJoinPeers are the ways to call task for each index below width, in
// parallel, and wait. Each does that for n/width rounds.
func forkJoinPeers(width int, round func() (task func(i int), done func())) []way {
	peer := func(name string, forkJoin func(task func(int))) way {
		return way{name, func(n int) {
			for range n / width {
				task, done := round()
				forkJoin(task)
				done()
			}
		}}
	}
	return []way{
		peer("goroutines", func(task func(int)) {
			var wg sync.WaitGroup
			wg.Add(width)
			for i := range width {
				go func() {
					task(i)
					wg.Done()
				}()
			}
			wg.Wait()
		}),
		peer("errgroup", func(task func(int)) {
			var g errgroup.Group
			for i := range width {
				g.Go(func() error {
					task(i)
					return nil
				})
			}
			must(g.Wait())
		}),
		peer("conc", func(task func(int)) {
			var wg conc.WaitGroup
			for i := range width {
				wg.Go(func() { task(i) })
			}
			wg.Wait()
		}),
		peer("ants", func(task func(int)) {
			var wg sync.WaitGroup
			wg.Add(width)
			for i := range width {
				must(ants.Submit(func() {
					task(i)
					wg.Done()
				}))
			}
			wg.Wait()
		}),
	}
}

func startAndJoin[T item]() contest {
	v := sample[T]()
	var got T
	store := func(int) { got = v }
	verify := func() { expect(got, v) }
	peers := forkJoinPeers(1, func() (func(int), func()) { return store, verify })
	return contest{
		name: "Start a child and join it", goal: 2, batch: 1,
		brew: onFiber(func(f *brew.Fiber, n int) {
			for range n {
				got, _ := brew.Start(f, func(*brew.Fiber) (T, error) { return v, nil }).Join(f)
				expect(got, v)
			}
		}),
		peers: append(peers, way{"goroutine, channel", func(n int) {
			result := make(chan T)
			for range n {
				go func() { result <- v }()
				expect(<-result, v)
			}
		}}),
	}
}

func fanOut[T item](width int) contest {
	in := slices.Repeat([]T{sample[T]()}, width)
	return contest{
		name: fmt.Sprintf("Fan out %d and collect", width), goal: 2.5, batch: width,
		brew: onFiber(func(f *brew.Fiber, n int) {
			for range n / width {
				g := brew.NewGroup[T](f)
				for i := range width {
					g.Go(func(*brew.Fiber) (T, error) { return in[i], nil })
				}
				out, _ := g.WaitAll(f)
				expect(out[width-1], in[0])
			}
		}),
		peers: forkJoinPeers(width, func() (func(int), func()) {
			out := make([]T, width)
			return func(i int) { out[i] = in[i] }, func() { expect(out[width-1], in[0]) }
		}),
	}
}

func tree() contest {
	const width, leaves = 10, 10_000
	var fibers func(f *brew.Fiber, size int) (int, error)
	fibers = func(f *brew.Fiber, size int) (int, error) {
		if size == 1 {
			return 1, nil
		}
		g := brew.NewGroup[int](f)
		for range width {
			g.Go(func(f *brew.Fiber) (int, error) { return fibers(f, size/width) })
		}
		counts, err := g.WaitAll(f)
		return sum(counts), err
	}
	var goroutines func(size int) int
	goroutines = func(size int) int {
		if size == 1 {
			return 1
		}
		var wg sync.WaitGroup
		counts := make([]int, width)
		wg.Add(width)
		for i := range width {
			go func() {
				counts[i] = goroutines(size / width)
				wg.Done()
			}()
		}
		wg.Wait()
		return sum(counts)
	}
	return contest{
		name: "Tree of groups, 10,000 leaves", goal: 1.5, batch: leaves,
		brew: onFiber(func(f *brew.Fiber, n int) {
			for range n / leaves {
				count, _ := fibers(f, leaves)
				expect(count, leaves)
			}
		}),
		peers: []way{{"goroutines", func(n int) {
			for range n / leaves {
				expect(goroutines(leaves), leaves)
			}
		}}},
	}
}

func sum(xs []int) (total int) {
	for _, x := range xs {
		total += x
	}
	return total
}

func startParkCancel() contest {
	const width = 1000
	return contest{
		name: "Start, park and cancel", goal: 0.4, batch: width,
		brew: onFiber(func(f *brew.Fiber, n int) {
			var never brew.Gate
			for range n / width {
				g := brew.NewGroup[struct{}](f)
				for range width {
					g.Go(func(f *brew.Fiber) (struct{}, error) {
						never.Wait(f)
						return struct{}{}, nil
					})
				}
				f.Yield()
				g.CancelAll(f)
			}
		}),
		peers: []way{{"goroutines, one context", func(n int) {
			never := make(chan struct{})
			for range n / width {
				ctx, cancel := context.WithCancel(context.Background())
				var started, ended sync.WaitGroup
				started.Add(width)
				for range width {
					ended.Go(func() {
						started.Done()
						recv(ctx, never)
					})
				}
				started.Wait()
				cancel()
				ended.Wait()
			}
		}}},
	}
}
