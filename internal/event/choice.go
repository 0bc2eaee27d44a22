package event

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"
	"time"
	"unsafe"

	"github.com/brew/brew/internal/fault"
	"github.com/brew/brew/internal/loop"
	"github.com/brew/brew/internal/sched"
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

func (c *Choice) enqueue() {
	w := c.Waiter
	w.Prepare()
	w.Begin()
	w.Subject = c
	for i := range c.branches {
		b := &c.branches[i]
		b.op.source.Enqueue(c, b)
	}
}

// Join puts the branch b in line, with the node link.
func (c *Choice) Join(b *Branch, line *wait.Line, link *wait.Link) {
	b.Link = link
	b.line = line
	line.PushBranch(link, b.index)
}

// JoinEmpty is Join for an operation that carries no value.
func (c *Choice) JoinEmpty(b *Branch, line *wait.Line) {
	c.Join(b, line, &wait.NewNode[struct{}](c.Waiter).Link)
}

// AfterWait has stop called once the wait is over and c has left its lines. An
// Enqueue calls it.
func (c *Choice) AfterWait(stop func() bool) { c.stops = append(c.stops, stop) }

// resume follows the park of f, and unwinds f unless it was woken.
func (c *Choice) resume(f *sched.Fiber, woken bool) {
	switch won := c.withdraw(woken); {
	case !won:
		c.end()
		f.Unwind()
	case !woken:
		f.PostponeCancel()
	}
}

// withdraw leaves every line, after a wait that a branch may have won. It reports
// whether there is a winner now.
func (c *Choice) withdraw(won bool) bool {
	w := c.Waiter
	var winner *Branch
	if won {
		winner = &c.branches[w.Won]
	}
	for i := range c.branches {
		if b := &c.branches[i]; b.line != nil && b != winner {
			b.leave()
		}
	}
	if c.timed {
		c.timed = false
		w.StopTimer()
	}
	if len(c.stops) > 0 {
		for _, stop := range c.stops {
			stop()
		}
		c.stops = empty(c.stops)
		c.watched = empty(c.watched)
		w.Watching = false
	}
	w.Subject = nil
	if !won {
		winner = c.commitLate()
	}
	c.settle(winner)
	return winner != nil
}

// commitLate follows a wait that was cancelled. A source that has fetched an item for
// it meanwhile cannot put that back, so its branch still wins.
func (c *Choice) commitLate() (winner *Branch) {
	for i := 0; i < len(c.branches) && winner == nil; i++ {
		if b := &c.branches[i]; b.Tried {
			winner = c.commitAlone(b)
			c.Wake.Flush(c.Loop())
		}
	}
	return winner
}

func (b *Branch) leave() {
	if b.op.lock != nil {
		b.op.lock.Lock()
		b.line.Remove(b.Link)
		b.op.lock.Unlock()
	} else {
		b.line.Remove(b.Link)
	}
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
