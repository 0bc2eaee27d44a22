package brew

import (
	"context"
	"math/rand/v2"
	"time"

	"github.com/brew/brew/internal/sched"
)

// A Fiber is the handle that a fiber's function receives. Only a call that takes the
// handle can park the fiber. Only that fiber may use the handle, and any other use
// panics with [ErrMisuse].
type Fiber sched.Fiber

func (f *Fiber) core() *sched.Fiber { return (*sched.Fiber)(f) }

// Yield lets the other ready fibers of the worker run first.
func (f *Fiber) Yield() { (*sched.Fiber)(f).Yield() }

// Sleep parks the fiber for at least d. If d is not positive, Sleep does not wait.
func (f *Fiber) Sleep(d time.Duration) { (*sched.Fiber)(f).Sleep(d) }

// Defer adds a cleanup to the innermost scope. However the scope exits, it goes through
// its cleanups and children newest first. So fn runs once the children that were started
// after it have ended.
//
// The cleanup may park, and no outer cancel interrupts it.
//
// If the cleanup panics while a panic or a cancel is unwinding, the run ends with
// [ErrDoublePanic]. In a served handler, such as one of inbox.Calls.Serve, only that
// handler ends.
func (f *Fiber) Defer(fn func()) { f.core().Defer(fn) }

// Finally is [Fiber.Defer] for a cleanup that depends on the outcome, such as the
// commit or the rollback of a transaction.
//
// The argument of fn is nil only if the scope's body has succeeded, and so has every
// child and cleanup newer than fn. Otherwise it is their error, a [*PanicError], or the
// error of the cancel. An older child may still be running, so call Finally before you
// start the children that it depends on.
//
// The error that fn returns is added to the scope's errors. Returning nil does not clear
// an earlier error, and returning the argument adds nothing.
func (f *Fiber) Finally(fn func(err error) error) { f.core().Finally(fn) }

// Context returns a context for code that wants one. The context ends when a cancel
// reaches the innermost scope, or when that scope exits. It has the values of the
// contexts given to [Run] and [Fiber.WithContext].
//
// The context reports the nearest deadline, and ends by then with
// [context.DeadlineExceeded]. That holds in children too, and while the worker is
// busy. No deadline from outside applies to a [Daemon], so its context reports none.
//
// Cleanup needs a context that is still live. So no outer cancel or deadline applies
// in [Fiber.Defer] and [Fiber.Finally], or under [Fiber.Shield] and [Fiber.Graceful].
// In a Go defer that a cancel is running, the context has ended, as in ordinary Go.
func (f *Fiber) Context() context.Context {
	f.core().Enter("Context")
	return f.core().Context()
}

// Rand returns the random number generator of the fiber's worker. All fibers of that
// worker share the generator, and no other goroutine may use it. Under package brewtest
// it is seeded by the schedule, so a replay draws the same numbers.
func (f *Fiber) Rand() *rand.Rand {
	f.core().Enter("Rand")
	return f.core().Worker().Rand()
}

// Canceler returns a function that cancels the innermost scope. The function may be
// stored, and called from any goroutine at any time. Once the scope has ended, calling
// it does nothing. A nil cause stands for [ErrCanceled].
func (f *Fiber) Canceler() context.CancelCauseFunc { return f.core().Canceler() }

// Cause returns why the current code is being cancelled, or nil if it is not. In a
// cleanup, Cause answers for the scope that is exiting.
func (f *Fiber) Cause() error { return f.core().Cause() }
