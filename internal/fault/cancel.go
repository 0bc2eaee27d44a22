package fault

import (
	"context"
	"errors"
	"fmt"
)

// An Origin says what set a cancel off.
type Origin uint8

// The origins of a cancel.
const (
	Request Origin = iota // a call, or a failure
	Context               // a context that was cancelled
	Timeout               // a timeout, or the deadline of a context
)

// A Reason says why a scope was cancelled. The children that the scope cancels in
// turn share it, so it never changes.
type Reason struct {
	Cause  error
	Origin Origin
}

// The reasons that have no cause of their own.
var (
	Canceled = &Reason{Cause: ErrCanceled}
	TimedOut = &Reason{Cause: context.DeadlineExceeded, Origin: Timeout}
)

// Because returns the reason for a cancel that was requested with cause.
func Because(cause error) *Reason { return &Reason{Cause: cause} }

// ReasonOf returns the reason why ctx has ended.
func ReasonOf(ctx context.Context) *Reason {
	reason := &Reason{Cause: context.Cause(ctx), Origin: Context}
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		reason.Origin = Timeout
	}
	return reason
}

// Err returns the error of a call that the cancel has interrupted. It matches the
// cause, and either context.DeadlineExceeded or ErrCanceled.
func (r *Reason) Err() error {
	if r.Origin == Timeout {
		return withContextCause(context.DeadlineExceeded, r.Cause)
	}
	return WithCause(r.Cause)
}

// Explains reports whether err says nothing but that work was cancelled. A timeout
// explains context.DeadlineExceeded too. The reason may be nil.
func (r *Reason) Explains(err error) bool {
	if r != nil && r.Origin == Timeout {
		return SaysOnly(err, context.Canceled, context.DeadlineExceeded)
	}
	return SaysOnly(err, context.Canceled)
}

// Absorb returns err, which came after the cancel, as a part of that cancel.
func (r *Reason) Absorb(err error) error {
	cancel := r.Err()
	if Matches(cancel, err) {
		return cancel
	}
	return &lateError{err, cancel}
}

// A lateError is a failure that came after a cancel. It matches the cancel itself,
// so that it does not count as a failure beside a cancel.
type lateError struct{ err, cancel error }

func (e *lateError) Error() string        { return fmt.Sprintf("%v (%v)", e.err, e.cancel) }
func (e *lateError) Is(target error) bool { return errors.Is(e.cancel, target) }
func (e *lateError) Unwrap() []error      { return []error{e.err, e.cancel} }

// canceledError is ErrCanceled.
type canceledError struct{}

func (canceledError) Error() string        { return "brew: canceled" }
func (canceledError) Is(target error) bool { return target == context.Canceled }

// CanceledBy is ErrCanceled with its cause.
type CanceledBy struct{ Cause error }

func (e *CanceledBy) Error() string {
	if errors.Is(e.Cause, ErrCanceled) {
		return e.Cause.Error()
	}
	return ErrCanceled.Error() + ": " + e.Cause.Error()
}

// Is reports whether ErrCanceled matches target.
func (e *CanceledBy) Is(target error) bool { return errors.Is(ErrCanceled, target) }

func (e *CanceledBy) Unwrap() error { return e.Cause }

// WithCause returns an error that matches ErrCanceled and cause.
func WithCause(cause error) error {
	if cause == ErrCanceled { //nolint:errorlint // only the bare sentinel has nothing to add
		return cause
	}
	return &CanceledBy{cause}
}

// ContextError returns the error of an ended context, with its cause if it has
// one of its own.
func ContextError(ctx context.Context) error { return withContextCause(ctx.Err(), context.Cause(ctx)) }

func withContextCause(err, cause error) error {
	if errors.Is(err, cause) {
		return err
	}
	return &contextError{err, cause}
}

// contextError is the error of a context, with its cause. It matches that error
// itself, so that it does not count as a failure beside a cancel.
type contextError struct{ err, cause error }

func (e *contextError) Error() string        { return fmt.Sprintf("%v: %v", e.err, e.cause) }
func (e *contextError) Is(target error) bool { return errors.Is(e.err, target) }
func (e *contextError) Unwrap() []error      { return []error{e.err, e.cause} }

// EndedBy reports whether err says nothing but that ctx has ended.
func EndedBy(ctx context.Context, err error) bool {
	return ctx.Err() != nil && SaysOnly(err, ctx.Err(), context.Cause(ctx))
}
