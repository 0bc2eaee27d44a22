// Package scopectx makes the contexts that scopes give to ordinary Go code.
//
// Scopes are cancelled without contexts, and a scope gets one only when asked. Its
// fiber may then compute while it polls that context, so the context must end
// without the worker's help.
package scopectx

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/brew/brew/internal/fault"
)

// A Limit is what ends a [Context] by itself. The zero Limit never does.
type Limit struct {
	expiry   time.Time       // zero if there is none
	followed context.Context // may be nil
	done     <-chan struct{} // of followed, which may be slow to give it
}

// At returns the limit that is reached at t.
func At(t time.Time) Limit { return Limit{expiry: t} }

// Follow returns the limit that is reached when ctx ends. It is also reached at the
// deadline of ctx, which a socket may notice before the timer of ctx has run.
func Follow(ctx context.Context) Limit {
	limit := Limit{followed: ctx, done: ctx.Done()}
	if deadline, ok := ctx.Deadline(); ok {
		limit.expiry = deadline
	}
	return limit
}

// Reached returns the reason why the limit has been reached, or nil.
func (l Limit) Reached() *fault.Reason {
	switch {
	case isClosed(l.done):
		return fault.ReasonOf(l.followed)
	case l.expiry.IsZero() || time.Until(l.expiry) > 0:
		return nil
	case l.done != nil:
		// The timer of the followed context is about to run, and may bring a cause.
		const patience = 10 * time.Millisecond
		select {
		case <-l.done:
			return fault.ReasonOf(l.followed)
		case <-time.After(patience):
		}
	}
	return fault.TimedOut
}

func isClosed(done <-chan struct{}) bool {
	select {
	case <-done:
		return true
	default:
		return false
	}
}

// A Context is the context of one scope. It ends with its limit, with the context
// of the scope outside, or by [Context.End].
//
// Err looks at the limits itself, so it is never late. Timers and callbacks are
// costly, and are set up only once somebody asks for Done.
type Context struct {
	// The embedded context is package context's own. It holds the error and the
	// cause, and derived contexts attach to it without a goroutine.
	context.Context
	cancel context.CancelCauseFunc
	root   root

	deadline time.Time
	limit    Limit
	outer    atomic.Pointer[Context] // nil if no outer cancel enters the scope
	inner    atomic.Pointer[Context]

	mu       sync.Mutex
	watching bool // Done has been asked for
	unwatch  func() bool
}

// New returns a context with the values and the deadline of env. The outer context
// may be nil.
func New(env *Env, limit Limit, outer *Context) *Context {
	c := &Context{deadline: env.deadline, limit: limit}
	c.root.values = env.Values()
	c.Context, c.cancel = context.WithCancelCause(&c.root)
	if outer != nil {
		c.outer.Store(outer)
		outer.inner.Store(c)
		if outer.Context.Err() != nil {
			c.end(fault.ReasonOf(outer.Context))
		}
	}
	return c
}

// Deadline implements [context.Context].
func (c *Context) Deadline() (time.Time, bool) { return c.deadline, !c.deadline.IsZero() }

// Err implements [context.Context].
func (c *Context) Err() error {
	for at := c; at != nil && at.Context.Err() == nil; at = at.outer.Load() {
		if reason := at.limit.Reached(); reason != nil {
			at.end(reason)
			c.end(reason)
		}
	}
	return c.Context.Err()
}

// Done implements [context.Context].
func (c *Context) Done() <-chan struct{} {
	for at := c; at != nil && at.watch(); {
		at = at.outer.Load()
	}
	_ = c.Err() // closes the channel if a timer or a callback is late
	return c.Context.Done()
}

// watch has the limit end c, and reports false if that was seen to before.
func (c *Context) watch() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.watching {
		return false
	}
	c.watching = true
	switch limit := &c.limit; {
	case limit.done != nil:
		c.unwatch = context.AfterFunc(limit.followed, func() { c.End(fault.ReasonOf(limit.followed)) })
	case !limit.expiry.IsZero():
		c.unwatch = time.AfterFunc(time.Until(limit.expiry), func() { c.End(fault.TimedOut) }).Stop
	}
	return true
}

// End ends c, and the contexts of the scopes inside. Any goroutine may call it.
func (c *Context) End(reason *fault.Reason) {
	if c != nil && reason.Origin != fault.Timeout {
		c.noticeDeadline()
	}
	c.end(reason)
}

func (c *Context) end(reason *fault.Reason) {
	for ; c != nil; c = c.inner.Load() {
		if reason.Origin == fault.Timeout {
			c.root.expire(reason.Cause)
		} else {
			c.cancel(reason.Cause)
		}
	}
}

// noticeDeadline ends c if its deadline has passed, so that what comes later cannot
// hide that.
func (c *Context) noticeDeadline() {
	if !c.deadline.IsZero() && time.Until(c.deadline) <= 0 {
		_ = c.Err()
	}
}

// Detach frees c from the context outside it.
func (c *Context) Detach() {
	if outer := c.outer.Swap(nil); outer != nil {
		outer.inner.CompareAndSwap(c, nil)
	}
}

// Release ends c alone, as its scope closes.
func (c *Context) Release() {
	c.noticeDeadline()
	c.cancel(context.Canceled)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.watching = true
	if c.unwatch != nil {
		c.unwatch()
	}
}
