package inbox

import (
	"context"

	"github.com/brew/brew"
	"github.com/brew/brew/internal/event"
	"github.com/brew/brew/internal/fault"
	"github.com/brew/brew/internal/loop"
	"github.com/brew/brew/internal/queue"
)

// A Call is a request that waits for its answer. Whoever receives a call must answer it
// with Reply or Fail, even if the caller has left. A Call is safe across workers and
// goroutines.
type Call[Q, R any] struct {
	interest  queue.Interest
	stopWatch func() bool   // set if something watches the context on its behalf
	server    *server[Q, R] // set if Serve has taken it
	answer    event.Future[R]
	request   Q
}

// Request returns what was asked.
func (c *Call[Q, R]) Request() Q { return c.request }

// Context returns the caller's context.
func (c *Call[Q, R]) Context() context.Context { return c.interest.Context }

// Reply answers the call. Only the first answer counts, and Reply reports whether this
// was the first. It never waits, and never runs the caller's code.
func (c *Call[Q, R]) Reply(r R) bool { return c.complete(nil, r, nil) }

// Fail is [Call.Reply] with an error, which must not be nil.
func (c *Call[Q, R]) Fail(err error) bool {
	if err == nil {
		panic(fault.Misuse("Call.Fail was given a nil error; pass the failure, or use Reply"))
	}
	var none R
	return c.complete(nil, none, err)
}

// Abandoned returns an event that is ready once the caller's context has ended.
//
// The caller may have lent something, such as a buffer, and be waiting to get it back. So
// the future of an abandoned call stays pending until the receiver answers.
func (c *Call[Q, R]) Abandoned() brew.Event[struct{}] {
	nothing := func(context.Context) struct{} { return struct{}{} }
	return brew.Event[struct{}](event.ContextEnd("Call.Abandoned", c.Context(), nothing))
}

func (c *Call[Q, R]) complete(from *loop.Loop, r R, err error) bool {
	if c.stopWatch != nil {
		c.stopWatch()
	}
	return c.answer.Resolve(from, r, err)
}
