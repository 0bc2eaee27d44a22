package brewnet

import (
	"context"
	"net"

	"github.com/brew/brew"
	"github.com/brew/brew/internal/fault"
	"github.com/brew/brew/internal/sched"
)

// A handshaker is a connection like [*crypto/tls.Conn].
type handshaker interface {
	HandshakeContext(ctx context.Context) error
}

// Adopt lets fibers use a connection from elsewhere, whose calls then run on
// helper goroutines. The connection must support deadlines, by which a cancel
// interrupts it. From now on use only the result.
//
// If c is a [*crypto/tls.Conn], Adopt finishes its handshake. It then clears the
// deadlines of c. If it fails or is cancelled, it closes c.
func Adopt(f *brew.Fiber, c net.Conn) (*Conn, error) {
	const op = "Adopt"
	core(f).Enter(op)
	needSocket(op, c != nil)
	if secure, ok := c.(handshaker); ok {
		if err := shakeHands(core(f), c, secure); err != nil {
			return nil, err
		}
	}
	stream, err := adoptStream(c)
	if err != nil {
		return nil, failure("adopt", c.LocalAddr(), c.RemoteAddr(), err)
	}
	return &Conn{stream: stream}, nil
}

// shakeHands closes c unless its handshake succeeds.
func shakeHands(f *sched.Fiber, c net.Conn, secure handshaker) error {
	begun := false
	defer func() {
		if !begun {
			dispose(c) //nolint:errcheck // a cancel is unwinding
		}
	}()
	return prepare(f, func(ctx context.Context) error {
		begun = true
		return handshakeOrClose(ctx, c, secure)
	})
}

func handshakeOrClose(ctx context.Context, c net.Conn, secure handshaker) error {
	err := secure.HandshakeContext(ctx)
	if err != nil {
		c.Close()
	}
	return err
}

// AdoptListener lets fibers use a listener from elsewhere. Its connections are
// adopted as by [Adopt]. From now on use only the result, and be sure to close
// it: after a cancelled Accept, a goroutine keeps waiting for the next connection.
//
// On a TLS listener, handshakes run side by side before Accept or Serve sees the
// connection, so a slow one holds up no other. Up to 1,024 may be under way. One
// that fails, or takes more than ten seconds, is logged as a warning and skipped.
func AdoptListener(f *brew.Fiber, l net.Listener) (*Listener, error) {
	const op = "AdoptListener"
	core(f).Enter(op)
	needSocket(op, l != nil)
	return &Listener{acceptor: adoptAcceptor(l)}, nil
}

// AdoptPacketConn is [Adopt] for a datagram socket, such as one that has joined
// a multicast group.
func AdoptPacketConn(f *brew.Fiber, c net.PacketConn) (*PacketConn, error) {
	const op = "AdoptPacketConn"
	core(f).Enter(op)
	needSocket(op, c != nil)
	packets, err := adoptPackets(c)
	if err != nil {
		return nil, failure("adopt", c.LocalAddr(), nil, err)
	}
	return &PacketConn{packets: packets}, nil
}

func needSocket(op string, ok bool) {
	if !ok {
		panic(fault.Misuse("%s was given nil; check the error of the call that was to open the socket", op))
	}
}
