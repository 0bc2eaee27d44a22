package brewhttp

import (
	"context"
	"sync"
	"sync/atomic"
	"time"
)

// A follower is a context that ends when its parent does, and also when a second
// context, its leader, does. It reports the earlier of their deadlines.
type follower struct {
	ctx    context.Context
	cancel context.CancelCauseFunc

	leader    context.Context
	stopTimer context.CancelFunc // nil unless the leader's deadline is the earlier one
	stopWatch func() bool
}

// follow returns a follower that keeps the leader's deadline, and learns at once of
// any other end.
func follow(parent, leader context.Context) *follower {
	f := newFollower(parent, leader)
	f.watch(f.catchUp)
	f.catchUp()
	return f
}

// newFollower returns a follower that keeps the leader's deadline, but learns of
// any other end only from catchUp.
func newFollower(parent, leader context.Context) *follower {
	f := &follower{leader: leader}
	if deadline, ok := earlierDeadline(leader, parent); ok {
		parent, f.stopTimer = context.WithDeadline(parent, deadline)
	}
	f.ctx, f.cancel = context.WithCancelCause(parent)
	return f
}

// earlierDeadline returns the deadline of ctx, unless other has one before that.
func earlierDeadline(ctx, other context.Context) (time.Time, bool) {
	deadline, ok := ctx.Deadline()
	if !ok {
		return time.Time{}, false
	}
	otherDeadline, otherHasOne := other.Deadline()
	return deadline, !otherHasOne || !otherDeadline.Before(deadline)
}

// watch calls fn on a goroutine once the leader has ended. It must be called once.
func (f *follower) watch(fn func()) { f.stopWatch = context.AfterFunc(f.leader, fn) }

// isDue reports whether the leader's deadline has passed. Then f is left to its own
// timer, because only that makes Err report a timeout.
func (f *follower) isDue() bool {
	if f.stopTimer == nil {
		return false
	}
	deadline, _ := f.ctx.Deadline()
	return !time.Now().Before(deadline)
}

// catchUp ends f if its leader has ended. A nil follower does nothing.
func (f *follower) catchUp() {
	if f != nil && f.leader.Err() != nil && !f.isDue() {
		f.cancel(context.Cause(f.leader))
	}
}

// release ends f, and lets go of its leader. A nil follower does nothing.
func (f *follower) release() {
	if f == nil {
		return
	}
	f.stopWatch()
	if f.isDue() {
		return
	}
	f.catchUp()
	f.cancel(nil)
	if f.stopTimer != nil {
		f.stopTimer()
	}
}

// A bridgedContext is the r.Context() of a handler in a bridge. It is the request's
// context, but also ends with Bridge.Serve or with the handler. That takes a
// follower, which is made only if somebody asks whether the context has ended.
type bridgedContext struct {
	request, serving context.Context

	mu       sync.Mutex
	follower atomic.Pointer[follower]
	released bool
}

func (c *bridgedContext) Deadline() (time.Time, bool) {
	if deadline, ok := earlierDeadline(c.serving, c.request); ok {
		return deadline, true
	}
	return c.request.Deadline()
}

func (c *bridgedContext) Done() <-chan struct{} { return c.current().Done() }

func (c *bridgedContext) Err() error { return c.current().Err() }

func (c *bridgedContext) Value(key any) any {
	// Package context calls Done or Err before it looks up its own keys.
	if f := c.follower.Load(); f != nil {
		return f.ctx.Value(key)
	}
	return c.request.Value(key)
}

// current returns the follower's context, which has ended if Serve's has.
func (c *bridgedContext) current() context.Context {
	c.mu.Lock()
	f := c.follower.Load()
	if f == nil {
		f = follow(c.request, c.serving)
		c.follower.Store(f)
		if c.released {
			f.release()
		}
	}
	c.mu.Unlock()
	f.catchUp()
	if f.isDue() {
		<-f.ctx.Done()
	}
	return f.ctx
}

func (c *bridgedContext) release() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.released = true
	c.follower.Load().release()
}
