package queue

import (
	"iter"

	"github.com/brew/brew/internal/fault"
	"github.com/brew/brew/internal/sched"
	"github.com/brew/brew/internal/wait"
)

// TryRecv takes an item if that needs no wait.
func (q *Queue[T]) TryRecv() (v T, ok bool) {
	var wake wait.Wakeups
	q.mu.Lock()
	if q.feed != nil {
		q.pollFeed(nil, &wake)
	}
	ok = q.take(&v, nil, &wake)
	q.mu.Unlock()
	wake.Flush(nil)
	return v, ok
}

// Peek returns the oldest item, if there is one, and leaves it in the queue.
func (q *Queue[T]) Peek() (v T, ok bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.ring.len == 0 {
		return v, false
	}
	return *q.ring.at(0), true
}

// Recv parks f for an item. It reports false once the queue has ended. The
// item may be the first of a batch.
func (q *Queue[T]) Recv(f *sched.Fiber, batch bool) (v T, ok bool) {
	name := q.Names().Recv
	if batch {
		name = q.names.RecvBatch
	}
	f.Checkpoint(name)
	for {
		var wake wait.Wakeups
		q.mu.Lock()
		ok = q.take(&v, f.Loop(), &wake)
		done := ok || q.ended()
		if !done && wake.Empty() {
			break
		}
		q.mu.Unlock()
		wake.Flush(f.Loop())
		if done {
			return v, ok
		}
	}
	if q.feed != nil {
		return q.recvFed(f, name)
	}
	n := wait.NewNode[T](f.Waiter())
	q.receivers.Push(&n.Link)
	q.mu.Unlock()
	door := f.Leave(name)
	door.Pull()
	door.Push()
	if !f.Return() {
		q.receivers.Withdraw(&q.mu, &n.Link)
		f.Unwind()
	}
	v = n.Value
	return v, n.Finish()
}

// RecvBatch parks f for one item, and takes as many more as are there and fit.
// It returns 0 once the queue has ended.
func (q *Queue[T]) RecvBatch(f *sched.Fiber, into []T) int {
	fault.NeedAtLeast(q.Names().RecvBatch, "slice length", len(into), 1)
	first, ok := q.Recv(f, true)
	if !ok {
		return 0
	}
	into[0] = first
	n := 1
	var wake wait.Wakeups
	q.mu.Lock()
	for n < len(into) && q.len() > 0 {
		if q.take(&into[n], f.Loop(), &wake) {
			n++
		}
	}
	q.mu.Unlock()
	wake.Flush(f.Loop())
	return n
}

// All yields items until the queue has ended.
func (q *Queue[T]) All(f *sched.Fiber) iter.Seq[T] {
	return func(yield func(T) bool) {
		for {
			v, ok := q.Recv(f, false)
			if !ok || !yield(v) {
				return
			}
		}
	}
}
