package brewkit

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/brew/brew"
)

// A Backoff says how often [Retry] tries, and how long it pauses in between. The
// pause doubles after each failure. It is then shortened at random by up to a
// half, so that callers that failed together do not come back together.
//
// A field that is zero takes its default. No field may be negative.
type Backoff struct {
	// Attempts is the most calls to make, the first included. The default is 3.
	Attempts int
	// First is the pause after the first failure. The default is 100 ms.
	First time.Duration
	// Max is the longest pause. The default is 10 s, or First if that is longer.
	Max time.Duration
	// RetryIf reports whether an error is worth another attempt. By default
	// every error is.
	RetryIf func(error) bool
}

// Retry calls fn until it succeeds or b gives up, and returns the result of the
// last attempt. Each attempt is a scope, so its children and cleanups have ended
// before the next begins. To limit the time of each, call [brew.Timeout] in fn.
//
// Retry never repeats after a cancel or a panic. That includes one that fn
// returns, as a [*brew.PanicError] or an error that matches [context.Canceled].
func Retry[T any](f *brew.Fiber, b Backoff, fn func() (T, error)) (T, error) {
	needFunc("Retry", fn != nil)
	b = b.withDefaults()
	pause := min(b.First, b.Max)
	for attempt := 1; ; attempt++ {
		var v T
		err := f.Scope(func() (err error) {
			v, err = fn()
			return err
		})
		if err == nil || attempt == b.Attempts || !b.allows(err) {
			return v, err
		}
		jitter := time.Duration(f.Rand().Int64N(int64(pause/2) + 1))
		f.Sleep(pause - jitter)          // never 0, so it sees a cancel
		pause += min(pause, b.Max-pause) // doubles, and cannot overflow
	}
}

func (b Backoff) withDefaults() Backoff {
	if b.Attempts < 0 || b.First < 0 || b.Max < 0 {
		panic(misuse("Retry was given Backoff{Attempts: %d, First: %v, Max: %v}; "+
			"make each positive, or zero for its default", b.Attempts, b.First, b.Max))
	}
	b.Attempts = cmp.Or(b.Attempts, 3)
	b.First = cmp.Or(b.First, 100*time.Millisecond)
	b.Max = cmp.Or(b.Max, max(10*time.Second, b.First))
	return b
}

// allows reports whether another attempt may follow one that failed with err.
func (b Backoff) allows(err error) bool {
	if isPanic(err) || errors.Is(err, context.Canceled) {
		return false
	}
	return b.RetryIf == nil || b.RetryIf(err)
}
