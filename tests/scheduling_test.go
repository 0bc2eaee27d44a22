package tests

import (
	"context"
	"iter"
	"math"
	"runtime"
	"strconv"
	"testing"
	"time"

	"github.com/brew/brew"
	"github.com/brew/brew/inbox"
	. "github.com/brew/brew/internal/fixture"
	"github.com/brew/brew/internal/testkit"
)

func TestFibersTakeTurnsInFIFOOrder(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		var trace testkit.Trace
		testkit.NoError(t, f.Scope(func() error {
			for _, name := range []string{"a", "b", "c"} {
				f.Brew(func(f *brew.Fiber) error {
					trace.Add(name + "1")
					f.Yield()
					trace.Add(name + "2")
					return nil
				})
			}
			trace.Add("parent1")
			f.Yield()
			trace.Add("parent2")
			return nil
		}))
		trace.Want(t, "parent1", "a1", "b1", "c1", "parent2", "a2", "b2", "c2")
	})
}

func TestFibersOfOneWorkerShareMemoryWithoutLocks(t *testing.T) {
	const fibers, rounds = 20, 200
	counts := map[int]int{}
	testkit.NoError(t, brew.Run(t.Context(), func(f *brew.Fiber) error {
		for range fibers {
			f.Brew(func(f *brew.Fiber) error {
				for i := range rounds {
					before := counts[i]
					runtime.Gosched() // would let in a fiber that ran in parallel
					counts[i] = before + 1
					f.Yield()
				}
				return nil
			})
		}
		return nil
	}))
	for i := range rounds {
		testkit.Equal(t, counts[i], fibers)
	}
}

func TestCallsThatNeverSwitch(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		var trace testkit.Trace
		param := brew.NewParam(0)
		f.Brew(Noting(&trace, "sibling"))
		for range 2 * ReadyBudget {
			f.Brew(ReturnAfter(0, nil))
			f.Go(testkit.Forever).Cancel()
			brew.Start(f, ResultAfter(0, 0, nil)).Canceler()(nil)
			brew.NewGroup[int](f).Go(ResultAfter(0, 0, nil))
			f.Defer(func() {})
			f.Context()
			param.Get(f)
		}
		trace.Want(t)
		f.Yield()
		trace.Want(t, "sibling")
	})
}

func TestStartingWakingAndCancelingQueueAtTheTailInProgramOrder(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		var trace testkit.Trace
		var gate brew.Gate
		closed, sent := brew.NewChan[int](0), brew.NewChan[int](0)
		posted := inbox.New[int](1, inbox.DropNewest)
		calls := inbox.NewCalls[int, int](1, inbox.DropNewest)
		waiter := func(name string, wait func(*brew.Fiber)) *brew.Child[struct{}] {
			return f.Go(func(f *brew.Fiber) error {
				defer trace.Add(name)
				wait(f)
				return nil
			})
		}
		waiter("replied", func(f *brew.Fiber) { _, _ = calls.Do(f, 0) })
		waiter("closed", func(f *brew.Fiber) { closed.Recv(f) })
		waiter("sent", func(f *brew.Fiber) { sent.Recv(f) })
		waiter("opened", gate.Wait)
		waiter("posted", func(f *brew.Fiber) { posted.Recv(f) })
		victim := waiter("canceled", new(brew.Gate).Wait)
		remoteVictim := waiter("canceler", new(brew.Gate).Wait).Canceler()
		call, _ := calls.Recv(f)
		testkit.Settle(f)

		posted.Post(1)
		f.Brew(Noting(&trace, "started"))
		gate.Open()
		victim.Cancel()
		closed.Close()
		sent.Send(f, 1)
		remoteVictim(nil)
		call.Reply(1)
		trace.Want(t)
		f.Yield()
		trace.Want(t, "posted", "started", "opened", "canceled", "closed", "sent", "canceler", "replied")
	})
}

func TestWakeUpsOfAFiberThatEndsComeBeforeItsJoiner(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		var trace testkit.Trace
		var gate brew.Gate
		f.Brew(func(f *brew.Fiber) error {
			gate.Wait(f)
			trace.Add("opened")
			return nil
		})
		_, err := f.Go(func(*brew.Fiber) error {
			gate.Open()
			return nil
		}).Join(f)
		testkit.NoError(t, err)
		trace.Want(t, "opened")
	})
}

// readyOperations make, for each kind of call that may park, one that need not.
var readyOperations = map[string]func(f *brew.Fiber) func(){
	"zero Sleep":     func(f *brew.Fiber) func() { return func() { f.Sleep(0) } },
	"negative Sleep": func(f *brew.Fiber) func() { return func() { f.Sleep(-Tick) } },
	"Sync":           func(f *brew.Fiber) func() { return func() { brew.Always(1).Sync(f) } },
	"Select":         func(f *brew.Fiber) func() { return func() { f.Select(brew.Always(1).Into(nil)) } },
	"Send": func(f *brew.Fiber) func() {
		ch := brew.NewChan[int](1 << 20)
		return func() { ch.Send(f, 1) }
	},
	"Recv": func(f *brew.Fiber) func() {
		ch := brew.NewChan[int](0)
		ch.Close()
		return func() { ch.Recv(f) }
	},
	"Gate": func(f *brew.Fiber) func() {
		gate := new(brew.Gate)
		gate.Open()
		return func() { gate.Wait(f) }
	},
	"Mutex": func(f *brew.Fiber) func() {
		return func() { brew.NewMutex(0).With(f, func(*int) {}) }
	},
	"Semaphore": func(f *brew.Fiber) func() {
		return func() { brew.NewSemaphore(1).Acquire(f) }
	},
	"Future": func(f *brew.Fiber) func() {
		future, resolve := brew.NewFuture[int]()
		resolve(1, nil)
		return func() { _, _ = future.Wait(f) }
	},
	"Join": func(f *brew.Fiber) func() {
		child := f.Go(ReturnAfter(0, nil))
		f.Yield()
		return func() { _, _ = child.Join(f) }
	},
	"Group.Next": func(f *brew.Fiber) func() {
		group := brew.NewGroup[int](f)
		return func() { group.Next(f) }
	},
	"Group.WaitAll": func(f *brew.Fiber) func() {
		group := brew.NewGroup[int](f)
		return func() { _, _ = group.WaitAll(f) }
	},
}

func TestReadyOperationsYieldOnceTheBudgetIsSpent(t *testing.T) {
	for name, prepare := range readyOperations {
		t.Run(name, func(t *testing.T) {
			testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
				operate := prepare(f)
				f.Yield()
				completed := 0
				var seen []int
				f.Brew(func(f *brew.Fiber) error {
					for range 2 {
						seen = append(seen, completed)
						f.Yield()
					}
					return nil
				})
				for range 3 * ReadyBudget {
					operate()
					completed++
				}
				testkit.EqualSlices(t, seen, []int{ReadyBudget, 2 * ReadyBudget})
			})
		})
	}
}

func TestHotLoopSeesACancel(t *testing.T) {
	for name, prepare := range readyOperations {
		t.Run(name, func(t *testing.T) {
			testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
				completed := 0
				err := f.Scope(func() error {
					operate := prepare(f)
					f.Yield()
					f.Canceler()(ErrWhy)
					for range 2 * ReadyBudget {
						operate()
						completed++
					}
					return nil
				})
				testkit.Is(t, err, brew.ErrCanceled, ErrWhy)
				if name == "Semaphore" {
					testkit.Equal(t, completed, 0) // it admits new work, so it looks at once
				} else {
					testkit.Equal(t, completed, ReadyBudget)
				}
			})
		})
	}
}

func TestForcedYieldComesBeforeTheOperationActs(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		ch := brew.NewChan[int](2 * ReadyBudget)
		f.Yield()
		err := WithCancelPending(f, func() error {
			for i := range ch.Cap() {
				ch.Send(f, i)
			}
			return nil
		})
		testkit.Is(t, err, brew.ErrCanceled)
		testkit.Equal(t, ch.Len(), ReadyBudget)
	})
}

// Virtual time stands still while a fiber is busy, so this runs on the real clock.
func TestBusyWorkerStarvesNeitherTimersNorGoroutines(t *testing.T) {
	loops := map[string]func(*brew.Fiber){
		"ready operations": func(f *brew.Fiber) { f.Sleep(0) },
		"yields":           (*brew.Fiber).Yield,
		"children":         func(f *brew.Fiber) { _, _ = f.Go(ReturnAfter(0, nil)).Join(f) },
	}
	for name, spin := range loops {
		t.Run(name, func(t *testing.T) {
			testkit.NoError(t, brew.Run(t.Context(), func(f *brew.Fiber) error {
				testkit.Is(t, f.Timeout(time.Millisecond, func() error {
					for {
						spin(f)
					}
				}), context.DeadlineExceeded)

				var gate brew.Gate
				time.AfterFunc(time.Millisecond, gate.Open)
				for !gate.IsOpen() {
					spin(f)
				}
				return nil
			}))
		})
	}
}

func TestSleepersWakeInDeadlineOrderThenInTheOrderTheySlept(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		var trace testkit.Trace
		elapsed := Stopwatch()
		testkit.NoError(t, f.Scope(func() error {
			for i, ticks := range []time.Duration{3, 1, 2, 1, 3, 1, 2} {
				f.Brew(Traced(&trace, strconv.Itoa(i), ticks*Tick))
			}
			return nil
		}))
		trace.Want(t, "1 done", "3 done", "5 done", "2 done", "6 done", "0 done", "4 done")
		testkit.Equal(t, elapsed(), 3*Tick)
	})
}

func TestLongestSleepDoesNotOverflow(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		f.Sleep(Tick)
		err := f.Timeout(Tick, func() error { return ReturnAfter(math.MaxInt64, nil)(f) })
		testkit.Is(t, err, context.DeadlineExceeded)
		testkit.NoError(t, f.Timeout(math.MaxInt64, func() error { return ReturnAfter(Tick, nil)(f) }))
	})
}

func TestThreadRunsInParallelWithItsParent(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		ping := make(chan int)
		child := brew.Start(f, func(*brew.Fiber) (int, error) { return <-ping + 1, nil }, brew.Thread())
		ping <- 1 // freezes this worker until the other receives
		v, err := child.Join(f)
		testkit.NoError(t, err)
		testkit.Equal(t, v, 2)
	})
}

func TestCancelReachesThroughNestedThreads(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		var trace testkit.Trace
		var nest func(depth int) func(*brew.Fiber) error
		nest = func(depth int) func(*brew.Fiber) error {
			return func(f *brew.Fiber) error {
				f.Defer(trace.Step(strconv.Itoa(depth)))
				if depth < 3 {
					f.Brew(nest(depth+1), brew.Thread())
				}
				return testkit.Forever(f)
			}
		}
		testkit.Is(t, CanceledAfter(f, Tick, func() error { return nest(0)(f) }), brew.ErrCanceled, ErrWhy)
		trace.Want(t, "3", "2", "1", "0")
	})
}

func TestManyFibersCanBeParkedAtOnce(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		const fibers = 17_000 // more than a worker keeps stacks for
		ended := 0
		for range 2 {
			var gate brew.Gate
			testkit.NoError(t, f.Scope(func() error {
				for range fibers {
					f.Brew(func(f *brew.Fiber) error {
						gate.Wait(f)
						ended++
						return nil
					})
				}
				f.Yield()
				gate.Open()
				return nil
			}))
		}
		testkit.Equal(t, ended, 2*fibers)
	})
}

func TestFiberCanParkInsideAPulledIterator(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		ch := brew.NewChan[int](0)
		f.Brew(func(f *brew.Fiber) error {
			ch.Send(f, 1)
			f.Sleep(Tick)
			ch.Send(f, 2)
			return nil
		})
		var got []int
		err := f.Timeout(2*Tick, func() error {
			next, stop := iter.Pull(ch.All(f))
			defer stop()
			for v, ok := next(); ok; v, ok = next() {
				got = append(got, v)
			}
			return nil
		})
		testkit.Is(t, err, context.DeadlineExceeded)
		testkit.EqualSlices(t, got, []int{1, 2})
	})
}
