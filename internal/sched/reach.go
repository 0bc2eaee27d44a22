package sched

// A cancel unwinds by a panic, and there are places where Go code cannot take one:
// see [frames.Barrier]. Only the fiber's stack shows whether it is in such a place,
// so every interrupt reads that stack.

import (
	"fmt"
	"slices"
	"time"

	"github.com/brew/brew/internal/fault"
	"github.com/brew/brew/internal/frames"
)

// reachable returns the outermost cancelled scope that the fiber may unwind to from
// where it is, or nil.
func (c *carrier) reachable() *scope {
	switch {
	case c.patience == unmoved:
		return nil
	case c.worker.killed:
		return &c.body
	case c.scope == c.adapting:
		// Adapt stops the panic before it can erase another.
		return c.reachableThrough(frames.Panicking | frames.Canceling)
	}
	return c.reachableThrough(0)
}

// reachableThrough is reachable for an unwind that may pass some barriers.
func (c *carrier) reachableThrough(harmless frames.Barrier) (target *scope) {
	outermost := c.scope.segment.target
	if outermost == nil || outermost == c.handled {
		return nil
	}
	reader := c.readStack()
	switch barrier := reader.barrierTo(outermost) &^ harmless; {
	case barrier == 0:
		return outermost
	case barrier == frames.Looping && !c.parked && c.fiber.hasDelayedCancelEnough():
		c.cancelLoop(reader, outermost, "went on after the scope of its iterator was cancelled; "+
			"have the iterator call Yield between items")
		return c.reachableThrough(harmless)
	case barrier == frames.Looping:
		c.fiber.noteCancelDelay()
	}
	for s := c.scope; s != outermost; s = s.outer {
		if s.reason != nil && reader.barrierTo(s)&^harmless == 0 {
			target = s
		}
	}
	if target == c.handled {
		return nil
	}
	return target
}

// A cancel waits for an iterator until the body of the loop has taken both
// minDelayTurns and minDelay, or else maxDelayTurns. The clock may stand still.
const (
	minDelayTurns = 256
	minDelay      = int64(time.Second)
	maxDelayTurns = 60_000
)

func (f *Fiber) noteCancelDelay() {
	if f.cancelDelay == 0 {
		f.cancelDelay = 1
		f.extras().delayedSince = f.worker.loop.Now()
	}
}

func (f *Fiber) hasDelayedCancelEnough() bool {
	return f.cancelDelay == maxDelayTurns || f.cancelDelay >= minDelayTurns && f.worker.loop.Now()-f.extra.delayedSince >= minDelay
}

// cancelLoop ends a range loop whose iterator cannot be handed the cancel of target.
// Go offers no way to leave just the loop, so the scope around it fails.
func (c *carrier) cancelLoop(reader *stackReader, target *scope, why string) (around *scope) {
	around = target
	for reader.barrierTo(around)&frames.Looping != 0 {
		around = around.outer
	}
	c.fiber.cancelDelay = 0
	if around.reason == nil {
		err := fmt.Errorf("brew: a range loop %s: %w", why, target.reason.Err())
		around.extras().errs = append(around.extras().errs, err)
		around.cancel(fault.Because(err))
	}
	return around
}

// A stackReader is where one worker reads stacks, without allocating.
type stackReader struct {
	buffer []uintptr

	// The return address at which the latest fiber's body began, and how far down
	// its stack that was.
	bottom uintptr
	depth  int

	// What the latest stack showed.
	carrier *carrier
	layout  frames.Layout
}

// callers returns the stack of c. The result holds until the worker reads another.
func (c *carrier) callers() frames.Stack {
	return frames.Read(&c.worker.reader.buffer, c.stack.Callers)
}

// readStack works out where the scopes of the fiber lie.
func (c *carrier) readStack() *stackReader {
	r := &c.worker.reader
	r.carrier = c
	r.layout.Read(c.bodyCallers())
	if c.inPull {
		// The stack of the iterator's caller is out of sight. If a cancel has unwound
		// that, the iterator has been resumed by a deferred call.
		caller := c.scope
		for i := 0; i < len(r.layout.Scopes) && caller.outer != nil; i++ {
			caller = caller.outer
		}
		if caller.progress == unwound && caller.phase == running {
			r.layout.Below |= frames.Canceling
		}
	}
	return r
}

// bodyCallers is callers, but may leave out the frames below the fiber's body. Each
// frame is costly, and fibers that are cancelled together tend to be alike.
func (c *carrier) bodyCallers() frames.Stack {
	r := &c.worker.reader
	c.inPull = false
	if r.depth > 0 {
		if stack := c.stack.Callers(r.buffer[:r.depth]); slices.Contains(stack, r.bottom) {
			return stack
		}
	}
	stack := c.callers()
	if depth := stack.BodyDepth(); depth > 0 {
		r.bottom = stack[depth-1] // in a Run method, which nothing else calls
		r.depth = depth
	} else {
		c.inPull = !stack.OnWorker()
	}
	return stack
}

// barrierTo returns what bars the way from the top of the stack to s.
func (r *stackReader) barrierTo(s *scope) frames.Barrier {
	if i := int(r.carrier.scope.depth - s.depth); i < len(r.layout.Scopes) && s.kind != kindBody {
		return r.layout.Scopes[i]
	}
	return r.layout.Below
}
