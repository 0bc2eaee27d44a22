package event

// This file has a choice join its sources' lines when no branch is ready, and leave them.

import (
	"github.com/brew/brew/internal/sched"
	"github.com/brew/brew/internal/wait"
)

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
