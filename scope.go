package brew

import (
	"context"
	"time"

	"github.com/brew/brew/internal/fault"
)

// Scope calls fn in a nested scope, on the same fiber. Before Scope returns, it joins the
// children that fn started and runs the cleanups that fn deferred. It returns the error of
// fn, joined with the errors of any children whose results nobody took.
func (f *Fiber) Scope(fn func() error) error { return f.core().Scope(fn) }

// Shield is a [Fiber.Scope] that no outer cancel interrupts. Such a cancel stays pending,
// and the fiber sees it at its first park after Shield. A [Timeout] opened inside fn still
// works.
func (f *Fiber) Shield(fn func() error) error { return f.core().Shield(fn) }

// WithContext is a [Fiber.Scope] that is cancelled when ctx ends. It then returns the
// error of ctx. If fn and its children finish without being interrupted, WithContext
// returns their result even though ctx has ended.
func (f *Fiber) WithContext(ctx context.Context, fn func() error) error {
	return f.core().WithContext(ctx, fn)
}

// Graceful is a [Fiber.Scope] that gets time to finish when it is cancelled from outside.
// When such a cancel comes, Graceful calls drain, which must not park. It then lets fn run
// for grace more, as a [Timeout] would. After Graceful returns, the cancel is still pending.
//
// If the fiber is already cancelled, Graceful calls drain and unwinds, and fn never runs.
// If fn serves an inbox, defer the inbox's Abort before calling Graceful, so that its
// callers do not wait for ever.
//
// Graceful protects only the children that are started inside it. If fn needs a helper
// that was started outside, make that helper a [Daemon].
func (f *Fiber) Graceful(grace time.Duration, drain func(), fn func() error) error {
	return f.core().Graceful(grace, drain, fn)
}

// Contained is the function [Contained] for work that gives no value.
func (f *Fiber) Contained(fn func() error) error { return f.core().Contained(fn) }

// Contained calls fn in a nested scope. If fn or one of its children panics, Contained
// returns the panic as a [*PanicError].
//
// Contained does not stop a cancel. While a cancel from outside is unwinding, Contained
// cannot return anything, so it logs a panic instead.
func Contained[T any](f *Fiber, fn func() (T, error)) (v T, err error) {
	fault.NeedFunc("Contained", fn != nil)
	err = f.Contained(func() (err error) {
		v, err = fn()
		return err
	})
	return v, err
}

// Timeout is the function [Timeout] for work that gives no value.
func (f *Fiber) Timeout(d time.Duration, fn func() error) error { return f.core().Timeout(d, fn) }

// Timeout calls fn in a nested scope that is cancelled after d. It then returns an error
// that matches [context.DeadlineExceeded].
//
// If fn and its children finish without being interrupted, Timeout returns their result,
// however late it is. If fn has returned a value, Timeout returns that value even with an
// error.
func Timeout[T any](f *Fiber, d time.Duration, fn func() (T, error)) (v T, err error) {
	fault.NeedFunc("Timeout", fn != nil)
	err = f.Timeout(d, func() (err error) {
		v, err = fn()
		return err
	})
	return v, err
}
