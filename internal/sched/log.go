package sched

import (
	"fmt"
	"log/slog"
	"slices"
)

// maxRemembered bounds how many logged errors a fiber remembers.
const maxRemembered = 2 * maxKeptFailures

// Logger returns the logger of f's run.
func (f *Fiber) Logger() *slog.Logger { return f.worker.run.logger() }

// LogFailure logs err as a failure of f, apart from what has been logged of it
// as the failure of a child. A panic is logged with its position and stack.
func (f *Fiber) LogFailure(message string, err error, args ...any) {
	if joined, ok := err.(interface{ Unwrap() []error }); ok && anyNode(err, f.isLogged) {
		for _, branch := range joined.Unwrap() {
			f.LogFailure(message, branch, args...)
		}
		return
	}
	if !everyBranch(err, f.isLogged) {
		f.log(message, err, args...)
	}
	if p, ok := asPanic(err); ok {
		for _, suppressed := range p.Suppressed {
			f.LogFailure(message, suppressed, args...)
		}
	}
}

func (f *Fiber) log(message string, err error, args ...any) {
	args = append([]any{"fiber", f.Name()}, args...)
	if p, ok := asPanic(err); ok {
		p.markLogged()
		args = append(args, "panic", p.Value, "at", fmt.Sprintf("%s:%d", p.File, p.Line), "stack", string(p.Stack))
	} else {
		args = append(args, "err", err)
	}
	f.Logger().Error(message, args...)
}

// logOutcome logs the failure, if any, with which f has ended, and remembers it
// for whoever takes it over.
func (f *Fiber) logOutcome(message string) {
	if !f.hasFailed() {
		return
	}
	f.LogFailure(message, f.err)
	f.remember(f.err)
}

func (p *PanicError) markLogged() {
	if p.logged != nil {
		p.logged.Store(true)
	}
}

// isLogged reports whether err itself has been logged.
func (f *Fiber) isLogged(err error) bool {
	if p, ok := asPanic(err); ok {
		return p.logged != nil && p.logged.Load()
	}
	return f.extra != nil && slices.ContainsFunc(f.extra.logged, func(logged error) bool { return sameError(err, logged) })
}

// remember notes each of errs as logged, in the parts that may go on separately.
func (f *Fiber) remember(errs ...error) {
	for _, err := range errs {
		if p, ok := asPanic(err); ok {
			f.remember(p.Suppressed...)
		} else if joined, ok := err.(interface{ Unwrap() []error }); ok {
			f.remember(joined.Unwrap()...)
		} else {
			extra := f.extras()
			extra.logged = append(extra.logged, err)
			extra.logged = extra.logged[max(0, len(extra.logged)-maxRemembered):]
		}
	}
}

// inheritLogged has f, which takes over the failure of child, remember what has
// been logged of it.
func (f *Fiber) inheritLogged(child *Fiber) {
	if child.hasFailed() && child.extra != nil {
		f.remember(child.extra.logged...)
	}
}
