package event

// Locks are most of what a Select costs. When it can tell without them which of
// its cases may be ready, it picks one and takes only that lock. If the pick was
// wrong it goes the long way, so every ready case still has the same chance.

import "sync/atomic"

// Hint tells a Select how to rule op out without its lock. The source must set
// mayBeReady, under the lock, whenever Ready may turn true. A Select clears it.
func (op *Op) Hint(mayBeReady *atomic.Bool) *Op {
	op.hint = mayBeReady
	return op
}

// Raise sets a hint. It is cheap when the hint is set already.
func Raise(hint *atomic.Bool) {
	if !hint.Load() {
		hint.Store(true)
	}
}

// shortcut tries one of the cases that may be ready, and reports whether that has
// committed.
func (c *Choice) shortcut(cases []Case) bool {
	if !c.listLikely(cases) || len(c.ready) == 0 {
		return false
	}
	if len(c.ready) > 1 && c.Loop().IsSimulated() {
		return false // a driver chooses only among those that are ready
	}
	c.root = c.pick()
	c.add(&cases[c.root].operation)
	winner := c.commitAlone(&c.branches[0])
	c.Wake.Flush(c.Loop())
	c.settle(winner)
	return winner != nil
}

// listLikely lists the cases that may be ready in c.ready. It reports false if
// there is one that it cannot judge.
func (c *Choice) listLikely(cases []Case) bool {
	c.ready = c.ready[:0]
	for i := range cases {
		if cases[i].op == nil {
			continue
		}
		if cases[i].op.self == nil {
			return false
		}
		var likely bool
		switch op := cases[i].op.detach(); {
		case op.hint != nil:
			likely = op.hint.Load()
		case op.lock == nil && op.source != nil:
			c.trial.arg = cases[i].arg
			likely = op.source.Ready(&c.trial)
		default:
			return false
		}
		if likely {
			c.ready = append(c.ready, int32(i))
		}
	}
	return true
}

// commitAlone returns b if it has committed, and otherwise nil.
func (c *Choice) commitAlone(b *Branch) (winner *Branch) {
	op := b.op
	if op.lock != nil {
		op.lock.Lock()
	}
	if op.source.Ready(b) && op.source.Commit(c, b) {
		winner = b
	}
	if op.hint != nil && !op.source.Ready(b) {
		op.hint.Store(false)
	}
	if op.lock != nil {
		op.lock.Unlock()
	}
	return winner
}
