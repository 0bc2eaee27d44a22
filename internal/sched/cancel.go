package sched

// A cancel has three stages.
//
//  1. The request marks a scope and ends its context. Each shield cuts the scopes of
//     a fiber into segments. The head of a segment records the outermost cancelled
//     scope in it, which is the one to unwind to.
//  2. The interrupt claims the fiber's wait: at once if it is parked, or else when
//     it next parks. From then on nothing can be handed to the fiber.
//  3. The unwind comes on the fiber's next turn. It cancels the children of the
//     scopes about to be left, and panics. Each scope recovers, exits and passes the
//     cancel on.
//
// reach.go decides whether a cancel may interrupt. border.go has the calls that
// return a cancel as an error in place of the third stage.

import (
	"runtime"

	"github.com/brew/brew/internal/fault"
)

// maxRecoveries is how often a fiber may recover from one cancel and park again.
const maxRecoveries = 100

var exited = fault.Because(fault.ErrGoexit)

// unwinding is the panic value of a cancel.
type unwinding struct {
	fault.CanceledBy
	fiber  *Fiber
	target *scope
	opened uint64 // of the target, which may since have been reused
}

// raise panics with a cancel. Package frames tells a cancel by this function.
func raise(u *unwinding) { panic(u) }

// cancel aims a cancel at the body of f.
func (f *Fiber) cancel(reason *fault.Reason) {
	switch {
	case f.Ended():
	case f.carrier != nil:
		f.carrier.body.cancel(reason)
	case f.extra != nil && f.extra.thread != nil:
		f.extra.canceler.request(reason)
	case f.reason == nil:
		f.reason = reason
	}
}

// isCanceled reports whether a cancel has come for f, which runs on this worker.
func (f *Fiber) isCanceled() bool {
	return f.reason != nil || f.carrier != nil && f.carrier.body.reason != nil
}

func (s *scope) cancel(reason *fault.Reason) {
	if s.reason != nil {
		return
	}
	s.reason = reason
	c, segment := s.fiber.carrier, s.segment
	c.pending++
	if segment.target == nil || s.depth < segment.target.depth {
		segment.target = s
		s.endContext(reason)
	}
	if segment == c.scope.segment {
		c.interrupt()
	} else if segment.extra != nil && segment.extra.graceful != nil {
		segment.extra.graceful.startGrace()
	}
}

// interrupt ends the fiber's wait, if it is parked and a cancel may reach it.
func (c *carrier) interrupt() {
	if c.parked && c.claimForCancel() {
		c.resume()
	}
}

// interruptSelf is interrupt for a fiber that is about to park.
func (c *carrier) interruptSelf() bool {
	c.parked = false
	c.watchContexts()
	c.parked = !c.claimForCancel()
	return !c.parked
}

func (c *carrier) claimForCancel() bool {
	target := c.reachable()
	if target == nil || !c.waiter.Withdraw() {
		return false
	}
	c.interrupted = target
	return true
}

func (c *carrier) takeInterrupt() *scope {
	target := c.interrupted
	c.interrupted = nil
	return target
}

// TimedOut reports whether the cancel that is pending on f is a timeout.
func (f *Fiber) TimedOut() bool {
	target := f.carrier.scope.segment.target
	return target != nil && target.reason.Origin == fault.Timeout
}

// PostponeCancel follows a Park that reported false, if the operation has taken
// place after all. The cancel stays pending for the next park.
func (f *Fiber) PostponeCancel() { f.carrier.takeInterrupt() }

// UnwindIfDue is UnwindIfCanceled that also looks for a cancel on its way.
func (f *Fiber) UnwindIfDue() {
	w, c := f.worker, f.carrier
	if w.run.Driver == nil { // a driver decides how late timers are
		w.loop.CheckNearTimers()
	}
	for s := c.scope; s != nil; s = s.outer {
		if s.followed != nil {
			s.catchUp()
		}
	}
	f.UnwindIfCanceled()
}

// UnwindIfCanceled unwinds f, which is running, if a cancel can reach it.
func (f *Fiber) UnwindIfCanceled() {
	if f.carrier.pending != 0 {
		f.unwindIfReachable()
	}
}

func (f *Fiber) unwindIfReachable() {
	c := f.carrier
	c.watchContexts()
	if c.interrupted = c.reachable(); c.interrupted != nil {
		f.Unwind()
	}
}

// Unwind follows a Park that reported false. It does not return.
func (f *Fiber) Unwind() { raise(f.prepareUnwind()) }

// prepareUnwind is apart from Unwind so that the panic has one frame less to pass.
func (f *Fiber) prepareUnwind() *unwinding {
	c := f.carrier
	target := c.takeInterrupt()
	c.waiter.Subject = nil
	c.awaited = nil
	if f.worker.killed {
		runtime.Goexit()
	}
	if c.scope == c.adapting {
		return c.scope.unwindTo(target) // it goes only as far as Adapt
	}
	if c.inPull {
		c.blind = target
	}
	if target.unwinds == maxRecoveries {
		f.extras().exitSeq = f.worker.loop.NextSeq()
		f.extra.exitErr = fault.Misuse("a fiber recovered from the same cancel %d times; "+
			"panic again with a recovered value that matches ErrCanceled, or use Contained", maxRecoveries)
		runtime.Goexit()
	}
	target.unwinds++
	target.refusals = 0 // deferred calls get their full share
	c.cancelChildrenUpTo(target)
	return c.scope.unwindTo(target)
}

// unwindTo marks s as left for target, and returns the value to panic with.
func (s *scope) unwindTo(target *scope) *unwinding {
	if s != s.fiber.carrier.adapting {
		s.leavingFor = target
		s.progress = unwound
	}
	return &unwinding{fault.CanceledBy{Cause: target.reason.Cause}, s.fiber, target, target.opened}
}

// cancelChildrenUpTo cancels the children of target and of the scopes in it.
func (c *carrier) cancelChildrenUpTo(target *scope) {
	for s := c.scope; s != target.outer; s = s.outer {
		s.cancelChildren(target.reason)
	}
}

// cancelChildren cancels all but the daemons, newest first.
func (s *scope) cancelChildren(reason *fault.Reason) {
	if s.stopReason == nil {
		s.stopReason = reason
	}
	child := s.children.newest
	for i := len(s.entries) - 1; i >= 0; i-- {
		if group := s.entries[i].group; group != nil {
			child = cancelNewerThan(group.seq, child, reason)
			cancelNewerThan(0, group.members.newest, reason)
		}
	}
	cancelNewerThan(0, child, reason)
}

// cancelNewerThan cancels child and its elders down to seq. It returns the first
// that it did not reach.
func cancelNewerThan(seq uint64, child *Fiber, reason *fault.Reason) *Fiber {
	for ; child != nil && child.seq > seq; child = child.older {
		if !child.daemon {
			child.cancel(reason)
		}
	}
	return child
}

// cancelTree cancels f and every fiber below it on its worker, even those that were
// started under a shield. Daemons are left to their scopes.
func (f *Fiber) cancelTree(reason *fault.Reason) {
	for _, member := range f.tree() {
		if !member.daemon {
			member.cancel(reason)
		}
	}
}

// Cause returns why the code that f is running is being cancelled, or nil.
func (f *Fiber) Cause() error {
	f.Enter("Cause")
	f.CatchUp()
	f.checkInheritedDeadline()
	segment := f.carrier.scope.segment
	for segment.target == nil {
		if segment.kind != kindCleanup {
			return nil
		}
		segment = segment.owner.segment
	}
	return segment.target.reason.Cause
}
