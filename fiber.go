package brew

import (
	"context"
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

// Context returns a context for code that wants one. It ends when a cancel
// reaches the innermost scope or that scope exits. It has the values of the
// contexts given to [Run] and [Fiber.WithContext], and the nearest deadline. A
// deadline of the parent's reaches a child as a cancel: [context.Cause] tells.
//
// Taken in a cleanup, or under [Fiber.Shield] or [Fiber.Graceful], it has no
// outer deadline, and no outer cancel ends it. A Go defer that a panic runs
// shelters it only from a cancel that has already come: roll back in
// [Fiber.Defer].
func (f *Fiber) Context() context.Context {
	f.core().Enter("Context")
	return f.core().Context()
}

// Canceler returns a function that cancels the innermost scope. It may be
// stored, and called from any goroutine at any time; once the scope has ended
// it does nothing. A nil cause stands for [ErrCanceled].
func (f *Fiber) Canceler() context.CancelCauseFunc { return f.core().Canceler() }

// Cause returns why the current code is being cancelled, or nil. In a cleanup
// it answers for the scope being left.
func (f *Fiber) Cause() error { return f.core().Cause() }

// Blocking is the function [Blocking] for work that gives no value.
func (f *Fiber) Blocking(fn func(context.Context) error) error {
	sched.NeedFunc("Blocking", fn != nil)
	_, err := Blocking(f, func(ctx context.Context) (struct{}, error) { return struct{}{}, fn(ctx) })
	return err
}

// Blocking calls fn on a plain goroutine, with [Fiber.Context], while the fiber
// parks. Use it for any call that blocks without taking a *Fiber, which would
// otherwise freeze the whole worker. The function runs in parallel with the
// other fibers, so it must not touch what they share without a lock.
//
// A cancel ends the context, but Blocking still waits for fn. If fn then
// succeeds its result is returned; if it fails the fiber unwinds, and an error
// other than the context's own is logged. A panic in fn continues on the fiber.
func Blocking[T any](f *Fiber, fn func(context.Context) (T, error)) (T, error) {
	return sched.Blocking((*sched.Fiber)(f), fn)
}
