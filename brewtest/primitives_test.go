package brewtest_test

// brew's own primitives, explored.

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/brew/brew"
	"github.com/brew/brew/brewtest"
	"github.com/brew/brew/inbox"
	"github.com/brew/brew/internal/testkit"
)

// exploreHard checks a property with children on one worker and on their own, in
// any order, and with a cancel anywhere. Only one worker runs at a time, so the
// property may count in plain variables.
func exploreHard(t *testing.T, property func(f *brew.Fiber, placed brew.ChildOption) error) {
	testkit.EachPlacement(t, func(t *testing.T, placed brew.ChildOption) {
		main := func(f *brew.Fiber) error { return property(f, placed) }
		brewtest.Explore(t, main, plenty())
		brewtest.Explore(t, main, plenty(), brewtest.AnyOrder(), brewtest.CancelAnywhere())
		brewtest.Explore(t, main, brewtest.Exhaustive(1), brewtest.CancelAnywhere())
	})
}

// briefly runs fn, unless it has to wait for more than about 2 ms.
func briefly(f *brew.Fiber, fn func()) {
	_ = f.Timeout(2*ms, func() error {
		fn()
		return nil
	})
}

func sameItems(f *brew.Fiber, given, taken []int) {
	slices.Sort(given)
	slices.Sort(taken)
	if !slices.Equal(given, taken) {
		brewtest.Errorf(f, "given %v, taken %v", given, taken)
	}
}

func TestChanNeitherLosesNorRepeats(t *testing.T) {
	for capacity := range 2 {
		exploreHard(t, func(f *brew.Fiber, placed brew.ChildOption) error {
			ch := brew.NewChan[int](capacity)
			var sent, received []int
			f.Defer(func() {
				ch.Close()
				sameItems(f, sent, slices.AppendSeq(received, ch.All(f)))
			})
			for i := range 4 {
				start(f, func(f *brew.Fiber) {
					f.Sleep(time.Duration(i) * ms)
					briefly(f, func() {
						ch.Send(f, i)
						sent = append(sent, i)
					})
				}, placed)
			}
			for range 3 {
				f.Sleep(ms)
				briefly(f, func() {
					v, _ := ch.Recv(f)
					received = append(received, v)
				})
			}
			return nil
		})
	}
}

func TestChoiceAgainstChoiceCommitsOneBranch(t *testing.T) {
	exploreHard(t, func(f *brew.Fiber, placed brew.ChildOption) error {
		a, b := brew.NewChan[int](0), brew.NewChan[int](0)
		var sent, received []int
		f.Defer(func() { sameItems(f, sent, received) })
		for i := range 4 {
			out, in := a, b
			if i%2 == 1 {
				out, in = b, a
			}
			start(f, func(f *brew.Fiber) {
				f.Sleep(time.Duration(i) * ms)
				f.Select(
					out.SendEvent(i).Then(func(struct{}) { sent = append(sent, i) }),
					in.RecvEvent().Then(func(v int) { received = append(received, v) }),
					brew.After(2*ms).Into(nil),
				)
			}, placed)
		}
		return nil
	})
}

func TestNackIsReadyUnlessItsBranchWon(t *testing.T) {
	exploreHard(t, func(f *brew.Fiber, placed brew.ChildOption) error {
		gate, won := new(brew.Gate), false
		branch := brew.WithNack(func(lost brew.Event[struct{}]) brew.Event[struct{}] {
			f.Defer(func() {
				if _, ready := lost.Poll(); ready == won {
					brewtest.Errorf(f, "won: %v, lost: %v", won, ready)
				}
			})
			return gate.Opened()
		})
		start(f, func(f *brew.Fiber) {
			f.Sleep(ms)
			gate.Open()
		}, placed)
		won = f.Select(branch.Into(nil), brew.After(ms).Into(nil)) == 0
		return nil
	})
}

// crowd has four children try, briefly, to be among at most limit inside with.
func crowd(f *brew.Fiber, placed brew.ChildOption, limit int, with func(*brew.Fiber, func())) {
	inside := 0
	for range 4 {
		start(f, func(f *brew.Fiber) {
			briefly(f, func() {
				with(f, func() {
					defer func() { inside-- }()
					if inside++; inside > limit {
						brewtest.Errorf(f, "%d are inside", inside)
					}
					f.Sleep(ms)
				})
			})
		}, placed)
	}
}

func TestMutexExcludesAndIsAlwaysReleased(t *testing.T) {
	exploreHard(t, func(f *brew.Fiber, placed brew.ChildOption) error {
		m := brew.NewMutex(0)
		f.Defer(func() { read(f, m) }) // deadlocks if it is still held
		crowd(f, placed, 1, func(f *brew.Fiber, fn func()) { m.With(f, func(*int) { fn() }) })
		return nil
	})
}

func TestSemaphoreKeepsItsPermits(t *testing.T) {
	exploreHard(t, func(f *brew.Fiber, placed brew.ChildOption) error {
		s := brew.NewSemaphore(2)
		f.Defer(func() {
			if got := []bool{s.TryAcquire(), s.TryAcquire(), s.TryAcquire()}; !slices.Equal(got, []bool{true, true, false}) {
				brewtest.Errorf(f, "three tries gave %v", got)
			}
		})
		crowd(f, placed, 2, func(f *brew.Fiber, fn func()) {
			s.Acquire(f)
			defer s.Release()
			fn()
		})
		return nil
	})
}

func TestFutureHasOneResultForAll(t *testing.T) {
	exploreHard(t, func(f *brew.Fiber, placed brew.ChildOption) error {
		future, resolve := brew.NewFuture[int]()
		var winners []int
		for i := range 3 {
			start(f, func(f *brew.Fiber) {
				if i > 0 && resolve(i, nil) {
					winners = append(winners, i)
				}
				if v, _ := future.Wait(f); !slices.Equal(winners, []int{v}) {
					brewtest.Errorf(f, "got %d from %v", v, winners)
				}
			}, placed)
		}
		return nil
	})
}

func TestInboxItemsAreReceivedOrDroppedOnce(t *testing.T) {
	for _, policy := range []inbox.WhenFull{inbox.DropNewest, inbox.DropOldest} {
		exploreHard(t, func(f *brew.Fiber, placed brew.ChildOption) error {
			box := inbox.New[int](1, policy)
			var accepted, handled []int
			box.OnDrop(func(v int) { handled = append(handled, v) })
			f.Defer(func() {
				box.Abort()
				sameItems(f, accepted, handled)
			})
			for i := range 3 {
				start(f, func(f *brew.Fiber) {
					if box.Post(i) {
						accepted = append(accepted, i)
					}
					briefly(f, func() {
						if box.Send(f, 10+i) == nil {
							accepted = append(accepted, 10+i)
						}
					})
				}, placed)
			}
			for range 2 {
				f.Sleep(ms)
				briefly(f, func() {
					v, _ := box.Recv(f)
					handled = append(handled, v)
				})
			}
			box.Close()
			return nil
		})
	}
}

func TestEveryCallIsAnswered(t *testing.T) {
	exploreHard(t, func(f *brew.Fiber, placed brew.ChildOption) error {
		calls := inbox.NewCalls[int, int](2, inbox.DropOldest)
		var futures []*brew.Future[int]
		f.Defer(func() {
			for i, future := range futures {
				if v, err := future.Wait(f); err == nil && v != -i { // deadlocks if it is not
					brewtest.Errorf(f, "call %d was answered with %d", i, v)
				}
			}
		})
		f.Go(func(f *brew.Fiber) error {
			return calls.Serve(f, 1, func(f *brew.Fiber, n int) (int, error) {
				f.Sleep(2 * ms)
				return -n, nil
			})
		}, placed)
		for i := range 4 {
			ctx, cancel := context.WithTimeout(context.Background(), 3*ms)
			f.Defer(cancel)
			futures = append(futures, calls.Call(ctx, i))
			f.Sleep(ms)
		}
		calls.Close()
		return nil
	})
}

func TestScopesRunEachCleanupOnceAndReportTheFailure(t *testing.T) {
	exploreHard(t, func(f *brew.Fiber, placed brew.ChildOption) error {
		open, failed := 0, false
		work := func(f *brew.Fiber, d time.Duration) error {
			open++
			f.Defer(func() {
				f.Sleep(ms)
				open--
			})
			f.Sleep(d)
			if d == 2*ms {
				failed = true
				return errLate
			}
			return nil
		}
		return f.Graceful(2*ms, func() {}, func() error {
			err := f.Shield(func() error {
				return f.Timeout(3*ms, func() error {
					f.Brew(brew.Bind(work, time.Hour), brew.Daemon(), placed)
					f.Brew(brew.Bind(work, ms), placed)
					f.Go(brew.Bind(work, 2*ms), placed)
					return work(f, 4*ms)
				})
			})
			if open != 0 || errors.Is(err, errLate) != failed {
				return fmt.Errorf("%d cleanups are missing; failed: %v; error: %w", open, failed, err)
			}
			return nil
		})
	})
}

func TestMapKeepsOrderAndRaceLeavesNothingRunning(t *testing.T) {
	exploreHard(t, func(f *brew.Fiber, placed brew.ChildOption) error {
		running := 0
		double := func(f *brew.Fiber, n int) (int, error) {
			defer func() { running-- }()
			if running++; running > 2 {
				return 0, fmt.Errorf("%d are running", running)
			}
			f.Sleep(time.Duration(4-n) * ms)
			return 2 * n, nil
		}
		if got, err := brew.Map(f, 2, []int{1, 2, 3}, double, placed); err != nil {
			return err
		} else if !slices.Equal(got, []int{2, 4, 6}) {
			return fmt.Errorf("Map gave %v", got)
		}
		got, err := brew.Race(f, brew.BindValue(double, 1), brew.BindValue(double, 2))
		if err == nil && (running != 0 || got != 2 && got != 4) {
			return fmt.Errorf("Race gave %d, with %d running", got, running)
		}
		return err
	})
}
