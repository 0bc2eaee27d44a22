package sched

// This file gives scopes their contexts, and lets contexts cancel scopes.

import (
	"context"
	"time"

	"github.com/brew/brew/internal/fault"
	"github.com/brew/brew/internal/scopectx"
)

// environment returns the values and the deadline in force in s.
func (s *scope) environment() *scopectx.Env {
	if s.env != nil {
		return s.env
	}
	var env *scopectx.Env
	switch {
	case s.kind == kindBody:
		env = s.fiber.inherited()
	case s.segment == s:
		env = s.outer.environment().WithoutDeadline()
	case s.kind == kindTimeout:
		env = s.outer.environment().WithExpiry(s.deadline())
	default:
		env = s.outer.environment()
	}
	if s.followed != nil {
		env = env.Following(s.followed)
	}
	s.env = env
	return env
}

// inherited returns the environment that f was started in. No deadline ends a daemon.
func (f *Fiber) inherited() *scopectx.Env {
	env := f.roster.scope.environment()
	if f.daemon {
		return env.WithoutDeadline()
	}
	return env
}

func (s *scope) deadline() time.Time {
	return s.fiber.worker.loop.Time(s.timer.When)
}

// Context returns the context of the innermost scope of f, which is running.
func (f *Fiber) Context() context.Context { return f.carrier.scope.context() }

// Values returns a context that has the values of [Fiber.Context], and never ends.
func (f *Fiber) Values() context.Context { return f.carrier.scope.environment().Values() }

func (s *scope) context() *scopectx.Context {
	if s.ctx != nil {
		return s.ctx
	}
	var outer *scopectx.Context
	if s.segment != s {
		outer = s.outer.context()
	}
	s.ctx = scopectx.New(s.environment())
	s.limitContext()
	s.ctx.Attach(outer)
	if reason := s.pendingReason(); reason != nil {
		s.ctx.End(reason)
	}
	s.linkCanceler()
	return s.ctx
}

// limitContext has the context of s end without the worker's help. It stays out of
// line, since its frame would make a fiber's stack grow at its first Blocking call.
//
//go:noinline
func (s *scope) limitContext() {
	switch {
	case s.followed != nil:
		s.ctx.Limit.Follow(s.followed)
	case s.kind == kindTimeout:
		s.ctx.Limit.ExpireAt(s.deadline())
	case s.kind == kindBody:
		s.ctx.Limit.Inherit(s.env)
	}
}

// followedLimit keeps its result, because a deep context is slow to give its channel.
func (s *scope) followedLimit() *scopectx.Limit {
	extra := s.extras()
	if extra.limit == nil {
		extra.limit = new(scopectx.Limit).Follow(s.followed)
	}
	return extra.limit
}

// endContext ends the context of s, and with it those of the scopes inside.
func (s *scope) endContext(reason *fault.Reason) {
	for inner := s; inner != nil && inner.phase != closed && inner.segment == s.segment; inner = inner.inner {
		if inner.ctx != nil {
			inner.ctx.End(reason)
		}
	}
}

// follow has ctx cancel s. To watch a context is costly and many scopes never park,
// so the watch begins at the first park.
func (s *scope) follow(ctx context.Context) {
	c := s.fiber.carrier
	s.followed = ctx
	c.unwatched++
	c.pending++
}

func (s *scope) isUnwatched() bool { return s.followed != nil && s.opened > s.fiber.carrier.watchedAt }

func (s *scope) unfollow() {
	if c := s.fiber.carrier; s.isUnwatched() {
		c.unwatched--
		c.pending--
	}
	s.followed = nil
}

func (c *carrier) watchContexts() {
	if c.unwatched == 0 {
		return
	}
	for s := c.scope; c.unwatched > 0; s = s.outer {
		if s.isUnwatched() {
			c.unwatched--
			c.pending--
			s.watch()
		}
	}
	c.watchedAt = c.worker.loop.Seq
}

func (s *scope) watch() {
	ctx := s.followed
	if ctx.Err() != nil {
		s.cancel(fault.ReasonOf(ctx))
		return
	}
	if ctx.Done() == nil {
		return
	}
	w := s.fiber.worker
	seq := w.loop.NextSeq()
	s.extras().unwatch = w.loop.PostWhenDone(ctx, func() {
		if s.holds(seq) {
			s.cancel(fault.ReasonOf(ctx))
		}
	})
}

// CatchUp delivers the cancels of f that are due but still on their way. Code that
// has seen the context of f end calls it, so that the fiber and its context agree.
func (f *Fiber) CatchUp() {
	w, c := f.worker, f.carrier
	if _, armed := w.loop.NextTimer(); armed {
		w.loop.FireTimers(w.loop.Now())
	}
	for s := c.scope; s != nil; s = s.outer {
		s.catchUp()
	}
}

func (s *scope) catchUp() {
	if s.reason != nil {
		return
	}
	if s.followed != nil {
		if reason := s.followedLimit().Reached(); reason != nil {
			s.cancel(reason)
		}
	}
	if canceler := s.canceler(); canceler != nil {
		canceler.deliverNow()
	}
	if s.kind == kindBody && s.ctx != nil {
		s.fiber.checkInheritedDeadline()
	}
}

// checkInheritedDeadline cancels f if a deadline that it inherited has passed. Its
// parent would do so in time, but may be shielded or waiting for a turn.
func (f *Fiber) checkInheritedDeadline() {
	body := &f.carrier.body
	if reason := new(scopectx.Limit).Inherit(f.inherited()).Reached(); reason != nil && body.reason == nil {
		f.extras().outOfTime = true
		body.cancel(reason)
	}
}
