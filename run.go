package brew

import (
	"context"
	"log/slog"
	"time"

	"github.com/brew/brew/internal/fault"
	"github.com/brew/brew/internal/observe"
	"github.com/brew/brew/internal/sched"
)

// Run runs main as the root fiber of a new worker, and returns the root's error. It returns
// only once every fiber, worker and goroutine that it started has ended, apart from
// functions that [Abandonable] has left running.
//
// Run may be called from any goroutine, by many goroutines at once, and inside
// [testing/synctest].
//
// When ctx ends, the root is cancelled. If that cancel ends the root, Run returns an error
// that matches [ErrCanceled] and the cause of ctx.
//
// If the root panics, Run panics with a [*PanicError]. If any fiber calls [runtime.Goexit],
// as t.Fatal does, all fibers are cancelled. Run then ends its own goroutine in the same way.
func Run(ctx context.Context, main func(*Fiber) error, opts ...RunOption) error {
	fault.NeedContext("Run", ctx)
	fault.NeedFunc("Run", main != nil)
	config := runConfig{StallLimit: time.Second, Observe: observe.Attach}
	for _, opt := range opts {
		fault.NeedFunc("Run, as an option,", opt != nil)
		opt(&config)
	}
	return sched.Run(ctx, errorBody(main), config)
}

// A RunOption configures [Run].
type RunOption func(*runConfig)

type runConfig = sched.Config

// WithLogger sets the logger for brew's warnings, and for failures that nobody is waiting
// for. The default is [slog.Default].
func WithLogger(logger *slog.Logger) RunOption {
	return func(c *runConfig) { c.Logger = logger }
}

// WithStallWarning sets how long one fiber may hold its worker while other work is due.
// Past the limit, a warning in the log names the fiber and its line. The fiber is never
// interrupted.
//
// The default is a second. Zero turns the warning off.
func WithStallWarning(limit time.Duration) RunOption {
	if limit < 0 {
		panic(fault.Misuse("WithStallWarning was given a limit of %v; pass a positive one, or 0 to turn it off", limit))
	}
	return func(c *runConfig) { c.StallLimit = limit }
}
