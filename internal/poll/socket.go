// Package poll lets fibers wait on sockets. It holds what every kind of socket
// has in common, and on Linux the kind that a worker polls itself with epoll.
//
// A method that takes a fiber may park it, and unwinds if a cancel ends the
// wait; it has then had no effect. The caller has called Checkpoint. Any other
// method may be called from anywhere. Errors are bare, for package brewnet to
// wrap in a [net.OpError].
//
// A socket's lock comes before a poller's, and before a worker's mailbox.
package poll

import (
	"net"
	"time"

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

// A Socket is what a [Stream] and [Packets] share.
type Socket interface {
	Close() error
	LocalAddr() net.Addr
	SetReadDeadline(t time.Time) error
	SetWriteDeadline(t time.Time) error
}

// A Stream is a connected socket.
type Stream interface {
	Socket
	RemoteAddr() net.Addr
	Read(f *sched.Fiber, p []byte) (int, error)
	// AwaitInput waits, as well as this kind of socket can, until a Read would
	// not. If it reports true it has not waited, but will call later when the time
	// comes: once, from anywhere, with the socket's lock held. See
	// [sched.Waiter.Wake] for from.
	AwaitInput(f *sched.Fiber, later func(from *sched.Worker)) (postponed bool)
	// WriteSome writes as much of p as there is room for, and waits only if
	// there is none. One fiber at a time may call it or CloseWrite.
	WriteSome(f *sched.Fiber, p []byte) (int, error)
	CloseWrite(f *sched.Fiber) error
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
