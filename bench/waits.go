package main

import (
	"context"
	"runtime"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/brew/brew"
)

func waitContests() []contest {
	return []contest{timeout(), contained(), gate(), mutex(), permits(), timers()}
}

func timeout() contest {
	return contest{
		name: "`Timeout` that is not reached", goal: 4, batch: 1,
		brew: onFiber(func(f *brew.Fiber, n int) {
			for i := range n {
				got, _ := brew.Timeout(f, time.Minute, func() (int, error) { return i, nil })
				expect(got, i)
			}
		}),
		peers: []way{cancellable("context.WithTimeout", func(ctx context.Context, n int) {
			for range n {
				ctx, cancel := context.WithTimeout(ctx, time.Minute)
				must(ctx.Err())
				cancel()
			}
		})},
	}
}

func contained() contest {
	return contest{
		name: "`Contained`", goal: 10, batch: 1,
		brew: onFiber(func(f *brew.Fiber, n int) {
			for i := range n {
				got, _ := brew.Contained(f, func() (int, error) { return i, nil })
				expect(got, i)
			}
		}),
		peers: []way{{"a goroutine per call", func(n int) {
			result := make(chan int)
			for i := range n {
				go func() {
					defer func() {
						if recover() != nil {
							result <- -1
						}
					}()
					result <- i
				}()
				expect(<-result, i)
			}
		}}},
	}
}

// gate has the same waiters pass one gate after another. An operation is one
// waiter at one gate.
func gate() contest {
	const waiters = 1000
	return contest{
		name: "`Gate` to 1,000 waiters", goal: 2, batch: waiters,
		brew: onFiber(func(f *brew.Fiber, n int) {
			gates := make([]brew.Gate, n/waiters)
			for range waiters {
				f.Go(func(f *brew.Fiber) error {
					for i := range gates {
						gates[i].Wait(f)
					}
					return nil
				})
			}
			for i := range gates {
				f.Yield() // until all are waiting
				gates[i].Open()
			}
		}),
		peers: []way{cancellable("close, context", func(ctx context.Context, n int) {
			gates := makeChans[struct{}](n/waiters, 0)
			arrived := make([]sync.WaitGroup, len(gates))
			for i := range arrived {
				arrived[i].Add(waiters)
			}
			var wg sync.WaitGroup
			for range waiters {
				wg.Go(func() {
					for i, gate := range gates {
						arrived[i].Done()
						recv(ctx, gate)
					}
				})
			}
			for i, gate := range gates {
				arrived[i].Wait()
				close(gate)
			}
			wg.Wait()
		})},
	}
}

// The holder of a lock or a permit yields, so that the others have to wait.
const contenders = 8

func contendOnFibers(f *brew.Fiber, n int, turn func(*brew.Fiber)) {
	for range contenders {
		f.Go(func(f *brew.Fiber) error {
			for range n / contenders {
				turn(f)
			}
			return nil
		})
	}
}

// onGoroutines shares n turns among count goroutines, and waits for them.
func onGoroutines(count, n int, turn func()) {
	var wg sync.WaitGroup
	for range count {
		wg.Go(func() {
			for range n / count {
				turn()
			}
		})
	}
	wg.Wait()
}

// permitPeers are the locks and semaphores whose wait can be cancelled.
func permitPeers(permits int) []way {
	return []way{
		cancellable("channel, context", func(ctx context.Context, n int) {
			held := make(chan struct{}, permits)
			onGoroutines(contenders, n, func() {
				send(ctx, held, struct{}{})
				runtime.Gosched()
				<-held
			})
		}),
		cancellable("x/sync/semaphore", func(ctx context.Context, n int) {
			s := semaphore.NewWeighted(int64(permits))
			onGoroutines(contenders, n, func() {
				must(s.Acquire(ctx, 1))
				runtime.Gosched()
				s.Release(1)
			})
		}),
	}
}

func mutex() contest {
	return contest{
		name: "Contended `Mutex`", goal: 2, batch: contenders,
		brew: onFiber(func(f *brew.Fiber, n int) {
			m := brew.NewMutex(0)
			contendOnFibers(f, n, func(f *brew.Fiber) {
				m.With(f, func(*int) { f.Yield() })
			})
		}),
		peers: permitPeers(1),
	}
}

func permits() contest {
	const permits = 3
	return contest{
		name: "Contended `Semaphore`", goal: 2, batch: contenders,
		brew: onFiber(func(f *brew.Fiber, n int) {
			s := brew.NewSemaphore(permits)
			contendOnFibers(f, n, func(f *brew.Fiber) {
				s.Acquire(f)
				f.Yield()
				s.Release() //brewvet:ignore nothing cancels a contender
			})
		}),
		peers: permitPeers(permits),
	}
}

// timers has sleepers whose delays are too short to hide the cost of keeping them.
func timers() contest {
	const sleepers, naps = 10_000, 8
	delay := func(i int) time.Duration { return time.Duration(100+i*7919%400) * time.Microsecond }
	return contest{
		name: "10,000 timers", goal: 2, batch: sleepers * naps,
		brew: onFiber(func(f *brew.Fiber, n int) {
			for i := range sleepers {
				f.Go(func(f *brew.Fiber) error {
					for range n / sleepers {
						f.Sleep(delay(i))
					}
					return nil
				})
			}
		}),
		peers: []way{cancellable("time.Timer, context", func(ctx context.Context, n int) {
			var wg sync.WaitGroup
			for i := range sleepers {
				wg.Go(func() {
					timer := time.NewTimer(delay(i))
					defer timer.Stop()
					for range n / sleepers {
						recv(ctx, timer.C)
						timer.Reset(delay(i))
					}
				})
			}
			wg.Wait()
		})},
	}
}
