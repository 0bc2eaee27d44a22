package brew

import (
	"errors"

	"github.com/brew/brew/internal/fault"
)

// Test for these with [errors.Is]: most are returned wrapped, with details.
var (
	// ErrCanceled says that a fiber or scope was cancelled. It also matches
	// [context.Canceled].
	ErrCanceled = fault.ErrCanceled

	// ErrClosed says that a channel, inbox or scope takes no more, or that a
	// result has already been taken.
	ErrClosed = fault.ErrClosed

	// ErrPoisoned is the panic of a [Mutex] whose value an earlier panic may
	// have left half updated.
	ErrPoisoned = errors.New("brew: mutex poisoned")

	// ErrMisuse is the panic of a call that breaks brew's rules. The text says
	// what to do instead.
	ErrMisuse = fault.ErrMisuse

	// ErrDoublePanic is the panic of a [Run] in which a [Fiber.Defer] cleanup
	// panicked while a panic or a cancel was unwinding.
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

// Error gives the value and the position of the panic, and what it suppresses.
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
