package sim

import (
	"slices"
	"time"

	"github.com/brew/brew/internal/sched"
)

// quantum is how many steps in a row a worker usually takes while others wait.
// Without a limit, one that spins on another would spin for ever.
const quantum = 64

// maxHoldback is how many steps a late arrival is held back for. A busy program
// stops the clock, and may be busy only until that arrival.
const maxHoldback = 4096

// An actor is something that could go next: a worker, or else an arrival, which
// goes only once.
type actor struct {
	id     uint64
	worker *worker

	letter sched.Letter  // an arrival lands this,
	job    func()        // or starts this,
	ends   *spell        // or lets a busy worker go on
	due    time.Duration // when it joins the line, if it is late
	words  words         // only if traced
}

func (s *simulation) newID() uint64 {
	s.lastID++
	return s.lastID
}

// enable puts w at the back of the line, unless it is there or cannot run.
func (s *simulation) enable(w *worker) {
	if !w.inLine && !w.blocked && !w.busy {
		w.inLine = true
		w.wantedAt = s.now
		s.line = append(s.line, &w.actor)
	}
}

func (s *simulation) disable(w *worker) {
	if w.inLine {
		w.inLine = false
		s.leaveLine(slices.Index(s.line, &w.actor))
	}
}

func (s *simulation) leaveLine(i int) {
	s.line = slices.Delete(s.line, i, i+1)
}

func (s *simulation) enableThoseWithMail() {
	for _, w := range s.workers {
		if !w.inLine && w.core.Loop().HasMail() {
			s.enable(w)
		}
	}
}

// arrive announces a, which may be made late if it is tardy.
func (s *simulation) arrive(a *actor, tardy bool) {
	a.id = s.newID()
	var delay time.Duration
	if tardy {
		delay = delays[s.decide(Lateness, len(delays))]
	}
	if delay == 0 {
		s.admit(a)
		return
	}
	a.due = s.now + delay
	s.delayedAt = s.steps
	s.eventful = true
	s.late = append(s.late, a)
	if s.tracing() {
		s.tracer.delayed(a, delay)
	}
}

// admitLate admits every late arrival, due or not.
func (s *simulation) admitLate() {
	for _, a := range s.late {
		s.admit(a)
	}
	s.late = nil
}

// admit puts an arrival in line, ahead of the workers: usually it lands at once.
func (s *simulation) admit(a *actor) {
	i := slices.IndexFunc(s.line, func(other *actor) bool { return other.worker != nil })
	if i < 0 {
		i = len(s.line)
	}
	s.line = slices.Insert(s.line, i, a)
}

// pick lands arrivals until the schedule picks a worker, and returns that. It
// returns nil if the line is empty or a plain goroutine has been started.
func (s *simulation) pick() *worker {
	for len(s.line) > 0 {
		i := s.pickIndex()
		a := s.line[i]
		switch {
		case a.worker != nil:
			// It stays at the front, so one departure is one change of worker.
			copy(s.line[1:], s.line[:i])
			s.line[0] = a
			return a.worker
		case a.job != nil:
			s.leaveLine(i)
			s.crowd()
			go a.job()
			return nil
		case a.ends != nil:
			s.leaveLine(i)
			s.endSpell(a.ends)
		case a == s.wakes:
			s.landQueued(1)
		default:
			s.leaveLine(i)
			a.letter.Land()
		}
		s.enableThoseWithMail()
	}
	return nil
}

func (s *simulation) pickIndex() int {
	if len(s.line) == 1 {
		s.streak = 0
		return 0
	}
	if front := s.line[0]; front.worker != nil && s.streak >= quantum {
		s.line = append(slices.Delete(s.line, 0, 1), front)
		s.streak = 0
	}
	s.ids = s.ids[:0]
	for _, a := range s.line {
		s.ids = append(s.ids, a.id)
	}
	choice := s.decideAmong(Order, s.ids)
	if choice == 0 {
		s.streak++
		return 0
	}
	s.streak = 0
	if s.tracing() {
		s.tracer.overtook(s.line[choice], s.line[0])
	}
	return choice
}
