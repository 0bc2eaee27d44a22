package sched

// Under iter.Pull the code of one fiber runs on several stacks, so its scopes need
// not end in the order in which they were opened. This file restores the order.
//
//   - The scope of an iterator may end while newer scopes of its consumer, or of
//     another iterator, are open. That works: the scope is first moved to the top.
//   - The scope of a consumer may end while that of an iterator, which it started, is
//     open. Then something would outlive its scope, which is a misuse.

import (
	"slices"

	"github.com/brew/brew/internal/fault"
	"github.com/brew/brew/internal/frames"
)

var errOutlived = fault.Misuse("a scope ended while an iterator under iter.Pull had a scope open inside it; " +
	"call next for the first time in the scope that calls stop, and defer stop before that")

func misdirected(u *unwinding) error {
	return fault.Join([]error{u.Cause, fault.Misuse("the scope of one iterator under iter.Pull was cancelled " +
		"while another was parked, and the cancel ended both; run such iterators on children, and pass their items over a Chan")})
}

// hoistOwnScopes moves the scopes on the running stack to the top, so that an unwind
// leaves no other scope on its way to them.
func (c *carrier) hoistOwnScopes() {
	r := c.readStack()
	if !r.mixed {
		return
	}
	var own []*Scope
	for s := c.scope; s != nil; s = s.outer {
		if slices.Contains(r.own, frames.Address(s)) {
			own = append(own, s)
		}
	}
	for _, s := range slices.Backward(own) {
		s.hoist()
	}
}

// hoist makes s, a nested scope, the innermost one.
func (s *Scope) hoist() {
	c := s.fiber.carrier
	top, first := c.scope, s.inner
	if top == s {
		return
	}
	s.outer.inner = first
	first.outer = s.outer
	s.outer = top
	s.inner = nil
	top.inner = s
	c.scope = s

	// The scopes that s has passed are no longer subject to its limits.
	limited := s.reason != nil || s.kind == kindTimeout || s.followed != nil
	for passed := first; passed != s; passed = passed.inner {
		passed.env = nil
		if limited {
			passed.forgetContext()
		}
	}
	c.renumber()
}

// renumber works out the depth, the segment and the target of each scope afresh.
func (c *carrier) renumber() {
	for s := &c.body; s != nil; s = s.inner {
		if s.kind != kindBody {
			s.depth = s.outer.depth + 1
			s.joinSegment()
		}
		s.target = nil
		if s.reason != nil && s.segment.target == nil {
			s.segment.target = s
		}
	}
}

// closeStrays ends the scopes that iterators have left open inside s, and fails s.
// Their stacks may yet be resumed, so these scopes are not reused.
func (s *Scope) closeStrays() {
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
