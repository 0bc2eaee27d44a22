package queue

import (
	"context"

	"github.com/brew/brew/internal/sched"
)

// A Ticket lets an item be withdrawn from the middle of the queue in constant
// time. The item stays in the ring, uncounted, until it reaches the front or
// the ring is swept.
type Ticket struct {
	// Context ends when the item is no longer wanted.
	Context context.Context

	queued bool // guarded by the queue's lock
}

// UseTickets makes the items of a new queue withdrawable. Such a queue is fed
// only by [Queue.Post].
func (q *Queue[T]) UseTickets(ticketOf func(T) *Ticket) { q.ticketOf = ticketOf }

// Withdraw drops v for the given reason, if it is still queued.
func (q *Queue[T]) Withdraw(v T, why error) {
	var wake sched.Wakeups
	q.mu.Lock()
	if ticket := q.ticketOf(v); ticket.queued {
		ticket.queued = false
		q.withdrawn++
		if q.withdrawn > q.ring.len/2 {
			q.ring.deleteFunc(func(v T) bool { return !q.ticketOf(v).queued })
			q.withdrawn = 0
		}
		q.drop(v, why, &wake)
		q.announceEnd(nil, &wake)
	}
	q.mu.Unlock()
	wake.Flush(nil)
}

// popOldest moves the front of the ring to *dst, and reports whether that still
// counted as queued. It returns the error of the item's context if that has
// ended, and otherwise why.
func (q *Queue[T]) popOldest(dst *T, why error) (held bool, reason error) {
	q.ring.popInto(dst)
	if q.ticketOf == nil {
		return true, why
	}
	ticket := q.ticketOf(*dst)
	if !ticket.queued {
		q.withdrawn--
		return false, nil
	}
	ticket.queued = false
	if ticket.Context.Err() != nil {
		return true, sched.ContextError(ticket.Context)
	}
	return true, why
}

// popWanted moves the oldest item to *dst, unless its context has ended. Then it
// drops that item and reports false, so that a drop function which panics cannot
// lose the next.
func (q *Queue[T]) popWanted(dst *T, wake *sched.Wakeups) bool {
	for q.ring.len > 0 {
		var v T
		held, why := q.popOldest(&v, nil)
		if !held {
			continue
		}
		if why != nil {
			q.drop(v, why, wake)
			return false
		}
		*dst = v
		return true
	}
	return false
}
