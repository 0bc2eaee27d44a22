package brewhttp

import (
	"context"
	"time"
)

// A follower is a context that ends when its parent does, and also when a second
// context, its leader, does. It reports the earlier of their deadlines.
type follower struct {
	ctx    context.Context
	cancel context.CancelCauseFunc

	leader    context.Context
	stopTimer context.CancelFunc // nil if the leader has no deadline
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
	if deadline, ok := leader.Deadline(); ok {
		parent, f.stopTimer = context.WithDeadline(parent, deadline)
	}
	f.ctx, f.cancel = context.WithCancelCause(parent)
	return f
}

// watch calls fn on a goroutine once the leader has ended. It must be called once.
func (f *follower) watch(fn func()) { f.stopWatch = context.AfterFunc(f.leader, fn) }

// catchUp ends f if its leader has ended. A nil follower does nothing.
func (f *follower) catchUp() {
	if f == nil || f.leader.Err() == nil {
		return
	}
	if deadline, ok := f.leader.Deadline(); ok && !time.Now().Before(deadline) {
		return // f's own timer is due, and only that makes Err report a timeout
	}
	f.cancel(context.Cause(f.leader))
}

// release ends f, and lets go of its leader. A nil follower does nothing.
func (f *follower) release() {
	if f == nil {
		return
	}
	f.stopWatch()
	f.cancel(nil)
	if f.stopTimer != nil {
		f.stopTimer()
	}
}
