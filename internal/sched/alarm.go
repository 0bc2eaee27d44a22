package sched

// This file has the ways for time or a context to wake a waiter, with no partner.

import (
	"context"
	"time"
)

// settle claims the wait for a branch that stands in no line, and wakes the waiter.
func (w *Waiter) settle(ticket uint32, branch int32) {
	if w.claim(ticket) {
		w.Won = branch
		w.Wake(w.worker)
	}
}

// WakeAt lets branch win the current wait at time t. A wait has one timer, and
// StopTimer must follow it.
func (w *Waiter) WakeAt(t time.Time, branch int32) {
	if w.worker == nil {
		ticket := w.ticket
		w.outside.timer = time.AfterFunc(time.Until(t), func() { w.settle(ticket, branch) })
		return
	}
	w.branch = branch
	w.worker.arm(&w.carrier.timer, w.worker.at(t))
}

func (w *Waiter) expire() {
	if w.branch != solo {
		w.settle(w.ticket, w.branch)
	} else if w.carrier.parked {
		w.carrier.resume()
	}
}

// StopTimer undoes WakeAt.
func (w *Waiter) StopTimer() {
	if w.worker == nil {
		w.outside.timer.Stop()
	} else {
		w.worker.disarm(&w.carrier.timer)
	}
}

// WakeWhenDone lets branch win the current wait when ctx ends. Call stop after the
// wait.
func (w *Waiter) WakeWhenDone(ctx context.Context, branch int32) (stop func() bool) {
	ticket := w.ticket
	settle := func() { w.settle(ticket, branch) }
	if w.worker == nil {
		return context.AfterFunc(ctx, settle)
	}
	return w.worker.postWhenDone(ctx, settle)
}

// postWhenDone calls do on w once ctx has ended.
func (w *Worker) postWhenDone(ctx context.Context, do func()) (stop func() bool) {
	mail := &task{key: w.nextSeq(), do: do}
	return context.AfterFunc(ctx, func() { w.post(mail) })
}

// An Alarm calls a function at a time, and ends no wait by itself.
type Alarm struct {
	// Worker is where Ring is called, and the only place from which to call Set. If
	// it is nil a Go timer calls Ring, and the caller guards Set with a lock.
	Worker *Worker
	Ring   func()

	timer   timer
	goTimer *time.Timer
}

// Set has the alarm ring at t, and not before. The zero time stops it.
func (a *Alarm) Set(t time.Time) {
	if a.Worker != nil {
		a.Worker.disarm(&a.timer)
	} else if a.goTimer != nil {
		a.goTimer.Stop()
	}
	switch {
	case t.IsZero():
	case a.Worker != nil:
		a.timer.owner = a
		a.Worker.arm(&a.timer, a.Worker.at(t))
	default:
		a.goTimer = time.AfterFunc(time.Until(t), a.Ring)
	}
}

func (a *Alarm) expire() { a.Ring() }
