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

// A timer fires by the end of the turn in which it falls due. To read the clock after
// every turn is costly, so a worker does that only once a timer is near. Until then
// a Go timer watches for it. Go may take 20 ms to run that beside a busy goroutine.
const nearTime = int64(50 * time.Millisecond)

// timers is a worker's heap of timers, and the one Go timer that alerts it. Unless
// near is set, that alarm rings at least nearTime before the earliest of them.
type timers struct {
	timerHeap
	near     bool  // look at the clock after this turn
	earliest int64 // whens[0], for Glimpse; 0 when empty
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
	ts := &w.timers
	ts.push(t)
	ts.earliest = ts.whens[0]
	if ts.alarmAt == 0 || when-ts.alarmAt < nearTime {
		ts.near = true
	}
	if driver := w.run.Driver; driver != nil {
		driver.Armed((*Control)(w), t.view())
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

// checkTimers fires the timers that are due, and decides when to look again.
func (w *Worker) checkTimers(now int64) {
	ts := &w.timers
	w.fireTimers(now)
	ts.near = ts.len() > 0 && ts.earliest-now <= nearTime
	if ts.len() > 0 && !ts.near {
		w.setAlarm(ts.earliest - nearTime)
	}
}

// setAlarm makes sure that the worker looks at its timers by the time when. It leaves
// an alarm alone that is early enough, so that a distant deadline costs nothing each
// time the worker goes idle.
func (w *Worker) setAlarm(when int64) {
	ts := &w.timers
	if ts.alarmAt != 0 && ts.alarmAt <= when {
		return
	}
	ts.alarmAt = when
	wait := time.Duration(when - w.now())
	if ts.alarm != nil {
		ts.alarm.Reset(wait)
		return
	}
	ring := &task{do: func() {
		ts.alarmAt = 0
		ts.near = true
	}}
	ts.alarm = time.AfterFunc(wait, func() { w.post(ring) })
}

func (ts *timers) stopAlarm() {
	if ts.alarm != nil {
		ts.alarm.Stop()
	}
}
