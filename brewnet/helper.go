package brewnet

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"sync"
	"syscall"
	"time"

	"github.com/brew/brew/internal/sched"
)

// longAgo is the deadline that interrupts a call.
var longAgo = time.Unix(1, 0)

// offload runs call on a helper goroutine while f parks, and gives its error
// even if f has been cancelled meanwhile.
func offload(f *sched.Fiber, call func(context.Context) error) error {
	f.Checkpoint("Blocking")
	f.UnwindIfCanceled()
	ctx, cancel := context.WithCancel(f.Values())
	defer cancel()
	job := sched.StartJob(ctx, f, func(ctx context.Context) (struct{}, error) { return struct{}{}, call(ctx) })
	if !job.Await("Blocking") {
		cancel()
	}
	_, err := job.Finish("Blocking")
	return err
}

// prepare is offload for a call that leaves nothing behind if it fails. A cancel
// then unwinds f, whatever the error.
func prepare(f *sched.Fiber, call func(context.Context) error) error {
	err := offload(f, call)
	if err != nil {
		f.CatchUp()
		f.UnwindIfCanceled()
	}
	return err
}

// A foreign socket is a [net.Conn] or a [net.PacketConn].
type foreign interface {
	Close() error
	LocalAddr() net.Addr
	SetDeadline(t time.Time) error
	SetReadDeadline(t time.Time) error
	SetWriteDeadline(t time.Time) error
}

// dispose closes c without waiting. Only a plain socket is sure not to: TLS, for
// one, first writes a farewell, which can take seconds.
func dispose(c foreign) error {
	if _, plain := c.(syscall.Conn); plain {
		return c.Close()
	}
	go c.Close()
	return nil
}

// A helped socket is a foreign one whose calls run on helper goroutines. A cancel
// interrupts such a call with a deadline in the past.
type helped struct {
	socket           foreign
	reading, writing helpedSide

	mu     sync.Mutex // orders the changes of deadline
	closed bool
}

// A helpedSide is one direction of a helped socket.
type helpedSide struct {
	turn        turn // an interruption must hit only the call that it is meant for
	setDeadline func(time.Time) error

	// The socket's lock guards these.
	deadline    time.Time // the user's
	interrupted bool      // longAgo stands in for it
}

// init closes the socket if it is of no use.
func (h *helped) init(socket foreign) error {
	h.socket = socket
	h.reading.setDeadline = socket.SetReadDeadline
	h.writing.setDeadline = socket.SetWriteDeadline
	err := socket.SetDeadline(time.Time{})
	if err == nil || errors.Is(err, net.ErrClosed) || errors.Is(err, io.ErrClosedPipe) {
		return nil // if one end is closed, the first call says so
	}
	dispose(socket) //nolint:errcheck // the first error says more
	return fmt.Errorf("the socket takes no deadline, so a cancel could not interrupt it: %w", err)
}

// do runs call, which gives a count of bytes, in the wait called op. If a cancel
// interrupts it f unwinds, unless some bytes have passed.
func (h *helped) do(f *sched.Fiber, side *helpedSide, op string, call func() (int, error)) (n int, err error) {
	side.turn.take(f, op)
	defer side.turn.pass(f)
	for !h.isClosed() {
		interrupted := false
		err = offload(f, func(ctx context.Context) (err error) {
			interrupted = h.interruptibly(ctx, side, func() { n, err = call() })
			return err
		})
		switch {
		case err != nil && h.isClosed():
			return n, net.ErrClosed
		case !interrupted || !errors.Is(err, os.ErrDeadlineExceeded):
			return n, err
		}
		f.CatchUp() // so that the next offload unwinds
		if n > 0 {
			return n, nil
		}
	}
	return 0, net.ErrClosed
}

// interruptibly runs call, and reports whether the end of ctx interrupted it.
func (h *helped) interruptibly(ctx context.Context, side *helpedSide, call func()) (interrupted bool) {
	over := false
	stop := context.AfterFunc(ctx, func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		if !over {
			side.interrupt()
		}
	})
	defer func() {
		stop()
		h.mu.Lock()
		defer h.mu.Unlock()
		over = true
		interrupted = side.interrupted
		if interrupted && !h.closed {
			side.interrupted = false
			_ = side.setDeadline(side.deadline) // if the socket has failed, the next call says so
		}
	}()
	call()
	return false
}

func (s *helpedSide) interrupt() {
	s.interrupted = true
	_ = s.setDeadline(longAgo) // fails only on a socket whose calls fail too
}

func (h *helped) isClosed() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.closed
}

func (h *helped) Close() error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.closed {
		return net.ErrClosed
	}
	h.closed = true
	h.reading.interrupt()
	h.writing.interrupt()
	return dispose(h.socket)
}

func (h *helped) LocalAddr() net.Addr                { return h.socket.LocalAddr() }
func (h *helped) SetReadDeadline(t time.Time) error  { return h.setDeadline(&h.reading, t) }
func (h *helped) SetWriteDeadline(t time.Time) error { return h.setDeadline(&h.writing, t) }

func (h *helped) setDeadline(side *helpedSide, t time.Time) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.closed {
		return net.ErrClosed
	}
	side.deadline = t
	if side.interrupted {
		return nil
	}
	return side.setDeadline(t)
}
