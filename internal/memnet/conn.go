package memnet

import (
	"bytes"
	"cmp"
	"io"
	"net"
	"os"
	"syscall"
	"time"

	"github.com/brew/brew/internal/loop"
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
	process  *Process
	id       int
	peer     *conn
	incoming transit
	readEnd  error // what a read gives after the incoming data
	writeEnd error // what a write gives

	// What c has sent while its peer was out of reach, in order.
	held      []func()
	heldBytes int

	plain plainUse
}

func (p *Process) newConn(local, remote net.Addr) *conn {
	n := p.network
	c := &conn{Endpoint: poll.Endpoint{Mu: &n.mu, Local: local, Remote: remote}, network: n, process: p}
	c.id = n.register(c)
	return c
}

func (c *conn) Read(f *sched.Fiber, p []byte) (int, error) {
	if f == nil {
		return c.readPlainly(p)
	}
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

func (c *conn) AwaitInput(f *sched.Fiber, _ func(*loop.Loop)) (postponed bool) {
	_, _ = c.awaitData(f, 1) // the Read that follows meets the same error
	return false
}

// awaitData returns how many bytes, up to limit, a read could take.
func (c *conn) awaitData(f *sched.Fiber, limit int) (n int, err error) {
	c.Mu.Lock()
	defer c.Mu.Unlock()
	ended := c.Retry(f, &c.Reading, poll.OpRead, func(bool) (done bool, again time.Time) {
		n = c.incoming.arrived(limit)
		if limit > 0 && c.incoming.empty() {
			err = c.readEnd
		}
		return limit == 0 || n > 0 || err != nil, c.incoming.nextDue()
	})
	return n, cmp.Or(ended, err)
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
	if f == nil {
		return c.writePlainly(p), nil
	}
	return c.send(f, p)
}

func (c *conn) TryWrite(f *sched.Fiber, p []byte) (int, error) {
	c.Mu.Lock()
	err := cmp.Or(c.Check(&c.Writing), c.writeEnd)
	if err == nil && c.room(f) == 0 {
		err = poll.ErrWouldBlock
	}
	c.Mu.Unlock()
	if err != nil || len(p) == 0 {
		return 0, err
	}
	return c.send(f, p)
}

// send decides what becomes of a write, and sends as much of p as fits.
func (c *conn) send(f *sched.Fiber, p []byte) (int, error) {
	delay := c.network.delay(f, "a write", c.Remote)
	fate := c.network.reset(f, c.Remote)

	c.Mu.Lock()
	defer c.Mu.Unlock()
	if fate != noReset {
		defer c.reset()
	}
	if fate == resetBefore {
		return 0, os.NewSyscallError("write", syscall.ECONNRESET)
	}
	return c.deliver(f, p, time.Now().Add(delay)), nil
}

// room returns how many more bytes the peer's buffer takes from f. Mu is held.
func (c *conn) room(f *sched.Fiber) int {
	used := c.peer.incoming.size + c.heldBytes
	if f == nil {
		if c.writeEnd != nil {
			used = c.plain.lost
		}
		return max(0, plainBufferSize-used)
	}
	return max(0, bufferSize-used)
}

// deliver puts as much of p as fits on its way, and returns how much. Mu is held.
func (c *conn) deliver(f *sched.Fiber, p []byte, due time.Time) int {
	if !c.reachesPeer() {
		data := bytes.Clone(p[:min(len(p), c.room(f))])
		c.heldBytes += len(data)
		c.tellPeer(func() {
			c.heldBytes -= len(data)
			c.deliver(nil, data, time.Now()) // the larger buffer takes all that was held
		})
		return len(data)
	}
	if c.peer.Closed() { // the writer learns of it only from the answer
		c.endWrites(syscall.EPIPE)
		return len(p)
	}
	n := min(len(p), c.room(f))
	if n > 0 {
		in := &c.peer.incoming
		in.parcels = append(in.parcels, parcel{data: bytes.Clone(p[:n]), due: due})
		in.size += n
		c.peer.Reading.Wake(nil)
	}
	return n
}

// awaitRoom returns nil once some of size bytes can be written.
func (c *conn) awaitRoom(f *sched.Fiber, size int) error {
	c.Mu.Lock()
	defer c.Mu.Unlock()
	ended := c.Retry(f, &c.Writing, poll.OpWrite, func(bool) (bool, time.Time) {
		return c.writeError(f) != nil || size == 0 || c.room(f) > 0, time.Time{}
	})
	return cmp.Or(ended, c.writeError(f))
}

// writeError returns what a write of f gives. Mu is held.
func (c *conn) writeError(f *sched.Fiber) error {
	if f == nil && !c.plain.knowsEnd {
		return nil
	}
	return c.writeEnd
}

func (c *conn) CloseWrite(*sched.Fiber) error {
	c.Mu.Lock()
	defer c.Mu.Unlock()
	if c.Closed() {
		return net.ErrClosed
	}
	c.endWrites(syscall.EPIPE)
	c.revealEnd()
	c.tellPeer(func() { c.peer.endReads(io.EOF) })
	return nil
}

func (c *conn) owner() *Process { return c.process }
func (c *conn) Close() error    { return c.CloseWith(c.release) }
func (c *conn) shut()           { _ = c.CloseLocked(c.release) }

func (c *conn) CloseAfter(last []byte) error {
	return c.CloseWith(func() error {
		if c.writeEnd == nil && len(last) > 0 {
			c.deliver(nil, last, time.Now())
		}
		return c.release()
	})
}

// release resets the connection if data has arrived that nobody read.
func (c *conn) release() error {
	if c.incoming.arrived(1) > 0 {
		c.reset()
	} else if !c.incoming.empty() {
		c.tellPeer(func() { c.peer.endWrites(syscall.EPIPE) })
	}
	c.tellPeer(func() {
		c.peer.endReads(io.EOF)
		delete(c.network.sockets, c.id)
	})
	if c.process.crashed {
		delete(c.network.sockets, c.id)
		c.peer.incoming.dropUndecided() // it never left the machine
	}
	c.incoming = transit{}
	return nil
}

func (c *conn) reachesPeer() bool { return c.process.reaches(c.peer.process.Machine) }

// tellPeer calls do, which changes the peer, as soon as that is within reach.
func (c *conn) tellPeer(do func()) {
	if c.reachesPeer() {
		do()
	} else {
		c.held = append(c.held, do)
	}
}

// settle sends what c has held back, if it now can. A machine that has crashed
// since the connection was made answers with a reset.
func (c *conn) settle() {
	if !c.reachesPeer() {
		return
	}
	if c.peer.process.crashed {
		c.breakOff()
	}
	held := c.held
	c.held = nil
	for _, do := range held {
		do()
	}
}

// reset breaks the connection. What has been sent can still be read.
func (c *conn) reset() {
	c.breakOff()
	c.tellPeer(c.peer.breakOff)
}

func (c *conn) breakOff() {
	c.endReads(os.NewSyscallError("read", syscall.ECONNRESET))
	c.endWrites(syscall.ECONNRESET)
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
