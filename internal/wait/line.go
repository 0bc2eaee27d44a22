package wait

import (
	"sync"

	"github.com/brew/brew/internal/loop"
)

// solo is the branch of a wait that has only one line, or only a timer.
const solo = -1

// maxSpareNodes bounds the list that NewNode searches. A wider choice allocates.
const maxSpareNodes = 128

// A Link is a waiter's place in a [Line]: the part of a [Node] that has no
// type parameter.
type Link struct {
	next, prev *Link
	waiter     *Waiter
	node       interface{ Finish() bool } // the *Node[T] that it is part of
	ticket     uint32
	branch     int32
	linked     bool

	// Quiet is set by a waiter that does not want to hear of a close.
	Quiet bool
	// OK is set by the claimer if the operation took place.
	OK bool
}

// A Node carries a value to or from a waiter.
type Node[T any] struct {
	Link
	Value T
}

// NewNode returns a node that belongs to w until [Node.Finish] or
// [Link.Recycle]. Each waiter keeps its nodes, so waiting does not allocate.
func NewNode[T any](w *Waiter) *Node[T] {
	for at := &w.spare; *at != nil; at = &(*at).next {
		if n, ok := (*at).node.(*Node[T]); ok {
			*at = n.next
			n.next = nil
			w.spares--
			return n
		}
	}
	n := new(Node[T])
	n.waiter = w
	n.node = n
	return n
}

// NodeOf returns the node that l is part of, or nil if it has another type.
func NodeOf[T any](l *Link) *Node[T] {
	n, _ := l.node.(*Node[T])
	return n
}

// Finish recycles a node that is in no line, and returns what its OK was.
func (n *Node[T]) Finish() (ok bool) {
	var zero T
	n.Value = zero
	ok = n.OK
	n.recycle()
	return ok
}

// Recycle is [Node.Finish] for a caller that does not know the type.
func (l *Link) Recycle() { l.node.Finish() }

func (l *Link) recycle() {
	l.Quiet = false
	l.OK = false
	w := l.waiter
	if w.spares == maxSpareNodes {
		w.spare, w.spares = nil, 0
	}
	l.next = w.spare
	w.spare = l
	w.spares++
}

// Waiter returns the waiter that l belongs to.
func (l *Link) Waiter() *Waiter { return l.waiter }

// claim tries to settle the wait in favour of l, which the caller has just
// taken from its line and whose lock it holds. See [Waiter.Wake] for from.
func (l *Link) claim(from *loop.Loop) bool {
	w := l.waiter
	if l.branch == solo && w.loop == from && from != nil {
		// The only rival is a cancel, which would run on this very worker and
		// leaves a fiber alone once it has been woken.
		return w.tickets.Load() == l.ticket
	}
	if w.outside != nil && w.outside.ctx.Err() != nil || w.Watching && w.Subject.(contextWatcher).ContextHasEnded() {
		return false
	}
	if !w.claim(l.ticket) {
		return false
	}
	w.Won = l.branch
	return true
}

// A Line is a FIFO queue of waiters. Its owner guards it with a lock.
type Line struct {
	head, tail *Link
}

// Empty reports whether nobody stands in the line. Those who do may have been
// claimed elsewhere.
func (q *Line) Empty() bool { return q.head == nil }

// Push begins a wait that stands in this line alone, with l at the end.
func (q *Line) Push(l *Link) {
	l.waiter.Begin()
	q.PushBranch(l, solo)
}

// PushBranch puts l at the end, as one branch of its waiter's current wait.
func (q *Line) PushBranch(l *Link, branch int32) {
	l.ticket = l.waiter.ticket
	l.branch = branch
	l.linked = true
	l.prev = q.tail
	if q.tail == nil {
		q.head = l
	} else {
		q.tail.next = l
	}
	q.tail = l
}

// Remove takes l out, unless a claimer that lost has done so.
func (q *Line) Remove(l *Link) {
	if !l.linked {
		return
	}
	if l.prev == nil {
		q.head = l.next
	} else {
		l.prev.next = l.next
	}
	if l.next == nil {
		q.tail = l.prev
	} else {
		l.next.prev = l.prev
	}
	l.next = nil
	l.prev = nil
	l.linked = false
}

// ClaimFirst removes and returns the first link whose wait it can claim, or
// nil. The caller must wake its waiter, and not touch it after that.
func (q *Line) ClaimFirst(from *loop.Loop) *Link {
	for l := q.head; l != nil; l = q.head {
		q.Remove(l)
		if l.claim(from) {
			return l
		}
	}
	return nil
}

// ClaimAll empties the line, and adds all to wake who are not Quiet.
func (q *Line) ClaimAll(from *loop.Loop, wake *Wakeups) {
	for l := q.head; l != nil; l = q.head {
		q.Remove(l)
		if !l.Quiet && l.claim(from) {
			wake.Add(l.waiter)
		}
	}
}

// Withdraw takes l out of the line, which mu guards, and recycles it.
func (q *Line) Withdraw(mu *sync.Mutex, l *Link) {
	mu.Lock()
	q.Remove(l)
	mu.Unlock()
	l.Recycle()
}
