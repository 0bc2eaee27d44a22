package loop

import (
	"math"
	"time"
)

// A Timer cancels a scope or wakes a fiber. Times are nanoseconds since the loop's epoch.
type Timer struct {
	When  int64
	Owner interface{ Expire() }
	seq   uint64 // orders timers that share a deadline
	slot  int    // its place in the heap, plus one; 0 when not armed
}

// Due returns when t should fire, as a time since the epoch.
func (t *Timer) Due() time.Duration { return time.Duration(t.When) }

// IsArmed reports whether t is yet to fire. Like [Loop.GlimpseTimers], any goroutine
// may call it, and may get a stale answer.
//
//go:norace
func (t *Timer) IsArmed() bool { return t.slot != 0 }

// A timer fires by the end of the turn in which it falls due. To read the clock after
// every turn is costly, so a worker does that only once a timer is near. Until then
// a Go timer watches for it. Go may take 20 ms to run that beside a busy goroutine.
const nearTime = int64(50 * time.Millisecond)

// timers is a worker's heap of timers, and the one Go timer that alerts it. Unless
// near is set, that alarm rings at least nearTime before the earliest of them.
type timers struct {
	timerHeap
	near     bool  // look at the clock after this turn
	earliest int64 // whens[0], for GlimpseTimers; 0 when empty
	alarm    *time.Timer
	alarmAt  int64 // 0 when the alarm is not set
}

// Now returns the time of the loop.
func (l *Loop) Now() int64 { return int64(time.Since(l.epoch)) }

// After returns the time that lies d ahead.
func (l *Loop) After(d time.Duration) int64 {
	now := l.Now()
	return now + min(int64(d), math.MaxInt64-now)
}

// Time converts a time of the loop.
func (l *Loop) Time(when int64) time.Time { return l.epoch.Add(time.Duration(when)) }

// At converts t to the time of the loop.
func (l *Loop) At(t time.Time) int64 {
	epoch := l.epoch
	if t == t.Round(0) { //nolint:staticcheck // == tells whether t has a monotonic reading
		// Allow for steps of the wall clock since the epoch. Rounding keeps
		// equal times equal, so that they fire in the order armed.
		now := time.Now()
		step := now.Sub(epoch) - now.Round(0).Sub(epoch)
		t = t.Add(step.Round(time.Millisecond))
	}
	return int64(t.Sub(epoch))
}

// Arm has t fire at a time.
func (l *Loop) Arm(t *Timer, when int64) {
	t.When = when
	t.seq = l.NextSeq()
	ts := &l.timers
	ts.push(t)
	ts.earliest = ts.whens[0]
	if ts.alarmAt == 0 || when-ts.alarmAt < nearTime {
		ts.near = true
	}
	if l.simulator != nil {
		l.simulator.Armed(t)
	}
}

// Disarm stops t, if it is armed.
func (l *Loop) Disarm(t *Timer) {
	if t.slot != 0 {
		l.timers.remove(t)
	}
}

func (ts *timers) remove(t *Timer) {
	ts.delete(t)
	ts.earliest = 0
	if len(ts.heap) > 0 {
		ts.earliest = ts.whens[0]
	}
}

// NextTimer returns the earliest timer, if there is one.
func (l *Loop) NextTimer() (*Timer, bool) {
	if l.timers.len() == 0 {
		return nil, false
	}
	return l.timers.heap[0], true
}

// GlimpseTimers returns how many timers are armed, and whether one is due. Any goroutine
// may call it, and may get a stale answer.
//
//go:norace
func (l *Loop) GlimpseTimers() (armed int, due bool) {
	earliest := l.timers.earliest
	return len(l.timers.heap), earliest != 0 && earliest <= l.Now()
}

// FireTimers fires the timers that are due at now, in order.
func (l *Loop) FireTimers(now int64) {
	for ts := &l.timers; len(ts.heap) > 0 && ts.earliest <= now; {
		t := ts.heap[0]
		ts.remove(t)
		t.Owner.Expire()
	}
}

// CheckNearTimers fires the timers that are due. It reads the clock only if one is near.
func (l *Loop) CheckNearTimers() {
	if l.timers.near {
		l.checkTimers(l.Now())
	}
}

// checkTimers fires the timers that are due, and decides when to look again.
func (l *Loop) checkTimers(now int64) {
	ts := &l.timers
	l.FireTimers(now)
	ts.near = ts.len() > 0 && ts.earliest-now <= nearTime
	if ts.len() > 0 && !ts.near {
		l.setAlarm(ts.earliest - nearTime)
	}
}

// setAlarm makes sure that the worker looks at its timers by the time when. It leaves
// an alarm alone that is early enough, so that a distant deadline costs nothing each
// time the worker goes idle.
func (l *Loop) setAlarm(when int64) {
	ts := &l.timers
	if ts.alarmAt != 0 && ts.alarmAt <= when {
		return
	}
	ts.alarmAt = when
	wait := time.Duration(when - l.Now())
	if ts.alarm != nil {
		ts.alarm.Reset(wait)
		return
	}
	ring := &Task{Do: func() {
		ts.alarmAt = 0
		ts.near = true
	}}
	ts.alarm = time.AfterFunc(wait, func() { l.Post(ring) })
}

func (ts *timers) stopAlarm() {
	if ts.alarm != nil {
		ts.alarm.Stop()
	}
}
