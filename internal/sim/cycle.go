package sim

// A ticker keeps a run alive while other fibers wait for one another for ever. A
// cancel could still part them, so a cycle is a deadlock only once it has lasted.

import (
	"fmt"
	"time"

	"github.com/brew/brew/internal/sched"
)

// A cycle must last for both cycleSteps and cycleTime.
const (
	cycleSteps = 10_000
	cycleTime  = time.Minute

	cycleCheckEvery = 2500 // steps, at least
)

var errCycle = fmt.Errorf("%w: some fibers wait for one another, while others go on", ErrDeadlock)

// A cycleWatch remembers since when fibers have been stuck.
type cycleWatch struct {
	checkedAt int // a step
	fibers    int // how many there were then
	since     map[*sched.Fiber]stuckSince
}

type stuckSince struct {
	step int
	at   time.Duration
}

// hasLastingCycle is called by the conductor before it moves the clock.
func (s *simulation) hasLastingCycle() (lasting bool) {
	c := &s.cycle
	// A check takes time in proportion to the fibers, so a crowd is checked less often.
	if s.steps-c.checkedAt < cycleCheckEvery+4*c.fibers || s.plan.Version1 || s.dying {
		return false
	}
	c.checkedAt = s.steps
	since := map[*sched.Fiber]stuckSince{}
	for f := range s.stuckInCycles() {
		first, ok := c.since[f]
		if !ok {
			first = stuckSince{s.steps, s.now}
		}
		since[f] = first
		lasting = lasting || s.steps-first.step >= cycleSteps && s.now-first.at >= cycleTime
	}
	c.since = since
	return lasting
}

// stuckInCycles returns the fibers that have no deadline, and wait only for fibers
// that are stuck in the same way.
func (s *simulation) stuckInCycles() map[*sched.Fiber]bool {
	stuck := map[*sched.Fiber]bool{}
	waiters := map[*sched.Fiber][]*sched.Fiber{}
	wait := func(f, other *sched.Fiber) {
		stuck[f] = true
		waiters[other] = append(waiters[other], f)
	}
	s.cycle.fibers = 0
	for _, w := range s.workers {
		if standIn := w.core.StandIn(); standIn != nil {
			wait(standIn, w.core.Root())
		}
		for _, f := range w.core.Fibers() {
			s.cycle.fibers++
			if others := f.Status().WaitsFor; len(others) > 0 && !w.core.HasDeadline(f) {
				for _, other := range others {
					wait(f, other)
				}
			}
		}
	}

	var free []*sched.Fiber
	for f := range waiters {
		if !stuck[f] {
			free = append(free, f)
		}
	}
	for ; len(free) > 0; free = free[1:] {
		for _, f := range waiters[free[0]] {
			if stuck[f] {
				delete(stuck, f)
				free = append(free, f)
			}
		}
	}
	return stuck
}
