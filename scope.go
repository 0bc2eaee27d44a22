package brew

import (
	"context"
	"time"

	"github.com/brew/brew/internal/fault"
)

// Scope calls fn in a nested scope, on the same fiber. Children and cleanups
// added meanwhile are joined and run before it returns. It returns the error of
// fn joined with those of children that nobody joined.
func (f *Fiber) Scope(fn func() error) error { return f.core().Scope(fn) }

// Shield is a [Fiber.Scope] that no outer cancel interrupts. Such a cancel
// stays pending, and is seen at the first park afterwards. A [Timeout] opened
// inside still works.
func (f *Fiber) Shield(fn func() error) error { return f.core().Shield(fn) }

// WithContext is a [Fiber.Scope] that is cancelled when ctx ends, and then
// returns the error of ctx. If fn and its children finish without being
// interrupted, their result stands.
func (f *Fiber) WithContext(ctx context.Context, fn func() error) error {
	return f.core().WithContext(ctx, fn)
}

// Graceful is a [Fiber.Scope] that holds an outer cancel back. When one comes
// it calls drain, which must not park, and gives fn grace more to finish, as a
// [Timeout] would. Then it returns, with the cancel still pending. Entered with
// a cancel pending, it calls drain and unwinds without calling fn, so abort an
// inbox that fn would have served in a defer.
//
// Only children started inside it are protected. Make a helper that it needs
// from outside a [Daemon].
func (f *Fiber) Graceful(grace time.Duration, drain func(), fn func() error) error {
	return f.core().Graceful(grace, drain, fn)
}

// Contained is the function [Contained] for work that gives no value.
func (f *Fiber) Contained(fn func() error) error { return f.core().Contained(fn) }

// Contained calls fn in a nested scope, and returns a panic of fn or of its
// children as a [*PanicError]. It does not stop a cancel: a panic met while one
// is passing through is logged.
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

// Timeout calls fn in a nested scope that is cancelled after d, and then returns
// an error that matches [context.DeadlineExceeded]. If fn and its children
// finish without being interrupted, their result stands. A value that fn
// returned is given even beside an error.
func Timeout[T any](f *Fiber, d time.Duration, fn func() (T, error)) (v T, err error) {
	fault.NeedFunc("Timeout", fn != nil)
	err = f.Timeout(d, func() (err error) {
		v, err = fn()
		return err
	})
	return v, err
}
