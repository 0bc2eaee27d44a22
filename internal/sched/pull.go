package sched

// Under iter.Pull the code of one fiber runs on several goroutines, and each of them
// may open scopes. The fiber's chain of scopes holds only those of the goroutines that
// are in the middle of a call. While an iterator is suspended, its scopes are detached
// from that chain. So whatever its consumer starts, defers or waits for has nothing to
// do with them, and iterators may end in any order.
//
// Go gives no sign when it switches between those goroutines. So while such scopes
// exist, every call on the fiber first finds out which goroutine it comes from.

import (
	"slices"

	"github.com/brew/brew/internal/fault"
	"github.com/brew/brew/internal/frames"
)

// A pulled is an iterator under iter.Pull that has scopes open.
type pulled struct {
	goroutine, creator uint64
	home               *scope // where its first scope was opened; it must end before that does
	bottom             *scope // that first scope
	top                *scope // its innermost scope while it is detached, and otherwise nil
}

var errOutlived = fault.Misuse("a scope ended while an iterator under iter.Pull, which was started in it, had a scope open; " +
	"call next for the first time in the scope that calls stop")

func misdirected(u *unwinding) error {
	return fault.Join([]error{u.Cause, fault.Misuse("a cancel was aimed at the scope of an iterator under iter.Pull " +
		"that was not running; run the iterator on a child, and pass its items over a Chan")})
}

func (c *carrier) iterators() []*pulled {
	if extra := c.fiber.extra; extra != nil {
		return extra.iterators
	}
	return nil
}

func (c *carrier) iteratorOn(goroutine uint64) *pulled {
	for _, it := range c.iterators() {
		if it.goroutine == goroutine {
			return it
		}
	}
	return nil
}

// pushPulled is push for a caller that is an iterator under iter.Pull.
func (f *Fiber) pushPulled(kind scopeKind) *scope {
	home := f.carrier.scope
	s := f.push(kind)
	goroutine, creator := frames.Lineage()
	if f.carrier.iteratorOn(goroutine) == nil {
		f.extras().iterators = append(f.extras().iterators, &pulled{goroutine: goroutine, creator: creator, home: home, bottom: s})
		home.extras() // so that neither scope is uneventful
		s.extras()
		f.worker.iterators++
		f.worker.loop.Alerts.Or(alertPulled)
	}
	return s
}

// forgetIterator is called as s closes, in case it is the first scope of an iterator.
func (c *carrier) forgetIterator(s *scope) {
	i := slices.IndexFunc(c.iterators(), func(it *pulled) bool { return it.bottom == s })
	if i < 0 {
		return
	}
	extra, w := c.fiber.extra, c.fiber.worker
	extra.iterators = slices.Delete(extra.iterators, i, i+1)
	w.iterators--
	if w.iterators == 0 {
		w.loop.Alerts.And(^alertPulled)
	}
}

// followCaller makes the chain of scopes that of the calling goroutine.
func (c *carrier) followCaller() {
	if len(c.iterators()) > 0 {
		c.followIterators()
	}
}

// followIterators is apart from followCaller, lest its large frame make every stack grow.
func (c *carrier) followIterators() {
	var wanted []*pulled // innermost first
	if !frames.Own().OnWorker() {
		// Nothing tells who has resumed an iterator. It is taken to be its creator.
		goroutine, creator := frames.Lineage()
		it := c.iteratorOn(goroutine)
		if it == nil {
			it = c.iteratorOn(creator)
		}
		for ; it != nil; it = c.iteratorOn(it.creator) {
			wanted = append(wanted, it)
		}
	}
	for {
		it := c.innermostIterator()
		if it == nil || slices.Contains(wanted, it) {
			break
		}
		c.detach(it)
	}
	for _, it := range slices.Backward(wanted) {
		if it.top != nil {
			c.attach(it)
		}
	}
}

func (c *carrier) innermostIterator() (innermost *pulled) {
	for _, it := range c.iterators() {
		if it.top == nil && (innermost == nil || it.bottom.depth > innermost.bottom.depth) {
			innermost = it
		}
	}
	return innermost
}

// detach takes the scopes of an iterator, which are innermost, out of the chain.
func (c *carrier) detach(it *pulled) {
	c.watchContexts()
	bottom, outer := it.bottom, it.bottom.outer
	c.scope.environment()
	if outer != it.home && bottom.ctx != nil {
		bottom.ctx.Detach()
	}
	// A cancel from outside that has spoilt the iterator's work must go with it.
	spoilt := bottom.progress != intact || bottom.ctx != nil && bottom.ctx.Err() != nil
	if reason := outer.pendingReason(); spoilt && reason != nil {
		bottom.cancel(reason)
	}
	if target := outer.segment.target; target != nil && target.depth > outer.depth {
		outer.segment.target = nil
	}
	it.top = c.scope
	c.scope = outer
	outer.inner = nil
	bottom.renumber(true)
}

// attach puts the scopes of an iterator on top of the chain.
func (c *carrier) attach(it *pulled) {
	bottom, outer := it.bottom, c.scope
	bottom.outer = outer
	outer.inner = bottom
	c.scope = it.top
	it.top = nil
	bottom.renumber(false)

	target := c.scope.segment.target
	if target == nil {
		return
	}
	target.endContext(target.reason)
	if target.depth > outer.depth {
		c.fiber.noteCancelDelay() // the cancel has waited for the iterator
		c.fiber.worker.budget = 0
	} else if outer.progress == unwound {
		c.cancelChildrenUpTo(target)
	}
}

// renumber works out the depth, the segment and the target of s and the scopes in it
// afresh. A detached scope heads a segment of its own.
func (s *scope) renumber(detached bool) {
	for inner := s; inner != nil; inner = inner.inner {
		inner.depth = inner.outer.depth + 1
		inner.joinSegment()
		if inner == s && detached {
			s.segment = s
		}
		inner.target = nil
		if inner.reason != nil && inner.segment.target == nil {
			inner.segment.target = inner
		}
	}
}

// attachStrays looks for a scope that an iterator has left open, and that must end
// before s. It reports whether there is one, and if so makes it innermost.
func (s *scope) attachStrays() bool {
	c := s.fiber.carrier
	if c.scope != s {
		return true
	}
	i := slices.IndexFunc(c.iterators(), func(it *pulled) bool { return it.home == s })
	if i < 0 {
		return false
	}
	it := c.iterators()[i]
	c.attach(it)
	c.forgetIterator(it.bottom)
	return true
}

// closeStrays ends the scopes that are open inside s, and fails s. Their goroutines
// may yet be resumed, so these scopes are not reused.
func (s *scope) closeStrays() {
	c := s.fiber.carrier
	misuse := fault.Recovered(errOutlived)
	for c.scope != s {
		stray := c.scope
		stray.exit(errOutlived)
		stray.extras().ownErr = nil
		stray.handOver()
		stray.close()
		stray.outer.inner = nil
	}
	s.extras().panics = append(s.extras().panics, misuse)
}
