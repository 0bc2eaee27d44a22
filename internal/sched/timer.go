package sched

import (
	"math"
	"time"
)

// A timer cancels a scope or wakes a fiber. Times are nanoseconds since the
// run's epoch.
type timer struct {
	when  int64
	seq   uint64 // orders timers that share a deadline
	slot  int    // its place in the heap, plus one; 0 when not armed
	owner interface{ expire() }
}

// timers is a worker's heap of timers, and the one Go timer that wakes it.
type timers struct {
	timerHeap
	earliest int64 // whens[0], for the watchdog; 0 when empty
	alarm    *time.Timer
	alarmAt  int64 // 0 when the alarm is not set
}

func (w *Worker) now() int64 { return int64(time.Since(w.run.epoch)) }

// after returns the time that lies d ahead.
func (w *Worker) after(d time.Duration) int64 {
	now := w.now()
	return now + min(int64(d), math.MaxInt64-now)
}

// at converts t to the worker's time.
func (w *Worker) at(t time.Time) int64 {
	epoch := w.run.epoch
	if t == t.Round(0) { //nolint:staticcheck // == tells whether t has a monotonic reading
		// Allow for steps of the wall clock since the epoch. Rounding keeps
		// equal times equal, so that they fire in the order armed.
		now := time.Now()
		step := now.Sub(epoch) - now.Round(0).Sub(epoch)
		t = t.Add(step.Round(time.Millisecond))
	}
	return int64(t.Sub(epoch))
}

func (w *Worker) arm(t *timer, when int64) {
	t.when = when
	t.seq = w.nextSeq()
	w.timers.push(t)
	w.timers.earliest = w.timers.whens[0]
	if driver := w.run.Driver; driver != nil {
		driver.Armed(w, Timer{t})
	}
}

func (w *Worker) disarm(t *timer) {
	if t.slot != 0 {
		w.timers.remove(t)
	}
}

func (ts *timers) remove(t *timer) {
	ts.delete(t)
	ts.earliest = 0
	if len(ts.heap) > 0 {
		ts.earliest = ts.whens[0]
	}
}

func (w *Worker) fireTimers(now int64) {
	for ts := &w.timers; len(ts.heap) > 0 && ts.earliest <= now; {
		t := ts.heap[0]
		ts.remove(t)
		t.owner.expire()
	}
}

// setAlarm makes sure that the worker is woken for its earliest timer. An alarm
// that is already set early enough is left alone, so that a worker with a
// distant deadline pays nothing each time it goes idle.
func (w *Worker) setAlarm() {
	ts := &w.timers
	if ts.alarmAt != 0 && ts.alarmAt <= ts.earliest {
		return
	}
	now := w.now()
	if ts.earliest <= now {
		w.fireTimers(now)
		if w.head != nil || ts.Len() == 0 {
			return
		}
	}
	ts.alarmAt = ts.earliest
	wait := time.Duration(ts.earliest - now)
	if ts.alarm != nil {
		ts.alarm.Reset(wait)
		return
	}
	ring := &task{do: func() {
		ts.alarmAt = 0
		w.fireTimers(w.now())
	}}
	ts.alarm = time.AfterFunc(wait, func() { w.post(ring) })
}

func (ts *timers) stopAlarm() {
	if ts.alarm != nil {
		ts.alarm.Stop()
	}
}
