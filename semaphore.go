package brew

import (
	"github.com/brew/brew/internal/event"
	"github.com/brew/brew/internal/fault"
)

// A Semaphore hands out a fixed number of permits. Waiters get them in the order they
// came. A Semaphore is safe across workers and goroutines.
type Semaphore struct {
	permits event.Permits
	op      event.Op
}

// NewSemaphore returns a semaphore with n permits. The number n must be at least 1.
func NewSemaphore(n int) *Semaphore {
	fault.NeedAtLeast("NewSemaphore", "number of permits", n, 1)
	s := new(Semaphore)
	s.permits.Init(n)
	s.permits.Bind(&s.op, "Semaphore.AcquireEvent")
	return s
}

// Acquire parks the fiber until it has a permit. A permit admits new work, so
// Acquire sees a pending cancel even when a permit is free.
func (s *Semaphore) Acquire(f *Fiber) {
	const op = "Semaphore.Acquire"
	f.core().Checkpoint(op)
	s.needPermits()
	f.core().RefuseWorkIfCanceled()
	s.permits.Acquire(f.core(), op)
}

// TryAcquire takes a permit if one is free, and reports whether it did.
func (s *Semaphore) TryAcquire() bool {
	s.needPermits()
	return s.permits.TryAcquire()
}

func (s *Semaphore) needPermits() {
	if s.permits.Total() == 0 {
		panic(fault.Misuse("a zero Semaphore was used; make one with NewSemaphore"))
	}
}

// Release gives a permit back. If no permit has been taken, it panics with [ErrMisuse].
func (s *Semaphore) Release() {
	if !s.permits.Release(nil) {
		panic(fault.Misuse("Semaphore.Release was called with no permit out; release once for each acquire"))
	}
}

// AcquireEvent returns an event that takes a permit.
func (s *Semaphore) AcquireEvent() Event[struct{}] {
	return Event[struct{}](event.Of[struct{}](&s.op))
}
