package event

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/brew/brew/internal/loop"
	"github.com/brew/brew/internal/wait"
)

// Nobody else acts for these sources, so they ask the waiter to wake itself.

// wakeAt lets b win at time t, unless another branch is due no later.
func (c *Choice) wakeAt(t time.Time, b *Branch) {
	if c.timed {
		if !t.Before(c.alarm) {
			return
		}
		c.Waiter.StopTimer()
	}
	c.timed = true
	c.alarm = t
	c.Waiter.WakeAt(t, b.index)
}

func now(*Choice) time.Time { return time.Now() }

// after is the Source of a delay, whose length is the argument of the branch.
type after struct{ always }

func (after) Ready(b *Branch) bool { return b.arg <= 0 }

func (after) Enqueue(c *Choice, b *Branch) { c.wakeAt(time.Now().Add(time.Duration(b.arg)), b) }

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

	mu      sync.Mutex
	next    time.Time
	waiters wait.Line
	keepers map[*loop.Loop]*timekeeper
}

func (t *beat) due() bool { return !time.Now().Before(t.next) }

func (t *beat) advance() {
	missed := max(0, time.Since(t.next)).Truncate(t.period)
	t.next = t.next.Add(missed).Add(t.period)
}

func (t *beat) Ready(*Branch) bool { return t.waiters.Empty() && t.due() }

func (t *beat) Commit(*Choice, *Branch) bool {
	t.advance()
	return true
}

// A timekeeper rings for all the waiters of one worker, or for all goroutines. Any
// waiter may leave, so each worker that has one must keep time for the whole line.
type timekeeper struct {
	alarm   wait.Alarm
	waiters int
	set     bool
	leave   func() bool
}

func (t *beat) Enqueue(c *Choice, b *Branch) {
	c.JoinEmpty(b, &t.waiters)
	keeper := t.keepers[c.Loop()]
	if keeper == nil {
		keeper = t.addKeeper(c.Loop())
	}
	keeper.waiters++
	if !keeper.set {
		keeper.set = true
		keeper.alarm.Set(t.next)
	}
	c.AfterWait(keeper.leave)
}

func (t *beat) addKeeper(w *loop.Loop) *timekeeper {
	keeper := new(timekeeper)
	keeper.alarm = wait.Alarm{Loop: w, Ring: func() { t.ring(keeper) }}
	keeper.leave = func() bool {
		t.mu.Lock()
		defer t.mu.Unlock()
		keeper.waiters--
		if keeper.waiters == 0 {
			keeper.alarm.Set(time.Time{})
			delete(t.keepers, w)
		}
		return true
	}
	t.keepers[w] = keeper
	return keeper
}

// ring gives a tick that is due to the first waiter.
func (t *beat) ring(keeper *timekeeper) {
	from := keeper.alarm.Loop
	var wake wait.Wakeups
	t.mu.Lock()
	if t.due() {
		if first := t.waiters.ClaimFirst(from); first != nil {
			t.advance()
			wake.Add(first.Waiter())
		}
	}
	keeper.set = keeper.waiters > 0 && !t.waiters.Empty()
	if keeper.set {
		keeper.alarm.Set(t.next)
	}
	t.mu.Unlock()
	wake.Flush(from)
}

// Every returns an event that is ready once in each period, counted from now.
func Every(period time.Duration) Event[time.Time] {
	t := &beat{period: period, next: time.Now().Add(period), keepers: map[*loop.Loop]*timekeeper{}}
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
	c.watched = append(c.watched, e.ctx)
	c.Waiter.Watching = true
	c.AfterWait(c.Waiter.WakeWhenDone(e.ctx, b.index))
}

// ContextHasEnded reports whether a context that c waits for has ended.
func (c *Choice) ContextHasEnded() bool {
	return slices.ContainsFunc(c.watched, func(ctx context.Context) bool { return ctx.Err() != nil })
}

// ContextEnd returns an event that is ready, with value(ctx), once ctx has ended.
func ContextEnd[T any](name string, ctx context.Context, value func(context.Context) T) Event[T] {
	e := &contextEnd{ctx: ctx}
	return Of[T](Yields(e.op.Init(name, nil, e), func(*Choice) T { return value(ctx) }))
}
