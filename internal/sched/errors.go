package sched

import (
	"context"
	"errors"
	"fmt"
	"slices"
)

// The errors that package brew exports and documents.
var (
	ErrCanceled    error = canceledError{}
	ErrClosed            = errors.New("brew: closed")
	ErrMisuse            = errors.New("brew: misuse")
	ErrDoublePanic       = errors.New("brew: a cleanup panicked while unwinding")
)

// Misuse returns the error to panic with when a caller breaks a rule. The text
// should say what to do instead.
func Misuse(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrMisuse, fmt.Sprintf(format, args...))
}

// NeedFunc panics unless ok, which says that op was given its function.
func NeedFunc(op string, ok bool) {
	if !ok {
		panicNilFunc(op)
	}
}

//go:noinline
func panicNilFunc(op string) {
	panic(Misuse("%s was given a nil function; pass one to call", op))
}

// NeedContext panics if op was given a nil context.
func NeedContext(op string, ctx context.Context) {
	if ctx == nil {
		panic(Misuse("%s was given a nil context; pass context.Background() if you have none", op))
	}
}

// NeedAtLeast panics if the argument of op called what is below least.
func NeedAtLeast(op, what string, n, least int) {
	if n < least {
		panic(Misuse("%s was given a %s of %d; pass at least %d", op, what, n, least))
	}
}

// canceledError is ErrCanceled.
type canceledError struct{}

func (canceledError) Error() string        { return "brew: canceled" }
func (canceledError) Is(target error) bool { return target == context.Canceled }

// canceledBy is ErrCanceled with the reason for it.
type canceledBy struct{ cause error }

func (e *canceledBy) Error() string {
	if errors.Is(e.cause, ErrCanceled) {
		return e.cause.Error()
	}
	return ErrCanceled.Error() + ": " + e.cause.Error()
}

func (e *canceledBy) Is(target error) bool { return errors.Is(ErrCanceled, target) }
func (e *canceledBy) Unwrap() error        { return e.cause }

func withCause(cause error) error {
	if cause == ErrCanceled { //nolint:errorlint // only the bare sentinel has nothing to add
		return cause
	}
	return &canceledBy{cause}
}

// ContextError returns the error of an ended context, with its cause if it has
// one of its own.
func ContextError(ctx context.Context) error {
	err, cause := ctx.Err(), context.Cause(ctx)
	if errors.Is(err, cause) {
		return err
	}
	return fmt.Errorf("%w: %w", err, cause)
}

// EndedBy reports whether err says nothing but that ctx has ended.
func EndedBy(ctx context.Context, err error) bool {
	return ctx.Err() != nil && everyBranch(err, func(e error) bool {
		return is(e, ctx.Err()) || is(e, context.Cause(ctx))
	})
}

// everyBranch reports whether matches holds somewhere along each branch of the
// tree of wrapped errors below err.
func everyBranch(err error, matches func(error) bool) bool {
	for err != nil && !matches(err) {
		if joined, ok := err.(interface{ Unwrap() []error }); ok {
			branches := joined.Unwrap()
			misses := func(branch error) bool { return !everyBranch(branch, matches) }
			return len(branches) > 0 && !slices.ContainsFunc(branches, misses)
		}
		err = errors.Unwrap(err)
	}
	return err != nil
}

// is reports whether err itself, apart from what it wraps, matches target.
func is(err, target error) bool {
	if custom, ok := err.(interface{ Is(error) bool }); ok && custom.Is(target) {
		return true
	}
	return errors.Is(err, target) && errors.Is(target, err)
}

// onlyCanceled reports whether err says nothing but that work was cancelled.
func onlyCanceled(err error) bool {
	return everyBranch(err, func(e error) bool { return is(e, context.Canceled) })
}

// joinErrors is errors.Join, except that a lone error stays itself.
func joinErrors(errs []error) error {
	if len(errs) == 1 {
		return errs[0]
	}
	return errors.Join(errs...)
}
