package brew

import (
	"sync"

	"github.com/brew/brew/internal/event"
	"github.com/brew/brew/internal/fault"
	"github.com/brew/brew/internal/sched"
)

// A Semaphore hands out a fixed number of permits. Waiters get them in the order they
// came. A Semaphore is safe across workers and goroutines.
type Semaphore struct {
	permits int
	op      event.Op

	mu      sync.Mutex
	free    int // 0 while anybody waits
	waiters sched.Line
}

// NewSemaphore returns a semaphore with n permits. The number n must be at least 1.
func NewSemaphore(n int) *Semaphore {
	fault.NeedAtLeast("NewSemaphore", "number of permits", n, 1)
	s := &Semaphore{permits: n, free: n}
	s.op.Init("Semaphore.AcquireEvent", &s.mu, (*permitSource)(s))
	return s
}

// Acquire parks the fiber until it has a permit. A permit admits new work, so
// Acquire sees a pending cancel even when a permit is free.
func (s *Semaphore) Acquire(f *Fiber) {
	const op = "Semaphore.Acquire"
	f.core().Checkpoint(op)
	s.needPermits()
	f.core().UnwindIfCanceled()
	s.mu.Lock()
	if s.take() {
		s.mu.Unlock()
		return
	}
	s.waiters.Wait(f.core(), &s.mu, op)
}

// TryAcquire takes a permit if one is free, and reports whether it did.
func (s *Semaphore) TryAcquire() bool {
	s.needPermits()
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.take()
}

func (s *Semaphore) needPermits() {
	if s.permits == 0 {
		panic(fault.Misuse("a zero Semaphore was used; make one with NewSemaphore"))
	}
}

func (s *Semaphore) take() bool {
	if s.free == 0 {
		return false
	}
	s.free--
	return true
}

// Release gives a permit back. If no permit has been taken, it panics with [ErrMisuse].
func (s *Semaphore) Release() {
	s.mu.Lock()
	if s.free == s.permits {
		s.mu.Unlock()
		panic(fault.Misuse("Semaphore.Release was called with no permit out; release once for each acquire"))
	}
	next := s.waiters.ClaimFirst(nil)
	if next == nil {
		s.free++
		s.mu.Unlock()
		return
	}
	s.mu.Unlock()
	next.Waiter().Wake(nil)
}

// AcquireEvent returns an event that takes a permit.
func (s *Semaphore) AcquireEvent() Event[struct{}] {
	return Event[struct{}](event.Of[struct{}](&s.op))
}

type permitSource Semaphore

func (s *permitSource) Ready(*event.Branch) bool                 { return s.free > 0 }
func (s *permitSource) Commit(*event.Choice, *event.Branch) bool { return (*Semaphore)(s).take() }
func (s *permitSource) Enqueue(c *event.Choice, b *event.Branch) { c.JoinEmpty(b, &s.waiters) }
