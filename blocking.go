package brew

import (
	"context"

	"github.com/brew/brew/internal/fault"
	"github.com/brew/brew/internal/frames"
	"github.com/brew/brew/internal/sched"
)

// Blocking calls fn on a plain goroutine while the fiber parks. Use it for any call
// that blocks without taking a *Fiber, which would otherwise freeze the whole worker.
// The function runs in parallel with the other fibers, so it must not touch what they
// share without a lock. A panic in fn continues on the fiber.
//
// A cancel does not unwind from Blocking. Blocking calls fn with [Fiber.Context], even
// if that context has ended. It waits for fn, and returns what fn returns.
//
// If fn fails after a cancel, its error is wrapped so that it also matches the cancel:
// [context.DeadlineExceeded] for a timeout, and otherwise [ErrCanceled]. Returning that
// error adds no failure to the scope, and the scope ends cancelled even if you ignore it.
//
// A loop that ignores errors must still end. So the 17th call under one cancel unwinds,
// without calling fn.
func Blocking[T any](f *Fiber, fn func(context.Context) (T, error)) (T, error) {
	return sched.Blocking((*sched.Fiber)(f), frames.Address(fn), fn)
}

// Blocking is the function [Blocking] for work that gives no value.
func (f *Fiber) Blocking(fn func(context.Context) error) error {
	fault.NeedFunc("Blocking", fn != nil)
	withValue := func(ctx context.Context) (struct{}, error) { return struct{}{}, fn(ctx) }
	_, err := sched.Blocking((*sched.Fiber)(f), frames.Address(fn), withValue)
	return err
}

// Abandonable is [Blocking] for a call that ignores its context, such as a read from a
// terminal or from a dead file server. On a cancel, Abandonable returns the cancel's
// error at once. The function fn goes on running, even after [Run] has returned.
//
// If fn succeeds after the cancel, discard gets its value on a plain goroutine. A nil
// discard does nothing. A late error is dropped, and a late panic is logged.
func Abandonable[T any](f *Fiber, fn func(context.Context) (T, error), discard func(T)) (T, error) {
	return sched.Abandonable((*sched.Fiber)(f), fn, discard)
}
