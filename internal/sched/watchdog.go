package sched

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

const (
	// A stall is counted in ticks, not read off the clock, so that a process
	// that has been paused blames nobody when it resumes.
	ticksPerLimit = 4
	minTick       = time.Millisecond
)

// A watchdog notices a fiber that keeps its worker for too long. At each tick it
// sets alertPing, which the worker clears at its next switch. The worker's
// mailbox lock guards it, apart from the probe.
type watchdog struct {
	timer   *time.Timer // nil if it is off, or has been stopped
	resting bool        // it stopped ticking because the worker was asleep
	missed  int         // ticks in a row that found the last ping unanswered
	wasDue  bool        // other work was due at the last of them
	warned  bool        // of this stall

	probe probe
}

func (w *Worker) watchdogTick() time.Duration {
	return max(w.run.StallLimit/ticksPerLimit, minTick)
}

// startWatchdog is called as the worker starts. A bubble's clock stands still
// while a fiber computes, so there is nothing to watch in one.
func (w *Worker) startWatchdog() {
	if w.run.StallLimit == 0 || w.run.bubble != "" {
		return
	}
	w.mailbox.mu.Lock()
	defer w.mailbox.mu.Unlock()
	w.watchdog.timer = time.AfterFunc(w.watchdogTick(), w.watch)
}

// rouseWatchdog is called, under the mailbox lock, when a worker whose watchdog
// is resting wakes up.
func (w *Worker) rouseWatchdog() {
	w.watchdog.resting = false
	w.watchdog.timer.Reset(w.watchdogTick())
}

// stopWatchdog is called as the worker ends.
func (w *Worker) stopWatchdog() {
	w.mailbox.mu.Lock()
	defer w.mailbox.mu.Unlock()
	if dog := &w.watchdog; dog.timer != nil {
		dog.timer.Stop()
		dog.timer = nil
		dog.resting = false
	}
}

// watch is one tick.
func (w *Worker) watch() {
	dog := &w.watchdog
	answering := dog.probe.isAnswering() // a snapshot's time is no fiber's fault
	w.mailbox.mu.Lock()
	defer w.mailbox.mu.Unlock()
	if dog.timer == nil {
		return
	}
	if w.mailbox.asleep {
		dog.resting = true
		dog.forgive()
		return
	}
	dog.timer.Reset(w.watchdogTick())
	if w.alerts.Or(alertPing)&alertPing == 0 || answering && !dog.warned {
		dog.forgive()
		return
	}
	dog.missed++
	if dog.warned || dog.missed < ticksPerLimit-1 {
		return
	}
	// Work that has only just come due has not been kept waiting.
	due := w.othersAreDue()
	if due && dog.wasDue {
		dog.warned = true
		held := time.Duration(dog.missed) * w.watchdogTick()
		w.run.workers.Go(func() { w.warnOfStall(held) })
	}
	dog.wasDue = due
}

func (dog *watchdog) forgive() {
	dog.missed = 0
	dog.wasDue = false
	dog.warned = false
}

func (w *Worker) warnOfStall(held time.Duration) {
	w.watchdog.probe.countStall()
	args := []any{"worker", w.id, "held", held}
	fibers := profileFibers([]uint64{w.id})[w.id]
	if len(fibers) > 0 && fibers[0].State == Running {
		args = append(holderArgs(fibers[0]), args...)
	}
	w.mailbox.mu.Lock()
	over := !w.watchdog.warned || w.alerts.Load()&alertPing == 0
	w.mailbox.mu.Unlock()
	if over {
		// The profile may show the fiber that had the next turn.
		args = append(args, "ended", true)
	}
	w.run.logger().Warn("brew: a fiber is keeping its worker from other work; "+
		"move a call that blocks into Blocking, or a long computation into a child started with Thread", args...)
}

func holderArgs(holder Sighting) []any {
	args := []any{"fiber", holder.Name, "at", fmt.Sprintf("%s:%d", holder.File, holder.Line)}
	if holder.Wait != "" {
		args = append(args, "in", holder.Wait)
	}
	var stack strings.Builder
	for _, frame := range holder.Stack {
		fmt.Fprintf(&stack, "%s\n\t%s:%d\n", frame.Func, frame.File, frame.Line)
	}
	return append(args, "stack", stack.String())
}

// What follows samples the worker's own state from outside, which spares the
// worker an atomic store at each switch. It reads only numbers and pointers, one
// at a time, so a stale value can mislead one tick but cannot corrupt anything.

// sampleStrand returns the strand of the running fiber, or nil. The answer is
// exact on that strand.
//
//go:norace
func (w *Worker) sampleStrand() *strand {
	if f := w.current; f != nil {
		if r := f.record; r != nil {
			return r.strand
		}
	}
	return nil
}

// sampleAlone reports whether the root is the only fiber of w.
//
//go:norace
func (w *Worker) sampleAlone() bool { return w.counts.started-w.counts.ended <= 1 }

// othersAreDue reports whether the running fiber keeps some other waiting. The
// caller holds the mailbox lock.
//
//go:norace
func (w *Worker) othersAreDue() bool {
	st := w.sampleStrand()
	if st == nil || w.sampleAlone() {
		return false
	}
	ownTimers := 0
	for s := st.scope; s != nil; s = s.outer {
		if t := s.timer; t != nil && t.slot != 0 {
			ownTimers++
		}
	}
	earliest := w.timers.earliest
	return w.head != nil ||
		len(w.timers.heap) > ownTimers && earliest != 0 && earliest <= w.now() ||
		slices.ContainsFunc(w.mailbox.items, isWork) ||
		w.poller != nil && w.poller.Pending()
}

// isWork reports whether m does more than ask a question, or ring for timers,
// which may have been stopped since.
func isWork(m Mail) bool {
	switch m := m.(type) {
	case *probe:
		return false
	case *task:
		return m.key != 0
	}
	return true
}
