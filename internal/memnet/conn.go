package memnet

import (
	"bytes"
	"io"
	"net"
	"os"
	"syscall"
	"time"

	"github.com/brew/brew/internal/poll"
	"github.com/brew/brew/internal/sched"
)

// A conn is one end of a stream, and behaves as TCP does on Linux.
//
// It wakes fibers as from outside, even those of the same worker: when a real
// socket's wake-up lands is a matter of chance too.
type conn struct {
	poll.Endpoint
	network  *Network
	peer     *conn
	incoming transit
	readEnd  error // what a read gives after the incoming data
	writeEnd error // what a write gives
}

func (n *Network) connect(from, to net.Addr) (client, server *conn) {
	client = &conn{Endpoint: poll.Endpoint{Mu: &n.mu, Local: from, Remote: to}, network: n}
	server = &conn{Endpoint: poll.Endpoint{Mu: &n.mu, Local: to, Remote: from}, network: n, peer: client}
	client.peer = server
	return client, server
}

func (c *conn) Read(f *sched.Fiber, p []byte) (int, error) {
	for {
		available, err := c.awaitData(f, len(p))
		if available == 0 {
			return 0, err
		}
		size := c.network.readSize(f, available, c.Remote)
		if n := c.take(p[:size]); n > 0 {
			return n, nil
		}
	}
}

func (c *conn) AwaitInput(f *sched.Fiber, _ func(*sched.Worker)) (postponed bool) {
	_, _ = c.awaitData(f, 1) // the Read that follows meets the same error
	return false
}

// awaitData returns how many bytes, up to limit, a read could take.
func (c *conn) awaitData(f *sched.Fiber, limit int) (int, error) {
	c.Mu.Lock()
	defer c.Mu.Unlock()
	for {
		if err := c.Check(&c.Reading); err != nil || limit == 0 {
			return 0, err
		}
		if n := c.incoming.arrived(limit); n > 0 {
			return n, nil
		}
		if c.incoming.empty() && c.readEnd != nil {
			return 0, c.readEnd
		}
		c.Wait(f, &c.Reading, poll.OpRead, c.incoming.nextDue())
	}
}

// take reads what is still there now that the lock was released.
func (c *conn) take(p []byte) int {
	c.Mu.Lock()
	defer c.Mu.Unlock()
	n := c.incoming.arrived(len(p))
	c.incoming.fill(p[:n])
	c.peer.Writing.Wake(nil)
	return n
}

func (c *conn) WriteSome(f *sched.Fiber, p []byte) (int, error) {
	if err := c.awaitRoom(f, len(p)); err != nil || len(p) == 0 {
		return 0, err
	}
	delay := c.network.delay(f, "a write", c.Remote)
	fate := c.network.reset(f, c.Remote)

	c.Mu.Lock()
	defer c.Mu.Unlock()
	if fate != noReset {
		defer c.reset()
	}
	switch {
	case fate == resetBefore:
		return 0, os.NewSyscallError("write", syscall.ECONNRESET)
	case c.peer.Closed(): // the writer learns of it only from the answer
		c.endWrites(syscall.EPIPE)
		return len(p), nil
	}
	in := &c.peer.incoming
	n := min(len(p), bufferSize-in.size)
	in.parcels = append(in.parcels, parcel{data: bytes.Clone(p[:n]), due: time.Now().Add(delay)})
	in.size += n
	c.peer.Reading.Wake(nil)
	return n, nil
}

// awaitRoom returns nil once some of size bytes can be written.
func (c *conn) awaitRoom(f *sched.Fiber, size int) error {
	c.Mu.Lock()
	defer c.Mu.Unlock()
	for {
		if err := c.Check(&c.Writing); err != nil {
			return err
		}
		if c.writeEnd != nil || size == 0 || c.peer.incoming.size < bufferSize {
			return c.writeEnd
		}
		c.Wait(f, &c.Writing, poll.OpWrite, time.Time{})
	}
}

func (c *conn) CloseWrite(*sched.Fiber) error {
	c.Mu.Lock()
	defer c.Mu.Unlock()
	if c.Closed() {
		return net.ErrClosed
	}
	c.endWrites(syscall.EPIPE)
	c.peer.endReads(io.EOF)
	return nil
}

// Close resets the connection if data has arrived that nobody read.
func (c *conn) Close() error {
	return c.CloseWith(func() error {
		if c.incoming.arrived(1) > 0 {
			c.reset()
		} else if !c.incoming.empty() {
			c.peer.endWrites(syscall.EPIPE)
		}
		c.peer.endReads(io.EOF)
		c.incoming = transit{}
		return nil
	})
}

// reset breaks the connection. What has been sent can still be read.
func (c *conn) reset() {
	for _, end := range []*conn{c, c.peer} {
		end.endReads(os.NewSyscallError("read", syscall.ECONNRESET))
		end.endWrites(syscall.ECONNRESET)
	}
}

func (c *conn) endReads(err error) {
	if c.readEnd == nil {
		c.readEnd = err
		c.Reading.Wake(nil)
	}
}

func (c *conn) endWrites(errno syscall.Errno) {
	if c.writeEnd == nil {
		c.writeEnd = os.NewSyscallError("write", errno)
		c.Writing.Wake(nil)
	}
}
