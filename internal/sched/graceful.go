package sched

import "time"

// Graceful runs fn in a scope that answers an outer cancel by calling drain,
// and by cancelling itself once grace has passed.
func (f *Fiber) Graceful(grace time.Duration, drain func(), fn func() error) error {
	f.enterToPark("Graceful")
	NeedFunc("Graceful", drain != nil && fn != nil)
	f.CatchUp()
	st := f.strand
	if target := st.reachable(); target != nil {
		f.lend(drain)
		st.target = target
		f.Unwind()
	}
	s := f.nest() // no mail is read between the test above and the drain below
	outer := s.outer.segment.extras()
	if s.segment != s {
		outer.graceful = s
		defer func() { outer.graceful = nil }()
	}
	s.shield()
	extra := s.extras()
	extra.drain = drain
	extra.grace = grace
	return s.run(fn)
}

// startGrace is called on a Graceful scope when a cancel has reached it.
func (s *Scope) startGrace() {
	f, target := s.fiber, s.outer.segment.target
	drain := s.extra.drain
	if drain == nil || target.depth < f.strand.floor() && s.depth >= f.strand.floor() {
		return
	}
	s.extra.drain = nil
	for outer := s.outer; outer != target.outer; outer = outer.outer {
		outer.cancelChildren(target.cause)
	}
	// The cancel may come in the middle of another fiber's turn, so drain gets
	// a turn of its own. As a Go child, its panic ends the scope.
	s.spawn(&drainBody{f, drain}, f.params, Options{Kind: Go})
	s.expireAfter(s.extra.grace)
}

// drainBody runs a drain function, which was written as part of owner.
type drainBody struct {
	owner *Fiber
	drain func()
}

func (b *drainBody) Func() any { return b.drain }

func (b *drainBody) Run(*Fiber) error {
	b.owner.lend(b.drain)
	return nil
}

// lend calls fn as if on f, except that it may not park.
func (f *Fiber) lend(fn func()) {
	w := f.worker
	borrower := w.current
	w.current = f
	w.alerts.Or(alertLent)
	defer func() {
		w.alerts.And(^alertLent)
		w.current = borrower
	}()
	fn()
}
