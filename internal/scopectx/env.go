package scopectx

import (
	"context"
	"time"
)

// An Env is what a scope passes on to its contexts and to its children: values,
// and the nearest deadline. It never changes. The zero Env has neither.
type Env struct {
	values   *layer
	deadline time.Time
	enforcer context.Context // the context whose deadline that is; nil for a timeout
}

// Values returns a context that has the values of e, and never ends.
func (e *Env) Values() context.Context {
	if e.values == nil {
		return context.Background()
	}
	return e.values
}

// HasDeadline reports whether e has a deadline.
func (e *Env) HasDeadline() bool { return !e.deadline.IsZero() }

// WithoutDeadline returns e for code that no outer cancel reaches.
func (e *Env) WithoutDeadline() *Env {
	if e.deadline.IsZero() {
		return e
	}
	return &Env{values: e.values}
}

// WithExpiry returns e under a timeout that expires at t.
func (e *Env) WithExpiry(t time.Time) *Env {
	if !e.isLaterThan(t) {
		return e
	}
	return &Env{values: e.values, deadline: t}
}

// Following returns e with the values and the deadline of ctx added.
func (e *Env) Following(ctx context.Context) *Env {
	inner := *e
	inner.values = newLayer(ctx, e.values)
	if deadline, ok := ctx.Deadline(); ok && e.isLaterThan(deadline) {
		inner.deadline = deadline
		inner.enforcer = ctx
	}
	return &inner
}

func (e *Env) isLaterThan(t time.Time) bool { return e.deadline.IsZero() || e.deadline.After(t) }
