package memnet

// How plain goroutines use a stream. They run side by side until all of them block,
// so whatever could start a race among them waits for a step of its own.

import (
	"errors"
	"net"
	"os"
	"time"

	"github.com/brew/brew/internal/poll"
)

// A plainUse is the state of a conn that only plain goroutines need.
//
// Their writes do not fail while one of them is still in Read. A real reader would
// fail at the same moment, and gRPC spins until it has. So until then the writes are
// lost, as they are on a real connection whose reset is still on its way.
type plainUse struct {
	readers  int  // how many are in Read
	knowsEnd bool // writes give writeEnd
	lost     int  // bytes that were written after writeEnd was set

	undecided bool // a call of decideLater is on its way
	revealing bool // a call of revealLater is
}

// readPlainly is Read for a plain goroutine. The end of the stream takes a step, as its
// data does, so that the handlers of the last data do not race with the end.
func (c *conn) readPlainly(p []byte) (int, error) {
	c.countReader(1)
	defer c.revealSoon()
	defer c.countReader(-1)
	for {
		available, end := c.awaitData(nil, len(p))
		if len(p) == 0 || errors.Is(end, net.ErrClosed) || errors.Is(end, os.ErrDeadlineExceeded) {
			return 0, end
		}
		if err := c.admitReader(); err != nil {
			return 0, err
		}
		if end != nil {
			c.Mu.Lock()
			c.revealEnd()
			c.Mu.Unlock()
			return 0, end
		}
		if n := c.take(p[:c.network.readSize(nil, available, c.Remote)]); n > 0 {
			return n, nil
		}
	}
}

func (c *conn) countReader(change int) {
	c.Mu.Lock()
	defer c.Mu.Unlock()
	c.plain.readers += change
}

// admitReader is [Network.admit] that a deadline or a Close ends, leaving no step behind.
// net/http starts a Read and interrupts it at once, and either may come first.
func (c *conn) admitReader() error {
	admitted := false
	withdraw := c.network.schedule.Later(Call{Socket: c.id, Op: poll.OpRead}, func() {
		c.Mu.Lock()
		defer c.Mu.Unlock()
		admitted = true
		c.Reading.Wake(nil)
	})
	defer withdraw()
	c.Mu.Lock()
	defer c.Mu.Unlock()
	return c.Retry(nil, &c.Reading, poll.OpRead, func(bool) (bool, time.Time) { return admitted, time.Time{} })
}

// writePlainly is send for a plain goroutine, which may neither decide nor wait.
// The data takes its place in the stream, and arrives only after decideLater.
func (c *conn) writePlainly(p []byte) int {
	c.Mu.Lock()
	if c.writeEnd != nil {
		c.plain.lost += len(p)
		c.Mu.Unlock()
		c.revealSoon()
		return len(p)
	}
	n, first := c.deliver(nil, p, time.Time{}), !c.plain.undecided
	c.plain.undecided = true
	c.Mu.Unlock()
	if first {
		c.network.schedule.Later(Call{Socket: c.id, Op: poll.OpWrite}, c.decideLater)
	}
	return n
}

// decideLater settles what becomes of the writes of plain goroutines so far.
func (c *conn) decideLater() {
	delay := c.network.delay(nil, "a write", c.Remote)
	fate := c.network.reset(nil, c.Remote)

	c.Mu.Lock()
	defer c.Mu.Unlock()
	c.plain.undecided = false
	if fate == resetBefore {
		c.peer.incoming.dropUndecided()
		c.tellPeer(func() { c.peer.readEnd = nil }) // a close that followed the data is lost with it
	}
	c.peer.incoming.decide(time.Now().Add(delay))
	c.peer.Reading.Wake(nil)
	if fate != noReset {
		c.reset()
	}
}

// revealSoon asks for a call of revealLater, if writes are being lost.
func (c *conn) revealSoon() {
	c.Mu.Lock()
	ask := c.plain.lost > 0 && !c.plain.knowsEnd && !c.plain.revealing
	if ask {
		c.plain.revealing = true
	}
	c.Mu.Unlock()
	if ask {
		c.network.schedule.Later(Call{Socket: c.id, Op: "the failure of " + poll.OpWrite}, c.revealLater)
	}
}

// revealLater makes writes fail, unless a reader has still to learn of the end.
func (c *conn) revealLater() {
	c.Mu.Lock()
	defer c.Mu.Unlock()
	c.plain.revealing = false
	if c.plain.readers == 0 {
		c.revealEnd()
	}
}

// revealEnd makes the writes of plain goroutines fail, if those of fibers do. Mu is held.
func (c *conn) revealEnd() {
	if c.writeEnd != nil {
		c.plain.knowsEnd = true
		c.Writing.Wake(nil)
	}
}
