package poll

import (
	"net"
	"os"
	"sync"
	"time"

	"github.com/brew/brew/internal/sched"
)

// An Endpoint is the part of a socket that fibers wait on. It works like a
// [sync.Cond]: with Mu held, an operation loops over Check, an attempt and Wait.
type Endpoint struct {
	Mu            *sync.Mutex
	Local, Remote net.Addr // never change

	// Mu guards these.
	Reading, Writing Side
	closed           bool
}

// A Side is one direction of an [Endpoint].
type Side struct {
	line     sched.Line
	later    func(*sched.Worker) // stands in for a waiting fiber
	deadline time.Time
}

// The branches of a wait that has a timer.
const (
	signalled = iota
	timedOut
)

// Wake has everybody who waits on s look again. See [sched.Waiter.Wake] for
// from. It runs no code of the user's, so it is safe under the lock.
func (s *Side) Wake(from *sched.Worker) {
	for l := s.line.ClaimFirst(from); l != nil; l = s.line.ClaimFirst(from) {
		l.Waiter().Wake(from)
	}
	if later := s.later; later != nil {
		s.later = nil
		later(from)
	}
}

// Check returns the error that ends any operation on s, or nil. Mu is held.
func (e *Endpoint) Check(s *Side) error {
	switch {
	case e.closed:
		return net.ErrClosed
	case !s.deadline.IsZero() && time.Until(s.deadline) <= 0:
		return os.ErrDeadlineExceeded
	}
	return nil
}

// Wait parks f until s is woken, or until its deadline or a time that is not
// zero has come. It releases Mu meanwhile, and holds it again as it returns or
// unwinds.
func (e *Endpoint) Wait(f *sched.Fiber, s *Side, op string, until time.Time) {
	if until.IsZero() || !s.deadline.IsZero() && s.deadline.Before(until) {
		until = s.deadline
	}
	timed := !until.IsZero()
	waiter := f.Waiter()
	node := sched.NewNode[struct{}](waiter)
	if timed {
		waiter.Begin()
		s.line.PushBranch(&node.Link, signalled)
		waiter.WakeAt(until, timedOut)
	} else {
		s.line.Push(&node.Link)
	}
	e.Mu.Unlock()
	woken := f.Park(op)
	e.Mu.Lock()
	if timed {
		waiter.StopTimer()
	}
	s.line.Remove(&node.Link)
	node.Finish()
	if !woken {
		f.Unwind()
	}
}

// Closed reports whether e has been closed. Mu is held.
func (e *Endpoint) Closed() bool { return e.closed }

// CloseWith marks e as closed, calls release with Mu held, and wakes those who
// wait. It does so once, and from then on gives [net.ErrClosed].
func (e *Endpoint) CloseWith(release func() error) error {
	e.Mu.Lock()
	defer e.Mu.Unlock()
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
