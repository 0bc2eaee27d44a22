package brewnet

import (
	"container/list"
	"errors"
	"log/slog"
	"net"
	"slices"
	"syscall"
	"time"

	"github.com/brew/brew"
	"github.com/brew/brew/internal/fault"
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
// own limit. To hold many idle connections cheaply, see [WhenReadable].
func (l *Listener) Serve(f *brew.Fiber, limit int, handle func(*brew.Fiber, *Conn) error) error {
	const op = "Listener.Serve"
	core(f).Enter(op)
	fault.NeedAtLeast(op, "limit", limit, 1)
	fault.NeedFunc(op, handle != nil)
	return f.Scope(func() error {
		s := &server{room: brew.NewSemaphore(limit), spawner: f.Spawner()}
		for {
			s.room.Acquire(f)
			conn, err := l.acceptPatiently(f)
			if errors.Is(err, net.ErrClosed) {
				return nil
			}
			if err != nil {
				return err
			}
			core(f).Spawn(&handler{server: s, conn: conn, handle: handle}, sched.Options{Kind: sched.Brew})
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
			core(f).Log(slog.LevelWarn, "brewnet: cannot accept for now", "err", err)
		}
		f.Select(brew.After(backoff).Into(nil), l.closed.Opened().Into(nil))
	}
}

// A server is one call of Serve. Only its worker touches it.
type server struct {
	room    *brew.Semaphore
	spawner *brew.Spawner
	lounge  *lounge // nil while it would be empty
}

// A handler is the body of the fiber that serves one connection.
type handler struct {
	server *server
	conn   *Conn
	handle func(*brew.Fiber, *Conn) error
	idle   bool // it has no fiber

	// These are set once it is a member of the lounge.
	seat   *list.Element
	recall func(*sched.Worker)
}

func (h *handler) Func() any { return h.handle }

func (h *handler) Run(fiber *sched.Fiber) error {
	h.idle = false
	defer func() {
		if !h.idle {
			h.end(fiber)
		}
	}()
	f := (*brew.Fiber)(fiber)
	for !h.idle {
		_, err := fiber.RunHandler(nil, func() error { return h.handle(f, h.conn) }) //nolint:staticcheck // no context cancels it
		next, goesOn := err.(continuation)                                           //nolint:errorlint // joined to a failure, it ends the connection
		if !goesOn {
			h.report(f, err)
			break
		}
		h.handle = next
		h.idle = h.postpone(f)
	}
	return nil
}

func (h *handler) end(f *sched.Fiber) {
	h.conn.Close()
	h.server.room.Release()
	if h.seat != nil {
		h.server.lounge.dismiss(f, h)
	}
}

func (h *handler) report(f *brew.Fiber, err error) {
	if err != nil {
		core(f).LogFailure("brewnet: handler failed", err, "remote", h.conn.RemoteAddr())
	}
}
