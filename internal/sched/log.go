package sched

import (
	"errors"
	"fmt"
	"log/slog"
	"slices"
)

// maxRemembered bounds how many logged errors a fiber remembers.
const maxRemembered = 2 * maxKeptFailures

// Logger returns the logger of f's run.
func (f *Fiber) Logger() *slog.Logger { return f.worker.run.logger() }

// LogFailure logs err as a failure of f, apart from what has been logged of it
// before. A panic is logged with its position and stack.
func (f *Fiber) LogFailure(message string, err error, args ...any) {
	if joined, ok := err.(interface{ Unwrap() []error }); ok && slices.ContainsFunc(joined.Unwrap(), f.hasLogged) {
		for _, branch := range joined.Unwrap() {
			f.LogFailure(message, branch, args...)
		}
		return
	}
	p, isPanic := err.(*PanicError) //nolint:errorlint // a wrapped panic is an error with its own text
	if isPanic {
		defer f.logSuppressed(message, p, args)
	}
	if everyBranch(err, f.isLogged) {
		return
	}
	args = append([]any{"fiber", f.Name()}, args...)
	if isPanic {
		p.markLogged()
		args = append(args, "panic", p.Value, "at", fmt.Sprintf("%s:%d", p.File, p.Line), "stack", string(p.Stack))
	} else {
		f.remember(err)
		args = append(args, "err", err)
	}
	f.Logger().Error(message, args...)
}

// ForgetLogged starts afresh, for a fiber that logs unrelated failures in turn.
func (f *Fiber) ForgetLogged() {
	if f.extra != nil {
		f.extra.logged = nil
	}
}

func (f *Fiber) logSuppressed(message string, p *PanicError, args []any) {
	for _, err := range p.Suppressed {
		f.LogFailure(message, err, args...)
	}
}

// logOutcome logs the failure, if any, with which f has ended.
func (f *Fiber) logOutcome(message string) {
	if f.hasFailed() {
		f.LogFailure(message, f.err)
	}
}

func (p *PanicError) markLogged() {
	if p.logged != nil {
		p.logged.Store(true)
	}
}

// isLogged reports whether err itself has been logged.
func (f *Fiber) isLogged(err error) bool {
	if p, ok := err.(*PanicError); ok { //nolint:errorlint // everyBranch does the unwrapping
		return p.logged != nil && p.logged.Load()
	}
	same := func(logged error) bool { return errors.Is(err, logged) && errors.Is(logged, err) }
	return f.extra != nil && slices.ContainsFunc(f.extra.logged, same)
}

// hasLogged reports whether any part of err has been logged.
func (f *Fiber) hasLogged(err error) bool {
	if joined, ok := err.(interface{ Unwrap() []error }); ok && slices.ContainsFunc(joined.Unwrap(), f.hasLogged) {
		return true
	}
	return everyBranch(err, f.isLogged)
}

func (f *Fiber) remember(logged ...error) {
	extra := f.extras()
	extra.logged = append(extra.logged, logged...)
	extra.logged = extra.logged[max(0, len(extra.logged)-maxRemembered):]
}

// inheritLogged has f, which takes over the failure of child, remember what has
// been logged of it.
func (f *Fiber) inheritLogged(child *Fiber) {
	if child.hasFailed() && child.extra != nil {
		f.remember(child.extra.logged...)
	}
}
