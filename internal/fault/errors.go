// Package fault holds brew's errors: the sentinels, the checks that report misuse,
// the reasons for a cancel, caught panics, and questions about trees of wrapped errors.
package fault

import (
	"context"
	"errors"
	"fmt"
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

// ErrGoexit is the cause with which a fiber's call of runtime.Goexit cancels its scopes.
var ErrGoexit = errors.New("a fiber called runtime.Goexit")
