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

// At returns the limit that is reached at t.
func At(t time.Time) Limit { return Limit{expiry: t} }

// Follow returns the limit that is reached when ctx ends. It is also reached at the
// deadline of ctx, which a socket may notice before the timer of ctx has run.
func Follow(ctx context.Context) Limit {
	limit := Limit{followed: ctx, done: ctx.Done()}
	if deadline, ok := ctx.Deadline(); ok {
		limit.expiry = deadline
	}
	return limit
}

// Reached returns the reason why the limit has been reached, or nil.
func (l Limit) Reached() *fault.Reason {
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
