package queue

import (
	"cmp"
	"sync/atomic"

	"github.com/brew/brew/internal/event"
	"github.com/brew/brew/internal/fault"
	"github.com/brew/brew/internal/wait"
)

// SendEvent returns an event that sends v. As long as it is inlined, v stays on
// the caller's stack.
func (q *Queue[T]) SendEvent(v T) event.Event[struct{}] {
	return event.Sending[struct{}](&q.sendOp, func(w *wait.Waiter) *wait.Link {
		n := wait.NewNode[T](w)
		n.Value = v
		return &n.Link
	})
}

// RecvEvent returns an event that takes an item.
func (q *Queue[T]) RecvEvent() event.Event[T] {
	q.NeedInit()
	return event.Of[T](&q.recvOp)
}

// NextEvent returns an event that takes an item of q, or tells of its end.
func NextEvent[R event.Result[T], T any](q *Queue[T]) event.Event[R] {
	return event.Of[R](event.Lazily(&q.nextOp, func() *event.Op {
		op := q.initOp(new(event.Op), q.Names().NextEvent, (*nextSource[T])(q), &q.mayNext)
		return event.Yields(op, func(c *event.Choice) R {
			if n := wait.NodeOf[T](c.Won()); n.OK {
				return R{Value: n.Value}
			}
			return R{Err: cmp.Or(q.Status().Failure, fault.ErrClosed)}
		})
	}))
}

// initOp makes op an operation of the receiving side.
func (q *Queue[T]) initOp(op *event.Op, name string, source event.Source, hint *atomic.Bool) *event.Op {
	if q.feed != nil {
		return op.Init(name, &q.mu, &fedSource[T]{source, q}) // no hint can speak for a Go channel
	}
	return op.Init(name, &q.mu, source).Hint(hint)
}

// Ended returns an event that is ready once the queue has ended.
func (q *Queue[T]) Ended() event.Event[struct{}] {
	return event.Of[struct{}](event.Lazily(&q.endedOp, q.newEndOp))
}

// EndedWith is Ended, with the failure or nil as its value.
func (q *Queue[T]) EndedWith() event.Event[error] {
	return event.Of[error](event.Lazily(&q.endedWithOp, func() *event.Op {
		return event.Yields(q.newEndOp(), func(*event.Choice) error { return q.Status().Failure })
	}))
}

func (q *Queue[T]) newEndOp() *event.Op {
	return q.initOp(new(event.Op), q.Names().Closed, (*endSource[T])(q), &q.mayHaveEnded)
}

type sendSource[T any] Queue[T]

func (s *sendSource[T]) Ready(*event.Branch) bool {
	q := (*Queue[T])(s)
	return !q.closed && (q.len() < q.capacity || !q.receivers.Empty())
}

func (s *sendSource[T]) Commit(c *event.Choice, b *event.Branch) bool {
	receiver, ok := (*Queue[T])(s).put(&wait.NodeOf[T](b.Link).Value, c.Loop())
	if receiver != nil {
		c.Wake.Add(receiver)
	}
	return ok
}

func (s *sendSource[T]) Enqueue(c *event.Choice, b *event.Branch) {
	if !s.closed {
		b.Link.Quiet = true
		c.Join(b, &s.senders, b.Link)
		(*Queue[T])(s).hintItem()
	}
}

type recvSource[T any] Queue[T]

func (s *recvSource[T]) Ready(*event.Branch) bool { return s.ring.len > 0 || !s.senders.Empty() }

func (s *recvSource[T]) Commit(c *event.Choice, b *event.Branch) bool {
	n := receivingNode[T](c, b)
	n.OK = (*Queue[T])(s).take(&n.Value, c.Loop(), &c.Wake)
	return n.OK
}

func (s *recvSource[T]) Enqueue(c *event.Choice, b *event.Branch) {
	if !s.closed {
		n := receivingNode[T](c, b)
		n.Quiet = true
		c.Join(b, &s.receivers, &n.Link)
	}
}

// receivingNode returns the node of b, which a failed commit may have made.
func receivingNode[T any](c *event.Choice, b *event.Branch) *wait.Node[T] {
	if b.Link != nil {
		return wait.NodeOf[T](b.Link)
	}
	n := wait.NewNode[T](c.Waiter)
	b.Link = &n.Link
	return n
}

type nextSource[T any] Queue[T]

func (s *nextSource[T]) Ready(b *event.Branch) bool { return s.closed || (*recvSource[T])(s).Ready(b) }

func (s *nextSource[T]) Commit(c *event.Choice, b *event.Branch) bool {
	return (*recvSource[T])(s).Commit(c, b) || (*Queue[T])(s).ended()
}

func (s *nextSource[T]) Enqueue(c *event.Choice, b *event.Branch) {
	c.Join(b, &s.receivers, &receivingNode[T](c, b).Link)
}

type endSource[T any] Queue[T]

func (s *endSource[T]) Ready(*event.Branch) bool                 { return (*Queue[T])(s).ended() }
func (s *endSource[T]) Commit(*event.Choice, *event.Branch) bool { return true }
func (s *endSource[T]) Enqueue(c *event.Choice, b *event.Branch) { c.JoinEmpty(b, &s.watchers) }
