package brew_test

import (
	"sync/atomic"
	"testing"
	"time"

	"github.com/brew/brew"
	"github.com/brew/brew/internal/testkit"
)

// acquiring returns a wait that takes a permit, and gives true.
func acquiring(s *brew.Semaphore) func(*brew.Fiber) bool {
	return func(f *brew.Fiber) bool {
		s.Acquire(f)
		return true
	}
}

func TestASemaphoreHasExactlyItsPermits(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		s := brew.NewSemaphore(3)
		s.Acquire(f)
		testkit.Ready(t, s.AcquireEvent(), struct{}{})
		testkit.Equal(t, s.TryAcquire(), true)
		testkit.Equal(t, s.TryAcquire(), false)
		testkit.NotReady(t, s.AcquireEvent())
		s.Release()
		testkit.Equal(t, s.TryAcquire(), true)
		testkit.Equal(t, s.TryAcquire(), false)
	})
}

func TestASemaphoreServesWaitersInOrderAndSkipsCancelledOnes(t *testing.T) {
	testkit.EachPlacement(t, func(t *testing.T, placed brew.ChildOption) {
		testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
			s := brew.NewSemaphore(1)
			s.Acquire(f)
			first := testkit.Waiting(f, acquiring(s), placed)
			leaver := testkit.Waiting(f, acquiring(s), placed)
			second := testkit.Waiting(f, s.AcquireEvent().Sync, placed)
			third := testkit.Waiting(f, acquiring(s), placed)
			testkit.CancelAndJoin(t, f, leaver)

			s.Release()
			testkit.Equal(t, s.TryAcquire(), false) // a newcomer cannot overtake
			first.Cancel()                          // too late: it has the permit
			testkit.Joined(t, f, first, true)
			s.Release()
			testkit.Joined(t, f, second, struct{}{})
			testkit.NotReady(t, third.Done())
			s.Release()
			testkit.Joined(t, f, third, true)
		})
	})
}

func TestASemaphoreLosesNoPermitToTimeoutsAcrossWorkers(t *testing.T) {
	const permits = 2
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		s := brew.NewSemaphore(permits)
		var holders atomic.Int32
		hold := func(f *brew.Fiber) {
			if n := holders.Add(1); n > permits {
				t.Errorf("%d fibers hold a permit", n)
			}
			f.Sleep(time.Second) // releases just as the others' timers fire
			holders.Add(-1)
			s.Release()
		}
		testkit.NoError(t, f.Scope(func() error {
			for range 5 {
				f.Go(func(f *brew.Fiber) error {
					for range 100 {
						if got, _ := brew.Timeout(f, time.Second, func() (bool, error) { return acquiring(s)(f), nil }); got {
							hold(f)
						}
						f.Select(s.AcquireEvent().Then(func(struct{}) { hold(f) }), brew.After(time.Second).Into(nil))
					}
					return nil
				}, brew.Thread())
			}
			return nil
		}))
		for range permits {
			testkit.Equal(t, s.TryAcquire(), true)
		}
		testkit.Equal(t, s.TryAcquire(), false)
	})
}

func TestSemaphoreMisuse(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		testkit.Misuse(t, "NewSemaphore", func() { brew.NewSemaphore(0) })
		s := brew.NewSemaphore(1)
		testkit.Misuse(t, "Release", s.Release)
		testkit.Equal(t, s.TryAcquire(), true)
		testkit.Equal(t, s.TryAcquire(), false)

		var zero brew.Semaphore
		testkit.Misuse(t, "NewSemaphore", func() { zero.Acquire(f) })
		testkit.Misuse(t, "NewSemaphore", func() { zero.TryAcquire() })
		testkit.Misuse(t, "NewSemaphore", func() { zero.AcquireEvent().Poll() })
	})
}
