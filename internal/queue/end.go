package queue

import "github.com/brew/brew/internal/sched"

// Close stops new items. Senders that are already waiting still get through.
// The first failure that is not nil is kept, until the queue has ended.
func (q *Queue[T]) Close(failure error) {
	var wake sched.Wakeups
	q.mu.Lock()
	if q.failure == nil && !q.ended() {
		q.failure = failure
	}
	q.closed = true
	q.announceEnd(nil, &wake)
	q.mu.Unlock()
	wake.Flush(nil)
}

// CloseAndRefuse closes the queue and turns away the senders that are waiting.
// It first adds last, whatever the capacity.
func (q *Queue[T]) CloseAndRefuse(last ...T) {
	var wake sched.Wakeups
	q.mu.Lock()
	for i := range last {
		if receiver, ok := q.put(&last[i], nil); !ok {
			*q.ring.add() = last[i]
			q.hintItem()
		} else if receiver != nil {
			wake.Add(receiver)
		}
	}
	q.closed = true
	q.senders.ClaimAll(nil, &wake)
	q.announceEnd(nil, &wake)
	q.mu.Unlock()
	wake.Flush(nil)
}

// Abort ends the queue now, dropping its items.
func (q *Queue[T]) Abort() {
	var wake sched.Wakeups
	q.mu.Lock()
	q.closed = true
	q.aborted = true
	for q.ring.len > 0 {
		var v T
		if held, why := q.popOldest(&v, sched.ErrClosed); held {
			q.drop(v, why, &wake)
		}
	}
	q.ring = ring[T]{}
	q.senders.ClaimAll(nil, &wake)
	q.announceEnd(nil, &wake)
	q.mu.Unlock()
	wake.Flush(nil)
}
