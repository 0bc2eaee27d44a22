package brew

import (
	"fmt"
	"sync"

	"github.com/brew/brew/internal/fault"
	"github.com/brew/brew/internal/sched"
	"github.com/brew/brew/internal/wait"
)

// A Mutex guards a value across parks, or across workers. The fibers of one worker need
// no lock for an update that does not park.
//
// Waiters get the mutex in the order they came. The zero value guards a zero T. A Mutex
// must not be copied.
type Mutex[T any] struct {
	lock  fiberLock
	value T
}

// NewMutex returns a mutex that guards v.
func NewMutex[T any](v T) *Mutex[T] { return &Mutex[T]{value: v} }

// With locks the mutex, calls fn with the guarded value, and unlocks. The function fn may
// park.
//
// A panic in fn may leave the value half updated, so it poisons the mutex for good. Every
// waiting or later With then panics with an error that matches [ErrPoisoned].
//
// A cancel unlocks the mutex without poisoning it. If an update parks half-way, put it
// under [Fiber.Shield].
func (m *Mutex[T]) With(f *Fiber, fn func(*T)) {
	fault.NeedFunc("Mutex.With", fn != nil)
	m.lock.acquire(f.core())
	returned := false
	defer func() {
		if returned {
			m.lock.release(f.core(), nil)
			return
		}
		f.core().PassOn(recover(), func(panicked error) { m.lock.release(f.core(), panicked) })
	}()
	fn(&m.value)
	returned = true
}

// fiberLock is the part of a Mutex that has no type parameter.
type fiberLock struct {
	mu      sync.Mutex
	holder  *sched.Fiber
	waiters wait.Line
	poison  error // never changes once set
}

func (l *fiberLock) acquire(f *sched.Fiber) {
	const op = "Mutex.With"
	f.Checkpoint(op)
	l.mu.Lock()
	holder, poison := l.holder, l.poison
	switch {
	case poison != nil:
		l.mu.Unlock()
		panic(poison)
	case holder == f:
		l.mu.Unlock()
		panic(fault.Misuse("Mutex.With was called by the fiber that holds it; pass on the pointer that the outer With gave"))
	case holder == nil:
		l.holder = f
		l.mu.Unlock()
	default:
		f.Waiter().Subject = l
		granted := f.WaitIn(&l.waiters, &l.mu, op)
		f.Waiter().Subject = nil
		if !granted {
			panic(l.poison)
		}
	}
}

// release hands the lock to the first waiter, or poisons it after a panic.
func (l *fiberLock) release(f *sched.Fiber, panicked error) {
	f.Loop().ReadMail()
	var wake wait.Wakeups
	l.mu.Lock()
	l.holder = nil
	if p, ok := fault.PanicIn(panicked); ok {
		l.poison = fmt.Errorf("%w by a panic at %s:%d; its value may be half updated, so replace it", ErrPoisoned, p.File, p.Line)
		l.waiters.ClaimAll(f.Loop(), &wake)
	} else if next := l.waiters.ClaimFirst(f.Loop()); next != nil {
		next.OK = true
		l.holder = sched.FiberOf(next.Waiter())
		wake.Add(next.Waiter())
	}
	l.mu.Unlock()
	wake.Flush(f.Loop())
}

// Holder names the holder, for reports of deadlocks.
func (l *fiberLock) Holder() *sched.Fiber {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.holder
}
