package sched

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"slices"

	"github.com/brew/brew/internal/fault"
	"github.com/brew/brew/internal/scopectx"
)

// maxRemembered bounds how many logged errors a fiber remembers.
const maxRemembered = 8 * maxKeptFailures

// A logger writes records about one fiber. It works from any goroutine, also after
// the fiber has ended.
type logger struct {
	run    *run
	fiber  string
	values context.Context
}

func (f *Fiber) logger() logger {
	env := f.inherited()
	if c := f.carrier; c != nil {
		env = c.scope.environment()
		if c.served != nil && c.scope == &c.body {
			env = env.Following(c.served)
		}
	} else if f.extra != nil && f.extra.failedIn.explains(f.failure) {
		env = f.extra.failedIn.env
	} else if f == &f.worker.root && f.worker.followed != nil {
		env = env.Following(f.worker.followed)
	}
	return logger{f.worker.run, f.name(), env.Values()}
}

// A failedScope keeps the values of a scope for the log, since its failure may be
// logged only after the fiber has ended.
type failedScope struct {
	err    error
	env    *scopectx.Env
	opened uint64
}

func (old *failedScope) explains(err error) bool {
	return old.err != nil && (fault.SamePanic(old.err, err) || fault.Matches(err, old.err))
}

// rememberValues is called as s ends with err, which may be nil.
func (s *scope) rememberValues(err error) {
	if err != nil && s.followed != nil && s.kind != kindHandler {
		s.fiber.extras().failedIn.replace(err, s)
	}
}

func (old *failedScope) replace(err error, s *scope) {
	if cameFromInside := old.opened > s.opened && old.explains(err); !cameFromInside {
		*old = failedScope{err, s.environment(), s.opened}
	}
}

// write calls the handler on a goroutine of its own, because neither a panic nor a
// Goexit may pass through the scheduler.
func (l logger) write(level slog.Level, message string, args []any) {
	args = append([]any{"fiber", l.fiber}, args...)
	done := make(chan struct{})
	go func() {
		defer close(done)
		returned := false
		defer func() {
			if v := recover(); v != nil {
				slog.New(slog.NewTextHandler(os.Stderr, nil)).Error(message, append(args, "log_handler_panic", v)...)
			} else if !returned {
				l.run.abort(nil)
			}
		}()
		l.run.logger().Log(l.values, level, message, args...)
		returned = true
	}()
	<-done
}

// Log writes a record with the name of f and the values of its context.
func (f *Fiber) Log(level slog.Level, message string, args ...any) {
	f.logger().write(level, message, args)
}

// LogFailure logs err as a failure of f. It leaves out what has been logged of err
// as the failure of a child. A panic is logged with its position and stack.
func (f *Fiber) LogFailure(message string, err error, args ...any) {
	inParts := func(err error) bool { return fault.IsPanic(err) || f.isLogged(err) }
	switch p, isPanic := fault.PanicIn(err); {
	case isPanic:
		f.logPanic(message, p, args)
	case f.isLogged(err):
	case fault.AnyNode(err, inParts):
		for _, branch := range fault.Branches(err) {
			f.LogFailure(message, branch, args...)
		}
	default:
		f.Log(slog.LevelError, message, append([]any{"err", err}, args...)...)
	}
}

func (f *Fiber) logPanic(message string, p fault.Panic, args []any) {
	logged := p.MarkLogged()
	if logged == 0 {
		f.Log(slog.LevelError, message, panicArgs(p, args)...)
	}
	for _, suppressed := range p.Suppressed[min(max(0, logged-1), len(p.Suppressed)):] {
		f.LogFailure(message, suppressed, args...)
	}
}

func panicArgs(p fault.Panic, more []any) []any {
	at := fmt.Sprintf("%s:%d", p.File, p.Line)
	return slices.Concat([]any{"panic", p.Value, "at", at}, more, []any{"stack", string(p.Stack)})
}

// logDropped logs the failure of f, which goes no further. A failure that only wraps
// a logged one is logged anyway, because that may be a sentinel met twice.
func (f *Fiber) logDropped(message string) {
	if err := f.failure; len(fault.Branches(err)) == 1 && !f.isLogged(err) && !fault.AnyNode(err, fault.IsPanic) {
		f.Log(slog.LevelError, message, "err", err)
	} else {
		f.LogFailure(message, err)
	}
}

// logOutcome logs the failure, if any, with which f has ended. It remembers that for
// whoever takes the failure over.
func (f *Fiber) logOutcome(message string) {
	if f.failure != nil {
		f.LogFailure(message, f.failure)
		f.extras().logged = []error{f.failure}
	}
}

// isLogged reports whether err itself has been logged as the failure of a child.
func (f *Fiber) isLogged(err error) bool {
	return f.extra != nil && slices.ContainsFunc(f.extra.logged, func(logged error) bool { return fault.Same(err, logged) })
}

// inheritLogged has f, which takes over the failure of child, remember what has been
// logged of it.
func (f *Fiber) inheritLogged(child *Fiber) {
	if child.failure == nil || child.extra == nil || len(child.extra.logged) == 0 {
		return
	}
	extra := f.extras()
	extra.logged = append(extra.logged, child.extra.logged...)
	extra.logged = extra.logged[max(0, len(extra.logged)-maxRemembered):]
}
