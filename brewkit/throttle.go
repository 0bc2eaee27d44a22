package brewkit

import (
	"context"
	"fmt"
	"time"

	"golang.org/x/time/rate"

	"github.com/brew/brew"
)

// Throttle parks the fiber until l allows n events. It is [rate.Limiter.WaitN]
// for a fiber, and goroutines may share the limiter.
//
// If the tokens would come after the fiber's deadline, Throttle takes none, and
// at once returns an error that matches [context.DeadlineExceeded]. It also
// returns an error if they would never come, as when n exceeds the burst.
//
// A cancel gives the tokens back, except those that the limiter has since
// promised to later callers: see [rate.Reservation.CancelAt].
func Throttle(f *brew.Fiber, l *rate.Limiter, n int) error {
	if l == nil {
		panic(misuse("Throttle was given a nil limiter; make one with rate.NewLimiter"))
	}
	if n < 0 {
		panic(misuse("Throttle was asked for %d events; ask for 0 or more", n))
	}
	checkpoint(f)
	now := time.Now()
	reservation := l.ReserveN(now, n)
	delay := reservation.DelayFrom(now)
	if delay == 0 {
		return nil
	}

	used := false
	defer func() {
		if !used {
			reservation.Cancel()
		}
	}()
	if delay == rate.InfDuration {
		return fmt.Errorf("brewkit: a limiter with a rate of %v and a burst of %d will never allow %d events", l.Limit(), l.Burst(), n)
	}
	// Callers that waited only to time out would get little back, since others
	// have reserved behind them. Under overload the debt would grow without end.
	// The context has ended in a Go defer that a cancel runs, but parks complete there.
	ctx := f.Context()
	if deadline, ok := ctx.Deadline(); ok && ctx.Err() == nil && delay >= deadline.Sub(now) {
		return fmt.Errorf("brewkit: the rate limit needs a wait of %v: %w", delay, context.DeadlineExceeded)
	}
	f.Sleep(delay)
	used = true
	return nil
}
