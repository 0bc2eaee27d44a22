package sched

import "time"

// Park suspends f, whose waiter has joined its lines, until it is woken. It
// reports false if a cancel ended the wait instead; the caller must then
// withdraw from its lines and call [Fiber.Unwind].
//
// This is the one place where a fiber waits. It is written flat because every
// frame between the user's code and the switch costs a mispredicted return.
func (f *Fiber) Park(name string) bool {
	st, w := f.strand, f.worker
	st.wait = name
	st.parked = true
	if st.concerns != 0 && st.interruptSelf() {
		return false
	}
	if next := w.next(); next != f {
		if place, useNext := st.stack.Leave(w.stackFor(next)); useNext {
			place.Next()
		} else {
			place.Yield(struct{}{})
		}
		st.stack.Arrive()
	}
	if st.interrupted {
		st.interrupted = false
		return false
	}
	return true
}

// resume puts a parked fiber at the tail of the run queue.
func (st *strand) resume() {
	st.parked = false
	st.waiter.worker.enqueue(st.fiber)
}

// Yield lets every fiber that is ready have a turn.
func (f *Fiber) Yield() {
	if !f.running() || f.worker.alerts.Load() != 0 {
		f.enterSlow("Yield", true)
	}
	f.yield("Yield")
}

func (f *Fiber) yield(name string) {
	st, w := f.strand, f.worker
	f.UnwindIfCanceled()
	st.wait = name
	w.enqueue(f)
	if next := w.next(); next != f {
		st.stack.Switch(w.stackFor(next))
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
