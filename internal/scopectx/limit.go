package scopectx

import (
	"context"
	"time"

	"github.com/brew/brew/internal/fault"
)

// A Limit is what ends a [Context] by itself. The zero Limit never does.
type Limit struct {
	expiry   time.Time       // zero if there is none
	followed context.Context // may be nil
	done     <-chan struct{} // of followed, which may be slow to give it
}

// ExpireAt has l be reached at t.
func (l *Limit) ExpireAt(t time.Time) { l.expiry = t }

// Follow has l be reached when ctx ends, and returns l. It is also reached at the
// deadline of ctx, which a socket may notice before the timer of ctx has run.
func (l *Limit) Follow(ctx context.Context) *Limit {
	l.followed = ctx
	l.done = ctx.Done()
	if deadline, ok := ctx.Deadline(); ok {
		l.expiry = deadline
	}
	return l
}

// Inherit has l be reached with whatever enforces the deadline of env, and returns l.
func (l *Limit) Inherit(env *Env) *Limit {
	if env.enforcer != nil {
		return l.Follow(env.enforcer)
	}
	l.expiry = env.deadline
	return l
}

// Reached returns the reason why the limit has been reached, or nil.
func (l *Limit) Reached() *fault.Reason {
	switch {
	case isClosed(l.done):
		return fault.ReasonOf(l.followed)
	case l.expiry.IsZero() || time.Until(l.expiry) > 0:
		return nil
	case l.done != nil:
		// The timer of the followed context is about to run, and may bring a cause.
		const patience = 10 * time.Millisecond
		select {
		case <-l.done:
			return fault.ReasonOf(l.followed)
		case <-time.After(patience):
		}
	}
	return fault.TimedOut
}

func isClosed(done <-chan struct{}) bool {
	select {
	case <-done:
		return true
	default:
		return false
	}
}
