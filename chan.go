package brew

import (
	"fmt"
	"iter"

	"github.com/brew/brew/internal/fault"
	"github.com/brew/brew/internal/queue"
	"github.com/brew/brew/internal/sched"
)

var (
	chanNames    = queue.NamesFor("Chan")
	errSendClose = fmt.Errorf("%w: send on a closed Chan; close it only once its senders have ended", ErrClosed)
)

// A Chan is a FIFO channel whose waits park a fiber. It is safe across workers.
// Plain goroutines can wait on its events with [Event.SyncContext].
type Chan[T any] struct{ q queue.Queue[T] }

// NewChan returns a channel that holds up to capacity items. The channel allocates
// memory as it fills. With a capacity of 0, a send waits for a receiver.
func NewChan[T any](capacity int) *Chan[T] {
	fault.NeedAtLeast("NewChan", "capacity", capacity, 0)
	c := new(Chan[T])
	c.q.Init(capacity, chanNames)
	return c
}

// Send parks the fiber until a receiver takes v, or the channel has room for it. If
// the channel is closed first, Send panics with an error that matches [ErrClosed].
func (c *Chan[T]) Send(f *Fiber, v T) {
	if !c.q.Send((*sched.Fiber)(f), &v) {
		panic(errSendClose)
	}
}

// Recv takes the oldest item, and parks the fiber until there is one. It reports
// false once the channel is closed and drained.
func (c *Chan[T]) Recv(f *Fiber) (T, bool) { return c.q.Recv((*sched.Fiber)(f), false) }

// TrySend sends v if that needs no wait, and reports whether it did. On a closed
// channel it reports false.
func (c *Chan[T]) TrySend(v T) bool { return c.q.TrySend(v) }

// TryRecv takes an item if that needs no wait, and reports whether it did.
func (c *Chan[T]) TryRecv() (T, bool) { return c.q.TryRecv() }

// All yields items until the channel is closed and drained.
func (c *Chan[T]) All(f *Fiber) iter.Seq[T] { return c.q.All(f.core()) }

// SendEvent returns an event that sends v. On a closed channel, the event is never
// ready.
func (c *Chan[T]) SendEvent(v T) Event[struct{}] { return Event[struct{}](c.q.SendEvent(v)) }

// RecvEvent returns an event that takes an item. Once the channel is closed and
// drained, the event is never ready. To learn of the end, use [Chan.Closed] or
// [Chan.NextEvent].
func (c *Chan[T]) RecvEvent() Event[T] { return Event[T](c.q.RecvEvent()) }

// Closed returns an event that is ready once the channel is closed and drained.
func (c *Chan[T]) Closed() Event[struct{}] { return Event[struct{}](c.q.Ended()) }

// NextEvent returns an event that takes an item. Once the channel is closed and
// drained, the event gives [ErrClosed] instead.
func (c *Chan[T]) NextEvent() Event[Result[T]] {
	return Event[Result[T]](queue.NextEvent[Result[T]](&c.q))
}

// Close stops all sends, including those that are waiting. Receivers still get the
// items that the channel holds. A second Close does nothing.
func (c *Chan[T]) Close() { c.q.CloseAndRefuse() }

// Len returns the number of items that the channel holds.
func (c *Chan[T]) Len() int { return c.q.Status().Len }

// Cap returns the channel's capacity.
func (c *Chan[T]) Cap() int { return c.q.Status().Cap }
