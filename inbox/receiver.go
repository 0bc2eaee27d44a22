package inbox

import (
	"iter"

	"github.com/brew/brew"
	"github.com/brew/brew/internal/fault"
	"github.com/brew/brew/internal/queue"
	"github.com/brew/brew/internal/sched"
)

var (
	// ErrFull is the error of a call that was refused or evicted for want of room.
	ErrFull = queue.ErrFull

	// ErrClosed says that the inbox accepts nothing more. It is [brew.ErrClosed].
	ErrClosed = brew.ErrClosed
)

// WhenFull says which item a full inbox drops. Zero is not a policy.
type WhenFull int

const (
	// DropNewest refuses the item that does not fit.
	DropNewest WhenFull = iota + 1
	// DropOldest evicts the item that has waited longest.
	DropOldest
)

// Stats are the counters of an inbox at one instant.
type Stats struct {
	Len      int    // items queued
	Cap      int    // the most that it holds
	Accepted uint64 // items ever let in
	Dropped  uint64 // evictions, and refusals for want of room
}

// receiver is the receiving and closing side, which Inbox and Calls share.
type receiver[T any] struct {
	q        queue.Queue[T]
	whenFull queue.WhenFull
}

func (r *receiver[T]) init(op string, capacity int, policy WhenFull, names *queue.Names) {
	fault.NeedAtLeast(op, "capacity", capacity, 1)
	switch policy {
	case DropNewest:
		r.whenFull = queue.Refuse
	case DropOldest:
		r.whenFull = queue.Evict
	default:
		panic(fault.Misuse("%s was given the policy %d; pass DropNewest or DropOldest", op, policy))
	}
	r.q.Init(capacity, names)
}

// Recv takes the oldest item, and parks the fiber until there is one. It reports false once
// the inbox is closed and drained. Err then says whether the inbox failed.
func (r *receiver[T]) Recv(f *brew.Fiber) (T, bool) { return r.q.Recv((*sched.Fiber)(f), false) }

// RecvBatch parks the fiber until there is an item. It then takes as many queued items as fit
// in the slice into, which must not be empty. It returns how many it took, which is 0 once
// the inbox is closed and drained.
func (r *receiver[T]) RecvBatch(f *brew.Fiber, into []T) int {
	return r.q.RecvBatch((*sched.Fiber)(f), into)
}

// All yields items until the inbox is closed and drained.
func (r *receiver[T]) All(f *brew.Fiber) iter.Seq[T] { return r.q.All((*sched.Fiber)(f)) }

// RecvEvent returns an event that takes an item. Once the inbox is closed and drained, the
// event is never ready.
func (r *receiver[T]) RecvEvent() brew.Event[T] { return brew.Event[T](r.q.RecvEvent()) }

// Closed returns an event that is ready once the inbox is closed and drained. Its value is
// the inbox's failure, or nil.
func (r *receiver[T]) Closed() brew.Event[error] { return brew.Event[error](r.q.EndedWith()) }

// NextEvent returns an event that takes an item. Once the inbox is closed and drained, the
// event gives the inbox's failure instead, or [ErrClosed] if there is none.
func (r *receiver[T]) NextEvent() brew.Event[brew.Result[T]] {
	return brew.Event[brew.Result[T]](queue.NextEvent[brew.Result[T]](&r.q))
}

// Close stops new items. The receiver still gets the queued items, and the items of senders
// that are already waiting. A second Close does nothing.
func (r *receiver[T]) Close() { r.q.Close(nil) }

// Fail closes the inbox with a failure, which the receiver learns from Err. Only the first
// failure is kept. A Fail after a Close still counts, unless the inbox has been drained by
// then. With a nil error, Fail is the same as Close.
func (r *receiver[T]) Fail(err error) { r.q.Close(err) }

// Abort closes the inbox and drops the queued items. Waiting sends and queued calls fail with
// [ErrClosed]. Err still returns the failure of an earlier Fail.
func (r *receiver[T]) Abort() { r.q.Abort() }

// Err returns the error given to Fail, or nil.
func (r *receiver[T]) Err() error { return r.q.Status().Failure }

// Dropped counts the evictions, and the refusals for want of room.
func (r *receiver[T]) Dropped() uint64 { return r.q.Status().Dropped }

// Len returns the number of items queued.
func (r *receiver[T]) Len() int { return r.q.Status().Len }

// Cap returns the capacity.
func (r *receiver[T]) Cap() int { return r.q.Status().Cap }

// Stats returns the counters, for a metrics exporter.
func (r *receiver[T]) Stats() Stats {
	s := r.q.Status()
	return Stats{Len: s.Len, Cap: s.Cap, Accepted: s.Accepted, Dropped: s.Dropped}
}
