package brew

// This file lets fibers wait on Go's own channels.

import (
	"context"
	"log/slog"

	"github.com/brew/brew/internal/sched"
)

// RecvFrom receives from a Go channel, and parks the fiber until there is an item. It
// reports false once the channel is closed and drained. A cancelled RecvFrom takes
// nothing. To receive from a Go channel in a choice, use [FromChan].
func RecvFrom[T any](f *Fiber, ch <-chan T) (v T, ok bool) {
	const op = "RecvFrom"
	f.core().Checkpoint(op)
	select {
	case v, ok = <-ch:
		return v, ok
	default:
	}
	var received Result[T] // apart from v, which would otherwise be on the heap every time
	awaitSelect(f.core(), op, func(stop <-chan struct{}) bool {
		select {
		case item, open := <-ch:
			received.Value = item
			if !open {
				received.Err = ErrClosed
			}
			return true
		case <-stop:
			return false
		}
	})
	return received.Value, received.Err == nil
}

// SendTo sends v on a Go channel, and parks the fiber until the channel takes it. A
// cancelled SendTo sends nothing. As in Go, a send on a closed channel panics.
func SendTo[T any](f *Fiber, ch chan<- T, v T) {
	const op = "SendTo"
	f.core().Checkpoint(op)
	select {
	case ch <- v:
		return
	default:
	}
	awaitSelect(f.core(), op, func(stop <-chan struct{}) bool {
		select {
		case ch <- v:
			return true
		case <-stop:
			return false
		}
	})
}

// awaitSelect parks f while a goroutine waits in operate, which reports whether its
// operation has taken place. If a cancel stops it first, f unwinds.
func awaitSelect(f *sched.Fiber, op string, operate func(stop <-chan struct{}) bool) {
	for {
		f.UnwindIfCanceled()
		stop := make(chan struct{})
		job := sched.StartJob(context.Background(), f, func(context.Context) (bool, error) { return operate(stop), nil })
		if !job.Await(op) {
			close(stop)
		}
		if done, _ := job.Finish(op); done {
			return
		}
	}
}

// FromChan returns a [Chan] that follows a Go channel, so that a fiber can use it in a
// choice. The Chan closes when the Go channel does, or when the innermost scope exits.
//
// The Chan reads the Go channel only while somebody waits on it or polls it. An item
// may still arrive just as another branch of the choice wins. The Chan then keeps that
// item for the next receive. If the scope exits first, the item stays in the closed
// Chan, and a record in the log says so.
func FromChan[T any](f *Fiber, ch <-chan T) *Chan[T] {
	core := f.core()
	core.Enter("FromChan")
	c := new(Chan[T])
	c.q.Follow(ch, core.DeferRevocably(func() {
		c.Close()
		if v, held := c.q.Peek(); held {
			core.Log(slog.LevelError, "brew: FromChan's scope ended with an item that nobody has received", "item", v)
		}
	}))
	c.q.Init(0, chanNames)
	return c
}
