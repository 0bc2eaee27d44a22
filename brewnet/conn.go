package brewnet

import (
	"cmp"
	"net"
	"runtime"
	"sync/atomic"
	"time"

	"github.com/brew/brew"
	"github.com/brew/brew/internal/event"
	"github.com/brew/brew/internal/poll"
)

// A Conn is a connection. Several fibers may use it at once, on any workers.
type Conn struct {
	stream  poll.Stream
	cleanup runtime.Cleanup

	writing event.Permits // keeps writes apart
	torn    bool          // a write stopped part-way and could not say where; writing guards it

	closed  atomic.Bool
	awaited atomic.Bool // the next Read continues a wait that WhenReadable began in time
}

func newConn(stream poll.Stream) *Conn {
	c := &Conn{stream: stream}
	c.writing.Init(1)
	return c
}

// ownConn is newConn for a stream that nobody else will close.
func ownConn(f *brew.Fiber, stream poll.Stream) *Conn {
	c := newConn(stream)
	c.cleanup = closeWhenUnreachable(f, c, stream)
	return c
}

// Read parks the fiber until there is something to read, and reads up to len(p)
// bytes. It returns [io.EOF] once the peer has finished writing. A cancelled Read
// takes no bytes, so the connection stays usable.
//
// Input that arrives before the deadline or a timeout is read, even if the worker
// is too busy to notice it until later. A deadline that has passed before the call
// fails it, as in package net.
func (c *Conn) Read(f *brew.Fiber, p []byte) (n int, err error) {
	if !c.awaited.Load() || !c.awaited.Swap(false) {
		err = c.stream.CheckRead()
	}
	core(f).CheckpointForInput(poll.OpRead)
	if err == nil {
		n, err = c.stream.Read(core(f), p)
	}
	return n, c.failure("read", err)
}

// Write writes all of p, and parks the fiber while the peer has no room. Writes
// by several fibers do not mix.
//
// A cancel can stop a Write part-way. Later writes then fail, so that the peer
// never sees a new message follow half of an old one. With TLS, they fail after
// any Write that a cancel or the deadline has interrupted.
func (c *Conn) Write(f *brew.Fiber, p []byte) (n int, err error) {
	err = c.write(f, p, &n)
	return n, err
}

// write counts in n, which stays right if a cancel unwinds it.
func (c *Conn) write(f *brew.Fiber, p []byte, n *int) error {
	core(f).Checkpoint(poll.OpWrite)
	c.writing.Acquire(core(f), poll.OpWrite)
	defer c.writing.Release(core(f).Loop())
	if c.isTorn() {
		return c.failure("write", errTorn)
	}
	for {
		written, err := c.stream.WriteSome(core(f), p[*n:])
		*n += written
		c.torn = err == nil && *n < len(p) // stands if the next round unwinds
		if !c.torn {
			return c.failure("write", err)
		}
	}
}

// isTorn gives way to a close, which is the better explanation of a failed write.
func (c *Conn) isTorn() bool { return c.torn && !c.closed.Load() }

// CloseWrite tells the peer that nothing more will be written. It first waits for
// the writes that are under way. The connection can still be read.
func (c *Conn) CloseWrite(f *brew.Fiber) error {
	const op = "Conn.CloseWrite"
	core(f).Checkpoint(op)
	c.writing.Acquire(core(f), op)
	defer c.writing.Release(core(f).Loop())
	return c.failure("close", c.stream.CloseWrite(core(f)))
}

// Close closes the connection. It never waits, and any goroutine may call it.
// Calls that are parked on the connection, and all later ones, give an error that
// matches [net.ErrClosed].
func (c *Conn) Close() error {
	defer c.closed.Store(true)
	c.cleanup.Stop()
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

// SetReadDeadline makes reads fail from t on, with an error that matches
// [os.ErrDeadlineExceeded]. It applies to reads that are already parked. The zero
// time means no deadline. Any goroutine may call it.
func (c *Conn) SetReadDeadline(t time.Time) error {
	c.awaited.Store(false)
	return c.failure("set", c.stream.SetReadDeadline(t))
}

// SetWriteDeadline is [Conn.SetReadDeadline] for writes. A Write that meets the
// deadline returns how many bytes it wrote.
func (c *Conn) SetWriteDeadline(t time.Time) error {
	return c.failure("set", c.stream.SetWriteDeadline(t))
}

// failure ends every call, and so also keeps c from the garbage collector until
// the call is over.
func (c *Conn) failure(op string, err error) error {
	runtime.KeepAlive(c)
	return streamFailure(op, c.stream, err)
}
