package brewtest

// The ways to look for a bad schedule. Each returns the first that it finds, or nil.

import (
	"cmp"
	"time"

	"github.com/brew/brew/internal/phrase"
	"github.com/brew/brew/internal/sim"
)

func (s *session) search() *sim.Result {
	switch {
	case s.bytes != nil:
		return s.followBytes()
	case s.exhaustive:
		return s.exhaust()
	}
	return s.sample()
}

func (s *session) followBytes() *sim.Result {
	if r := sim.Run(s.t, &s.plan, sim.FromBytes(*s.bytes)); s.judge(r) {
		return r
	}
	return nil
}

// sample tries production order, and then random schedules.
func (s *session) sample() *sim.Result {
	limit := cmp.Or(s.schedules, defaultSchedules)
	first := sim.Run(s.t, s.traced(), sim.Follow(nil))
	r := first
	for !s.judge(r) {
		if s.tried == limit {
			return nil
		}
		s.plan.BusyAnywhere = first.ShortGoTimers
		r = sim.Run(s.t, &s.plan, sim.Random(s.seed, s.tried, first, r))
	}
	return r
}

// exhaust tries every schedule within the bound. It starts again if the first one
// shows that the program needs wider rules.
func (s *session) exhaust() *sim.Result {
	bad := s.enumerate()
	if bad == nil && s.tried == 0 {
		bad = s.enumerate()
	}
	return bad
}

func (s *session) enumerate() *sim.Result {
	var coverage sim.Coverage
	shortfall := ""
	deadline, timed := s.t.Deadline()
	deadline = deadline.Add(-time.Until(deadline) / 10)
	for r := range sim.Enumerate(s.t, s.plan, s.bound, &coverage) {
		if s.judge(r) {
			return r
		}
		if s.tried == 1 && r.ShortGoTimers && !s.plan.BusyAnywhere && s.bound > 0 {
			s.plan.BusyAnywhere = true
			s.tried = 0
			return nil
		}
		if s.tried == s.schedules {
			shortfall = "Schedules allows no more"
			break
		}
		if timed && time.Now().After(deadline) {
			shortfall = "the test's -timeout is near"
			break
		}
	}
	s.remarkOn(coverage, shortfall)
	return nil
}

// remarkOn says what an enumeration has covered. If it was cut short, shortfall says why.
func (s *session) remarkOn(coverage sim.Coverage, shortfall string) {
	switch {
	case coverage.Unstable:
		shortfall = "the program does not repeat itself under one schedule"
	case coverage.Cut:
	case coverage.Random:
		shortfall = "the program draws random numbers, of which only a few seeds were tried"
	case coverage.Outsiders:
		shortfall = "plain goroutines took part, and they are never paused"
	default:
		shortfall = ""
	}
	within := phrase.Count(s.bound, "departure")
	switch passed := phrase.Count(s.tried, "schedule"); {
	case shortfall != "":
		s.remark("incomplete: %s passed, but not every one within %s was tried, because %s", passed, within, shortfall)
	case coverage.Deeper:
		s.remark("complete: covered every schedule within %s (%s); some with more remain", within, passed)
	case coverage.Workers:
		s.remark("complete: covered every schedule within %s (%s); more departures add none, "+
			"but workers change over only at calls that take a fiber", within, passed)
	default:
		s.remark("complete: covered every schedule that the program has (%s)", passed)
	}
}
