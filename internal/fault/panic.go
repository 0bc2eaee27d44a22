package fault

import (
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/brew/brew/internal/frames"
)

// A Panic is the content of a brew.PanicError. That type is declared in package
// brew, so that its documentation shows its fields. The packages below brew pass
// it around as an error, and open it with [PanicIn].
type Panic struct {
	Value      any
	File       string
	Line       int
	Stack      []byte
	Suppressed []error
	Notes      Notes
}

// Notes are what brew keeps about a panic for itself.
type Notes struct {
	logged    *atomic.Int64 // see MarkLogged; shared by copies, and nil if a user made the panic
	showStack bool
}

// Package brew sets these as it is initialized.
var (
	// NewPanicError returns a *brew.PanicError.
	NewPanicError func(Panic) error
	// PanicIn opens err if it is itself a *brew.PanicError, rather than wraps one.
	PanicIn func(err error) (Panic, bool)
)

// IsPanic reports whether err is itself a panic, rather than wraps one.
func IsPanic(err error) bool {
	_, ok := PanicIn(err)
	return ok
}

// IsPanicValue reports whether a recovered value is a panic that was caught before.
func IsPanicValue(v any) bool {
	err, ok := v.(error)
	return ok && IsPanic(err)
}

// Recovered returns the panic whose value v the caller has just recovered, while
// the frames that raised it are still on the stack.
func Recovered(v any) error {
	if IsPanicValue(v) {
		return v.(error)
	}
	file, line := frames.Innermost().FromPanic().Blame()
	return NewPanicError(Panic{Value: v, File: file, Line: line, Stack: frames.PanicText(), Notes: Notes{logged: new(atomic.Int64)}})
}

// Text is the text of the panic as an error.
func (p Panic) Text() string {
	var text strings.Builder
	fmt.Fprintf(&text, "panic at %s:%d: %v", p.File, p.Line, p.Value)
	for _, err := range p.Suppressed {
		fmt.Fprintf(&text, "\nsuppressed: %v", err)
	}
	if p.Notes.showStack {
		fmt.Fprintf(&text, "\n\n%s", p.Stack)
	}
	return text.String()
}

// MarkLogged notes that p and all that it suppresses have been logged. It returns
// how many of those, counting p first, had been logged before.
func (p Panic) MarkLogged() (before int) {
	if p.Notes.logged == nil {
		return 0
	}
	for {
		// A copy that suppresses less must not lower the count.
		before := p.Notes.logged.Load()
		if p.Notes.logged.CompareAndSwap(before, max(before, int64(1+len(p.Suppressed)))) {
			return int(before)
		}
	}
}

// SamePanic reports whether a and b are one panic, apart from what each suppresses.
func SamePanic(a, b error) bool {
	p, isPanic := PanicIn(a)
	q, _ := PanicIn(b)
	return isPanic && (Same(a, b) || p.Notes.logged != nil && p.Notes.logged == q.Notes.logged)
}

// Suppressing returns the panic err with more suppressed errors. It makes a copy,
// because other workers may be reading err.
func Suppressing(err error, more []error) error {
	if len(more) == 0 {
		return err
	}
	p, _ := PanicIn(err)
	p.Suppressed = slices.Concat(p.Suppressed, more)
	return NewPanicError(p)
}

// ShowingStack returns err with its stack in its text, if it is a panic. In a crash
// Go prints only that text, and the stack of the goroutine that called Run.
func ShowingStack(err error) error {
	p, isPanic := PanicIn(err)
	if !isPanic {
		return err
	}
	p.Notes.showStack = true
	return NewPanicError(p)
}
