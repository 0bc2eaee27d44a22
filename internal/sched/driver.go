package sched

import (
	"errors"
	"math/rand/v2"
	"runtime"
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
	// fiber in its run queue. No mail lands and no timer fires but by the
	// driver, except that [Fiber.CatchUp] fires those that are due.
	Schedule(w *Worker)
	// Step is called as f begins op. Mail that has landed is delivered next.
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

// MaxOverdueTurns is how many turns a busy worker may take before it notices that
// a timer is due.
const MaxOverdueTurns = maxChoreTurns

// A Timer is a driver's view of a timer, until it fires or is stopped.
type Timer struct{ t *timer }

// Due returns when the timer should fire, as a time since the run began.
func (t Timer) Due() time.Duration { return time.Duration(t.t.when) }

// IsDeadline reports whether the timer cancels a scope, and does not wake a fiber.
func (t Timer) IsDeadline() bool {
	_, ok := t.t.owner.(*Scope)
	return ok
}

// NextTimer returns the earliest timer of w.
func (w *Worker) NextTimer() (Timer, bool) {
	if w.timers.Len() == 0 {
		return Timer{}, false
	}
	return Timer{w.timers.heap[0]}, true
}

// FireTimers fires the timers that are due at now, in order.
func (w *Worker) FireTimers(now time.Duration) { w.fireTimers(int64(now)) }

// A MailKind says what a plain goroutine's mail is about.
type MailKind uint8

// The kinds of mail.
const (
	Woken        MailKind = iota // a wait has been claimed
	Canceled                     // a Canceler has been called
	ContextEnded                 // a context that the worker follows
	JobEnded                     // a Blocking function
)

// jobMail is a [job] of any type.
type jobMail interface{ caller() *Fiber }

func (j *job[T]) caller() *Fiber { return j.fiber }

// KindOf returns the kind of m, if a plain goroutine posted it.
func KindOf(m Mail) MailKind {
	switch m.(type) {
	case *remote:
		return Canceled
	case *task:
		return ContextEnded
	case jobMail:
		return JobEnded
	}
	return Woken
}

// Caller returns the fiber whose Blocking function m is the end of, or nil.
func Caller(m Mail) *Fiber {
	if j, ok := m.(jobMail); ok {
		return j.caller()
	}
	return nil
}

// Task returns mail that calls do.
func Task(do func()) Mail { return &task{do: do} }

// Land puts m in the mailbox of w, where production would have put it at once.
func (w *Worker) Land(m Mail) {
	box := &w.mailbox
	box.mu.Lock()
	defer box.mu.Unlock()
	if !box.closed {
		box.items = append(box.items, m)
		w.alerts.Or(alertMail)
	}
}

// HasMail reports whether anything is in the mailbox of w.
func (w *Worker) HasMail() bool { return w.alerts.Load()&alertMail != 0 }

// Index returns how many workers of the run were started before w.
func (w *Worker) Index() int { return w.index }

// Stacks returns how many goroutines w has made for its fibers.
func (w *Worker) Stacks() int { return w.strands }

// ReserveStacks makes stacks ahead, until w has n. It is called on w.
func (w *Worker) ReserveStacks(n int) {
	for w.strands < n {
		w.addStrands()
	}
}

// IsWorkerFrame reports whether a frame is the foot of one of a worker's stacks.
func IsWorkerFrame(frame runtime.Frame) bool {
	is := func(method any) bool { return frame.Function == frameAt(addressOf(method)).Function }
	return is((*strand).main) || is((*Worker).serve)
}

// Canceled reports whether f has ended cancelled.
func (f *Fiber) Canceled() bool { return f.state == canceled }

// Runner returns the fiber that runs the body of f: another, if f is on a thread.
func (f *Fiber) Runner() *Fiber {
	if f.extra != nil && f.extra.thread != nil {
		return f.extra.thread.Root()
	}
	return f
}

// WaitsForLock reports whether f, which is parked, waits for something [Held].
func (f *Fiber) WaitsForLock() bool {
	_, held := f.Waiter().Subject.(Held)
	return held
}

// AppendRunnable appends the run queue to fibers, until that has limit of them.
func (w *Worker) AppendRunnable(fibers []*Fiber, limit int) []*Fiber {
	for f := w.head; f != nil && len(fibers) < limit; f = f.next {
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
