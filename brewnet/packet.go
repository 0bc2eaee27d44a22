package brewnet

import (
	"cmp"
	"net"
	"runtime"
	"time"

	"github.com/brew/brew"
	"github.com/brew/brew/internal/poll"
)

// A PacketConn is a socket for datagrams. Several fibers may use it at once, on
// any workers.
type PacketConn struct {
	packets poll.Packets
	cleanup runtime.Cleanup
}

// ReadFrom parks the fiber until a datagram comes, copies it into p and returns
// its sender. The part that does not fit in p is dropped. Cancels and deadlines
// work as for [Conn.Read].
func (c *PacketConn) ReadFrom(f *brew.Fiber, p []byte) (n int, from net.Addr, err error) {
	err = c.packets.CheckRead()
	core(f).CheckpointForInput(poll.OpReadFrom)
	if err == nil {
		n, from, err = c.packets.ReadFrom(core(f), p)
	}
	return n, from, c.failure("read", err)
}

// WriteTo sends p as one datagram. The address is a [*net.UDPAddr] or a
// [*net.UnixAddr], such as one from [PacketConn.ReadFrom].
func (c *PacketConn) WriteTo(f *brew.Fiber, p []byte, to net.Addr) (int, error) {
	core(f).Checkpoint(poll.OpWriteTo)
	n, err := c.packets.WriteTo(core(f), p, to)
	return n, failure("write", c.LocalAddr(), to, err)
}

// Close is like [Conn.Close].
func (c *PacketConn) Close() error {
	c.cleanup.Stop()
	return c.failure("close", c.packets.Close())
}

// LocalAddr returns the address of the socket.
func (c *PacketConn) LocalAddr() net.Addr { return c.packets.LocalAddr() }

// SetDeadline sets both the read and the write deadline.
func (c *PacketConn) SetDeadline(t time.Time) error {
	return cmp.Or(c.SetReadDeadline(t), c.SetWriteDeadline(t))
}

// SetReadDeadline is like [Conn.SetReadDeadline].
func (c *PacketConn) SetReadDeadline(t time.Time) error {
	return c.failure("set", c.packets.SetReadDeadline(t))
}

// SetWriteDeadline is like [Conn.SetWriteDeadline].
func (c *PacketConn) SetWriteDeadline(t time.Time) error {
	return c.failure("set", c.packets.SetWriteDeadline(t))
}

func (c *PacketConn) failure(op string, err error) error {
	return failure(op, c.LocalAddr(), nil, err)
}
