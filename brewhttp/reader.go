package brewhttp

import (
	"io"
	"time"
)

// A reader reads the body of a request or of a response through an adapter. It
// reads into a buffer of its own, so a cancelled Read loses nothing.
type reader struct {
	direction
	source io.Reader

	// While the direction is busy, these belong to the call.
	buffer []byte
	unread []byte // the part of buffer that no caller has taken

	leastRead int        // how much to ask the source for, if the caller wants less
	excluded  *direction // no read starts while this is busy; may be nil

	closedWith error         // what Read returns once the reader is closed
	closing    chan struct{} // closed with the reader; made when a goroutine needs it
}

func (r *reader) read(c caller, p []byte) (n int, err error) {
	if !c.isFiber {
		if r.closing == nil {
			r.closing = make(chan struct{})
		}
		c.giveUp = r.closing
	}
	for err == nil {
		switch {
		case r.closedWith != nil:
			return 0, r.closedWith
		case r.busy():
			err = c.await(&r.direction)
		case len(r.unread) > 0 || r.err != nil || len(p) == 0:
			return r.take(p)
		case r.excluded != nil && r.excluded.busy():
			err = c.await(r.excluded)
		default:
			err = r.fill(c, len(p))
		}
	}
	return 0, err
}

// fill reads from the source once.
func (r *reader) fill(c caller, wanted int) error {
	if err := c.checkCancel(); err != nil {
		return err
	}
	size := min(max(wanted, r.leastRead), bufferSize)
	if len(r.buffer) < size {
		r.buffer = make([]byte, size)
	}
	return c.run(&r.direction, func() error {
		n, err := r.source.Read(r.buffer[:size])
		r.unread = r.buffer[:n]
		return err
	})
}

// take hands over what has been read. The source's error comes with the last byte.
func (r *reader) take(p []byte) (int, error) {
	n := copy(p, r.unread)
	r.unread = r.unread[n:]
	if len(r.unread) > 0 {
		return n, nil
	}
	return n, r.err
}

// closeWith makes every Read fail with err, even one that a goroutine is waiting
// in. It leaves the source alone. The caller holds the adapter's lock.
func (r *reader) closeWith(err error) {
	if r.closedWith != nil {
		return
	}
	r.closedWith = err
	if r.closing != nil {
		close(r.closing)
	}
}

// awaitFailingRead waits for a read whose request's context has ended. Such a read
// is usually about to fail, but need not be, so the wait is short.
func awaitFailingRead(done <-chan struct{}) {
	select {
	case <-done:
	case <-time.After(100 * time.Millisecond):
	}
}
