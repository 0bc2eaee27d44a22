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

// A Context is the context of one scope. It ends with its limit, with the context of
// the scope outside, or by [Context.End].
//
// Err looks at the limits itself, so it is never late. Channels, timers and callbacks
// are costly, and are set up only once somebody asks for Done.
type Context struct {
	// Limit is set before the context is handed out.
	Limit Limit

	env          *Env
	outer, inner atomic.Pointer[Context] // outer is nil if no outer cancel enters the scope
	reason       atomic.Pointer[fault.Reason]
	signal       atomic.Pointer[signal] // made on demand

	watching atomic.Bool
	mu       sync.Mutex
	unwatch  func() bool
}

// New returns a context with the values and the deadline of env.
func New(env *Env) *Context { return &Context{env: env} }

// Attach has the context of the scope outside, which may be nil, end c.
func (c *Context) Attach(outer *Context) {
	if outer == nil {
		return
	}
	c.outer.Store(outer)
	outer.inner.Store(c)
	if reason := outer.reason.Load(); reason != nil {
		c.end(reason)
	}
}

// Deadline implements [context.Context].
func (c *Context) Deadline() (time.Time, bool) { return c.env.deadline, !c.env.deadline.IsZero() }

// Err implements [context.Context].
func (c *Context) Err() error {
	for at := c; at != nil && at.reason.Load() == nil; at = at.outer.Load() {
		if reason := at.Limit.Reached(); reason != nil {
			at.end(reason)
			c.end(reason)
		}
	}
	reason := c.reason.Load()
	if reason == nil {
		return nil
	}
	c.signal.Load().fire(reason) // whoever ended c may not have got that far
	if reason.Origin == fault.Timeout {
		return context.DeadlineExceeded
	}
	return context.Canceled
}

// Done implements [context.Context].
func (c *Context) Done() <-chan struct{} {
	signal := c.needSignal()
	for at := c; at != nil && !at.watching.Load(); at = at.outer.Load() {
		at.watch()
	}
	_ = c.Err() // closes the channel if a timer or a callback is late
	return signal.Done()
}

// Value implements [context.Context]. Package context also uses it to find the signal:
// to attach a derived context, and for the cause of an ended one.
func (c *Context) Value(key any) any {
	if c.signal.Load() == nil && c.reason.Load() == nil {
		return c.env.Values().Value(key)
	}
	return c.needSignal().Value(key)
}

// PrepareDone does ahead what Done needs the most stack for, so that a new goroutine
// which waits on c need not grow its own.
func (c *Context) PrepareDone() {
	if c.signal.Load() == nil {
		c.signal.CompareAndSwap(nil, newSignal(c.env.Values()))
	}
}

func (c *Context) needSignal() *signal {
	c.PrepareDone()
	signal := c.signal.Load()
	if reason := c.reason.Load(); reason != nil {
		signal.fire(reason)
	}
	return signal
}

// watch has the limit end c.
func (c *Context) watch() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.watching.Swap(true) || c.reason.Load() != nil {
		return
	}
	switch limit := &c.Limit; {
	case limit.done != nil:
		c.unwatch = context.AfterFunc(limit.followed, func() { c.end(fault.ReasonOf(limit.followed)) })
	case !limit.expiry.IsZero():
		c.unwatch = time.AfterFunc(time.Until(limit.expiry), func() { c.end(fault.TimedOut) }).Stop
	}
}

// End ends c, which may be nil, and the contexts of the scopes inside. Any goroutine
// may call it.
func (c *Context) End(reason *fault.Reason) {
	if c != nil && reason.Origin != fault.Timeout {
		c.noticeDeadline()
	}
	c.end(reason)
}

func (c *Context) end(reason *fault.Reason) {
	for ; c != nil; c = c.inner.Load() {
		c.endAlone(reason)
	}
}

func (c *Context) endAlone(reason *fault.Reason) {
	if c.reason.CompareAndSwap(nil, reason) {
		c.signal.Load().fire(reason)
	}
}

// noticeDeadline ends c if its deadline has passed, so that what comes later cannot
// hide that.
func (c *Context) noticeDeadline() {
	if deadline := c.env.deadline; !deadline.IsZero() && time.Until(deadline) <= 0 {
		_ = c.Err()
	}
}

// Detach frees c from the context outside it.
func (c *Context) Detach() {
	if outer := c.outer.Swap(nil); outer != nil {
		outer.inner.CompareAndSwap(c, nil)
	}
}

var released = fault.Because(context.Canceled)

// Release ends c alone, as its scope closes.
func (c *Context) Release() {
	c.noticeDeadline()
	c.endAlone(released)
	if !c.watching.Load() {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.unwatch != nil {
		c.unwatch()
	}
}
