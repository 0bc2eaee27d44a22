package sched

import (
	"fmt"
	"log/slog"
	"os"
	"slices"
)

// maxRemembered bounds how many logged errors a fiber remembers.
const maxRemembered = 8 * maxKeptFailures

// Logger returns the logger of f's run.
func (f *Fiber) Logger() *slog.Logger { return f.worker.run.logger() }

// LogFailure logs err as a failure of f, apart from what has been logged of it
// as the failure of a child. A panic is logged with its position and stack.
func (f *Fiber) LogFailure(message string, err error, args ...any) {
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

// log calls the handler on a goroutine of its own, since neither a panic nor a
// Goexit may pass through the scheduler.
func (f *Fiber) log(message string, args ...any) {
	run := f.worker.run
	args = append([]any{"fiber", f.Name()}, args...)
	done := make(chan struct{})
	go func() {
		defer close(done)
		returned := false
		defer func() {
			if v := recover(); v != nil {
				slog.New(slog.NewTextHandler(os.Stderr, nil)).Error(message, append(args, "log_handler_panic", v)...)
			} else if !returned {
				run.abort(nil)
			}
		}()
		run.logger().Error(message, args...)
		returned = true
	}()
	<-done
}

// logDropped logs the failure of f, which goes no further. If it only wraps one
// that has been logged, that may be a sentinel met twice, so it is logged anyway.
func (f *Fiber) logDropped(message string) {
	if len(branches(f.err)) == 1 && !f.isLogged(f.err) && !anyNode(f.err, isPanic) {
		f.log(message, "err", f.err)
	} else {
		f.LogFailure(message, f.err)
	}
}

func isPanic(err error) bool {
	_, ok := asPanic(err)
	return ok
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
