package event

import (
	"context"
	"sync"
	"time"
)

// These sources have no line. They ask the waiter to wake itself.

// wakeAt lets b win at time t, unless another branch is due no later.
func (c *Choice) wakeAt(t time.Time, b *Branch) {
	if !c.timed || t.Before(c.alarm) {
		c.timed = true
		c.alarm = t
		c.alarmBranch = b.index
	}
}

func now(*Choice) time.Time { return time.Now() }

// after is the Source of a delay, whose length is the argument of the branch.
type after struct{ always }

func (after) Ready(b *Branch) bool { return b.arg <= 0 }

func (after) Enqueue(c *Choice, b *Branch) {
	if c.began.IsZero() {
		c.began = time.Now()
	}
	c.wakeAt(c.began.Add(time.Duration(b.arg)), b)
}

var afterOp = Yields(new(Op).Init("After", nil, after{}), now)

// After returns an event that is ready d into each sync.
func After(d time.Duration) Event[time.Time] {
	return Event[time.Time]{op: afterOp, arg: int64(d)}
}

// at is the Source of a fixed time.
type at struct {
	always
	op   Op
	when time.Time
}

func (a *at) Ready(*Branch) bool           { return !time.Now().Before(a.when) }
func (a *at) Enqueue(c *Choice, b *Branch) { c.wakeAt(a.when, b) }

// At returns an event that is ready from t on.
func At(t time.Time) Event[time.Time] {
	a := &at{when: t}
	return Of[time.Time](Yields(a.op.Init("At", nil, a), now))
}

// beat is the Source of a repeating tick.
type beat struct {
	op     Op
	period time.Duration

	mu   sync.Mutex
	next time.Time
}

func (t *beat) Ready(*Branch) bool { return !time.Now().Before(t.next) }

func (t *beat) Commit(*Choice, *Branch) bool {
	missed := max(0, time.Since(t.next)).Truncate(t.period)
	t.next = t.next.Add(missed).Add(t.period)
	return true
}

// Enqueue only asks to look again at the next tick, which another waiter may
// take first.
func (t *beat) Enqueue(c *Choice, b *Branch) {
	b.tentative = true
	c.wakeAt(t.next, b)
}

// Every returns an event that is ready once in each period, counted from now.
func Every(period time.Duration) Event[time.Time] {
	t := &beat{period: period, next: time.Now().Add(period)}
	return Of[time.Time](Yields(t.op.Init("Every", &t.mu, t), now))
}

// contextEnd is the Source of the end of a context.
type contextEnd struct {
	always
	op  Op
	ctx context.Context
}

func (e *contextEnd) Ready(*Branch) bool { return e.ctx.Err() != nil }

func (e *contextEnd) Enqueue(c *Choice, b *Branch) {
	c.stops = append(c.stops, c.Waiter.WakeWhenDone(e.ctx, b.index))
}

// ContextEnd returns an event that is ready, with value(ctx), once ctx has ended.
func ContextEnd[T any](name string, ctx context.Context, value func(context.Context) T) Event[T] {
	e := &contextEnd{ctx: ctx}
	return Of[T](Yields(e.op.Init(name, nil, e), func(*Choice) T { return value(ctx) }))
}
