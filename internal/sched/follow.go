package sched

import "context"

// follow has ctx cancel s. Watching a context is costly and many scopes never
// park, so that waits for the first park.
func (s *Scope) follow(ctx context.Context) {
	st := s.fiber.strand
	s.source = ctx
	s.unwatched = true
	st.sources++
	st.unwatched++
	st.concerns++
}

func (s *Scope) unfollow() {
	s.fiber.strand.sources--
	s.markWatched()
	s.source = nil
}

func (s *Scope) markWatched() {
	if s.unwatched {
		s.unwatched = false
		st := s.fiber.strand
		st.unwatched--
		st.concerns--
	}
}

func (st *strand) watchContexts() {
	for s := st.scope; st.unwatched > 0; s = s.outer {
		if s.unwatched {
			s.markWatched()
			s.watch()
		}
	}
}

func (s *Scope) watch() {
	if s.source.Err() != nil {
		s.expire()
		return
	}
	if s.source.Done() == nil {
		return
	}
	w := s.fiber.worker
	seq := w.nextSeq()
	s.releaseWith(w.postWhenDone(s.source, func() {
		if s.holds(seq) {
			s.expire()
		}
	}))
}

// CatchUp delivers the cancels of f that are due but still on their way. Code
// that has seen the context of f end calls it, so that the two agree.
func (f *Fiber) CatchUp() {
	w, st := f.worker, f.strand
	if w.timers.Len() > 0 {
		w.fireTimers(w.now())
	}
	for s := st.scope; s != nil; s = s.outer {
		s.catchUp()
	}
}

func (s *Scope) catchUp() {
	if s.source != nil && s.source.Err() != nil {
		s.expire()
	}
	if r := s.remote(); r != nil {
		r.deliverNow()
	}
}
