package brewnet

import (
	"container/list"
	"errors"
	"net"

	"github.com/brew/brew"
	"github.com/brew/brew/internal/fault"
	"github.com/brew/brew/internal/loop"
	"github.com/brew/brew/internal/sched"
)

// Serve calls handle for each connection, on a child fiber. It closes the
// connection once the handler and its children have ended. At most limit handlers
// run at once, and further connections wait in the listener's backlog.
//
// A handler's error or panic is logged, and ends only that connection. An error of
// Accept that concerns only one connection is skipped. When descriptors run out,
// Serve logs a warning and tries again after a pause.
//
// After [Listener.Close], Serve waits for the handlers and returns nil. On a
// cancel, or any other error of Accept, it cancels the handlers and leaves the
// listener open.
//
// To use every core, call Serve on one [brew.Thread] for each. Each call has its
// own limit. To keep many idle connections cheaply, see [WhenReadable].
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

// A server is one call of Serve. Only its worker touches it.
type server struct {
	room    *brew.Semaphore
	spawner *brew.Spawner
	idle    *idleSet // nil while it would be empty
}

// A handler is the body of the fibers that serve one connection. It has several in
// a row if it uses [WhenReadable].
type handler struct {
	server *server
	conn   *Conn
	handle func(*brew.Fiber, *Conn) error
	idle   bool // it has no fiber

	// These are set once it has joined the server's idleSet.
	member *list.Element
	resume func(*loop.Loop)
}

func (h *handler) Func() any { return h.handle }

func (h *handler) Run(f *sched.Fiber) error {
	h.idle = false
	defer func() {
		if !h.idle {
			h.end(f)
		}
	}()
	for !h.idle {
		next := h.call(f)
		if next == nil {
			break
		}
		h.handle = next
		h.idle = h.awaitInput((*brew.Fiber)(f))
	}
	return nil
}

// call runs the user's function, and returns the one that is to follow it, if any.
func (h *handler) call(f *sched.Fiber) (next continuation) {
	canceled, failure := f.RunHandler(nil, func() error { //nolint:staticcheck // only Serve's cancel ends a handler
		err := h.handle((*brew.Fiber)(f), h.conn)
		if next, _ = err.(continuation); next != nil { //nolint:errorlint // joined to a failure, it ends the connection
			return nil
		}
		return err
	})
	if failure != nil {
		f.LogFailure("brewnet: handler failed", failure, "remote", h.conn.RemoteAddr())
	}
	if canceled || failure != nil {
		return nil
	}
	return next
}

func (h *handler) end(f *sched.Fiber) {
	h.conn.Close()
	h.server.room.Release()
	if h.member != nil {
		h.server.idle.remove(f, h)
	}
}
