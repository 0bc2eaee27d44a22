package brew

import (
	"errors"

	"github.com/brew/brew/internal/sched"
)

// Test for these with [errors.Is]: most are returned wrapped, with details.
var (
	// ErrCanceled says that a fiber or scope was cancelled. It also matches
	// [context.Canceled].
	ErrCanceled = sched.ErrCanceled

	// ErrClosed says that a channel, inbox or scope takes no more, or that a
	// result has already been taken.
	ErrClosed = sched.ErrClosed

	// ErrPoisoned is the panic of a [Mutex] whose value an earlier panic may
	// have left half updated.
	ErrPoisoned = errors.New("brew: mutex poisoned")

	// ErrMisuse is the panic of a call that breaks brew's rules. The text says
	// what to do instead.
	ErrMisuse = sched.ErrMisuse

	// ErrDoublePanic is the panic of a [Run] in which a [Fiber.Defer] cleanup
	// panicked while a panic or a cancel was unwinding.
	ErrDoublePanic = sched.ErrDoublePanic
)

// A PanicError is a panic that brew has caught. It has these fields:
//
//	Value      any     // what was passed to panic
//	File       string  // where the statement that panicked is
//	Line       int
//	Stack      []byte  // the stack at that point
//	Suppressed []error // other failures of the scopes that it left
//
// A *PanicError is an error, and unwraps to Value if that is one.
type PanicError = sched.PanicError
