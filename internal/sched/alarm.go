package sched

// The ways for a waiter to be woken by time or by a context, with no partner.

import (
	"context"
	"sync"
	"time"
)

// settle claims the wait for a branch that stands in no line, and wakes it.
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
		ticket := w.begun
		w.outside.timer = time.AfterFunc(time.Until(t), func() { w.settle(ticket, branch) })
		return
	}
	w.branch = branch
	w.worker.arm(&w.strand.timer, w.worker.at(t))
}

func (w *Waiter) expire() {
	if w.branch != solo {
		w.settle(w.begun, w.branch)
	} else if w.strand.parked {
		w.strand.resume()
	}
}

// StopTimer undoes WakeAt.
func (w *Waiter) StopTimer() {
	if w.worker == nil {
		w.outside.timer.Stop()
	} else {
		w.worker.disarm(&w.strand.timer)
	}
}

// WakeWhenDone lets branch win the current wait when ctx ends.
// Call stop after the wait.
func (w *Waiter) WakeWhenDone(ctx context.Context, branch int32) (stop func() bool) {
	w.Watching = true
	ticket := w.begun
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

// A Ringer is told when a time has come. It may ask to be told again.
type Ringer interface {
	// Ring is called with no lock held. See [Waiter.Wake] for from.
	Ring(from *Worker) (next time.Time, again bool)
}

// Remind calls r at time t, without ending the wait. Call stop after the wait.
func (w *Waiter) Remind(t time.Time, r Ringer) (stop func() bool) {
	if w.worker == nil {
		return remindOutside(t, r)
	}
	rem := &reminder{worker: w.worker, ringer: r}
	rem.timer.owner = rem
	rem.set(t)
	return rem.stop
}

type reminder struct {
	timer  timer
	worker *Worker
	ringer Ringer
}

func (r *reminder) set(t time.Time) { r.worker.arm(&r.timer, r.worker.at(t)) }

func (r *reminder) expire() {
	if next, again := r.ringer.Ring(r.worker); again {
		r.set(next)
	}
}

func (r *reminder) stop() bool {
	r.worker.disarm(&r.timer)
	return true
}

func remindOutside(t time.Time, r Ringer) (stop func() bool) {
	var (
		mu    sync.Mutex
		timer *time.Timer // nil once stopped
	)
	mu.Lock()
	defer mu.Unlock()
	timer = time.AfterFunc(time.Until(t), func() {
		next, again := r.Ring(nil)
		mu.Lock()
		defer mu.Unlock()
		if again && timer != nil {
			timer.Reset(time.Until(next))
		}
	})
	return func() bool {
		mu.Lock()
		defer mu.Unlock()
		defer func() { timer = nil }()
		return timer.Stop()
	}
}
