package brew

import (
	"context"

	"github.com/brew/brew/internal/fault"
	"github.com/brew/brew/internal/sched"
)

// Blocking calls fn on a plain goroutine while the fiber parks. Use it for any call
// that blocks without taking a *Fiber, which would otherwise freeze the whole worker.
// The function runs in parallel with the other fibers, so it must not touch what they
// share without a lock. A panic in fn continues on the fiber.
//
// Blocking is an ordinary call, and a cancel does not unwind from it. It calls fn with
// [Fiber.Context], even if that has ended, waits for fn, and returns what fn returns.
//
// An error that comes after a cancel is wrapped, so that it also matches the cancel:
// [context.DeadlineExceeded] for a timeout, and otherwise [ErrCanceled]. Passed on, such
// an error counts as nothing but the cancel. The scope ends cancelled even if the error
// is ignored. So that no loop goes on for ever, the 17th call under one cancel unwinds
// without calling fn.
func Blocking[T any](f *Fiber, fn func(context.Context) (T, error)) (T, error) {
	return sched.Blocking((*sched.Fiber)(f), fn)
}

// Blocking is the function [Blocking] for work that gives no value.
func (f *Fiber) Blocking(fn func(context.Context) error) error {
	fault.NeedFunc("Blocking", fn != nil)
	_, err := Blocking(f, func(ctx context.Context) (struct{}, error) { return struct{}{}, fn(ctx) })
	return err
}

// Abandonable is [Blocking] for a call that ignores its context, such as a read from a
// terminal or from a dead file server. On a cancel it returns the cancel's error at
// once. It leaves fn running, even after [Run] has returned.
//
// If fn succeeds after that, discard gets its value on a plain goroutine. A nil discard
// does nothing. A late error is dropped, and a late panic is logged.
func Abandonable[T any](f *Fiber, fn func(context.Context) (T, error), discard func(T)) (T, error) {
	return sched.Abandonable((*sched.Fiber)(f), fn, discard)
}
