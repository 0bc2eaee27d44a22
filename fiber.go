package brew

import (
	"context"
	"math/rand/v2"
	"time"

	"github.com/brew/brew/internal/sched"
)

// A Fiber is the handle that a fiber's function receives. Only a call that
// takes it can park the fiber, and only that fiber may use it: any other use
// panics with [ErrMisuse].
type Fiber sched.Fiber

func (f *Fiber) core() *sched.Fiber { return (*sched.Fiber)(f) }

// Yield lets the other ready fibers of the worker run first.
func (f *Fiber) Yield() { (*sched.Fiber)(f).Yield() }

// Sleep parks the fiber for at least d. If d is not positive it does not park.
func (f *Fiber) Sleep(d time.Duration) { (*sched.Fiber)(f).Sleep(d) }

// Defer adds a cleanup to the innermost scope. At its exit, however that comes,
// the scope goes through its cleanups and children newest first, so fn runs
// once the children started after it have ended.
//
// The cleanup may park, and no outer cancel interrupts it. If it panics while a
// panic or a cancel is unwinding, the run ends with [ErrDoublePanic].
func (f *Fiber) Defer(fn func()) { f.core().Defer(fn) }

// Finally is [Fiber.Defer] for a cleanup that depends on the outcome, such as the
// commit or the rollback of a transaction.
//
// The argument of fn is nil only if the scope's body, and every child and cleanup
// newer than fn, has succeeded. Otherwise it is their error, a [*PanicError], or the
// error of the cancel. What fn returns is added to the scope's errors. It cannot clear
// one, and to return the argument adds nothing.
func (f *Fiber) Finally(fn func(err error) error) { f.core().Finally(fn) }

// Context returns a context for code that wants one. It ends when a cancel reaches
// the innermost scope, or when that scope exits. It has the values of the contexts
// given to [Run] and [Fiber.WithContext].
//
// The context reports the nearest deadline, and ends by then with
// [context.DeadlineExceeded]. That holds in children too, and while the worker is
// busy. No deadline from outside applies to a [Daemon], so its context reports none.
//
// Cleanup needs a context that is still live. So no outer cancel or deadline applies
// in [Fiber.Defer] and [Fiber.Finally], or under [Fiber.Shield] and [Fiber.Graceful].
// In a Go defer that a cancel is running the context has ended, as in ordinary Go.
func (f *Fiber) Context() context.Context {
	f.core().Enter("Context")
	return f.core().Context()
}

// Rand returns the random numbers of the fiber's worker. All fibers of that worker
// share them, and no other goroutine may use them. Under package brewtest they are
// part of the schedule, so a replay draws the same numbers.
func (f *Fiber) Rand() *rand.Rand {
	f.core().Enter("Rand")
	return f.core().Worker().Rand()
}

// Canceler returns a function that cancels the innermost scope. It may be
// stored, and called from any goroutine at any time; once the scope has ended
// it does nothing. A nil cause stands for [ErrCanceled].
func (f *Fiber) Canceler() context.CancelCauseFunc { return f.core().Canceler() }

// Cause returns why the current code is being cancelled, or nil. In a cleanup
// it answers for the scope being left.
func (f *Fiber) Cause() error { return f.core().Cause() }
