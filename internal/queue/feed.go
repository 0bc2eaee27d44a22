package queue

// A queue can follow a Go channel. An item that has been read from that channel cannot
// be put back, so the queue reads only while somebody waits or polls. It keeps an item
// that arrives just as its receiver leaves, whatever its capacity.

import (
	"github.com/brew/brew/internal/event"
	"github.com/brew/brew/internal/loop"
	"github.com/brew/brew/internal/sched"
	"github.com/brew/brew/internal/wait"
)

// A feed is the Go channel that a queue follows. The queue's lock guards it.
type feed[T any] struct {
	ch     <-chan T // nil once the queue follows it no more
	onEnd  func()
	reader *reader // nil unless a goroutine is reading ch
}

// A reader is a goroutine that waits on the Go channel.
type reader struct {
	stop, stopped chan struct{}
	stopping      bool
}

// Follow has q, which is yet to get its Init, take its items from ch. It calls onEnd,
// with its lock held, once it is closed and drained.
func (q *Queue[T]) Follow(ch <-chan T, onEnd func()) { q.feed = &feed[T]{ch: ch, onEnd: onEnd} }

// mayRead reports whether the caller may read the Go channel.
func (q *Queue[T]) mayRead() bool {
	return q.feed.ch != nil && q.feed.reader == nil && q.ring.len == 0
}

func (q *Queue[T]) isAwaited() bool { return !q.receivers.Empty() || !q.watchers.Empty() }

// pollFeed reads the Go channel if that needs no wait.
func (q *Queue[T]) pollFeed(from *loop.Loop, wake *wait.Wakeups) {
	if !q.mayRead() {
		return
	}
	select {
	case v, ok := <-q.feed.ch:
		q.accept(v, ok, from, wake)
	default:
	}
}

// accept takes in the result of a receive from the Go channel.
func (q *Queue[T]) accept(v T, ok bool, from *loop.Loop, wake *wait.Wakeups) {
	if !ok {
		q.feed.ch = nil
		q.closeAndRefuse(from, wake)
		return
	}
	if receiver, _ := q.put(&v, from); receiver != nil {
		wake.Add(receiver)
	} else {
		*q.ring.add() = v
	}
}

// startReader starts a reader if somebody waits for one.
func (q *Queue[T]) startReader() {
	if q.mayRead() && q.isAwaited() {
		q.feed.reader = &reader{stop: make(chan struct{}), stopped: make(chan struct{})}
		go q.read(q.feed.reader, q.feed.ch)
	}
}

func (q *Queue[T]) read(r *reader, ch <-chan T) {
	var wake wait.Wakeups
	select {
	case v, ok := <-ch:
		q.mu.Lock()
		q.accept(v, ok, nil, &wake)
	case <-r.stop:
		q.mu.Lock()
	}
	q.feed.reader = nil
	q.startReader()
	q.mu.Unlock()
	wake.Flush(nil)
	close(r.stopped)
}

// stopReader returns once the reader, if any, has handed in what it has read. That
// needs no more than for Go to run it. The lock is released meanwhile.
func (q *Queue[T]) stopReader() {
	r := q.feed.reader
	if r == nil {
		return
	}
	if !r.stopping {
		r.stopping = true
		close(r.stop)
	}
	q.mu.Unlock()
	<-r.stopped
	q.mu.Lock()
}

// leaveFeed follows a wait, and stops the reader if nobody else needs it.
func (q *Queue[T]) leaveFeed() bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	if !q.isAwaited() {
		q.stopReader()
	}
	return true
}

// recvFed is the rest of a Recv that has found no item. It releases the lock.
func (q *Queue[T]) recvFed(f *sched.Fiber, name string) (v T, ok bool) {
	var wake wait.Wakeups
	q.pollFeed(f.Loop(), &wake)
	if ok = q.take(&v, f.Loop(), &wake); ok || q.ended() {
		q.mu.Unlock()
		wake.Flush(f.Loop())
		return v, ok
	}
	n := wait.NewNode[T](f.Waiter())
	q.receivers.Push(&n.Link)
	q.startReader()
	q.mu.Unlock()
	wake.Flush(f.Loop())
	if f.Park(name) {
		v = n.Value
		return v, n.Finish()
	}
	q.receivers.Withdraw(&q.mu, &n.Link)
	q.leaveFeed()
	if q.Status().Len > 0 {
		// The reader took this item for f, so the receive has taken place.
		if v, ok = q.TryRecv(); ok {
			f.PostponeCancel()
			return v, true
		}
	}
	f.Unwind()
	return v, false
}

// A fedSource is an operation on a queue that follows a Go channel.
type fedSource[T any] struct {
	event.Source
	q *Queue[T]
}

func (s *fedSource[T]) Ready(b *event.Branch) bool {
	return s.Source.Ready(b) || !b.Tried && s.q.mayRead()
}

func (s *fedSource[T]) Commit(c *event.Choice, b *event.Branch) bool {
	b.Tried = true
	if !s.Source.Ready(b) {
		s.q.pollFeed(c.Loop(), &c.Wake)
	}
	return s.Source.Ready(b) && s.Source.Commit(c, b)
}

func (s *fedSource[T]) Enqueue(c *event.Choice, b *event.Branch) {
	b.Tried = true
	s.Source.Enqueue(c, b)
	s.q.startReader()
	c.AfterWait(s.q.leaveFeed)
}
