// Package queue is the one bounded queue under brew.Chan and package inbox.
//
// Invariants, all under Queue.mu, and apart from waiters that have been claimed
// elsewhere and not yet left:
//
//   - Receivers wait only while there is no item, and senders only while there
//     is no room. An item goes straight to a waiting receiver, and room straight
//     to a waiting sender, so neither line can be overtaken.
//   - The queue has ended once it is closed and holds no item. From then on all
//     three lines are empty.
//
// Waiters are woken, and the drop function called, after the lock is released.
// Functions that take a worker use it as [wait.Waiter.Wake] does.
package queue

import (
	"errors"
	"sync"
	"sync/atomic"

	"github.com/brew/brew/internal/event"
	"github.com/brew/brew/internal/fault"
	"github.com/brew/brew/internal/loop"
	"github.com/brew/brew/internal/wait"
)

// ErrFull is the error that package inbox exports.
var ErrFull = errors.New("inbox: full")

// Names are what the waits on a queue are called.
type Names struct {
	Send, Recv, RecvBatch                   string
	SendEvent, RecvEvent, NextEvent, Closed string
}

// NamesFor returns the names for a queue that users know as kind.
func NamesFor(kind string) *Names {
	return &Names{
		Send:      kind + ".Send",
		Recv:      kind + ".Recv",
		RecvBatch: kind + ".RecvBatch",
		SendEvent: kind + ".SendEvent",
		RecvEvent: kind + ".RecvEvent",
		NextEvent: kind + ".NextEvent",
		Closed:    kind + ".Closed",
	}
}

// A Queue is a bounded FIFO queue with waiting senders and receivers.
type Queue[T any] struct {
	mu        sync.Mutex
	ring      ring[T]
	withdrawn int // items in the ring that no longer count
	capacity  int
	receivers wait.Line
	senders   wait.Line
	closed    bool
	aborted   bool
	accepted  uint64
	dropped   uint64
	watchers  wait.Line // for the end
	failure   error

	// Hints for [event.Op.Hint].
	mayRecv, mayNext, mayHaveEnded atomic.Bool

	names      *Names
	interestOf func(T) *Interest    // nil unless items can be withdrawn
	onDrop     func(v T, why error) // may be nil
	feed       *feed[T]             // nil unless the queue follows a Go channel

	sendOp, recvOp               event.Op
	nextOp, endedOp, endedWithOp atomic.Pointer[event.Op]
}

// Init readies a zero Queue.
func (q *Queue[T]) Init(capacity int, names *Names) {
	q.capacity = capacity
	q.names = names
	q.sendOp.Init(names.SendEvent, &q.mu, (*sendSource[T])(q))
	q.initOp(&q.recvOp, names.RecvEvent, (*recvSource[T])(q), &q.mayRecv)
}

// Names returns the names of the queue's waits. It panics on a zero Queue.
func (q *Queue[T]) Names() *Names {
	q.NeedInit()
	return q.names
}

// NeedInit panics on a zero Queue.
func (q *Queue[T]) NeedInit() {
	if q.names == nil {
		panicZero()
	}
}

//go:noinline
func panicZero() {
	panic(fault.Misuse("a zero Chan, Inbox or Calls was used; make one with NewChan, New or NewCalls"))
}

// OnDrop has fn called with each accepted item that is not received.
func (q *Queue[T]) OnDrop(fn func(v T, why error)) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.onDrop = fn
}

// Status is the state of a queue at one instant.
type Status struct {
	Len, Cap          int
	Accepted, Dropped uint64
	Failure           error
	Aborted           bool
}

// Status returns the queue's state.
func (q *Queue[T]) Status() Status {
	q.mu.Lock()
	defer q.mu.Unlock()
	return Status{q.len(), q.capacity, q.accepted, q.dropped, q.failure, q.aborted}
}

func (q *Queue[T]) len() int { return q.ring.len - q.withdrawn }

func (q *Queue[T]) ended() bool { return q.closed && q.len() == 0 }

// put accepts *v if a receiver is waiting or there is room. The caller wakes
// the receiver, if any.
func (q *Queue[T]) put(v *T, from *loop.Loop) (receiver *wait.Waiter, ok bool) {
	if !q.receivers.Empty() {
		if l := q.receivers.ClaimFirst(from); l != nil {
			wait.NodeOf[T](l).Value = *v
			l.OK = true
			q.accepted++
			return l.Waiter(), true
		}
	}
	if q.len() >= q.capacity {
		return nil, false
	}
	*q.ring.add() = *v
	q.accepted++
	q.hintItem()
	return nil, true
}

// hintItem follows whatever may give an empty queue an item or a waiting sender.
func (q *Queue[T]) hintItem() {
	event.Raise(&q.mayRecv)
	event.Raise(&q.mayNext)
}

// take moves the next item to *dst, if there is one. If it reports false but has
// added to wake, the caller must flush that and try again.
func (q *Queue[T]) take(dst *T, from *loop.Loop, wake *wait.Wakeups) bool {
	var ok bool
	switch {
	case q.ring.len == 0:
		return !q.senders.Empty() && q.admit(dst, from, wake)
	case q.interestOf != nil:
		ok = q.popWanted(dst, wake)
	default:
		q.ring.popInto(dst)
		ok = true
	}
	if !q.senders.Empty() && q.len() < q.capacity {
		var v T
		if q.admit(&v, from, wake) {
			*q.ring.add() = v
		}
	}
	if q.closed {
		q.announceEnd(from, wake)
	} else if q.feed != nil {
		q.startReader()
	}
	return ok
}

// admit moves the item of the first waiting sender to *dst.
func (q *Queue[T]) admit(dst *T, from *loop.Loop, wake *wait.Wakeups) bool {
	l := q.senders.ClaimFirst(from)
	if l == nil {
		return false
	}
	*dst = wait.NodeOf[T](l).Value
	l.OK = true
	q.accepted++
	wake.Add(l.Waiter())
	return true
}

// announceEnd wakes those who wait for the end, if it has come.
func (q *Queue[T]) announceEnd(from *loop.Loop, wake *wait.Wakeups) {
	if q.ended() {
		event.Raise(&q.mayNext)
		event.Raise(&q.mayHaveEnded)
		q.receivers.ClaimAll(from, wake)
		q.watchers.ClaimAll(from, wake)
		if q.feed != nil {
			q.feed.onEnd()
		}
	}
}

// drop arranges for v to be passed to the drop function.
func (q *Queue[T]) drop(v T, why error, wake *wait.Wakeups) {
	if onDrop := q.onDrop; onDrop != nil {
		wake.Defer(func() { onDrop(v, why) })
	}
}
