package brewnet

import (
	"context"
	"errors"
	"net"
	"slices"
	"syscall"
	"time"

	"github.com/brew/brew"
	"github.com/brew/brew/internal/sched"
)

// How long Serve waits while the system is short of something.
const (
	firstBackoff = 5 * time.Millisecond
	lastBackoff  = time.Second
)

// shortages are the errors of Accept that pass once connections are closed.
var shortages = []syscall.Errno{
	syscall.EMFILE, syscall.ENFILE, syscall.ENOBUFS, syscall.ENOMEM,
	10024, 10055, // WSAEMFILE and WSAENOBUFS, on Windows
}

// Serve calls handle for each connection, on a child fiber, and then closes the
// connection. It runs at most limit at once, and accepts none before it has room.
// A handler's error or panic is logged, and ends that connection only. When
// descriptors run out Serve logs a warning, and tries again after a pause.
//
// After [Listener.Close] it returns nil, once the handlers have ended. A cancel,
// or any other error of Accept, cancels them and leaves the listener open.
//
// To use every core, call Serve on one [brew.Thread] for each. Each call has its
// own limit.
func (l *Listener) Serve(f *brew.Fiber, limit int, handle func(*brew.Fiber, *Conn) error) error {
	const op = "Listener.Serve"
	core(f).Enter(op)
	sched.NeedAtLeast(op, "limit", limit, 1)
	sched.NeedFunc(op, handle != nil)
	s := &server{handle: handle, room: brew.NewSemaphore(limit)}
	return f.Scope(func() error {
		for {
			s.room.Acquire(f)
			conn, err := l.acceptPatiently(f)
			if errors.Is(err, net.ErrClosed) {
				return nil
			}
			if err != nil {
				return err
			}
			core(f).Spawn(&handler{server: s, conn: conn}, sched.Options{Kind: sched.Brew})
		}
	})
}

// acceptPatiently is Accept that sits out a shortage.
func (l *Listener) acceptPatiently(f *brew.Fiber) (*Conn, error) {
	for backoff := firstBackoff; ; backoff = min(2*backoff, lastBackoff) {
		conn, err := l.Accept(f)
		if errno, ok := errors.AsType[syscall.Errno](err); !ok || !slices.Contains(shortages, errno) {
			return conn, err
		}
		if backoff == firstBackoff {
			core(f).Logger().Warn("brewnet: cannot accept for now", "err", err)
		}
		f.Select(brew.After(backoff).Into(nil), l.closed.Opened().Into(nil))
	}
}

type server struct {
	handle func(*brew.Fiber, *Conn) error
	room   *brew.Semaphore
}

// A handler is the body of the fiber that serves one connection.
type handler struct {
	server *server
	conn   *Conn
}

func (h *handler) Func() any { return h.server.handle }

func (h *handler) Run(fiber *sched.Fiber) error {
	defer h.server.room.Release()
	defer h.conn.Close()
	f := (*brew.Fiber)(fiber)
	if err := f.Contained(func() error { return h.server.handle(f, h.conn) }); err != nil {
		h.report(f, err)
	}
	return nil
}

func (h *handler) report(f *brew.Fiber, err error) {
	_, panicked := errors.AsType[*brew.PanicError](err)
	if panicked || !errors.Is(err, context.Canceled) || f.Cause() == nil {
		core(f).LogFailure("brewnet: handler failed", err, "remote", h.conn.RemoteAddr())
	}
}
