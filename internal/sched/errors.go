package sched

import (
	"context"
	"errors"
	"fmt"
	"reflect"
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
	return &contextError{err, cause}
}

// contextError is the error of a context, with its cause. It matches that error
// itself, lest it be taken for a cancel joined to a failure.
type contextError struct{ err, cause error }

func (e *contextError) Error() string        { return fmt.Sprintf("%v: %v", e.err, e.cause) }
func (e *contextError) Is(target error) bool { return errors.Is(e.err, target) }
func (e *contextError) Unwrap() []error      { return []error{e.err, e.cause} }

// EndedBy reports whether err says nothing but that ctx has ended.
func EndedBy(ctx context.Context, err error) bool {
	return ctx.Err() != nil && SaysOnly(err, ctx.Err(), context.Cause(ctx))
}

// SaysOnly reports whether each branch of err wraps one of causes, so that no panic
// or other failure stands beside them. A nil cause matches nothing.
func SaysOnly(err error, causes ...error) bool {
	return everyBranch(err, func(e error) bool {
		return slices.ContainsFunc(causes, func(cause error) bool { return cause != nil && is(e, cause) })
	})
}

// branches returns the errors that err wraps. A panic is more than its value,
// so it counts as wrapping none.
func branches(err error) []error {
	defer surviveMethod()
	switch err := err.(type) { //nolint:errorlint // this is the unwrapping
	case *PanicError:
	case interface{ Unwrap() []error }:
		return err.Unwrap()
	case interface{ Unwrap() error }:
		return []error{err.Unwrap()}
	}
	return nil
}

// surviveMethod stops the panic of an error's method, which a nil pointer in an
// error often has. Such an error then wraps and matches nothing.
func surviveMethod() { _ = recover() }

// everyBranch reports whether matches holds somewhere along each branch of the
// tree of wrapped errors below err.
func everyBranch(err error, matches func(error) bool) bool {
	if err == nil || matches(err) {
		return err != nil
	}
	below := branches(err)
	return len(below) > 0 && !slices.ContainsFunc(below, func(e error) bool { return !everyBranch(e, matches) })
}

// anyNode reports whether matches holds anywhere in that tree.
func anyNode(err error, matches func(error) bool) bool {
	return err != nil && (matches(err) || slices.ContainsFunc(branches(err), func(e error) bool { return anyNode(e, matches) }))
}

// sameError is ==, extended to the types that cannot be compared.
func sameError(a, b error) bool {
	if reflect.TypeOf(a) != reflect.TypeOf(b) {
		return false
	}
	if reflect.ValueOf(a).Comparable() && reflect.ValueOf(b).Comparable() {
		return a == b //nolint:errorlint // identity is the point
	}
	return reflect.DeepEqual(a, b)
}

// within returns a test for the errors in the tree below root.
func within(root error) func(error) bool {
	keys := map[error]bool{}
	var others []error
	anyNode(root, func(err error) bool {
		if reflect.ValueOf(err).Comparable() {
			keys[err] = true
		} else {
			others = append(others, err)
		}
		return false
	})
	return func(err error) bool {
		if reflect.ValueOf(err).Comparable() {
			return keys[err]
		}
		return slices.ContainsFunc(others, func(other error) bool { return sameError(err, other) })
	}
}

// is reports whether err itself, apart from what it wraps, matches target.
func is(err, target error) bool {
	defer surviveMethod()
	custom, ok := err.(interface{ Is(error) bool })
	return ok && custom.Is(target) || sameError(err, target)
}

// asPanic returns err if it is itself a panic, rather than wraps one.
func asPanic(err error) (*PanicError, bool) {
	p, ok := err.(*PanicError) //nolint:errorlint // see above
	return p, ok
}

// onlyCanceled reports whether err says nothing but that work was cancelled.
func onlyCanceled(err error) bool { return SaysOnly(err, context.Canceled) }

// joinErrors is errors.Join, except that a lone error stays itself.
func joinErrors(errs []error) error {
	if len(errs) == 1 {
		return errs[0]
	}
	return errors.Join(errs...)
}
