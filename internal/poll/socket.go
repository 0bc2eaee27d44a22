// Package poll lets fibers wait on sockets. It holds what every kind of socket
// has in common, and on Linux the kind that a worker polls itself with epoll.
//
// A method that takes a fiber may park it, and unwinds if a cancel ends the
// wait; it has then had no effect. The caller has called Checkpoint. Any other
// method may be called from anywhere. Errors are bare, for package brewnet to
// wrap in a [net.OpError].
//
// The simulator's sockets also take a nil fiber, and then block the calling
// goroutine.
//
// A socket's lock comes before a poller's, and before a worker's mailbox.
package poll

import (
	"errors"
	"net"
	"time"

	"github.com/brew/brew/internal/loop"
	"github.com/brew/brew/internal/sched"
)

// The names of the waits, as dumps and deadlock reports show them.
const (
	OpRead     = "Conn.Read"
	OpWrite    = "Conn.Write"
	OpAccept   = "Listener.Accept"
	OpReadFrom = "PacketConn.ReadFrom"
	OpWriteTo  = "PacketConn.WriteTo"
)

// ErrWouldBlock is how a call that never waits says that it could not finish.
var ErrWouldBlock = errors.New("the socket is not ready")

// A Socket is what a [Stream] and [Packets] share.
type Socket interface {
	// CheckRead returns an error if the socket is closed or its read deadline has
	// passed. A read itself gives up only after it has looked for input, so call
	// this first, before anything that may yield.
	CheckRead() error
	Close() error
	LocalAddr() net.Addr
	SetReadDeadline(t time.Time) error
	SetWriteDeadline(t time.Time) error
}

// A Stream is a connected socket. One fiber at a time may call its WriteSome,
// TryWrite or CloseWrite.
type Stream interface {
	Socket
	RemoteAddr() net.Addr
	Read(f *sched.Fiber, p []byte) (int, error)
	// AwaitInput waits, as well as this kind of socket can, until a Read would
	// not. If it reports true it has not waited, but will call later when the time
	// comes: once, from anywhere, with the socket's lock held. See
	// [wait.Waiter.Wake] for from. If later is nil, f itself waits.
	AwaitInput(f *sched.Fiber, later func(from *loop.Loop)) (postponed bool)
	// WriteSome writes as much of p as there is room for, and waits only if
	// there is none.
	WriteSome(f *sched.Fiber, p []byte) (int, error)
	// TryWrite is WriteSome that gives [ErrWouldBlock] rather than wait. TLS may
	// have encrypted the start of p by then, so the next write must begin with p.
	TryWrite(f *sched.Fiber, p []byte) (int, error)
	CloseWrite(f *sched.Fiber) error
}

// A Transport is a [Stream] that can carry TLS on a fiber.
type Transport interface {
	Stream
	// CheckWrite is CheckRead for the write deadline.
	CheckWrite() error
	// CloseAfter is Close that first sends as much of last as there is room for.
	CloseAfter(last []byte) error
}

// Packets is a socket for datagrams.
type Packets interface {
	Socket
	ReadFrom(f *sched.Fiber, p []byte) (int, net.Addr, error)
	WriteTo(f *sched.Fiber, p []byte, to net.Addr) (int, error)
}

// An Acceptor is a listening socket.
type Acceptor interface {
	Accept(f *sched.Fiber) (Stream, error)
	Close() error
	LocalAddr() net.Addr
}
