package sim

import (
	"slices"
	"syscall"
	"time"

	"github.com/brew/brew/internal/loop"
)

const (
	// patience is how long everything must wait for it to be a deadlock.
	patience = 366 * 24 * time.Hour

	// Behind a plain goroutine with a ticker, a virtual year takes real hours. So
	// it passes in stretches that double, and the wait is given up once two in a
	// row have been slow.
	firstStretch = time.Minute
	slowStretch  = 2 * time.Second
)

// admitDue admits the late arrivals whose time has come, and sends an alarm to
// each worker that has a timer due.
func (s *simulation) admitDue() {
	s.late = slices.DeleteFunc(s.late, func(a *actor) bool {
		isDue := a.due <= s.now && a.ends == nil
		if isDue {
			s.admit(a)
		}
		return isDue
	})
	s.admitRepairs()
	for _, w := range s.workers {
		if t, ok := w.nextTimer(); ok && t.Due() <= s.now {
			s.sendAlarm(w, t)
		}
	}
}

// nextTimer returns the timer that w next needs an alarm for.
func (w *worker) nextTimer() (*loop.Timer, bool) {
	if w.blocked || w.alarmed {
		return nil, false
	}
	return w.core.Loop().NextTimer()
}

// sendAlarm has w fire its timers. As in production it is the alarm that is late,
// so the timers of one worker keep their order.
func (s *simulation) sendAlarm(w *worker, t *loop.Timer) {
	w.alarmed = true
	w.overdue = 0
	if s.tracing() {
		w.alarm.words = s.tracer.timers[t]
	}
	s.arrive(&w.alarm, true)
}

// ring is what the alarm of w does when it lands.
func (s *simulation) ring(w *worker) {
	if s.plan.Version1 {
		w.alarmed = false
		w.core.Loop().FireTimers(int64(s.now))
	} else {
		w.rung = true
	}
}

// hasTimersDue reports whether w will fire timers at the end of its turn. One that is
// due at this very instant may be a moment away, so that one waits for the alarm.
func (s *simulation) hasTimersDue(w *worker) bool {
	if w.rung || !w.alarmed || s.plan.Version1 {
		return w.rung
	}
	t, ok := w.core.Loop().NextTimer()
	return ok && t.Due() < s.now
}

// fireTimers is called between the turns of w, which is where production fires them.
func (s *simulation) fireTimers(w *worker) {
	if t, ok := w.core.Loop().NextTimer(); ok {
		w.wantedAt = min(w.wantedAt, t.Due())
	}
	if i := slices.Index(s.late, &w.alarm); i >= 0 {
		s.late = slices.Delete(s.late, i, i+1)
		w.rung = true
	}
	if w.rung { // otherwise the alarm is about to land
		w.alarmed = false
		w.rung = false
	}
	w.core.Loop().FireTimers(int64(s.now))
}

// idle lets time pass until something happens, and reports whether anything did.
func (s *simulation) idle() bool {
	wait, expected := patience, false
	expect := func(due time.Duration) {
		if due-s.now <= wait {
			wait, expected = due-s.now, true
		}
	}
	for _, a := range s.late {
		expect(a.due)
	}
	for _, a := range s.repairs {
		expect(a.due)
	}
	for _, w := range s.workers {
		if t, ok := w.nextTimer(); ok {
			expect(t.Due())
		}
	}

	if expected {
		before := s.now
		rang := s.sleep(wait)
		s.readClock(wait)
		return rang || s.now > before // the bubble's clock stops in 2262
	}
	for stretch, slow := firstStretch, 0; wait > 0 && slow < 2; stretch *= 2 {
		began := realTime()
		if s.sleep(min(stretch, wait)) {
			s.readClock(patience)
			return true
		}
		wait -= stretch
		slow++
		if realTime()-began < slowStretch {
			slow = 0
		}
	}
	return false
}

// readClock follows a sleep that was to end after wait at the latest.
func (s *simulation) readClock(wait time.Duration) {
	slept := time.Since(s.epoch) - s.now
	s.now += slept
	if slept > 0 {
		s.movedAt = s.steps
	}
	if slept > 0 && slept <= maxLag && slept < wait {
		s.result.ShortGoTimers = true
	}
}

// sleep waits for d, or until the bell rings, and reports whether it did.
func (s *simulation) sleep(d time.Duration) bool {
	if s.timer == nil {
		s.timer = time.NewTimer(d)
	} else {
		s.timer.Reset(d)
	}
	select {
	case <-s.outside.bell:
		return true
	case <-s.timer.C:
		return false
	}
}

// realTime reads the machine's clock, which package time hides in a bubble.
func realTime() time.Duration {
	var now syscall.Timeval
	_ = syscall.Gettimeofday(&now) // it fails only on a bad address
	return time.Duration(now.Nano())
}
