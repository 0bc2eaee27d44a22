package sched

// Cancellation has three steps.
//
//  1. The request marks a scope and ends its context. The scopes of a fiber are
//     cut into segments at each shield; the head of a segment records its
//     outermost cancelled scope, which is the one to unwind to.
//  2. The interrupt claims the fiber's wait, at once if it is parked, or else
//     when it next parks. From then on nothing can be handed to it.
//  3. The unwind, on the fiber's next turn, cancels the children of the scopes
//     about to be left and panics. Each scope recovers, exits and passes it on.

import (
	"context"
	"errors"
	"runtime"
)

// maxRecoveries is how often a fiber may recover from one cancel and park again.
const maxRecoveries = 100

var errGoexit = errors.New("a fiber called runtime.Goexit")

// unwinding is the panic value of a cancel.
type unwinding struct {
	canceledBy
	fiber *Fiber
}

// cancel aims a cancel at the body of f.
func (f *Fiber) cancel(cause error) {
	switch {
	case f.Ended():
	case f.strand != nil:
		f.strand.body.cancel(cause)
	case f.extra != nil && f.extra.thread != nil:
		f.extra.remote.cancel(cause)
	case f.err == nil:
		f.err = cause
	}
}

func (s *Scope) cancel(cause error) {
	if s.cause != nil {
		return
	}
	s.cause = cause
	st, segment := s.fiber.strand, s.segment
	st.concerns++
	if segment.target == nil || s.depth < segment.target.depth {
		segment.target = s
		s.endContexts()
	}
	if segment == st.scope.segment {
		st.interrupt()
	} else if segment.extra != nil && segment.extra.graceful != nil {
		segment.extra.graceful.startGrace()
	}
}

// interrupt ends the fiber's wait, if it is parked and a cancel may reach it.
func (st *strand) interrupt() {
	if st.parked && st.claimForCancel() {
		st.interrupted = true
		st.resume()
	}
}

// interruptSelf is interrupt for a fiber that is about to park.
func (st *strand) interruptSelf() bool {
	st.parked = false
	st.watchContexts()
	st.parked = !st.claimForCancel()
	return !st.parked
}

func (st *strand) claimForCancel() bool {
	target := st.reachable()
	if target == nil || !st.waiter.Withdraw() {
		return false
	}
	st.target = target
	return true
}

// reachable returns the outermost cancelled scope that the fiber may unwind to
// from where it is, or nil.
func (st *strand) reachable() *Scope {
	target := st.scope.segment.target
	switch {
	case st.deaf:
		return nil
	case st.waiter.worker.killed:
		return &st.body
	case target == nil || target == st.heard:
		return nil
	}
	floor := st.floor()
	if target.depth >= floor {
		return target
	}
	target = nil
	for s := st.scope; s.depth >= floor; s = s.outer {
		if s.cause != nil {
			target = s
		}
	}
	if target == st.heard {
		return nil
	}
	return target
}

func (st *strand) takeTarget() *Scope {
	target := st.target
	st.target = nil
	st.interrupted = false
	return target
}

// UnwindIfCanceled unwinds f, which is running, if a cancel can reach it.
func (f *Fiber) UnwindIfCanceled() {
	if f.strand.concerns != 0 {
		f.unwindIfReachable()
	}
}

func (f *Fiber) unwindIfReachable() {
	st := f.strand
	st.watchContexts()
	if st.target = st.reachable(); st.target != nil {
		f.Unwind()
	}
}

// Unwind follows a Park that reported false. It does not return.
func (f *Fiber) Unwind() {
	panic(f.prepareUnwind())
}

// prepareUnwind is apart from Unwind so that the panic has one frame less to
// pass.
func (f *Fiber) prepareUnwind() *unwinding {
	st := f.strand
	target := st.takeTarget()
	st.waiter.Subject = nil
	st.awaited = nil
	if f.worker.killed {
		runtime.Goexit()
	}
	if target.unwinds == maxRecoveries {
		f.extras().exitSeq = f.worker.nextSeq()
		f.extra.exitErr = Misuse("a fiber recovered from the same cancel %d times; "+
			"panic again with a recovered value that matches ErrCanceled, or use Contained", maxRecoveries)
		runtime.Goexit()
	}
	target.unwinds++
	st.cancelChildrenUpTo(target)
	return st.scope.unwindTo(target)
}

// unwindTo marks s as left for target, and returns the value to panic with.
func (s *Scope) unwindTo(target *Scope) *unwinding {
	s.leavingFor = target
	s.unwinding = true
	return &unwinding{canceledBy{target.cause}, s.fiber}
}

// cancelChildrenUpTo cancels the children of target and of the scopes in it.
func (st *strand) cancelChildrenUpTo(target *Scope) {
	for s := st.scope; s != target.outer; s = s.outer {
		s.cancelChildren(target.cause)
	}
}

// cancelChildren cancels all but the daemons, newest first.
func (s *Scope) cancelChildren(cause error) {
	if s.stopCause == nil {
		s.stopCause = cause
	}
	child := s.children.newest
	for i := len(s.steps) - 1; i >= 0; i-- {
		if group := s.steps[i].group; group != nil {
			child = cancelNewerThan(group.seq, child, cause)
			cancelNewerThan(0, group.members.newest, cause)
		}
	}
	cancelNewerThan(0, child, cause)
}

// cancelNewerThan cancels child and its elders down to seq, and returns the
// first that it did not reach.
func cancelNewerThan(seq uint64, child *Fiber, cause error) *Fiber {
	for ; child != nil && child.seq > seq; child = child.older {
		if !child.daemon {
			child.cancel(cause)
		}
	}
	return child
}

// cancelAll cancels every fiber, even those started under a shield.
func (w *Worker) cancelAll(cause error) {
	w.each(func(f *Fiber) {
		if !f.daemon {
			f.cancel(cause)
		}
	})
}

// Cause returns why the code that f is running is being cancelled, or nil.
func (f *Fiber) Cause() error {
	f.Enter("Cause")
	f.CatchUp()
	return f.strand.cause()
}

// OnlyItsCancel reports whether f is being cancelled and err says nothing but that.
func (f *Fiber) OnlyItsCancel(err error) bool {
	cause := f.Cause()
	return cause != nil && SaysOnly(err, context.Canceled, cause)
}

func (st *strand) cause() error {
	segment := st.scope.segment
	for segment.target == nil {
		if !segment.cleanup {
			return nil
		}
		segment = segment.outer.segment
	}
	return segment.target.cause
}
