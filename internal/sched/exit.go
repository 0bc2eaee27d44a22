package sched

// This file is how a scope ends: it notes how its body ended, and walks its list.

import (
	"slices"

	"github.com/brew/brew/internal/fault"
	"github.com/brew/brew/internal/frames"
)

// notePanic records what the body of s panicked with.
func (s *scope) notePanic(v any) {
	if c := s.fiber.carrier; c.scope != s {
		c.followCaller()
	}
	s.progress = unwound
	if u, ok := v.(*unwinding); ok && u.fiber == s.fiber {
		s.noteCancel(u)
		return
	}
	extra := s.extras()
	extra.ownPanic = s.fiber.caught(v)
	extra.escalate = fault.IsPanicValue(v)
	if s.kind != kindBody {
		s.markIteratorScopes()
	}
}

// noteCancel records that a cancel has unwound the body of s. An unwind that began
// under iter.Pull could not see the rest of its way, and may turn out to be wrong.
func (s *scope) noteCancel(u *unwinding) {
	c := s.fiber.carrier
	if !u.target.holds(u.opened+1) || u.target.depth > s.depth {
		s.leavingFor = nil
		s.extras().ownErr = misdirected(u)
		return
	}
	s.leavingFor = u.target
	if s != u.target || s != c.blind {
		return
	}
	c.blind = nil
	if reader := c.readStack(); reader.barrierTo(s)&frames.Looping != 0 {
		s.leavingFor = c.cancelLoop(reader, s, "was in the next of an iter.Pull when the scope of its own iterator was cancelled")
	}
}

// markIteratorScopes is called as s catches a panic. If that comes from the body of a
// range loop, it tells the scopes that the iterator has opened.
func (s *scope) markIteratorScopes() {
	contained := s
	for contained != nil && contained.kind != kindContained {
		contained = contained.outer
	}
	if contained == nil {
		return // nothing would stop the panic, so spare it the reading of the stack
	}
	reader := s.fiber.carrier.readStack()
	for outer := s; reader.barrierTo(outer)&frames.Looping != 0; outer = outer.outer {
		outer.extras().loopPanic = s.extra.ownPanic
	}
}

// noteGoexit records that runtime.Goexit is leaving s.
func (s *scope) noteGoexit() {
	f := s.fiber
	// A cleanup that has begun since the latest Goexit must have called its own.
	if extra := f.extras(); (extra.exitErr == nil || s.opened > extra.exitSeq) && !f.worker.killed {
		f.worker.run.abort(nil)
		extra.exitErr = fault.ErrGoexit
		extra.exitSeq = f.worker.loop.NextSeq()
	}
	s.cancel(exited)
	s.leavingFor = s
	s.cancelChildren(exited)
}

// abandon exits a nested scope that runtime.Goexit is leaving.
func (s *scope) abandon() {
	if s.phase == closed {
		return
	}
	defer s.abandon() // a cleanup may call Goexit again
	s.noteGoexit()
	s.exit(nil)
	s.handOver()
	s.close()
}

// exit walks the list of s, newest first, after its body has returned err or has
// unwound. It leaves s innermost.
func (s *scope) exit(err error) {
	f, c := s.fiber, s.fiber.carrier
	if c.scope != s {
		c.followCaller()
	}
	s.phase = exiting
	f.worker.loop.ReadMail()
	if err != nil {
		s.noteError(err)
	}
	switch {
	case s.extra != nil && s.extra.ownPanic != nil:
		s.cancelChildren(fault.Because(s.extra.ownPanic))
	case s.leavingFor != nil:
		s.cancelChildren(s.leavingFor.reason)
	case s.extra != nil && s.extra.ownErr != nil:
		s.cancelChildren(fault.Because(s.extra.ownErr))
	}
	for handled := s.leavingFor; ; f.worker.loop.ReadMail() {
		child, last := s.children.newest, len(s.entries)-1
		switch {
		case child != nil && (last < 0 || child.seq > s.entries[last].seq && child.kind != background):
			handled = s.join(child, handled)
		case last < 0 && s.attachStrays():
			s.closeStrays()
		case last < 0:
			return
		case s.entries[last].group != nil:
			handled = s.joinGroup(s.entries[last].group, handled)
		default:
			e := s.entries[last]
			s.entries = slices.Delete(s.entries, last, last+1)
			if !e.isVacant() {
				s.runCleanup(e)
			}
		}
	}
}

// noteError records the error that the body of s returned.
func (s *scope) noteError(err error) {
	// The body may have seen a context end before the worker did.
	if s.pendingReason() == nil && fault.TimedOut.Explains(err) {
		if s.segment.ctx != nil {
			s.fiber.CatchUp()
		} else {
			s.catchUp()
		}
	}
	onlyCanceled := s.pendingReason().Explains(err) || s.reason.Explains(err)
	switch {
	case s.progress == unwound && onlyCanceled:
	case s.progress == unwound:
		s.fiber.LogFailure("brew: error returned after a recovered cancel", err)
	case s.reason == nil || !onlyCanceled:
		s.extras().ownErr = err
	default:
		s.leavingFor = s
		if s.expired() && !fault.Canceled.Explains(err) && !fault.Matches(err, fault.ErrCanceled) {
			s.extras().ownErr = err // it says what timed out
		}
	}
}

// join comes one park closer to joining child, the newest on the list of s.
func (s *scope) join(child *Fiber, handled *scope) *scope {
	if child.Ended() {
		s.children.remove(child)
		s.collect(child)
		child.forget()
		return handled
	}
	c := s.fiber.carrier
	c.awaited = child
	handled = s.await(child, handled)
	c.awaited = nil
	return handled
}

// joinGroup comes one park closer to joining g, the newest on the list of s.
func (s *scope) joinGroup(g *Group, handled *scope) *scope {
	if g.live > 0 {
		g.wanted = wantExit
		handled = s.await(g.nextToJoin(), handled)
		g.wanted = wantNothing
		return handled
	}
	g.joining = nil
	for member := g.Oldest(); member != nil; member = g.Oldest() {
		s.collect(member)
		member.Retire()
	}
	return handled
}

// await parks once for child, and acts on a cancel that comes meanwhile. It returns
// the latest cancel that it has acted on.
func (s *scope) await(child *Fiber, handled *scope) *scope {
	f := s.fiber
	// If the body has itself cancelled the child, an outer cancel has nothing to add to
	// this wait. It then does not unwind, which could erase a result on its way out.
	givenUp := s.stopReason == nil && child.isCanceled()
	if s.stopReason != nil {
		child.cancel(s.stopReason)
	} else if child.daemon {
		child.cancel(fault.Canceled)
	}
	how := interruptible
	if child.daemon {
		how = unmoved
	}
	target := f.parkPatiently("scope exit", how, handled)
	if target == nil {
		return handled
	}
	f.carrier.cancelChildrenUpTo(target)
	switch {
	case target.depth >= s.depth:
	case givenUp:
		s.progress = max(s.progress, refused)
	default:
		s.leavingFor = target
	}
	return target
}

// collect takes over the failure, if any, of a child that nobody has joined.
func (s *scope) collect(child *Fiber) {
	if child.failure == nil {
		return
	}
	s.fiber.inheritLogged(child)
	extra := s.extras()
	if child.outcome == panicked {
		extra.panics = append(extra.panics, child.failure)
		if s.stopReason == nil {
			s.cancelChildren(fault.Because(child.failure))
		}
		return
	}
	// A sibling of a failed Go child may only be repeating its context's cause.
	repeats := len(extra.errs) > 0 && s.stopReason != nil &&
		fault.Same(child.failure, s.stopReason.Cause) && fault.Same(child.failure, extra.errs[0])
	if !repeats {
		extra.errs = append(extra.errs, child.failure)
	}
}
