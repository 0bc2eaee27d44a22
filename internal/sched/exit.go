package sched

import "slices"

// notePanic records what the body of s panicked with.
func (s *Scope) notePanic(v any) {
	if u, ok := v.(*unwinding); ok && u.fiber == s.fiber && s.leavingFor != nil {
		return
	}
	extra := s.extras()
	extra.ownPanic = s.fiber.caught(v)
	_, extra.escalate = v.(*PanicError)
	s.unwinding = true
}

// noteGoexit records that runtime.Goexit is leaving s.
func (s *Scope) noteGoexit() {
	f := s.fiber
	// A cleanup that has begun since the latest Goexit must have called its own.
	if extra := f.extras(); (extra.exitErr == nil || s.opened > extra.exitSeq) && !f.worker.killed {
		f.worker.run.abort(nil)
		extra.exitErr = errGoexit
		extra.exitSeq = f.worker.nextSeq()
	}
	s.cancel(errGoexit)
	s.leavingFor = s
	s.cancelChildren(errGoexit)
}

// abandon exits a nested scope that runtime.Goexit is leaving.
func (s *Scope) abandon() {
	if s.fiber == nil {
		return
	}
	defer s.abandon() // a cleanup may call Goexit again
	s.noteGoexit()
	s.exit(nil)
	s.handOver()
	s.close()
}

// exit walks the list of s, newest first, after its body has returned err or
// has unwound.
func (s *Scope) exit(err error) {
	f := s.fiber
	s.exiting = true
	f.worker.ReadMail()
	if err != nil {
		s.noteError(err)
	}
	switch {
	case s.extra != nil && s.extra.ownPanic != nil:
		s.cancelChildren(s.extra.ownPanic)
	case s.leavingFor != nil:
		s.cancelChildren(s.leavingFor.cause)
	case err != nil:
		s.cancelChildren(err)
	}
	for heard := s.leavingFor; ; f.worker.ReadMail() {
		child, last := s.children.newest, len(s.steps)-1
		switch {
		case child != nil && (last < 0 || child.seq > s.steps[last].seq):
			heard = s.join(child, heard)
		case last < 0:
			return
		case s.steps[last].group != nil:
			heard = s.joinGroup(s.steps[last].group, heard)
		default:
			cleanup := s.steps[last].cleanup
			s.steps = slices.Delete(s.steps, last, last+1)
			if cleanup != nil {
				s.runCleanup(cleanup)
			}
		}
	}
}

func (s *Scope) noteError(err error) {
	canceled := onlyCanceled(err)
	if canceled {
		s.catchUp()
	}
	switch {
	case s.unwinding && canceled:
	case s.unwinding:
		s.fiber.LogFailure("brew: error returned after a recovered cancel", err)
	case s.cause != nil && canceled:
		s.leavingFor = s
	default:
		s.extras().ownErr = err
	}
}

// join makes one step towards joining child, the newest entry of s.
func (s *Scope) join(child *Fiber, heard *Scope) *Scope {
	if child.Ended() {
		s.children.remove(child)
		s.collect(child)
		child.forget()
		return heard
	}
	st := s.fiber.strand
	st.awaited = child
	heard = s.await(child, heard)
	st.awaited = nil
	return heard
}

// joinGroup makes one step towards joining g, the newest entry of s.
func (s *Scope) joinGroup(g *Group, heard *Scope) *Scope {
	if g.live > 0 {
		g.wanted = wantExit
		heard = s.await(g.nextToJoin(), heard)
		g.wanted = wantNothing
		return heard
	}
	g.joining = nil
	for member := g.Oldest(); member != nil; member = g.Oldest() {
		s.collect(member)
		member.Retire()
	}
	return heard
}

// await parks once for child, and acts on a cancel that comes meanwhile. It
// returns the latest cancel that it has acted on.
func (s *Scope) await(child *Fiber, heard *Scope) *Scope {
	f := s.fiber
	if s.stopCause != nil {
		child.cancel(s.stopCause)
	} else if child.daemon {
		child.cancel(ErrCanceled)
	}
	f.strand.deaf = child.daemon
	target := f.parkPatiently("scope exit", heard)
	if target == nil {
		return heard
	}
	f.strand.cancelChildrenUpTo(target)
	if target != s {
		s.leavingFor = target
	}
	return target
}

// collect takes over the failure, if any, of a child that nobody has joined.
func (s *Scope) collect(child *Fiber) {
	if !child.hasFailed() {
		return
	}
	s.fiber.inheritLogged(child)
	extra := s.extras()
	if child.state == failed {
		// A sibling of a failed Go child may only be repeating its context's cause.
		if len(extra.errs) == 0 || !sameError(child.err, s.stopCause) || !sameError(child.err, extra.errs[0]) {
			extra.errs = append(extra.errs, child.err)
		}
		return
	}
	extra.panics = append(extra.panics, child.panicError())
	if s.stopCause == nil {
		s.cancelChildren(child.err)
	}
}

// runCleanup runs fn in a shielded scope of its own.
func (s *Scope) runCleanup(fn func()) {
	f := s.fiber
	inner := f.push()
	inner.shield()
	inner.cleanup = true
	inner.deferred = true
	_ = inner.run(func() error { // conclude hands its failures to s
		fn()
		return nil
	})
}

// cleanupPanicked records p, the panic of a cleanup of s.
func (s *Scope) cleanupPanicked(p *PanicError, escalate bool) {
	extra := s.extras()
	switch {
	case extra.ownPanic != nil:
		s.fiber.doublePanic(extra.ownPanic, p)
		extra.panics = append(extra.panics, p)
		return
	case s.unwinding:
		s.fiber.doublePanic(withCause(s.leavingFor.cause), p)
	}
	extra.ownPanic = p
	extra.escalate = escalate
	s.cancelChildren(p)
}
