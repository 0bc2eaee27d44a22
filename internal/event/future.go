package event

import (
	"context"

	"github.com/brew/brew/internal/sched"
)

// A Future is a gate that opens with a result. Its zero value is pending.
type Future[T any] struct {
	gate  Gate // its lock guards the rest until it opens
	value T
	err   error
	done  chan struct{} // made on demand
}

// Resolve sets the result, and reports whether it was the first to. See
// [sched.Waiter.Wake] for from.
func (p *Future[T]) Resolve(from *sched.Worker, value T, err error) bool {
	if p.gate.IsOpen() {
		return false
	}
	p.gate.mu.Lock()
	if p.gate.IsOpen() {
		p.gate.mu.Unlock()
		return false
	}
	p.value = value
	p.err = err
	done := p.done
	p.gate.openAndUnlock(from)
	if done != nil {
		close(done)
	}
	return true
}

// Resolved reports whether p has its result.
func (p *Future[T]) Resolved() bool { return p.gate.IsOpen() }

// Wait parks f, in a wait called name, for the result.
func (p *Future[T]) Wait(f *sched.Fiber, name string) (T, error) {
	p.gate.Wait(f, name)
	return p.value, p.err
}

// WaitContext blocks a goroutine for the result, or until ctx ends.
func (p *Future[T]) WaitContext(ctx context.Context) (v T, err error) {
	if err := p.gate.WaitContext(ctx); err != nil {
		return v, err
	}
	return p.value, p.err
}

// Done returns a channel that is closed once p has its result.
func (p *Future[T]) Done() <-chan struct{} {
	p.gate.mu.Lock()
	defer p.gate.mu.Unlock()
	if p.done == nil {
		p.done = make(chan struct{})
		if p.gate.IsOpen() {
			close(p.done)
		}
	}
	return p.done
}

// Event returns an event that is ready with the result.
func (p *Future[T]) Event() Event[Result[T]] {
	return Of[Result[T]](Lazily(&p.gate.op, func() *Op {
		return Yields(p.gate.newOp("Future.Event"), func(*Choice) Result[T] {
			return Result[T]{Value: p.value, Err: p.err}
		})
	}))
}
