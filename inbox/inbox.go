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

// New returns an inbox that holds up to capacity items. The capacity must be at least 1.
// The inbox allocates memory as it fills.
func New[T any](capacity int, policy WhenFull) *Inbox[T] {
	b := new(Inbox[T])
	b.init("inbox.New", capacity, policy, inboxNames)
	return b
}

// Post adds v without waiting. It reports false if the inbox is closed, or is full under
// [DropNewest]. Post never runs a receiver on the caller's goroutine, so a callback may use it.
func (b *Inbox[T]) Post(v T) bool { return b.q.Post(&v, b.whenFull, nil) == nil }

// Send adds v, and parks the fiber until there is room for it, whatever the policy. Senders
// of all four kinds wait in one FIFO line.
//
// Send returns [ErrClosed] if the inbox was already closed, or is aborted during the wait. A
// Close during the wait does not stop it.
func (b *Inbox[T]) Send(f *brew.Fiber, v T) error {
	return queue.SendError(b.q.Send((*sched.Fiber)(f), &v))
}

// SendContext is [Inbox.Send] for a plain goroutine. If ctx ends first, or has already
// ended, SendContext returns the context's error and adds nothing.
func (b *Inbox[T]) SendContext(ctx context.Context, v T) error { return b.q.SendContext(ctx, &v) }

// SendAsync is [Inbox.SendContext] without waiting. The item takes its place in the line of
// senders now, and the future gives the result of the send.
func (b *Inbox[T]) SendAsync(ctx context.Context, v T) *brew.Future[struct{}] {
	return (*brew.Future[struct{}])(b.q.SendAsync(ctx, v))
}

// SendEvent is [Inbox.Send] as an event. Where Send would fail, the event is never ready.
func (b *Inbox[T]) SendEvent(v T) brew.Event[struct{}] {
	return brew.Event[struct{}](b.q.SendEvent(v))
}

// OnDrop sets a function to be called with each accepted item that is evicted or aborted.
// The function runs on the goroutine that drops the item, and outside any lock. Call OnDrop
// before the inbox is first used.
func (b *Inbox[T]) OnDrop(fn func(T)) {
	fault.NeedFunc("OnDrop", fn != nil)
	b.q.OnDrop(func(v T, _ error) { fn(v) })
}

// Observer returns the inbox as an [Observer]. Its OnNext calls Post, its OnError calls Fail,
// and its OnCompleted calls Close.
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

// NewObserver returns an [Observer] made of three functions. None of them may be nil.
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
