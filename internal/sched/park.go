package sched

import (
	"time"

	"github.com/brew/brew/internal/coro"
)

// Park suspends f, whose waiter has joined its lines, until it is woken. It
// reports false if a cancel ended the wait instead; the caller must then
// withdraw from its lines and call [Fiber.Unwind].
//
// Every frame between the user's code and the switch costs a mispredicted
// return, so the hottest callers spell out these steps in their own frame.
func (f *Fiber) Park(name string) bool {
	door := f.Leave(name)
	door.Pull()
	door.Push()
	return f.Return()
}

// Leave is the first step of [Fiber.Park], and the one place where a wait
// begins. It picks the next fiber, and returns the door to it.
func (f *Fiber) Leave(name string) coro.Door {
	st, w := f.strand, f.worker
	st.wait = name
	st.parked = true
	if st.concerns != 0 && st.interruptSelf() {
		st.interrupted = true
		return coro.Door{}
	}
	next := w.next()
	if next == f {
		return coro.Door{}
	}
	return st.stack.Leave(w.stackFor(next))
}

// Return is the last step of [Fiber.Park].
func (f *Fiber) Return() (woken bool) {
	st := f.strand
	st.stack.Arrive()
	return !st.interrupted
}

// resume puts a parked fiber at the tail of the run queue.
func (st *strand) resume() {
	st.parked = false
	st.waiter.worker.enqueue(st.fiber)
}

// Yield lets every fiber that is ready have a turn.
func (f *Fiber) Yield() {
	f.enterToPark("Yield")
	f.yield("Yield")
}

func (f *Fiber) yield(name string) {
	st, w := f.strand, f.worker
	f.UnwindIfCanceled()
	st.wait = name
	w.enqueue(f)
	if next := w.next(); next != f {
		door := st.stack.Leave(w.stackFor(next))
		door.Pull()
		door.Push()
		st.stack.Arrive()
	}
	f.UnwindIfCanceled()
}

// Sleep parks f for d.
func (f *Fiber) Sleep(d time.Duration) {
	f.Checkpoint("Sleep")
	if d <= 0 {
		return
	}
	st, w := f.strand, f.worker
	st.waiter.Begin()
	st.waiter.branch = solo
	w.arm(&st.timer, w.after(d))
	if !f.Park("Sleep") {
		w.disarm(&st.timer)
		f.Unwind()
	}
}

// parkPatiently parks f for something that it must see through, cancelled or
// not. It returns nil when f is woken, or early the scope of a cancel other
// than heard, so that the caller can act on it and then wait again.
func (f *Fiber) parkPatiently(name string, heard *Scope) (target *Scope) {
	st := f.strand
	st.heard = heard
	st.deaf = st.deaf || f.worker.killed
	st.waiter.Begin()
	woken := f.Park(name)
	st.heard = nil
	st.deaf = false
	if woken {
		return nil
	}
	return st.takeTarget()
}
