package event

// This file picks one of the ready branches of a choice, under the locks of all.

import (
	"cmp"
	"slices"
	"sync"
	"unsafe"
)

// try commits a ready branch if there is one. Otherwise it reports false, and
// if mayWait is set has joined every line.
func (c *Choice) try(mayWait bool) bool {
	if w := c.Loop(); w != nil && len(c.combinators) > 0 {
		w.ReadMail() // from a Guard
	}
	c.sortLocks()
	for {
		for _, lock := range c.locks {
			lock.Lock()
		}
		winner := c.commit()
		// What a failed commit left to do may run a user's function, which must
		// not find the waiter in a line.
		again := winner == nil && !c.Wake.Empty()
		if winner == nil && mayWait && !again {
			c.enqueue()
		}
		for _, lock := range c.locks {
			lock.Unlock()
		}
		c.Wake.Flush(c.Loop())
		if winner != nil {
			c.settle(winner)
		}
		if !again {
			return winner != nil
		}
	}
}

func (c *Choice) sortLocks() {
	for i := 1; i < len(c.locks); i++ {
		if compareLocks(c.locks[i-1], c.locks[i]) >= 0 {
			slices.SortFunc(c.locks, compareLocks)
			c.locks = slices.Compact(c.locks)
			return
		}
	}
}

// compareLocks orders by address, as Go's select does. Heap objects never move.
func compareLocks(a, b *sync.Mutex) int {
	return cmp.Compare(uintptr(unsafe.Pointer(a)), uintptr(unsafe.Pointer(b)))
}

func (c *Choice) commit() *Branch {
	for c.Wake.Empty() {
		c.ready = c.ready[:0]
		for i := range c.branches {
			if b := &c.branches[i]; b.op.source.Ready(b) {
				c.ready = append(c.ready, int32(i))
			}
		}
		if len(c.ready) == 0 {
			return nil
		}
		if b := &c.branches[c.pick()]; b.op.source.Commit(c, b) {
			return b
		}
	}
	return nil
}

// pick chooses fairly among the ready branches that no Prefer rules out.
func (c *Choice) pick() int32 {
	if len(c.ready) > 1 && len(c.combinators) > 0 {
		for i := range c.combinators {
			c.combinators[i].leftmostNow = unranked
		}
		c.ready = slices.DeleteFunc(c.ready, c.outranked)
	}
	if len(c.ready) == 1 {
		return c.ready[0]
	}
	return c.ready[c.Waiter.Pick(len(c.ready))]
}

// outranked reports whether some Prefer has a ready event to the left of the
// one that holds this branch. It is called on the ready branches in order.
func (c *Choice) outranked(branch int32) bool {
	rank := branch
	for i := c.branches[branch].within; i != topLevel; i = c.combinators[i].parent {
		s := &c.combinators[i]
		if s.leftmostNow == unranked {
			s.leftmostNow = rank
		}
		if s.prefers && s.leftmostNow != rank {
			return true
		}
		rank = s.rank
	}
	return false
}
