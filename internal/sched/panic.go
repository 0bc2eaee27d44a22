package sched

import (
	"bytes"
	"fmt"
	"reflect"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync/atomic"
)

// A PanicError is a panic that has been caught. Package brew documents it.
type PanicError struct {
	Value      any
	File       string
	Line       int
	Stack      []byte
	Suppressed []error

	logged    *atomic.Int64 // see markLogged; shared with its copies
	showStack bool
}

// Error gives the value and the position of the panic.
func (p *PanicError) Error() string {
	var text strings.Builder
	fmt.Fprintf(&text, "panic at %s:%d: %v", p.File, p.Line, p.Value)
	for _, err := range p.Suppressed {
		fmt.Fprintf(&text, "\nsuppressed: %v", err)
	}
	if p.showStack {
		fmt.Fprintf(&text, "\n\n%s", p.Stack)
	}
	return text.String()
}

// Unwrap returns Value if that is an error.
func (p *PanicError) Unwrap() error {
	err, _ := p.Value.(error)
	return err
}

// sameAs reports whether other is p itself, apart from what it suppresses.
func (p *PanicError) sameAs(other *PanicError) bool {
	return p == other || other != nil && p.logged != nil && p.logged == other.logged
}

// suppressing returns p with more suppressed errors. It copies p, which other
// workers may be reading.
func (p *PanicError) suppressing(errs []error) *PanicError {
	if len(errs) == 0 {
		return p
	}
	more := *p
	more.Suppressed = slices.Concat(p.Suppressed, errs)
	return &more
}

// withStackShown returns p for a crash, where Go prints only the error's text
// and the stack of the goroutine that called Run.
func (p *PanicError) withStackShown() *PanicError {
	shown := *p
	shown.showStack = true
	return &shown
}

// newPanicError describes the panic whose value v the caller has just
// recovered, while its frames are still on the stack.
func newPanicError(v any) *PanicError {
	if p, ok := v.(*PanicError); ok && p != nil {
		return p
	}
	var buffer [64]uintptr
	site := blamedFrame(panicking(buffer[:]))
	return &PanicError{Value: v, File: site.File, Line: site.Line, Stack: panicStack(), logged: new(atomic.Int64)}
}

// panicStack is debug.Stack without the frames that are catching the panic.
func panicStack() []byte {
	stack := debug.Stack()
	header, site := bytes.IndexByte(stack, '\n'), bytes.Index(stack, []byte("\npanic("))
	return slices.Delete(stack, header, max(header, site))
}

// caught is newPanicError for a panic on f, which may be one that f rethrew.
func (f *Fiber) caught(v any) *PanicError {
	var buffer [16]uintptr
	if frame, _ := runtime.CallersFrames(panicking(buffer[:])).Next(); frame.Function == rethrowName {
		for i, p := range slices.Backward(f.extras().passing) {
			if sameValue(v, p.Value) {
				f.extra.passing = slices.Delete(f.extra.passing, i, i+1)
				return p
			}
		}
	}
	return newPanicError(v)
}

// sameValue is ==, except that values which do not equal themselves go by type.
func sameValue(a, b any) bool {
	if v := reflect.ValueOf(a); v.Comparable() && v.Equal(v) {
		return a == b
	}
	return reflect.TypeOf(a) == reflect.TypeOf(b)
}

// panicking returns the caller's stack from where the latest panic was raised.
func panicking(buffer []uintptr) []uintptr {
	pcs := buffer[:runtime.Callers(2, buffer)]
	return pcs[slices.Index(pcs, panicSite)+1:]
}

// rethrow continues a panic of f's own with its original value, so that a
// user's recover sees what it would without brew. The next scope to catch it
// restores its position.
//
//go:noinline
func (f *Fiber) rethrow(p *PanicError) {
	if len(p.Suppressed) > 0 {
		panic(p)
	}
	const kept = 8 // the user may have recovered some, and deferred calls may raise others meanwhile
	passing := append(f.extras().passing, p)
	f.extra.passing = passing[max(0, len(passing)-kept):]
	panic(p.Value)
}

// PassOn continues the panic or cancel whose value v a deferred call has just
// recovered. First it calls note with the panic, or with nil for a cancel. After
// a Goexit, when v is nil, it calls note with nil and returns.
func (f *Fiber) PassOn(v any, note func(*PanicError)) {
	switch v := v.(type) {
	case nil:
		note(nil)
	case *unwinding:
		note(nil)
		panic(v)
	case *PanicError:
		note(v)
		panic(v)
	default:
		p := f.caught(v)
		note(p)
		f.rethrow(p)
	}
}

// doublePanic ends the run: a cleanup has panicked with second while first was
// unwinding.
func (f *Fiber) doublePanic(first error, second *PanicError) {
	if p, ok := asPanic(first); ok {
		p.markLogged()
		first = p.withStackShown()
	}
	second.markLogged()
	fatal := fmt.Errorf("%w\nunwinding for: %w\nthe cleanup: %w", ErrDoublePanic, first, second.withStackShown())
	f.log("brew: double panic; ending the run", "err", fatal)
	f.extras().doomed = true
	f.worker.run.abort(fatal)
}
