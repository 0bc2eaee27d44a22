package sched

// This file passes the panics of a fiber from one scope to the next.

import (
	"fmt"
	"log/slog"
	"reflect"
	"slices"

	"github.com/brew/brew/internal/fault"
	"github.com/brew/brew/internal/frames"
	"github.com/brew/brew/internal/loop"
)

// caught returns the panic whose value v the caller has just recovered on f. It may
// be one that f rethrew.
func (f *Fiber) caught(v any) error {
	if frames.Innermost().FromPanic().IsRethrow() {
		for i, err := range slices.Backward(f.extras().rethrown) {
			if p, _ := fault.PanicIn(err); sameValue(v, p.Value) {
				f.extra.rethrown = slices.Delete(f.extra.rethrown, i, i+1)
				return err
			}
		}
	}
	return fault.Recovered(v)
}

// sameValue is ==, except that values which do not equal themselves go by type.
func sameValue(a, b any) bool {
	if v := reflect.ValueOf(a); v.Comparable() && v.Equal(v) {
		return a == b
	}
	return reflect.TypeOf(a) == reflect.TypeOf(b)
}

// rethrow continues a panic of f's own with its original value, so that a user's
// recover sees what it would without brew. The next scope to catch the panic
// restores its position.
//
//go:noinline
func (f *Fiber) rethrow(err error) {
	p, _ := fault.PanicIn(err)
	if len(p.Suppressed) > 0 {
		panic(err)
	}
	const kept = 8 // the user may have recovered some, and deferred calls may raise others meanwhile
	rethrown := append(f.extras().rethrown, err)
	f.extra.rethrown = rethrown[max(0, len(rethrown)-kept):]
	panic(p.Value)
}

// PassOn continues the panic or cancel whose value v a deferred call has just
// recovered. First it calls note with the panic, or with nil for a cancel. After a
// Goexit, when v is nil, it calls note with nil and returns.
func (f *Fiber) PassOn(v any, note func(panicked error)) {
	switch u, isCancel := v.(*unwinding); {
	case v == nil:
		note(nil)
	case isCancel:
		note(nil)
		raise(u)
	case fault.IsPanicValue(v):
		note(v.(error))
		panic(v)
	default:
		p := f.caught(v)
		note(p)
		f.rethrow(p)
	}
}

// doublePanic is called when a cleanup has panicked with second while first was
// unwinding. It ends the handler that f works for, or else the run. It returns the
// panic that goes on in place of both.
func (f *Fiber) doublePanic(first, second error) error {
	for _, err := range []error{first, second} {
		p, _ := fault.PanicIn(err)
		p.MarkLogged()
	}
	fatal := fmt.Errorf("%w\nunwinding for: %w\nthe cleanup: %w", fault.ErrDoublePanic, fault.ShowingStack(first), fault.ShowingStack(second))
	f.extras().doomed = true
	if handler := f.nearestHandler(); handler != nil {
		f.Log(slog.LevelError, "brew: double panic; ending the handler", "err", fatal)
		handler.worker.loop.Post(&loop.Task{For: handler.seq, Do: func() { handler.cancelTree(fault.Because(fatal)) }})
	} else {
		f.Log(slog.LevelError, "brew: double panic; ending the run", "err", fatal)
		f.worker.run.abort(fatal)
	}
	both, _ := fault.PanicIn(second)
	both.Value = fatal
	return fault.NewPanicError(both)
}
