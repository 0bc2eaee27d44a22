package sched

// Scopes are cancelled without contexts. A scope gets one only when asked, and
// then it is derived so that a deadline, an outer context or a Canceler ends it
// without the worker's help: the fiber may be computing, and polling it.

import (
	"context"
	"time"
)

// An environment is what a scope passes on to its contexts and its children.
type environment struct {
	values   context.Context
	deadline time.Time // zero if there is none
}

func (s *Scope) environment() *environment {
	if s.env != nil {
		return s.env
	}
	parent := s.outer
	if parent == nil {
		parent = s.fiber.roster.scope
	}
	s.env = parent.environment()
	shielded := s.segment == s && s.outer != nil
	if !shielded && !s.timed && s.source == nil {
		return s.env
	}
	env := *s.env
	if shielded {
		env.deadline = time.Time{}
	}
	if s.timed {
		env.tighten(s.deadline())
	}
	if s.source != nil {
		env.values = layer(s.source, env.values)
		if deadline, ok := s.source.Deadline(); ok {
			env.tighten(deadline)
		}
	}
	s.env = &env
	return s.env
}

func (env *environment) tighten(deadline time.Time) {
	if env.deadline.IsZero() || deadline.Before(env.deadline) {
		env.deadline = deadline
	}
}

func (s *Scope) deadline() time.Time {
	return s.fiber.worker.run.epoch.Add(time.Duration(s.timer.when))
}

// layered is a context that falls back on another for values.
type layered struct {
	context.Context
	below context.Context
}

// layerKey asks a context for the nearest layered one that it derives from.
type layerKey struct{}

func layer(top, below context.Context) *layered {
	if nearest, ok := top.Value(layerKey{}).(*layered); ok && below == nearest {
		// Asking twice would double the cost of a miss at every level.
		below = context.Background()
	}
	return &layered{top, below}
}

func (c *layered) Value(key any) any {
	if key == (layerKey{}) {
		return c
	}
	if v := c.Context.Value(key); v != nil {
		return v
	}
	return c.below.Value(key)
}

// reporting is a context that reports a deadline which something else enforces.
type reporting struct {
	context.Context
	deadline time.Time
}

func (c *reporting) Deadline() (time.Time, bool) { return c.deadline, !c.deadline.IsZero() }

// Context returns the context of the innermost scope of f, which is running.
func (f *Fiber) Context() context.Context {
	s := f.strand.scope
	if s.segment.target != nil && inDeferredCall() {
		return context.WithoutCancel(s.environment().values)
	}
	return s.context()
}

func (s *Scope) context() context.Context {
	extra := s.extras()
	if extra.ctx != nil {
		return extra.ctx
	}
	env := s.environment()
	var parent context.Context
	switch {
	case s.source != nil:
		parent = env.values
	case s.segment == s:
		parent = context.WithoutCancel(env.values)
	default:
		parent = s.outer.context()
	}
	if s.timed {
		// Hide any earlier deadline, lest WithDeadline rely on it.
		timed, release := context.WithDeadline(&reporting{Context: parent}, s.deadline())
		parent = timed
		extra.releases = append(extra.releases, release)
	}
	ctx, end := context.WithCancelCause(parent)
	extra.ctx = &reporting{ctx, env.deadline}
	extra.end = end

	if s.source != nil && s.segment != s && !s.outer.isPlainBody() {
		outer := s.outer.context()
		s.releaseWith(context.AfterFunc(outer, func() { end(context.Cause(outer)) }))
	}
	if target := s.segment.target; target != nil && target.depth <= s.depth {
		end(target.cause)
	}
	s.linkRemote()
	return extra.ctx
}

// isPlainBody reports whether s is a body that only its worker can cancel.
func (s *Scope) isPlainBody() bool { return s.outer == nil && s.source == nil && s.remote() == nil }

func (s *Scope) releaseWith(stop func() bool) {
	extra := s.extras()
	extra.releases = append(extra.releases, func() { stop() })
}

// endContexts ends the context of s, which has been cancelled, and those within.
func (s *Scope) endContexts() {
	if s.hasContext() {
		if s.timed && s.expired {
			<-s.extra.ctx.Done() // its own timer is due, and makes Err say so
		}
		s.extra.end(s.cause)
	}
	if s.fiber.strand.sources == 0 {
		return
	}
	// One that follows another context derives from that, and not from s.
	for inner := s.inner; inner != nil && inner.segment == s.segment && inner.hasContext(); inner = inner.inner {
		inner.extra.end(s.cause)
	}
}

func (s *Scope) hasContext() bool { return s.extra != nil && s.extra.ctx != nil }

// release lets go of the extras of s, which is closing.
func (s *Scope) release() {
	extra := s.extra
	s.extra = nil
	if extra.end != nil {
		extra.end(context.Canceled)
	}
	for _, release := range extra.releases {
		release()
	}
	if extra.remote != nil {
		extra.remote.scope = nil
	}
}
