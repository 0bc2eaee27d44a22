package brew

import (
	"errors"

	"github.com/brew/brew/internal/fault"
)

// Test for these errors with [errors.Is], because most come wrapped with details.
var (
	// ErrCanceled says that a fiber or scope was cancelled. It also matches
	// [context.Canceled].
	ErrCanceled = fault.ErrCanceled

	// ErrClosed says that a channel, inbox or scope accepts nothing more, or that a
	// result has already been taken.
	ErrClosed = fault.ErrClosed

	// ErrPoisoned says that an earlier panic may have left the value of a [Mutex]
	// half updated. [Mutex.With] panics with it.
	ErrPoisoned = errors.New("brew: mutex poisoned")

	// ErrMisuse says that a call broke one of brew's rules. Most such calls panic
	// with it. The error's text says what to do instead.
	ErrMisuse = fault.ErrMisuse

	// ErrDoublePanic says that a [Fiber.Defer] or [Fiber.Finally] cleanup panicked
	// while a panic or a cancel was unwinding. [Run] panics with it, unless the
	// cleanup was in a served handler.
	ErrDoublePanic = fault.ErrDoublePanic
)

// A PanicError is a panic that brew has caught.
type PanicError struct {
	Value      any     // what was passed to panic
	File       string  // where the statement that panicked is
	Line       int     // in File
	Stack      []byte  // the stack at that point
	Suppressed []error // other failures of the scopes that the panic left

	notes fault.Notes
}

// Error gives the panic's value, its position and the failures that it suppresses.
func (p *PanicError) Error() string { return p.content().Text() }

// Unwrap returns Value if that is an error, and otherwise nil.
func (p *PanicError) Unwrap() error {
	err, _ := p.Value.(error)
	return err
}

func (p *PanicError) content() fault.Panic {
	return fault.Panic{Value: p.Value, File: p.File, Line: p.Line, Stack: p.Stack, Suppressed: p.Suppressed, Notes: p.notes}
}

func init() {
	fault.NewPanicError = func(p fault.Panic) error {
		return &PanicError{p.Value, p.File, p.Line, p.Stack, p.Suppressed, p.Notes}
	}
	fault.PanicIn = func(err error) (fault.Panic, bool) {
		if p, ok := err.(*PanicError); ok && p != nil { //nolint:errorlint // it must not be wrapped
			return p.content(), true
		}
		return fault.Panic{}, false
	}
}
