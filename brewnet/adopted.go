package brewnet

// A call on an adopted socket runs on a goroutine, and only a deadline in the past
// can interrupt it. That is harder than it sounds, because of TLS and whatever
// wraps it: a Write may read, a Read may write, and an interrupted Write breaks
// the connection for good. So:
//
//   - A cancelled Write interrupts both sides. A Read that it disturbs starts again.
//   - A cancelled Read interrupts both sides too, unless a Write is under way.
//   - A cancelled call that still goes on after stubbornTime interrupts everything.

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"sync"
	"time"

	"github.com/brew/brew/internal/event"
	"github.com/brew/brew/internal/sched"
)

const (
	// lastChance is how long a goroutine gets to find input once time is up. It may
	// have had no processor until then, and a net.Conn cannot be asked without waiting.
	lastChance = time.Millisecond

	stubbornTime = 250 * time.Millisecond
)

// longAgo is the deadline that interrupts a call.
var longAgo = time.Unix(1, 0)

// A foreign socket is a [net.Conn] or a [net.PacketConn].
type foreign interface {
	Close() error
	LocalAddr() net.Addr
	SetDeadline(t time.Time) error
	SetReadDeadline(t time.Time) error
	SetWriteDeadline(t time.Time) error
}

// adopted is what the two kinds of foreign socket share.
type adopted struct {
	socket           foreign
	reading, writing adoptedSide

	mu     sync.Mutex // orders the changes of deadline
	closed bool
}

// An adoptedSide is one direction of an adopted socket.
type adoptedSide struct {
	permit      event.Permits // one call at a time, so that a cancel hits only its own
	setDeadline func(time.Time) error

	// The socket's lock guards these.
	deadline time.Time // the user's
	applied  time.Time // the one that the socket has
	state    callState
}

func (s *adoptedSide) init(setDeadline func(time.Time) error) {
	s.permit.Init(1)
	s.setDeadline = setDeadline
}

// A callState describes the call that is under way on a side.
type callState struct {
	running     bool
	canceled    bool
	timedOut    bool      // the cancel is a timeout
	stubborn    bool      // it has outlasted its cancel by stubbornTime
	interrupted bool      // longAgo has been its deadline, for whatever reason
	lastChance  time.Time // the deadline of its last attempt
}

// init closes the socket if it is of no use.
func (a *adopted) init(socket foreign) error {
	a.socket = socket
	a.reading.init(socket.SetReadDeadline)
	a.writing.init(socket.SetWriteDeadline)
	err := socket.SetDeadline(time.Time{})
	if err == nil || errors.Is(err, net.ErrClosed) || errors.Is(err, io.ErrClosedPipe) {
		return nil // if one end is closed, the first call says so
	}
	dispose(socket) //nolint:errcheck // the first error says more
	return fmt.Errorf("the socket takes no deadline, so a cancel could not interrupt it: %w", err)
}

// call runs fn, which gives a count of bytes, in the wait called op. If a cancel
// interrupts it f unwinds, unless some bytes have passed.
func (a *adopted) call(f *sched.Fiber, side *adoptedSide, op string, fn func() (int, error)) (int, error) {
	side.permit.Acquire(f, op)
	defer side.permit.Release(f.Loop())
	for !a.isClosed() {
		f.UnwindIfCanceled()
		n, interrupted, err := a.attempt(f, side, op, fn)
		switch {
		case err != nil && a.isClosed():
			return n, net.ErrClosed
		case !interrupted || !isTimeout(err):
			return n, err
		case n > 0:
			return n, nil
		}
	}
	return 0, net.ErrClosed
}

// attempt runs fn once on a goroutine, and returns when fn has ended.
func (a *adopted) attempt(f *sched.Fiber, side *adoptedSide, op string, fn func() (int, error)) (n int, interrupted bool, err error) {
	mayBeLate := side == &a.reading && !f.Loop().IsVirtual()
	a.update(func() { side.state = callState{running: true} })
	job := sched.StartJob(context.Background(), f, func(context.Context) (int, error) {
		defer a.update(func() {
			interrupted = side.state.interrupted
			side.state = callState{}
		})
		n, err := fn()
		if mayBeLate && n == 0 && isTimeout(err) && a.grantLastChance() {
			return fn()
		}
		return n, err
	})
	if !job.Await(op) {
		defer a.interrupt(side, f.TimedOut()).Stop()
	}
	n, err = job.Finish(op)
	return n, interrupted, err
}

// grantLastChance moves the read deadline ahead if it is time that has ended the
// read, and reports whether it did.
func (a *adopted) grantLastChance() (granted bool) {
	a.update(func() {
		read := &a.reading.state
		if granted = read.timedOut || !read.interrupted; granted {
			read.lastChance = time.Now().Add(lastChance)
		}
	})
	return granted
}

// interrupt ends the call on side, and returns the timer that insists on it.
func (a *adopted) interrupt(side *adoptedSide, timedOut bool) *time.Timer {
	a.update(func() {
		side.state.canceled = side.state.running
		side.state.timedOut = timedOut
	})
	return time.AfterFunc(stubbornTime, func() {
		a.update(func() {
			if side.state.canceled {
				side.state.stubborn = true
				a.writing.applied = time.Time{} // the CloseWrite of TLS sets a deadline of its own
			}
		})
	})
}

// update makes a change under the lock, and gives the socket the deadlines that
// follow from it.
func (a *adopted) update(change func()) {
	a.mu.Lock()
	defer a.mu.Unlock()
	change()
	_ = a.applyDeadlines() // if the socket has failed, its calls say so
}

func (a *adopted) applyDeadlines() error {
	read, write := a.reading.state, a.writing.state
	readBy, writeBy := a.reading.deadline, a.writing.deadline
	switch {
	case !a.closed && !read.lastChance.IsZero():
		readBy = read.lastChance
	case a.closed || read.canceled || write.canceled:
		readBy = longAgo
		a.reading.state.interrupted = true
	}
	if a.closed || write.canceled || read.canceled && (!write.running || read.stubborn) {
		writeBy = longAgo
		a.writing.state.interrupted = true
	}
	return cmp.Or(a.reading.apply(readBy), a.writing.apply(writeBy))
}

func (s *adoptedSide) apply(deadline time.Time) error {
	if deadline.Equal(s.applied) {
		return nil
	}
	s.applied = deadline
	return s.setDeadline(deadline)
}

func (a *adopted) isClosed() bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.closed
}

func (a *adopted) CheckRead() error {
	a.mu.Lock()
	defer a.mu.Unlock()
	switch deadline := a.reading.deadline; {
	case a.closed:
		return net.ErrClosed
	case !deadline.IsZero() && time.Until(deadline) <= 0:
		return os.ErrDeadlineExceeded
	}
	return nil
}

func (a *adopted) Close() error {
	wasClosed := false
	a.update(func() { wasClosed, a.closed = a.closed, true })
	if wasClosed {
		return net.ErrClosed
	}
	return dispose(a.socket)
}

func (a *adopted) LocalAddr() net.Addr                { return a.socket.LocalAddr() }
func (a *adopted) SetReadDeadline(t time.Time) error  { return a.setDeadline(&a.reading, t) }
func (a *adopted) SetWriteDeadline(t time.Time) error { return a.setDeadline(&a.writing, t) }

func (a *adopted) setDeadline(side *adoptedSide, t time.Time) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.closed {
		return net.ErrClosed
	}
	side.deadline = t
	return a.applyDeadlines()
}
