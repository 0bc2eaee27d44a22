package queue

import (
	"context"

	"github.com/brew/brew/internal/fault"
	"github.com/brew/brew/internal/wait"
)

// An Interest says for how long an item is wanted, and lets it be withdrawn from the middle of the queue in constant
// time. The item stays in the ring, uncounted, until it reaches the front or
// the ring is swept.
type Interest struct {
	// Context ends when the item is no longer wanted.
	Context context.Context

	queued bool // guarded by the queue's lock
}

// AllowWithdrawal makes the items of a new queue withdrawable. Such a queue is fed
// only by [Queue.Post].
func (q *Queue[T]) AllowWithdrawal(interestOf func(T) *Interest) { q.interestOf = interestOf }

// Withdraw drops v for the given reason, if it is still queued.
func (q *Queue[T]) Withdraw(v T, why error) {
	var wake wait.Wakeups
	q.mu.Lock()
	if interest := q.interestOf(v); interest.queued {
		interest.queued = false
		q.withdrawn++
		if q.withdrawn > q.ring.len/2 {
			q.ring.deleteFunc(func(v T) bool { return !q.interestOf(v).queued })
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
func (q *Queue[T]) popOldest(dst *T, why error) (counted bool, reason error) {
	q.ring.popInto(dst)
	if q.interestOf == nil {
		return true, why
	}
	interest := q.interestOf(*dst)
	if !interest.queued {
		q.withdrawn--
		return false, nil
	}
	interest.queued = false
	if interest.Context.Err() != nil {
		return true, fault.ContextError(interest.Context)
	}
	return true, why
}

// popWanted moves the oldest item to *dst, unless its context has ended. Then it
// drops that item and reports false, so that a drop function which panics cannot
// lose the next.
func (q *Queue[T]) popWanted(dst *T, wake *wait.Wakeups) bool {
	for q.ring.len > 0 {
		var v T
		counted, why := q.popOldest(&v, nil)
		if !counted {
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
