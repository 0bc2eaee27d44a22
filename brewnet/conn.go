package brewnet

import (
	"cmp"
	"io"
	"net"
	"sync/atomic"
	"time"

	"github.com/brew/brew"
	"github.com/brew/brew/internal/poll"
)

// A Conn is a connection. Several fibers may use it at once, on any workers.
type Conn struct {
	stream  poll.Stream
	writing turn
	torn    bool // a write stopped half-way without a word; the writing turn guards it
	closed  atomic.Bool
}

// Read parks the fiber until there is something to read, and reads up to len(p)
// bytes. It returns [io.EOF] once the peer has finished writing. A cancelled
// Read takes nothing.
func (c *Conn) Read(f *brew.Fiber, p []byte) (int, error) {
	core(f).Checkpoint(poll.OpRead)
	n, err := c.stream.Read(core(f), p)
	return n, c.failure("read", err)
}

// Write writes all of p, and parks the fiber while the peer has no room. Writes
// by several fibers do not mix.
//
// A Write that is cancelled part-way cannot say how far it came, so later writes
// fail rather than follow half a message. With TLS that goes for any Write that
// is interrupted.
func (c *Conn) Write(f *brew.Fiber, p []byte) (n int, err error) {
	core(f).Checkpoint(poll.OpWrite)
	c.writing.take(core(f), poll.OpWrite)
	defer c.writing.pass(core(f))
	if c.torn && !c.closed.Load() {
		return 0, c.failure("write", errTorn)
	}
	for {
		written, err := c.stream.WriteSome(core(f), p[n:])
		n += written
		c.torn = err == nil && n < len(p) // stands if the next round unwinds
		if !c.torn {
			return n, c.failure("write", err)
		}
	}
}

// CloseWrite tells the peer that nothing more will be written, once the writes
// under way are done. Reading goes on.
func (c *Conn) CloseWrite(f *brew.Fiber) error {
	const op = "Conn.CloseWrite"
	core(f).Checkpoint(op)
	c.writing.take(core(f), op)
	defer c.writing.pass(core(f))
	return c.failure("close", c.stream.CloseWrite(core(f)))
}

// Stream returns the connection as the fiber f sees it, for code such as bufio,
// encoding/json and [io.Copy]. Only f may use the result.
//
// A cancel unwinds through that code, which may lose what it had read so far.
func (c *Conn) Stream(f *brew.Fiber) io.ReadWriter {
	core(f).Enter("Conn.Stream")
	return &fiberStream{c, f}
}

type fiberStream struct {
	conn  *Conn
	fiber *brew.Fiber
}

func (s *fiberStream) Read(p []byte) (int, error)  { return s.conn.Read(s.fiber, p) }
func (s *fiberStream) Write(p []byte) (int, error) { return s.conn.Write(s.fiber, p) }

// Close closes the connection. It never waits, and may be called from anywhere.
// Calls that are parked on the connection, and all later ones, give an error that
// matches [net.ErrClosed].
func (c *Conn) Close() error {
	defer c.closed.Store(true)
	return c.failure("close", c.stream.Close())
}

// LocalAddr returns the address of this end.
func (c *Conn) LocalAddr() net.Addr { return c.stream.LocalAddr() }

// RemoteAddr returns the address of the peer.
func (c *Conn) RemoteAddr() net.Addr { return c.stream.RemoteAddr() }

// SetDeadline sets both the read and the write deadline.
func (c *Conn) SetDeadline(t time.Time) error {
	return cmp.Or(c.SetReadDeadline(t), c.SetWriteDeadline(t))
}

// SetReadDeadline makes reads fail from t on, those that are parked included,
// with an error that matches [os.ErrDeadlineExceeded]. The zero time means never.
// It may be called from anywhere.
func (c *Conn) SetReadDeadline(t time.Time) error {
	return c.failure("set", c.stream.SetReadDeadline(t))
}

// SetWriteDeadline is [Conn.SetReadDeadline] for writes. A Write that meets the
// deadline says how much it wrote.
func (c *Conn) SetWriteDeadline(t time.Time) error {
	return c.failure("set", c.stream.SetWriteDeadline(t))
}

func (c *Conn) failure(op string, err error) error {
	if err == nil {
		return nil
	}
	return failure(op, c.LocalAddr(), c.RemoteAddr(), err)
}
