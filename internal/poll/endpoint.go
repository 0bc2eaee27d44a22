package poll

import (
	"context"
	"net"
	"os"
	"sync"
	"time"

	"github.com/brew/brew/internal/loop"
	"github.com/brew/brew/internal/sched"
	"github.com/brew/brew/internal/wait"
)

// An Endpoint is the part of a socket that fibers wait on. It works like a
// [sync.Cond]: an operation holds Mu and calls Retry, and whoever changes the
// socket wakes the [Side] concerned.
type Endpoint struct {
	Mu            *sync.Mutex
	Local, Remote net.Addr // never change

	// Mu guards these.
	Reading, Writing Side
	closed           bool
}

// A Side is one direction of an [Endpoint].
type Side struct {
	line     wait.Line
	later    func(*loop.Loop) // stands in for a waiting fiber
	deadline time.Time
}

// The branches of a wait that has a timer.
const (
	signalled = iota
	timeIsUp
)

// Wake has everybody who waits on s look again. See [wait.Waiter.Wake] for
// from. It runs no code of the user's, so it is safe under the lock.
func (s *Side) Wake(from *loop.Loop) {
	for l := s.line.ClaimFirst(from); l != nil; l = s.line.ClaimFirst(from) {
		l.Waiter().Wake(from)
	}
	if later := s.later; later != nil {
		s.later = nil
		later(from)
	}
}

// expired reports whether the deadline of s has passed.
func (s *Side) expired() bool { return !s.deadline.IsZero() && time.Until(s.deadline) <= 0 }

// Check returns the error that fails a call on s before it begins, or nil. Mu is
// held.
func (e *Endpoint) Check(s *Side) error {
	switch {
	case e.closed:
		return net.ErrClosed
	case s.expired():
		return os.ErrDeadlineExceeded
	}
	return nil
}

// CheckRead implements [Socket].
func (e *Endpoint) CheckRead() error { return e.lockAndCheck(&e.Reading) }

// CheckWrite implements [Transport].
func (e *Endpoint) CheckWrite() error { return e.lockAndCheck(&e.Writing) }

func (e *Endpoint) lockAndCheck(s *Side) error {
	e.Mu.Lock()
	defer e.Mu.Unlock()
	return e.Check(s)
}

// An Attempt tries an operation without waiting, and reports whether that has
// ended it. If not, it may name a time at which to try again unwoken. Last says
// that time is up, so the attempt must not rely on a wake-up that is on its way.
type Attempt func(last bool) (done bool, again time.Time)

// Retry makes attempts until one is done, and waits on s in between. It gives an
// error if e is closed or the deadline passes first. Mu is held.
//
// A busy worker can notice input late. So the reading side makes a last attempt
// after its deadline or a timeout, and input that came in time wins.
func (e *Endpoint) Retry(f *sched.Fiber, s *Side, op string, attempt Attempt) error {
	for timedOut := false; !e.closed; {
		expired := s.expired()
		if expired && s == &e.Writing {
			return os.ErrDeadlineExceeded
		}
		done, again := attempt(expired || timedOut)
		if done {
			return nil
		}
		if timedOut {
			f.UnwindIfCanceled()
		}
		if expired {
			return os.ErrDeadlineExceeded
		}
		if timedOut = !e.park(f, s, op, again); timedOut {
			if s == &e.Writing || !f.TimedOut() {
				f.Unwind()
			}
			f.PostponeCancel()
		}
	}
	return net.ErrClosed
}

// park suspends f, or the calling goroutine if f is nil, until s is woken or its
// deadline or a time that is not zero has come. It releases Mu meanwhile, and
// reports false if a cancel ended the wait.
func (e *Endpoint) park(f *sched.Fiber, s *Side, op string, until time.Time) (woken bool) {
	if until.IsZero() || !s.deadline.IsZero() && s.deadline.Before(until) {
		until = s.deadline
	}
	timed := !until.IsZero()
	waiter := waiterOf(f)
	node := wait.NewNode[struct{}](waiter)
	if timed {
		waiter.Begin()
		s.line.PushBranch(&node.Link, signalled)
		waiter.WakeAt(until, timeIsUp)
	} else {
		s.line.Push(&node.Link)
	}
	e.Mu.Unlock()
	if f != nil {
		woken = f.Park(op)
	} else {
		woken = waiter.Block()
	}
	e.Mu.Lock()
	if timed {
		waiter.StopTimer()
	}
	s.line.Remove(&node.Link)
	node.Finish()
	if f == nil {
		waiter.Release()
	}
	return woken
}

func waiterOf(f *sched.Fiber) *wait.Waiter {
	if f != nil {
		return f.Waiter()
	}
	waiter := wait.GoroutineWaiter(context.Background())
	waiter.Prepare()
	return waiter
}

// Closed reports whether e has been closed. Mu is held.
func (e *Endpoint) Closed() bool { return e.closed }

// CloseWith marks e as closed, calls release with Mu held, and wakes those who
// wait. It does so once, and from then on gives [net.ErrClosed].
func (e *Endpoint) CloseWith(release func() error) error {
	e.Mu.Lock()
	defer e.Mu.Unlock()
	return e.CloseLocked(release)
}

// CloseLocked is CloseWith for a caller that holds Mu.
func (e *Endpoint) CloseLocked(release func() error) error {
	if e.closed {
		return net.ErrClosed
	}
	e.closed = true
	err := release()
	e.Reading.Wake(nil)
	e.Writing.Wake(nil)
	return err
}

// LocalAddr returns the address of this end.
func (e *Endpoint) LocalAddr() net.Addr { return e.Local }

// RemoteAddr returns the address of the other end.
func (e *Endpoint) RemoteAddr() net.Addr { return e.Remote }

// SetReadDeadline sets the deadline of reads, those that are waiting included.
func (e *Endpoint) SetReadDeadline(t time.Time) error { return e.setDeadline(&e.Reading, t) }

// SetWriteDeadline sets the deadline of writes, those that are waiting included.
func (e *Endpoint) SetWriteDeadline(t time.Time) error { return e.setDeadline(&e.Writing, t) }

func (e *Endpoint) setDeadline(s *Side, t time.Time) error {
	e.Mu.Lock()
	defer e.Mu.Unlock()
	if e.closed {
		return net.ErrClosed
	}
	s.deadline = t
	s.Wake(nil)
	return nil
}
