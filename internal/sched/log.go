package sched

import (
	"fmt"
	"log/slog"
	"slices"
)

// maxRemembered bounds how many logged errors a fiber remembers.
const maxRemembered = 8 * maxKeptFailures

// Logger returns the logger of f's run.
func (f *Fiber) Logger() *slog.Logger { return f.worker.run.logger() }

// LogFailure logs err as a failure of f, apart from what has been logged of it
// as the failure of a child. A panic is logged with its position and stack.
func (f *Fiber) LogFailure(message string, err error, args ...any) {
	isPanic := func(err error) bool {
		_, ok := asPanic(err)
		return ok
	}
	inParts := func(err error) bool { return isPanic(err) || f.isLogged(err) }
	switch p, _ := asPanic(err); {
	case p != nil:
		f.logPanic(message, p, args)
	case f.isLogged(err):
	case anyNode(err, inParts):
		for _, branch := range branches(err) {
			f.LogFailure(message, branch, args...)
		}
	default:
		f.log(message, append([]any{"err", err}, args...)...)
	}
}

func (f *Fiber) logPanic(message string, p *PanicError, args []any) {
	logged := p.markLogged()
	if logged == 0 {
		at := fmt.Sprintf("%s:%d", p.File, p.Line)
		f.log(message, slices.Concat([]any{"panic", p.Value, "at", at}, args, []any{"stack", string(p.Stack)})...)
	}
	for _, suppressed := range p.Suppressed[min(max(0, logged-1), len(p.Suppressed)):] {
		f.LogFailure(message, suppressed, args...)
	}
}

// markLogged notes that p and all that it suppresses have been logged, and
// returns how many of those, p first, had been before.
func (p *PanicError) markLogged() (before int) {
	if p.logged == nil {
		return 0 // made by a user
	}
	return int(p.logged.Swap(int64(1 + len(p.Suppressed))))
}

func (f *Fiber) log(message string, args ...any) {
	f.Logger().Error(message, append([]any{"fiber", f.Name()}, args...)...)
}

// logOutcome logs the failure, if any, with which f has ended, and remembers it
// for whoever takes it over.
func (f *Fiber) logOutcome(message string) {
	if f.hasFailed() {
		f.LogFailure(message, f.err)
		f.extras().logged = []error{f.err}
	}
}

// isLogged reports whether err itself has been logged as the failure of a child.
func (f *Fiber) isLogged(err error) bool {
	return f.extra != nil && slices.ContainsFunc(f.extra.logged, func(logged error) bool { return sameError(err, logged) })
}

// inheritLogged has f, which takes over the failure of child, remember what has
// been logged of it.
func (f *Fiber) inheritLogged(child *Fiber) {
	if !child.hasFailed() || child.extra == nil || len(child.extra.logged) == 0 {
		return
	}
	extra := f.extras()
	extra.logged = append(extra.logged, child.extra.logged...)
	extra.logged = extra.logged[max(0, len(extra.logged)-maxRemembered):]
}
