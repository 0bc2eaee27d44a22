package sim

// The methods of sched.Driver that run on a worker, and the baton.

import (
	"runtime"
	"slices"

	"github.com/brew/brew/internal/sched"
)

const (
	// maxRivals is how far down the run queue AnyOrder reaches.
	maxRivals = 64
	// lastRites is how many steps fibers get to end once they have been killed.
	lastRites = 10_000
)

// A worker is the simulation's record of a [sched.Worker].
type worker struct {
	actor
	core   *sched.Worker
	baton  chan struct{}
	errand func() // to run on the worker's stack in place of taking the baton
	stacks int    // how many of its goroutines have been counted

	alarm actor // has it fire its timers

	inLine  bool
	blocked bool // in plain Go code, so the baton was taken from it
	alarmed bool // its alarm is on the way
	overdue int  // turns since then

	// Only if traced:
	turn  *sched.Fiber // whose turn it is, or was last
	doing operation    // what it has begun
}

// Started implements [sched.Driver].
func (s *simulation) Started(core *sched.Worker) {
	w := &worker{core: core, baton: make(chan struct{}, 1)}
	w.actor = actor{id: s.newID(), worker: w}
	w.alarm.letter = letter{core, sched.Task(func() {
		w.alarmed = false
		core.FireTimers(s.now)
	})}
	s.census.account(1)
	s.workers = append(s.workers, w)
	s.outside.enlist(w)
	s.enable(w)
	if s.first == nil {
		s.first = w
		s.holder.Store(w) // nothing else exists yet
	}
}

// Stopped implements [sched.Driver].
func (s *simulation) Stopped(core *sched.Worker) {
	w := s.enter(core)
	if s.tracing() {
		s.tracer.endTurn(w)
	}
	s.countStacks(w)
	s.census.doubt() // its goroutines are ending
	s.disable(w)
	s.workers = slices.DeleteFunc(s.workers, func(other *worker) bool { return other == w })
	s.outside.dismiss(w)
	s.holder.Store(nil)
}

// Step implements [sched.Driver].
func (s *simulation) Step(f *sched.Fiber, op string) {
	w := s.enter(f.Worker())
	if s.dying && s.steps > lastRites {
		runtime.Goexit() // it never parks, so being killed has not stopped it
	}
	if s.tracing() {
		s.tracer.approach(w, f, op)
	}
	s.pause(w)
	if s.dying {
		return
	}
	// A sample of the name tells operations apart well enough, and at less cost.
	n := len(op)
	s.result.mix(uint64(w.core.Index())<<32 | uint64(n)<<24 | uint64(op[0])<<16 | uint64(op[n/2])<<8 | uint64(op[n-1]))
	if s.tracing() {
		s.tracer.step(w)
	}
}

// Schedule implements [sched.Driver].
func (s *simulation) Schedule(core *sched.Worker) {
	w := s.enter(core)
	if s.tracing() {
		s.tracer.endTurn(w)
	}
	if w.stacks == 0 && w == s.first {
		// A fiber that has to make the next one's stack outgrows its own.
		core.ReserveStacks(s.plan.stacks)
	}
	if w.alarmed {
		w.overdue++
		if w.overdue > sched.MaxOverdueTurns {
			core.FireTimers(s.now)
		}
	}
	for ready := false; !ready; ready = core.Runnable() != nil {
		if core.Runnable() == nil && !core.HasMail() {
			s.disable(w)
		}
		s.pause(w)
		core.ReadMail()
	}
	if s.plan.AnyOrder {
		s.shuffle(core)
	}
	if s.tracing() {
		s.tracer.beginTurn(w)
	}
}

// shuffle decides which fiber has the next turn.
func (s *simulation) shuffle(core *sched.Worker) {
	s.fibers = core.AppendRunnable(s.fibers[:0], maxRivals)
	s.ids = s.ids[:0]
	for _, f := range s.fibers {
		s.ids = append(s.ids, uint64(core.Index())<<40|f.ID())
	}
	choice := s.decide(RunQueue, len(s.fibers), s.ids)
	if choice == 0 {
		return
	}
	f := s.fibers[choice]
	core.Promote(f)
	if s.tracing() {
		s.tracer.jumpedQueue(f, s.fibers[0])
	}
}

// Pick implements [sched.Driver]. The usual branch is a fixed pseudo-random one,
// so that a choice is fair in production order too.
func (s *simulation) Pick(f *sched.Fiber, n int) int {
	w := s.enter(f.Worker())
	usual := int(scramble(uint64(s.result.counts[Branch])) % uint64(n))
	choice := s.decide(Branch, n, nil)
	branch := (usual + choice) % n
	if choice != 0 && s.tracing() {
		s.tracer.chose(w, branch, n)
	}
	return branch
}

// Armed implements [sched.Driver].
func (s *simulation) Armed(core *sched.Worker, t sched.Timer) {
	w := s.enter(core)
	if s.tracing() {
		s.tracer.armed(w, t)
	}
}

// Go implements [sched.Driver].
func (s *simulation) Go(f *sched.Fiber, fn func()) {
	w := s.enter(f.Worker())
	job := &actor{job: fn}
	if s.tracing() {
		job.words = s.tracer.describeJob(w)
	}
	s.arrive(job, true)
}

// enter returns the record of core, once that holds the baton.
func (s *simulation) enter(core *sched.Worker) *worker {
	w := s.holder.Load()
	if w == nil || w.core != core {
		w = s.outside.checkIn(core)
		s.await(w)
	}
	return w
}

// pause is a point at which w lets the schedule decide what goes next. It
// returns when that is w.
func (s *simulation) pause(w *worker) {
	s.steps++
	if s.steps > s.plan.MaxSteps && s.halt == nil {
		s.halt = ErrStepLimit
	}
	if len(s.late) > 0 && s.steps-s.heldAt > maxHoldback {
		s.admitLate()
	}
	if s.plan.Cancel && !s.canceled && s.decide(Cancel, 2, nil) != 0 {
		s.cancelRoot(w)
	}
	s.countStacks(w)
	var next *worker
	if s.halt == nil && s.census.alone() && !s.outside.posted.Load() {
		s.enableThoseWithMail()
		if len(s.line) == 1 && w.inLine {
			s.streak = 0
			return
		}
		if next = s.pick(); next == w {
			return
		}
	}
	s.holder.Store(nil)
	next.hand()
	s.await(w)
}

func (s *simulation) countStacks(w *worker) {
	if stacks := w.core.Stacks(); stacks != w.stacks {
		s.census.account(stacks - w.stacks)
		w.stacks = stacks
	}
}

func (s *simulation) cancelRoot(w *worker) {
	s.canceled = true
	root := s.first.core
	root.Land(sched.Task(func() { root.CancelRoot(errInjected) }))
	if s.tracing() {
		s.tracer.canceled(w)
	}
}

// hand gives w the baton. If w is nil, the conductor gets it.
func (w *worker) hand() {
	if w != nil {
		w.baton <- struct{}{}
	}
}

func (s *simulation) await(w *worker) {
	<-w.baton
	for w.errand != nil {
		w.errand()
		w.errand = nil
		<-w.baton
	}
	s.holder.Store(w)
	if s.dying {
		w.core.Kill()
	}
}
