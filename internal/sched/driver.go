package sched

import (
	"errors"
	"math/rand/v2"
	"time"
)

// A Driver takes over the decisions that production leaves to chance, so that a
// simulation can run the real scheduler. It lets one worker run at a time.
//
// Posted is called from any goroutine. The others are called on the worker
// concerned; Started is called by whoever starts it.
type Driver interface {
	// Started announces a worker, which will go on to call Schedule.
	Started(w *Worker)
	// Stopped is the last thing that a worker does.
	Stopped(w *Worker)
	// Schedule is called between turns. It returns when w is to go on, with a
	// fiber in its run queue. No mail is delivered and no timer fired but by
	// the driver, except that [Fiber.CatchUp] fires those that are due.
	Schedule(w *Worker)
	// Step is called as f begins op. In production, all mail posted so far
	// would be delivered now.
	Step(f *Fiber, op string)
	// Posted receives mail for w, which may have stopped.
	Posted(w *Worker, m Mail)
	// Armed announces a timer.
	Armed(w *Worker, t Timer)
	// Pick chooses among n ready branches of a choice that f is making.
	Pick(f *Fiber, n int) int
	// Go runs fn, a Blocking call of f, on a goroutine of its own.
	Go(f *Fiber, fn func())
}

var errKilled = errors.New("the run was taken down")

// Driver returns the driver of f's run, or nil.
func (f *Fiber) Driver() Driver { return f.worker.run.Driver }

// Pick returns a number below n: at random, or as the driver chooses.
func (w *Waiter) Pick(n int) int {
	if w.worker != nil && w.worker.run.Driver != nil {
		return w.worker.run.Driver.Pick(w.strand.fiber, n)
	}
	return rand.IntN(n)
}

// A Timer is a driver's view of a timer, until it fires or is stopped.
type Timer struct{ t *timer }

// ID identifies the timer among all that its worker ever arms.
func (t Timer) ID() uint64 { return t.t.seq }

// Due returns when the timer should fire, as a time since the run began.
func (t Timer) Due() time.Duration { return time.Duration(t.t.when) }

// Now returns the time since the run began.
func (w *Worker) Now() time.Duration { return time.Duration(w.now()) }

// Index returns how many workers of the run were started before w.
func (w *Worker) Index() int { return w.index }

// Current returns the fiber whose turn it is, or nil.
func (w *Worker) Current() *Fiber { return w.current }

// NextTimer returns the earliest timer of w.
func (w *Worker) NextTimer() (Timer, bool) {
	if w.timers.Len() == 0 {
		return Timer{}, false
	}
	return Timer{w.timers.heap[0]}, true
}

// FireTimers fires the timers that are due at now, in order.
func (w *Worker) FireTimers(now time.Duration) { w.fireTimers(int64(now)) }

// AppendRunnable appends the run queue to fibers.
func (w *Worker) AppendRunnable(fibers []*Fiber) []*Fiber {
	for f := w.head; f != nil; f = f.next {
		fibers = append(fibers, f)
	}
	return fibers
}

// Runnable returns the head of the run queue, or nil.
func (w *Worker) Runnable() *Fiber { return w.head }

// Promote moves f, which is in the run queue, to its head.
func (w *Worker) Promote(f *Fiber) {
	if w.head == f {
		return
	}
	before := w.head
	for before.next != f {
		before = before.next
	}
	before.next = f.next
	if w.tail == f {
		w.tail = before
	}
	f.next = w.head
	w.head = f
}

// CancelRoot cancels the root fiber of w.
func (w *Worker) CancelRoot(cause error) { w.root.cancel(cause) }

// Kill takes w down, whatever shields its fibers: from now on a fiber that
// parks or yields calls runtime.Goexit instead, in cleanups too. Scopes still
// wait for their children, and Blocking for its function.
func (w *Worker) Kill() {
	if w.killed {
		return
	}
	w.killed = true
	w.each(func(f *Fiber) {
		st := f.strand
		if st == nil {
			return
		}
		st.concerns++
		st.deaf = st.parked && (st.blocking || st.scope.exiting)
		for s := st.scope; s != nil; s = s.outer {
			if s.extra != nil {
				s.extra.drain = nil
			}
			s.cancel(errKilled)
		}
		st.interrupt()
	})
}
