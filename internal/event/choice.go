package event

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/brew/brew/internal/fault"
	"github.com/brew/brew/internal/loop"
	"github.com/brew/brew/internal/wait"
)

const (
	topLevel = -1 // in place of the index of a combinator
	unranked = -1
)

var errZeroSource = fault.Misuse("an event of a zero value was synced; make it with NewChan, NewSemaphore or inbox.New")

// A Branch is one operation of a sync.
type Branch struct {
	// Link is the branch's node, if it has one yet.
	Link *wait.Link
	// Tried is set by a source that fetches its items from elsewhere, once it has tried to.
	Tried bool

	op     *Op
	arg    int64
	line   *wait.Line // the one it has joined
	index  int32
	root   int32 // which case of a Select it comes from
	within int32 // the combinator that it is part of
}

// A combinator is one Choose, Wrap or Guard of a sync.
type combinator struct {
	op     *Op
	parent int32
	lost   *Gate // opened unless the winner is part of it

	prefers     bool  // it wants the leftmost of its events that is ready
	rank        int32 // its first branch
	leftmostNow int32 // while picking: the rank of that event
}

// A Choice is the state of one sync. Each waiter keeps its own for reuse.
type Choice struct {
	// Waiter is who syncs.
	Waiter *wait.Waiter
	// Wake collects those whom a Commit has claimed.
	Wake wait.Wakeups

	branches    []Branch
	combinators []combinator
	locks       []*sync.Mutex
	ready       []int32
	trial       Branch        // stands for a case that has not been added
	stops       []func() bool // see AfterWait
	watched     []context.Context
	within      int32 // the combinator being expanded
	root        int32 // the case being added; in the end, the winning one

	alarm time.Time // the earliest timer
	timed bool

	trail []*Op      // from the winning branch up to the event that was synced
	won   *wait.Link // the winner's node
	spare *Choice
}

// begin starts a sync of w. A Guard, Wrap or Then function may sync in its
// turn, so w keeps a list of choices.
func begin(w *wait.Waiter) *Choice {
	c, _ := w.Scratch.(*Choice)
	if c == nil {
		return &Choice{Waiter: w, within: topLevel}
	}
	w.Scratch = c.spare
	return c
}

// Loop returns the loop of the worker on which the sync runs, or nil.
func (c *Choice) Loop() *loop.Loop { return c.Waiter.Loop() }

// Add adds the branches of e, from a combinator.
func Add[T any](c *Choice, e Event[T]) { c.add((*operation)(&e)) }

func (c *Choice) add(o *operation) {
	if o.op == nil {
		return
	}
	if o.op.self == nil {
		c.openNacks()
		panic(errZeroSource)
	}
	op := o.op.detach()
	if op.expand != nil {
		c.expand(op)
		return
	}
	// Filled in place: copying a struct that was just written stalls the CPU.
	index := len(c.branches)
	if index == cap(c.branches) {
		c.branches = slices.Grow(c.branches, 1)
	}
	c.branches = c.branches[:index+1]
	b := &c.branches[index]
	b.Tried = false
	b.op = op
	b.arg = o.arg
	b.index = int32(index)
	b.root = c.root
	b.within = c.within
	if o.load != nil {
		b.Link = o.load(c.Waiter)
	}
	if op.lock != nil {
		c.locks = append(c.locks, op.lock)
	}
}

func (c *Choice) expand(op *Op) {
	parent := c.within
	c.within = int32(len(c.combinators))
	c.combinators = append(c.combinators, combinator{op: op, parent: parent, rank: int32(len(c.branches))})
	returned := false
	defer func() {
		if !returned {
			c.openNacks() // a user's function has panicked or been cancelled
		}
	}()
	op.expand(c)
	returned = true
	c.within = parent
}

// settle keeps what [Take] needs of the winner, if any, and tells the losers.
func (c *Choice) settle(winner *Branch) {
	if winner != nil {
		c.root = winner.root
		c.won = winner.Link
		winner.Link = nil
		c.trail = append(c.trail, winner.op)
		for i := winner.within; i != topLevel; i = c.combinators[i].parent {
			c.trail = append(c.trail, c.combinators[i].op)
			c.combinators[i].lost = nil
		}
	}
	for i := range c.branches {
		b := &c.branches[i]
		if b.Link != nil {
			b.Link.Recycle()
		}
		b.Link, b.op, b.line = nil, nil, nil
	}
	c.branches = c.branches[:0]
	for len(c.locks) > 0 { // cheaper than clear, for a few
		c.locks[len(c.locks)-1] = nil
		c.locks = c.locks[:len(c.locks)-1]
	}
	if len(c.combinators) > 0 {
		c.openNacks()
		c.combinators = empty(c.combinators)
	}
}

func (c *Choice) openNacks() {
	for _, s := range c.combinators {
		if s.lost != nil {
			s.lost.Open(c.Loop())
		}
	}
}

func (c *Choice) descend() *Op {
	last := len(c.trail) - 1
	op := c.trail[last]
	c.trail[last] = nil
	c.trail = c.trail[:last]
	return op
}

// Won returns the node of the winning branch, for a value function.
func (c *Choice) Won() *wait.Link { return c.won }

// end gives c back to its waiter.
func (c *Choice) end() {
	if c.won != nil {
		c.won.Recycle()
		c.won = nil
	}
	c.spare, _ = c.Waiter.Scratch.(*Choice)
	c.Waiter.Scratch = c
}

// String names the operations that c is waiting for.
func (c *Choice) String() string {
	var names []string
	for _, b := range c.branches {
		if !slices.Contains(names, b.op.name) {
			names = append(names, b.op.name)
		}
	}
	switch len(c.branches) {
	case 0:
		return "Never"
	case 1:
		return names[0]
	}
	return "Select(" + strings.Join(names, ", ") + ")"
}

// empty truncates s, without keeping what it pointed to alive.
func empty[E any](s []E) []E {
	clear(s)
	return s[:0]
}
