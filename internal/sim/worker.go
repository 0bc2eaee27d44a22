package sim

// The methods of sched.Driver that run on a worker, and the baton.

import (
	"runtime"
	"slices"
	"time"

	"github.com/brew/brew/internal/loop"
	"github.com/brew/brew/internal/sched"
)

const (
	// maxRivals is how far down the run queue AnyOrder reaches.
	maxRivals = 64
	// lastRites is how many steps fibers get to end once they have been killed.
	lastRites = 10_000
	// maxOverdueTurns is how many turns a busy worker may take while its alarm is late.
	maxOverdueTurns = 32
)

// A worker is the simulation's record of a [sched.Control].
type worker struct {
	actor
	core    *sched.Control
	baton   chan struct{}
	inspect func() // to run on the worker's stack in place of taking the baton
	stacks  int    // how many of its goroutines have been counted

	alarm actor // has it fire its timers

	process *Process // of the host that it runs on; nil for the test's own

	inLine   bool
	blocked  bool          // in plain Go code, so the baton was taken from it
	busy     bool          // computing, while the clock moves
	wantedAt time.Duration // when the work that it has was due to begin
	alarmed  bool          // its alarm is on the way
	rung     bool          // its alarm has landed
	overdue  int           // turns since the alarm was sent

	// Only if traced:
	turn  *sched.Fiber // whose turn it is, or was last
	doing operation    // what it has begun
}

// Join implements [sched.Driver].
func (s *simulation) Join(config *sched.Config) (epoch time.Time) {
	config.Driver = s
	config.Logger = s.logger(config.Logger)
	return s.epoch
}

// ReplaysVersion1 implements [sched.Driver].
func (s *simulation) ReplaysVersion1() bool { return s.plan.Version1 }

// Started implements [sched.Driver].
func (s *simulation) Started(core *sched.Control) {
	w := &worker{core: core, baton: make(chan struct{}, 1)}
	w.worker = w
	w.alarm.letter = core.Task(func() { s.ring(w) })
	s.outside.enlist(w)
	switch {
	case core.StandIn() != nil:
		s.headcount.account(1)
		s.add(w, s.enter(controlOf(core.StandIn())).process)
	case s.first == nil:
		s.headcount.account(1)
		s.add(w, nil)
		s.first = w
		s.holder.Store(w) // nothing else exists yet
	default:
		// A nested run may begin without the baton. The conductor adds its worker.
	}
}

func (s *simulation) add(w *worker, process *Process) {
	w.id = s.newID()
	w.core.SetIndex(s.result.workers)
	s.result.workers++
	s.workers = append(s.workers, w)
	w.process = process
	if process != nil && process.crashed {
		w.kill()
	}
	s.enable(w)
}

// Stopped implements [sched.Driver].
func (s *simulation) Stopped(core *sched.Control) {
	w := s.enter(core)
	if s.tracing() {
		s.tracer.endTurn(w)
	}
	s.countStacks(w)
	s.headcount.doubt() // its goroutines are ending
	s.disable(w)
	s.workers = slices.DeleteFunc(s.workers, func(other *worker) bool { return other == w })
	s.outside.dismiss(w)
	s.holder.Store(nil)
}

// Step implements [sched.Driver].
func (s *simulation) Step(f *sched.Fiber, op string) {
	w := s.enter(controlOf(f))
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
func (s *simulation) Schedule(core *sched.Control) {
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
		if w.overdue > maxOverdueTurns {
			core.Loop().FireTimers(int64(s.now))
		}
	}
	for ready := false; !ready; ready = core.Head() != nil {
		if core.Head() == nil && !core.Loop().HasMail() && !s.hasTimersDue(w) {
			s.disable(w)
			if p := w.process; p != nil && p.starting && p.socketCalls == 0 {
				p.finishStarting()
			}
		}
		s.pause(w)
		core.Loop().ReadMail()
		if s.hasTimersDue(w) {
			s.fireTimers(w)
		}
	}
	if s.plan.AnyOrder {
		s.shuffle(core)
	}
	if s.tracing() {
		s.tracer.beginTurn(w)
	}
}

// shuffle decides which fiber has the next turn.
func (s *simulation) shuffle(core *sched.Control) {
	usual := core.Head()
	s.ids = core.AppendQueued(s.ids[:0], maxRivals)
	for i := range s.ids {
		s.ids[i] |= uint64(core.Index()) << 40
	}
	chosen := core.Promote(s.decideAmong(RunQueue, s.ids))
	if chosen != usual && s.tracing() {
		s.tracer.jumpedQueue(chosen, usual)
	}
}

// Yields implements [sched.Driver]. Production yields after a long run of ready calls,
// and any call may be the last of such a run. A yield that could change nothing is
// no decision.
func (s *simulation) Yields(f *sched.Fiber) bool {
	w := s.enter(controlOf(f))
	switch {
	case s.plan.Version1:
		return false
	case w.process != nil && w.process.crashed:
		return !isCleaning(f) // the yield ends it, before the call has any effect
	case w.core.Head() == nil && !s.hasTimersDue(w) && !w.core.MayBeCanceled(f):
		return false
	}
	yields := s.decide(Yield, 2) != 0
	if yields && s.tracing() {
		s.tracer.yielded(w)
	}
	return yields
}

// isCleaning stays out of line, lest a Status in the frame make every fiber's stack grow.
//
//go:noinline
func isCleaning(f *sched.Fiber) bool { return f.Status().Cleaning }

// Seed implements [sched.Driver]. One decision seeds every worker.
func (s *simulation) Seed(core *sched.Control) uint64 {
	w := s.enter(core)
	if s.result.counts[Seed] == 0 && !s.plan.Version1 {
		if s.seed = s.decide(Seed, seeds); s.seed != 0 && s.tracing() {
			s.tracer.seeded(w, s.seed)
		}
	}
	return scramble(uint64(s.seed) + 1)
}

// Pick implements [sched.Driver]. The usual branch is a fixed pseudo-random one,
// so that a choice is fair in production order too.
func (s *simulation) Pick(f *sched.Fiber, n int) int {
	w := s.enter(controlOf(f))
	usual := int(scramble(uint64(s.result.counts[Branch])) % uint64(n))
	choice := s.decide(Branch, n)
	branch := (usual + choice) % n
	if choice != 0 && s.tracing() {
		s.tracer.chose(w, branch, n)
	}
	return branch
}

// Armed implements [sched.Driver].
func (s *simulation) Armed(core *sched.Control, t *loop.Timer, isDeadline bool) {
	w := s.enter(core)
	s.eventful = true
	if s.tracing() {
		s.tracer.armed(w, t, isDeadline)
	}
}

// Go implements [sched.Driver].
func (s *simulation) Go(f *sched.Fiber, fn func()) {
	w := s.enter(controlOf(f))
	job := &actor{job: fn}
	if s.tracing() {
		job.words = s.tracer.describeJob(w)
	}
	s.arrive(job, true)
}

func controlOf(f *sched.Fiber) *sched.Control { return (*sched.Control)(f.Worker()) }

// enter returns the record of core, once that holds the baton.
func (s *simulation) enter(core *sched.Control) *worker {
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
	s.countStep()
	if s.eventful {
		s.offerSetbacks(w)
	}
	s.passBaton(w)
}

// offerSetbacks decides what befalls w, or the system, before the next step of w.
func (s *simulation) offerSetbacks(w *worker) {
	if len(s.late) > 0 && s.steps-s.delayedAt > maxHoldback {
		s.admitLate()
	}
	if s.plan.Cancel && !s.canceled && s.decide(Cancel, 2) != 0 {
		s.cancelRoot(w)
	}
	if struck := len(s.hosts) > 0 && s.offerOutage(w); !struck {
		for s.offerSpell(w) {
			s.passBaton(w)
		}
	}
}

// passBaton returns once the schedule has picked w.
func (s *simulation) passBaton(w *worker) {
	s.countStacks(w)
	var next *worker
	if s.halt == nil && s.headcount.alone() && !s.outside.posted.Load() {
		if len(s.workers) > 1 || !w.inLine {
			s.enableThoseWithMail()
		}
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

func (s *simulation) countStep() {
	s.steps++
	s.pulse.beats.Add(1)
	if s.steps > s.plan.MaxSteps && s.halt == nil {
		s.halt = ErrStepLimit
	}
}

func (s *simulation) countStacks(w *worker) {
	if stacks := w.core.Stacks(); stacks != w.stacks {
		s.headcount.account(stacks - w.stacks)
		w.stacks = stacks
	}
}

func (s *simulation) cancelRoot(w *worker) {
	s.canceled = true
	root := s.first.core
	root.Task(func() { root.CancelRoot(errInjected) }).Land()
	if s.tracing() {
		s.tracer.canceled(w)
	}
}

// kill has w end its fibers, as soon as it has the baton.
func (w *worker) kill() { w.core.Task(w.core.Kill).Land() }

// chore returns an arrival that has the first worker call do. Fibers that do wakes
// are then woken as by a worker, and not as by a plain goroutine.
func (s *simulation) chore(noun string, do func()) *actor {
	return &actor{letter: s.first.core.Task(do), words: words{noun: noun}}
}

// hand gives w the baton. If w is nil, the conductor gets it.
func (w *worker) hand() {
	if w != nil {
		w.baton <- struct{}{}
	}
}

func (s *simulation) await(w *worker) {
	<-w.baton
	for w.inspect != nil {
		w.inspect()
		w.inspect = nil
		<-w.baton
	}
	s.holder.Store(w)
	if s.dying {
		w.core.Kill()
	}
}
