package wait

// This file has the ways for time or a context to wake a waiter, with no partner.

import (
	"context"
	"time"

	"github.com/brew/brew/internal/loop"
)

// settle claims the wait for a branch that stands in no line, and wakes the waiter.
func (w *Waiter) settle(ticket uint32, branch int32) {
	if w.claim(ticket) {
		w.Won = branch
		w.Wake(w.loop)
	}
}

// WakeAt lets branch win the current wait at time t. A wait has one timer, and
// StopTimer must follow it.
func (w *Waiter) WakeAt(t time.Time, branch int32) {
	if w.loop == nil {
		ticket := w.ticket
		w.outside.timer = time.AfterFunc(time.Until(t), func() { w.settle(ticket, branch) })
		return
	}
	w.branch = branch
	w.loop.Arm(&w.timer, w.loop.At(t))
}

// BeginSleep begins a wait of a fiber for nothing but the time d. StopTimer must follow
// if a cancel ends that wait.
func (w *Waiter) BeginSleep(d time.Duration) {
	w.Begin()
	w.branch = solo
	w.loop.Arm(&w.timer, w.loop.After(d))
}

type waiterTimer Waiter

func (t *waiterTimer) Expire() {
	if w := (*Waiter)(t); w.branch == solo {
		w.fiber.Deliver()
	} else {
		w.settle(w.ticket, w.branch)
	}
}

// StopTimer undoes WakeAt.
func (w *Waiter) StopTimer() {
	if w.loop == nil {
		w.outside.timer.Stop()
	} else {
		w.loop.Disarm(&w.timer)
	}
}

// WakeWhenDone lets branch win the current wait when ctx ends. Call stop after the
// wait.
func (w *Waiter) WakeWhenDone(ctx context.Context, branch int32) (stop func() bool) {
	ticket := w.ticket
	settle := func() { w.settle(ticket, branch) }
	if w.loop == nil {
		return context.AfterFunc(ctx, settle)
	}
	return w.loop.PostWhenDone(ctx, settle)
}

// An Alarm calls a function at a time, and ends no wait by itself.
type Alarm struct {
	// Loop is where Ring is called, and the only place from which to call Set. If
	// it is nil a Go timer calls Ring, and the caller guards Set with a lock.
	Loop *loop.Loop
	Ring func()

	timer   loop.Timer
	goTimer *time.Timer
}

// Set has the alarm ring at t, and not before. The zero time stops it.
func (a *Alarm) Set(t time.Time) {
	if a.Loop != nil {
		a.Loop.Disarm(&a.timer)
	} else if a.goTimer != nil {
		a.goTimer.Stop()
	}
	switch {
	case t.IsZero():
	case a.Loop != nil:
		a.timer.Owner = a
		a.Loop.Arm(&a.timer, a.Loop.At(t))
	default:
		a.goTimer = time.AfterFunc(time.Until(t), a.Ring)
	}
}

// Expire is how the timer of the loop rings the alarm.
func (a *Alarm) Expire() { a.Ring() }
