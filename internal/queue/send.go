package queue

import (
	"context"

	"github.com/brew/brew/internal/event"
	"github.com/brew/brew/internal/fault"
	"github.com/brew/brew/internal/loop"
	"github.com/brew/brew/internal/sched"
	"github.com/brew/brew/internal/wait"
)

// WhenFull is what [Queue.Post] does when there is no room.
type WhenFull uint8

// The choices of WhenFull.
const (
	Refuse WhenFull = iota // and count the item as dropped
	Evict                  // the oldest item
)

// Post offers *v without waiting. It returns nil, ErrFull, fault.ErrClosed, or
// the error of the context in the item's interest.
func (q *Queue[T]) Post(v *T, whenFull WhenFull, from *loop.Loop) error {
	q.mu.Lock()
	if q.closed {
		q.mu.Unlock()
		return fault.ErrClosed
	}
	var interest *Interest
	if q.interestOf != nil {
		// Checked under the lock, so that a Withdraw cannot come too early.
		if interest = q.interestOf(*v); interest.Context.Err() != nil {
			q.mu.Unlock()
			return fault.ContextError(interest.Context)
		}
	}
	receiver, ok := q.put(v, from)
	if !ok && whenFull == Refuse {
		q.dropped++
		q.mu.Unlock()
		q.NeedInit()
		return ErrFull
	}
	if interest != nil {
		interest.queued = receiver == nil
	}
	if !ok {
		q.evictFor(v)
		return nil
	}
	q.mu.Unlock()
	if receiver != nil {
		receiver.Wake(from)
	}
	return nil
}

// evictFor replaces the oldest item with *v, and releases the lock.
func (q *Queue[T]) evictFor(v *T) {
	var (
		oldest T
		why    error
	)
	for counted := false; !counted; {
		counted, why = q.popOldest(&oldest, ErrFull)
	}
	if why == ErrFull { //nolint:errorlint // a context's cause may wrap ErrFull
		q.dropped++
	}
	*q.ring.add() = *v
	q.accepted++
	onDrop := q.onDrop
	q.mu.Unlock()
	if onDrop != nil {
		onDrop(oldest, why)
	}
}

// offer begins a send. If it is not done, the caller holds the lock and must
// join the senders.
func (q *Queue[T]) offer(v *T, from *loop.Loop) (done, sent bool) {
	q.mu.Lock()
	if q.closed {
		q.mu.Unlock()
		return true, false
	}
	receiver, ok := q.put(v, from)
	if !ok && q.names == nil {
		q.mu.Unlock()
		panicZero()
	}
	if !ok {
		return false, false
	}
	q.mu.Unlock()
	if receiver != nil {
		receiver.Wake(from)
	}
	return true, true
}

// joinSenders follows an offer that was not done. It keeps the lock.
func (q *Queue[T]) joinSenders(w *wait.Waiter, v *T) *wait.Node[T] {
	n := wait.NewNode[T](w)
	n.Value = *v
	q.senders.Push(&n.Link)
	q.hintItem()
	return n
}

// TrySend sends v if that needs no wait.
func (q *Queue[T]) TrySend(v T) bool {
	done, sent := q.offer(&v, nil)
	if !done {
		q.mu.Unlock()
	}
	return sent
}

// Send parks f until v is accepted. It reports false if the queue is closed.
func (q *Queue[T]) Send(f *sched.Fiber, v *T) bool {
	name := q.Names().Send
	f.Checkpoint(name)
	if done, sent := q.offer(v, f.Loop()); done {
		return sent
	}
	n := q.joinSenders(f.Waiter(), v)
	q.mu.Unlock()
	door := f.Leave(name)
	door.Pull()
	door.Push()
	if !f.Return() {
		q.senders.Withdraw(&q.mu, &n.Link)
		f.Unwind()
	}
	return n.Finish()
}

// SendContext blocks a goroutine until v is accepted or ctx ends.
func (q *Queue[T]) SendContext(ctx context.Context, v *T) error {
	fault.NeedContext("SendContext", ctx)
	if ctx.Err() != nil {
		return fault.ContextError(ctx)
	}
	if done, sent := q.offer(v, nil); done {
		return SendError(sent)
	}
	w := wait.GoroutineWaiter(ctx)
	defer w.Release()
	w.Prepare()
	n := q.joinSenders(w, v)
	q.mu.Unlock()
	if !w.Block() {
		q.senders.Withdraw(&q.mu, &n.Link)
		return fault.ContextError(ctx)
	}
	return SendError(n.Finish())
}

// SendAsync is SendContext with its result in a future.
func (q *Queue[T]) SendAsync(ctx context.Context, v T) *event.Future[struct{}] {
	fault.NeedContext("SendAsync", ctx)
	result := new(event.Future[struct{}])
	if ctx.Err() != nil {
		result.Resolve(nil, struct{}{}, fault.ContextError(ctx))
		return result
	}
	if done, sent := q.offer(&v, nil); done {
		result.Resolve(nil, struct{}{}, SendError(sent))
		return result
	}
	// The lock is held until n and stop are set, and both callbacks wait for it.
	var (
		n    *wait.Node[T]
		stop func() bool
	)
	w := wait.CallbackWaiter(ctx, func() {
		stop()
		result.Resolve(nil, struct{}{}, SendError(n.OK))
	})
	n = q.joinSenders(w, &v)
	stop = context.AfterFunc(ctx, func() {
		if w.Withdraw() {
			q.senders.Withdraw(&q.mu, &n.Link)
			result.Resolve(nil, struct{}{}, fault.ContextError(ctx))
		}
	})
	q.mu.Unlock()
	return result
}

// SendError returns the error of a send that the queue has answered.
func SendError(sent bool) error {
	if sent {
		return nil
	}
	return fault.ErrClosed
}
