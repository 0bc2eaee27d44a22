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

// Adopt lets fibers use a connection that another package has opened. Each of its
// calls then runs on a goroutine while the fiber parks. A cancel interrupts such a
// call by setting a deadline, so c must support deadlines. From now on use only
// the result, and not c.
//
// If c is a [*crypto/tls.Conn], Adopt finishes its handshake. Adopt then clears the
// deadlines of c. If Adopt fails or is cancelled, it closes c.
//
// For TLS over TCP or a Unix socket, [DialTLS] and [ListenTLS] are faster.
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
	return newConn(stream), nil
}

// shakeHands closes c unless its handshake succeeds.
func shakeHands(f *sched.Fiber, c net.Conn, secure handshaker) error {
	begun := false
	defer func() {
		if !begun {
			dispose(c) //nolint:errcheck // a cancel is unwinding
		}
	}()
	return offload(f, "Adopt", func(ctx context.Context) error {
		begun = true
		return handshakeOrClose(ctx, c, secure)
	})
}

func handshakeOrClose(ctx context.Context, c net.Conn, secure handshaker) error {
	succeeded := false
	defer func() {
		if !succeeded { // one of the user's callbacks may have panicked
			c.Close()
		}
	}()
	err := secure.HandshakeContext(ctx)
	succeeded = err == nil
	return err
}

// AdoptListener lets fibers use a listener that another package has opened. Its
// connections are adopted as by [Adopt]. From now on use only the result, and be
// sure to close it: after a cancelled Accept, a goroutine keeps waiting for the
// next connection.
//
// The handshakes of a TLS listener run side by side, within the bounds of
// [ListenTLS]. They begin only while a fiber is in Accept. Each runs on a goroutine,
// so the callbacks of the configuration may block.
func AdoptListener(f *brew.Fiber, l net.Listener) (*Listener, error) {
	const op = "AdoptListener"
	core(f).Enter(op)
	needSocket(op, l != nil)
	acceptor := adoptAcceptor(l)
	acceptor.onVirtualTime = core(f).Loop().IsVirtual()
	return newListener(f, acceptor), nil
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
