package sched

import (
	"time"

	"github.com/brew/brew/internal/fault"
)

// Graceful runs fn in a scope that answers an outer cancel by calling drain, and by
// cancelling itself once grace has passed.
func (f *Fiber) Graceful(grace time.Duration, drain func(), fn func() error) error {
	f.EnterToPark("Graceful")
	fault.NeedFunc("Graceful", drain != nil && fn != nil)
	f.CatchUp()
	c := f.carrier
	if target := c.reachable(); target != nil {
		f.callDrain(drain)
		c.interrupted = target
		f.Unwind()
	}
	s := f.nest(kindGraceful, fn) // no mail is read between the test above and the lines below
	outer := s.outer.segment.extras()
	outer.graceful = s
	defer func() { outer.graceful = nil }()
	extra := s.extras()
	extra.drain = drain
	extra.grace = grace
	return s.run(fn)
}

// startGrace is called on a Graceful scope when a cancel has come for the segment
// outside it.
func (s *scope) startGrace() {
	if s.phase == closed || s.extra.drain == nil {
		return
	}
	f, target := s.fiber, s.outer.segment.target
	if target == nil {
		return
	}
	if reader := f.carrier.readStack(); reader.barrierTo(target)&^reader.barrierTo(s) != 0 {
		return // the cancel could not have reached s
	}
	drain := s.extra.drain
	s.extra.drain = nil
	for outer := s.outer; outer != target.outer; outer = outer.outer {
		outer.cancelChildren(target.reason)
	}
	// The cancel may come in the middle of another fiber's turn, so drain gets a
	// turn of its own. It is a Go child, so its panic ends the scope.
	s.spawn(&drainBody{f, drain}, f.Bindings, Options{Kind: Go})
	s.expireAfter(s.extra.grace)
}

// drainBody runs a drain function, which was written as part of owner.
type drainBody struct {
	owner *Fiber
	drain func()
}

func (b *drainBody) Func() any { return b.drain }

func (b *drainBody) Run(*Fiber) error {
	b.owner.callDrain(b.drain)
	return nil
}

// callDrain calls drain as if f were running, except that it may not park.
func (f *Fiber) callDrain(drain func()) {
	w := f.worker
	caller := w.current
	w.current = f
	w.loop.Alerts.Or(alertDraining)
	defer func() {
		w.loop.Alerts.And(^alertDraining)
		w.current = caller
	}()
	drain()
}

func parkedInDrain(op string) error {
	return fault.Misuse("%s was called by the drain function of Graceful, which must not park; "+
		"have it only close or open something", op)
}
