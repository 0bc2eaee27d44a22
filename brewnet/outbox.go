package brewnet

import (
	"context"
	"net"
	"sync"

	"github.com/brew/brew"
	"github.com/brew/brew/internal/event"
	"github.com/brew/brew/internal/fault"
	"github.com/brew/brew/internal/loop"
	"github.com/brew/brew/internal/pool"
	"github.com/brew/brew/internal/sched"
	"github.com/brew/brew/internal/wait"
)

// An Outbox gathers bytes for a connection. Its worker sends them once the fibers
// that are ready have had their turn, so many messages share one system call. An
// idle Outbox has no fiber and no buffer.
//
// Any fiber of that worker may use the Outbox. Messages are sent whole and in
// order. A direct [Conn.Write] never lands inside a message, but it overtakes those
// that are waiting. The connection's write deadline applies to the Outbox too.
type Outbox struct {
	conn   *Conn
	worker *loop.Loop // alone touches the rest
	limit  int

	queue byteQueue
	sent  uint64 // bytes so far

	listed       bool                    // the worker's flusher will come to it
	sending      bool                    // it has a sender
	cancelSender context.CancelCauseFunc // set once that has begun

	ending   bool  // its scope is exiting, so it takes no more
	err      error // why it sends no more
	reported bool  // a call has returned err

	writers event.Permits // keeps waiting Writes in order
	waiters wait.Line     // for any progress
	mu      sync.Mutex    // only because a Line asks for one
}

// NewOutbox returns an Outbox for c that holds up to limit bytes. It belongs to the
// innermost scope of f, and it never closes c.
//
// When that scope exits normally, it waits until everything has been sent. It then
// returns a write error, unless Write or Flush has already done so. So keep c open
// until then: close it in a [brew.Fiber.Defer] made before this call, or leave
// that to [Listener.Serve].
//
// After a failure or a cancel the scope does not wait. It sends what the socket has
// room for and drops the rest. If it drops anything, later writes on c fail.
func NewOutbox(f *brew.Fiber, c *Conn, limit int) *Outbox {
	const op = "NewOutbox"
	core(f).Enter(op)
	needSocket(op, c != nil)
	fault.NeedAtLeast(op, "limit", limit, 1)
	o := &Outbox{conn: c, worker: core(f).Loop(), limit: limit}
	o.writers.Init(1)

	// No cancel interrupts a cleanup, and a peer may never read. So a child does
	// the waiting, between two cleanups. They run newest first.
	scope := f.Spawner()
	f.Finally(func(outcome error) error { return o.end(f, outcome) })
	f.Defer(func() { o.beginEnding(f, scope) })
	return o
}

// Post adds a copy of p, and never parks. It reports false, and adds nothing, if
// that would pass the limit, the connection has failed or the scope has ended. A
// server usually drops such a client.
func (o *Outbox) Post(f *brew.Fiber, p []byte) bool {
	const op = "Outbox.Post"
	core(f).Enter(op)
	o.needOwnWorker(f, op)
	if o.ending || o.err != nil || o.conn.closed.Load() || !o.fits(p) {
		return false
	}
	o.add(core(f), p)
	return true
}

// Write is Post that parks the fiber until there is room. A cancelled Write adds
// nothing. A message longer than the limit waits until the earlier ones have been
// sent, and is then taken whole.
//
// Write returns the error of an earlier send, if one has failed. Once the scope has
// ended, it returns [brew.ErrClosed].
func (o *Outbox) Write(f *brew.Fiber, p []byte) error {
	const op = "Outbox.Write"
	core(f).Checkpoint(op)
	o.needOwnWorker(f, op)
	o.writers.Acquire(core(f), op)
	defer o.writers.Release(o.worker)
	backlog := o.queuedUpTo()
	o.waitUntil(core(f), op, func() bool { return o.ending || o.fits(p) || len(p) > o.limit && o.sent >= backlog })
	switch {
	case o.ending:
		return brew.ErrClosed
	case o.err != nil:
		return o.report()
	case o.conn.closed.Load():
		return o.conn.failure("write", net.ErrClosed)
	}
	o.add(core(f), p)
	return nil
}

// Flush parks the fiber until the socket has taken everything that was added before
// the call. It returns the errors that [Outbox.Write] does. If Flush is cancelled,
// the bytes stay in the Outbox and are still sent.
func (o *Outbox) Flush(f *brew.Fiber) error {
	const op = "Outbox.Flush"
	core(f).Checkpoint(op)
	o.needOwnWorker(f, op)
	if o.ending {
		return brew.ErrClosed
	}
	backlog := o.queuedUpTo()
	o.waitUntil(core(f), op, func() bool { return o.sent >= backlog })
	return o.report()
}

// Len returns how many bytes wait to be sent. Call it on the Outbox's worker.
func (o *Outbox) Len() int { return o.queue.len() }

func (o *Outbox) needOwnWorker(f *brew.Fiber, op string) {
	if core(f).Loop() != o.worker {
		panic(fault.Misuse("%s was called from another worker; send the message to a fiber of the Outbox's worker over a Chan", op))
	}
}

func (o *Outbox) fits(p []byte) bool { return len(p) <= o.limit-o.Len() }

// queuedUpTo returns what sent will be once the present contents have gone.
func (o *Outbox) queuedUpTo() uint64 { return o.sent + uint64(o.Len()) }

func (o *Outbox) add(f *sched.Fiber, p []byte) {
	if len(p) == 0 {
		return
	}
	o.queue.push(p)
	if !o.listed && !o.sending {
		o.listed = true
		pool.Single[flusher](&o.worker.Pools).add(f, o)
	}
}

// waitUntil sends without waiting for the flusher, until done or a failure.
func (o *Outbox) waitUntil(f *sched.Fiber, op string, done func() bool) {
	for o.err == nil && !done() {
		if o.sending {
			o.awaitProgress(f, op)
		} else {
			o.send(f)
		}
	}
}

func (o *Outbox) awaitProgress(f *sched.Fiber, op string) {
	o.mu.Lock()
	f.WaitIn(&o.waiters, &o.mu, op)
}

func (o *Outbox) announceProgress() { wakeAll(&o.waiters, o.worker) }

// report returns the failure, if any, which the scope then need not.
func (o *Outbox) report() error {
	o.reported = o.err != nil
	return o.err
}

// beginEnding stops new messages, and sends the last. On a normal exit it gives the
// scope a child that waits for them.
func (o *Outbox) beginEnding(f *brew.Fiber, scope *brew.Spawner) {
	o.ending = true
	o.announceProgress()
	o.send(core(f))
	if o.sending {
		// After a failure or a cancel the scope refuses the child, and so does not wait.
		_, _ = scope.Brew(f, o.awaitSender, brew.Named("outbox flush"))
	}
}

func (o *Outbox) awaitSender(f *brew.Fiber) error {
	for o.sending {
		o.awaitProgress(core(f), "Outbox.Flush")
	}
	return nil
}

// end stops the sender, if it is still there. It returns a write error that nobody
// has seen, unless the scope has failed or been cancelled anyway.
func (o *Outbox) end(f *brew.Fiber, outcome error) (unseen error) {
	if !o.reported && outcome == nil {
		unseen = o.err
	}
	if o.err == nil && o.sending {
		o.err = brew.ErrClosed
		if o.cancelSender != nil {
			o.cancelSender(brew.ErrClosed)
		}
	}
	_ = o.awaitSender(f) // it only waits
	return unseen
}
