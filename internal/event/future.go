package event

import (
	"context"

	"github.com/brew/brew/internal/loop"
	"github.com/brew/brew/internal/sched"
	"github.com/brew/brew/internal/wait"
)

// A Future is a gate that opens with a result. Its zero value is pending.
type Future[T any] struct {
	gate  Gate // its lock guards the rest until it opens
	value T
	err   error
}

// Resolve sets the result, and reports whether it was the first to. See
// [wait.Waiter.Wake] for from.
func (p *Future[T]) Resolve(from *loop.Loop, value T, err error) bool {
	if !p.gate.lockIfShut() {
		return false
	}
	p.value = value
	p.err = err
	p.gate.openAndUnlock(from)
	return true
}

// Resolved reports whether p has its result.
func (p *Future[T]) Resolved() bool { return p.gate.IsOpen() }

// Wait parks f, in a wait called name, for the result.
func (p *Future[T]) Wait(f *sched.Fiber, name string) (T, error) {
	p.gate.Wait(f, name)
	return p.value, p.err
}

// WaitOrCancel parks f, in a wait called name, until p has its result or a cancel
// comes, and reports whether p has it. It never unwinds.
func (p *Future[T]) WaitOrCancel(f *sched.Fiber, name string) bool {
	f.EnterToPark(name)
	if g := &p.gate; g.lockIfShut() {
		n := wait.NewNode[struct{}](f.Waiter())
		g.waiters.Push(&n.Link)
		g.mu.Unlock()
		f.Park(name)
		g.waiters.Withdraw(&g.mu, &n.Link)
		f.PostponeCancel()
	}
	return p.Resolved()
}

// WaitContext blocks a goroutine for the result, or until ctx ends.
func (p *Future[T]) WaitContext(ctx context.Context) (v T, err error) {
	if err := p.gate.WaitContext(ctx); err != nil {
		return v, err
	}
	return p.value, p.err
}

// Done returns a channel that is closed once p has its result.
func (p *Future[T]) Done() <-chan struct{} { return p.gate.Done() }

// ResultOf returns an event that is ready with the result of p.
func ResultOf[R Result[T], T any](p *Future[T]) Event[R] {
	return Of[R](Lazily(&p.gate.op, func() *Op {
		return Yields(p.gate.newOp("Future.Event"), func(*Choice) R { return R{Value: p.value, Err: p.err} })
	}))
}
