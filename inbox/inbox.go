package inbox

import (
	"context"

	"github.com/brew/brew"
	"github.com/brew/brew/internal/fault"
	"github.com/brew/brew/internal/queue"
	"github.com/brew/brew/internal/sched"
)

var inboxNames = queue.NamesFor("Inbox")

// An Inbox is a bounded FIFO queue from any goroutine to fibers.
type Inbox[T any] struct{ receiver[T] }

// New returns an inbox that holds up to capacity items, at least one, and takes
// memory as it fills.
func New[T any](capacity int, policy WhenFull) *Inbox[T] {
	b := new(Inbox[T])
	b.init("inbox.New", capacity, policy, inboxNames)
	return b
}

// Post adds v without waiting, and never runs a receiver on the caller's
// goroutine. It reports false if the inbox is closed, or full under
// [DropNewest].
func (b *Inbox[T]) Post(v T) bool { return b.q.Post(&v, b.whenFull, nil) == nil }

// Send parks the fiber until v has room, whatever the policy. It returns
// [ErrClosed] if the inbox was closed beforehand, or is aborted meanwhile.
// Senders of all kinds wait in one FIFO line.
func (b *Inbox[T]) Send(f *brew.Fiber, v T) error {
	return queue.SendError(b.q.Send((*sched.Fiber)(f), &v))
}

// SendContext is [Inbox.Send] for a plain goroutine. If ctx ends first, or had
// ended, it returns the context's error and adds nothing.
func (b *Inbox[T]) SendContext(ctx context.Context, v T) error { return b.q.SendContext(ctx, &v) }

// SendAsync is [Inbox.SendContext] without waiting: it takes its place in line
// now, and gives the result through a future.
func (b *Inbox[T]) SendAsync(ctx context.Context, v T) *brew.Future[struct{}] {
	return (*brew.Future[struct{}])(b.q.SendAsync(ctx, v))
}

// SendEvent is [Inbox.Send] as an event. Where Send would fail it is never ready.
func (b *Inbox[T]) SendEvent(v T) brew.Event[struct{}] {
	return brew.Event[struct{}](b.q.SendEvent(v))
}

// OnDrop has fn called with each accepted item that is evicted or aborted, on
// the goroutine that drops it and outside any lock. Set it before first use.
func (b *Inbox[T]) OnDrop(fn func(T)) {
	fault.NeedFunc("OnDrop", fn != nil)
	b.q.OnDrop(func(v T, _ error) { fn(v) })
}

// Observer returns the inbox as an [Observer], whose methods are Post, Fail and
// Close.
func (b *Inbox[T]) Observer() Observer[T] {
	return NewObserver(func(v T) { b.Post(v) }, b.Fail, b.Close)
}

// An Observer is the receiving end of a push-style source.
type Observer[T any] interface {
	// OnNext takes an item.
	OnNext(T)
	// OnError says that the source has failed.
	OnError(error)
	// OnCompleted says that the source has ended.
	OnCompleted()
}

// NewObserver returns an [Observer] made of three functions, none of them nil.
func NewObserver[T any](onNext func(T), onError func(error), onCompleted func()) Observer[T] {
	fault.NeedFunc("NewObserver", onNext != nil && onError != nil && onCompleted != nil)
	return &observer[T]{onNext, onError, onCompleted}
}

type observer[T any] struct {
	onNext      func(T)
	onError     func(error)
	onCompleted func()
}

func (o *observer[T]) OnNext(v T)        { o.onNext(v) }
func (o *observer[T]) OnError(err error) { o.onError(err) }
func (o *observer[T]) OnCompleted()      { o.onCompleted() }
