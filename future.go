package brew

import (
	"context"

	"github.com/brew/brew/internal/event"
	"github.com/brew/brew/internal/sched"
)

// A Future is a result that any number of fibers and goroutines may wait for.
type Future[T any] event.Future[T]

// NewFuture returns a pending future and the function that resolves it. The function
// may be called from any fiber or goroutine. Only its first call sets the result, and
// only that call reports true.
func NewFuture[T any]() (*Future[T], func(T, error) bool) {
	p := new(event.Future[T])
	return (*Future[T])(p), func(v T, err error) bool { return p.Resolve(nil, v, err) }
}

// Wait parks the fiber until the future is resolved, and returns the result.
func (p *Future[T]) Wait(f *Fiber) (T, error) {
	return (*event.Future[T])(p).Wait((*sched.Fiber)(f), "Future.Wait")
}

// WaitOrCancel is [Future.Wait] that never unwinds. It reports false if a cancel
// comes first, and that cancel stays pending for the next park. It is for a fiber
// that must then take back, or wait for, work that it has handed out.
func (p *Future[T]) WaitOrCancel(f *Fiber) (Result[T], bool) {
	if !(*event.Future[T])(p).WaitOrCancel((*sched.Fiber)(f), "Future.WaitOrCancel") {
		return Result[T]{}, false
	}
	v, err := p.WaitContext(context.Background()) // resolved, so it does not block
	return Result[T]{Value: v, Err: err}, true
}

// WaitContext is [Future.Wait] for a plain goroutine. If ctx ends while the future is
// pending, WaitContext returns the context's error.
func (p *Future[T]) WaitContext(ctx context.Context) (T, error) {
	return (*event.Future[T])(p).WaitContext(ctx)
}

// Done returns a channel that is closed once the future is resolved, for a
// goroutine's select.
func (p *Future[T]) Done() <-chan struct{} { return (*event.Future[T])(p).Done() }

// Event returns an event that is ready once the future is resolved.
func (p *Future[T]) Event() Event[Result[T]] {
	return Event[Result[T]](event.ResultOf[Result[T]]((*event.Future[T])(p)))
}
