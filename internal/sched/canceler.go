package sched

import (
	"context"
	"sync"

	"github.com/brew/brew/internal/fault"
	"github.com/brew/brew/internal/scopectx"
)

// A canceler cancels one scope from any goroutine.
type canceler struct {
	worker *Worker
	key    uint64

	// Only the worker touches these.
	fiber *Fiber // whose body to cancel,
	scope *scope // or else which nested scope, while it is open

	mu     sync.Mutex
	reason *fault.Reason
	ctx    *scopectx.Context // the scope's, once it has one
}

// cancel is the function that users get.
func (c *canceler) cancel(cause error) {
	if cause == nil {
		c.request(fault.Canceled)
	} else {
		c.request(fault.Because(cause))
	}
}

func (c *canceler) request(reason *fault.Reason) {
	c.mu.Lock()
	first, ctx := c.reason == nil, c.ctx
	if first {
		c.reason = reason
	}
	c.mu.Unlock()
	if first {
		c.worker.loop.Post(c)
		ctx.End(reason) // the fiber may be computing, and polling its context
	}
}

// link has a cancel end ctx without waiting for the worker.
func (c *canceler) link(ctx *scopectx.Context) {
	c.mu.Lock()
	c.ctx = ctx
	reason := c.reason
	c.mu.Unlock()
	if reason != nil {
		ctx.End(reason)
	}
}

// deliverNow delivers a cancel that may still be in the mail.
func (c *canceler) deliverNow() {
	c.mu.Lock()
	requested := c.reason != nil
	c.mu.Unlock()
	if requested {
		c.Deliver()
	}
}

func (c *canceler) Key() uint64 { return c.key }

func (c *canceler) Deliver() {
	if c.fiber != nil {
		c.fiber.cancel(c.reason)
	} else if c.scope != nil {
		c.scope.cancel(c.reason)
	}
}

// bodyCanceler returns the canceler of the body of f, which it makes on first use.
func (f *Fiber) bodyCanceler() *canceler {
	extra := f.extras()
	if extra.canceler == nil {
		extra.canceler = &canceler{worker: f.worker, key: f.seq, fiber: f}
		if f.carrier != nil {
			f.carrier.body.linkCanceler()
		}
	}
	return extra.canceler
}

// canceler returns the canceler of s, or nil if it has none.
func (s *scope) canceler() *canceler {
	switch {
	case s.kind == kindBody && s.fiber.extra != nil:
		return s.fiber.extra.canceler
	case s.kind != kindBody && s.extra != nil:
		return s.extra.canceler
	}
	return nil
}

func (s *scope) linkCanceler() {
	if canceler := s.canceler(); canceler != nil && s.ctx != nil {
		canceler.link(s.ctx)
	}
}

// Canceler returns a function that cancels the innermost scope of f from any
// goroutine.
func (f *Fiber) Canceler() context.CancelCauseFunc {
	f.Enter("Canceler")
	s := f.carrier.scope
	if s.kind == kindBody {
		return f.bodyCanceler().cancel
	}
	if s.canceler() == nil {
		s.extras().canceler = &canceler{worker: f.worker, key: s.opened, scope: s}
		s.linkCanceler()
	}
	return s.canceler().cancel
}
