package sim

// In production computing takes time, so a timer can fire while a worker is between
// two calls. The virtual clock moves only when all is blocked. A busy worker therefore
// leaves the line for a spell, which lasts until something else happens.

import (
	"slices"
	"time"
)

// maxLag is how far a worker may fall behind, by a late alarm and spells together,
// before it next has nothing to do.
const maxLag = 10 * time.Millisecond

// maxSpin is after how many steps at one instant a program is taken to be spinning.
const maxSpin = 256

// A spell is a time for which a worker is busy.
type spell struct {
	worker *worker
	began  time.Duration
	repays bool   // the schedule did not choose it
	ended  func() // only if traced
}

// offerSpell decides whether w is busy before its next step, and reports if it is.
func (s *simulation) offerSpell(w *worker) bool {
	if !w.inLine || s.plan.Version1 {
		return false
	}
	// A spell makes timers start late, and a loop that yields until one fires would
	// stop the clock. So such a loop gets as much time as the spells have taken.
	if s.owed > 0 && s.steps-s.movedAt > maxSpin && s.expectsSomethingBy(s.now+s.owed) {
		s.beginSpell(w, s.now+s.owed).repays = true
		return true
	}
	limit := w.wantedAt + maxLag
	if limit <= s.now || !s.plan.BusyAnywhere && !s.expectsSomethingBy(limit) || s.decide(Busy, 2) == 0 {
		return false
	}
	if sp := s.beginSpell(w, limit); s.tracing() {
		sp.ended = s.tracer.beganSpell(w)
	}
	return true
}

// expectsSomethingBy reports whether anything is known to be due by t.
func (s *simulation) expectsSomethingBy(t time.Duration) bool {
	for _, a := range s.late {
		if a.ends == nil && a.due <= t {
			return true
		}
	}
	for _, w := range s.workers {
		if next, ok := w.nextTimer(); ok && next.Due() <= t {
			return true
		}
	}
	return false
}

func (s *simulation) beginSpell(w *worker, limit time.Duration) *spell {
	end := &actor{id: s.newID(), ends: &spell{worker: w, began: s.now}, due: limit}
	if s.tracing() {
		end.words = s.tracer.describe(&w.actor)
	}
	s.disable(w)
	w.busy = true
	s.late = append(s.late, end)
	s.delayedAt = s.steps
	return end.ends
}

// admitIdled ends the spells during which the clock has moved. They end after the
// arrivals that it moved for.
func (s *simulation) admitIdled() {
	if len(s.late) == 0 {
		return
	}
	s.late = slices.DeleteFunc(s.late, func(a *actor) bool {
		isOver := a.ends != nil && a.ends.began < s.now
		if isOver {
			s.admit(a)
		}
		return isOver
	})
}

func (s *simulation) endSpell(sp *spell) {
	w, wantedAt := sp.worker, sp.worker.wantedAt
	w.busy = false
	s.enable(w)
	w.wantedAt = wantedAt
	if sp.repays {
		s.owed = max(0, s.owed-(s.now-sp.began))
		s.movedAt = s.steps
	} else {
		s.owed = min(maxLag, s.owed+s.now-sp.began)
	}
	if sp.ended != nil {
		sp.ended()
	}
}
