package sched

import (
	"context"

	"github.com/brew/brew/internal/fault"
	"github.com/brew/brew/internal/loop"
)

// A Handle is a child as its parent holds it.
type Handle struct {
	Fiber *Fiber // apart, so that the Handle can stay on its owner's stack

	scope  *scope
	seq    uint64
	joined bool
}

// Start starts a child in f's innermost scope, and makes h its handle. Its state
// goes in the zero Record room, or if that is nil in a pooled one. The caller
// has called Enter.
func (h *Handle) Start(f *Fiber, room *Record, body Body, opts Options) {
	s := f.carrier.scope
	h.Fiber = new(Fiber) // not one of a batch, which would keep an unjoined result alive
	s.start(&s.children, h.Fiber, room, body, f.Bindings, opts)
	h.scope = s
	h.seq = h.Fiber.seq
}

// Owner begins op, a call on h, and returns the fiber that started the child,
// which must be the caller.
func (h *Handle) Owner(op string) *Fiber { return h.scope.checkOwner(op, h.seq) }

//go:norace
func (s *scope) checkOwner(op string, seq uint64) *Fiber {
	if s == nil || !s.holds(seq) || !s.fiber.running() {
		panic(s.misusedHandle(op, seq))
	}
	return s.fiber
}

func (s *scope) misusedHandle(op string, seq uint64) error {
	switch {
	case s == nil:
		return fault.Misuse("%s was called on a zero value; get one from Start, Go or NewGroup", op)
	case !s.holds(seq):
		return fault.Misuse("%s was called after its scope had ended; use the handle inside that scope, or keep a Canceler", op)
	}
	return fault.Misuse("%s was called by a fiber that does not own it; "+
		"leave the handle with the fiber that made it, and share a Canceler, a Future or a Chan", op)
}

// Cancel cancels the child.
func (h *Handle) Cancel() {
	h.Owner("Child.Cancel").Enter("Child.Cancel")
	h.Fiber.cancel(fault.Canceled)
}

// Canceler returns a function that cancels the child from any goroutine.
func (h *Handle) Canceler() context.CancelCauseFunc {
	h.Owner("Child.Canceler")
	if h.Fiber.Ended() {
		return func(error) {}
	}
	return h.Fiber.bodyCanceler().cancel
}

// OnEnd has fn called on the worker when the child, which is live, ends.
func (h *Handle) OnEnd(fn func(*loop.Loop)) { h.Fiber.extras().onEnd = fn }

// Await begins op, a join by f. If it reports true, f must Park, and unwind if that
// fails. Then f may Take the child.
func (h *Handle) Await(f *Fiber, op string) bool {
	f.Checkpoint(op)
	h.Owner(op)
	if h.Fiber.Ended() {
		return false
	}
	f.carrier.awaited = h.Fiber
	f.carrier.waiter.Begin()
	return true
}

// Take reports whether the child, which has ended, is joined for the first time,
// and if so relieves its scope of its failure.
func (h *Handle) Take() (first bool) {
	if h.joined {
		return false
	}
	h.joined = true
	if child := h.Fiber; child.failure != nil {
		h.scope.fiber.inheritLogged(child)
		if child.older != nil || child.roster.oldest == child { // the scope may have it already
			child.roster.remove(child)
		}
	}
	return true
}
