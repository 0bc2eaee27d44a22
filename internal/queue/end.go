package queue

import (
	"github.com/brew/brew/internal/fault"
	"github.com/brew/brew/internal/loop"
	"github.com/brew/brew/internal/wait"
)

// Close stops new items. Senders that are already waiting still get through.
// The first failure that is not nil is kept, until the queue has ended.
func (q *Queue[T]) Close(failure error) {
	var wake wait.Wakeups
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
func (q *Queue[T]) CloseAndRefuse() {
	var wake wait.Wakeups
	q.mu.Lock()
	if q.feed != nil {
		q.feed.ch = nil
		q.stopReader() // it may have an item, which must come before the end
	}
	q.closeAndRefuse(nil, &wake)
	q.mu.Unlock()
	wake.Flush(nil)
}

func (q *Queue[T]) closeAndRefuse(from *loop.Loop, wake *wait.Wakeups) {
	q.closed = true
	q.senders.ClaimAll(from, wake)
	q.announceEnd(from, wake)
}

// Abort ends the queue now, dropping its items.
func (q *Queue[T]) Abort() {
	var wake wait.Wakeups
	q.mu.Lock()
	q.closed = true
	q.aborted = true
	for q.ring.len > 0 {
		var v T
		if counted, why := q.popOldest(&v, fault.ErrClosed); counted {
			q.drop(v, why, &wake)
		}
	}
	q.ring = ring[T]{}
	q.senders.ClaimAll(nil, &wake)
	q.announceEnd(nil, &wake)
	q.mu.Unlock()
	wake.Flush(nil)
}
