package brewnet

// Two kinds of background fiber send for outboxes, and neither lasts. A worker's
// flusher makes one pass over the outboxes that have new bytes, and never parks.
// An outbox whose socket is full gets a sender of its own until it has caught up.

import (
	"errors"

	"github.com/brew/brew"
	"github.com/brew/brew/internal/poll"
	"github.com/brew/brew/internal/sched"
)

// A flusher lists the outboxes of one worker that have bytes to send.
type flusher struct{ outboxes []*Outbox }

// add starts the fiber for the first outbox. It joins the tail of the run queue, so
// the fibers that are ready add their messages before it runs.
func (fl *flusher) add(f *sched.Fiber, o *Outbox) {
	if len(fl.outboxes) == 0 {
		f.SpawnBackground("", fl)
	}
	fl.outboxes = append(fl.outboxes, o)
}

// Func implements [sched.Body].
func (fl *flusher) Func() any { return (*flusher).Run }

// Run implements [sched.Body].
func (fl *flusher) Run(f *sched.Fiber) error {
	for i := 0; i < len(fl.outboxes); i++ { //nolint:intrange // the list grows if Enter runs a drain function that posts
		f.Enter(poll.OpWrite)
		o := fl.outboxes[i]
		o.listed = false
		o.send(f)
	}
	clear(fl.outboxes)
	fl.outboxes = fl.outboxes[:0]
	return nil
}

// send writes what the socket has room for, and leaves the rest to a sender. It
// never parks.
func (o *Outbox) send(f *sched.Fiber) {
	if o.sending || o.Len() == 0 {
		return
	}
	hasPermit := o.conn.writing.TryAcquire()
	if hasPermit && o.sendBatch(f, poll.Stream.TryWrite) {
		o.conn.writing.Release(o.worker)
		return
	}
	// The sender inherits the permit, so that no other write lands inside a message.
	o.sending = true
	f.SpawnBackground("outbox", &sender{outbox: o, hasPermit: hasPermit})
}

// sendBatch writes the present contents, and reports false if write would block.
// The caller has the connection's permit to write.
func (o *Outbox) sendBatch(f *sched.Fiber, write func(poll.Stream, *sched.Fiber, []byte) (int, error)) (over bool) {
	if o.conn.isTorn() {
		o.fail(errTorn)
	}
	for left := o.Len(); left > 0 && o.err == nil; {
		n, err := write(o.conn.stream, f, o.queue.bytes()[:left])
		o.queue.drop(n)
		o.sent += uint64(n)
		left -= n
		o.announceProgress()
		if errors.Is(err, poll.ErrWouldBlock) {
			return false
		}
		if err != nil {
			o.fail(err)
		}
	}
	if o.err != nil {
		o.conn.torn = true
		o.discard()
	}
	return true
}

func (o *Outbox) fail(err error) {
	if o.err == nil {
		o.err = o.conn.failure("write", err)
	}
}

func (o *Outbox) discard() { o.queue.drop(o.Len()) }

// A sender is the body of a fiber that empties one outbox.
type sender struct {
	outbox    *Outbox
	hasPermit bool
}

// Func implements [sched.Body].
func (s *sender) Func() any { return (*sender).Run }

// Run implements [sched.Body].
func (s *sender) Run(f *sched.Fiber) error {
	o := s.outbox
	defer s.end()
	o.cancelSender = (*brew.Fiber)(f).Canceler()
	for o.Len() > 0 && o.err == nil {
		f.Checkpoint(poll.OpWrite)
		if !s.hasPermit {
			o.conn.writing.Acquire(f, poll.OpWrite)
			s.hasPermit = true
		}
		o.sendBatch(f, poll.Stream.WriteSome)
		o.conn.writing.Release(o.worker) // between batches, so that direct writes get their share
		s.hasPermit = false
	}
	return nil
}

func (s *sender) end() {
	o := s.outbox
	if s.hasPermit {
		o.conn.torn = true
		o.conn.writing.Release(o.worker)
	}
	if o.Len() > 0 {
		o.fail(brew.ErrClosed) // it was cancelled
		o.discard()
	}
	o.sending = false
	o.cancelSender = nil
	o.announceProgress()
}
