package observe

import (
	"cmp"
	"sync"
	"time"

	"github.com/brew/brew/internal/frames"
	"github.com/brew/brew/internal/sched"
)

// patience is how long a survey waits for a worker to read its mail.
const patience = 250 * time.Millisecond

// A Report is what a survey has learnt of one worker.
type Report struct {
	ID       uint64
	Parent   uint64 // the worker that started it, or 0
	Name     string // of its root
	Held     bool   // it did not answer, so its counters are those of its last answer
	Counters sched.Counters

	root     sched.Status
	fibers   []sched.Status // its answer, which other surveys may share
	profiled []*Node        // if it is held: its fibers, from the goroutine profile
	alone    bool           // if it is held: the root is its only fiber
}

// A survey asks every worker within reach the same question.
type survey struct {
	workers   []*worker
	questions []*question // one for each worker
	own       *probe      // of the worker that the caller is a fiber of, if any
	asked     chan struct{}
}

// Stats reports on the live workers, oldest first. The total includes workers that
// have ended. Any goroutine or fiber may call it.
func Stats() (reports []Report, total sched.Counters) { return conduct(false, nil) }

// Snapshot is [Stats], and also returns the tree of all fibers, not yet folded.
func Snapshot() (reports []Report, total sched.Counters, roots []*Node) {
	profile := sync.OnceValue(frames.Profile) // which is costly, and often not needed
	reports, total = conduct(true, profile)
	return reports, total, buildTree(reports, profile)
}

func conduct(wantsFibers bool, profile func() []frames.Sample) (reports []Report, total sched.Counters) {
	workers, total := reachableWorkers()
	s := survey{workers: workers, own: ownProbe(workers)}
	s.ask(wantsFibers)

	var profiled map[uint64][]*Node
	if silent := s.silent(); wantsFibers && len(silent) > 0 {
		profiled = profileFibers(profile(), silent)
	}
	for i, w := range workers {
		q := s.questions[i]
		w.probe.withdraw(q)
		report := Report{ID: w.ID, Parent: w.Parent, Held: !q.isAnswered(), root: w.Root}
		report.Counters = w.probe.counters()
		addCounters(&total, report.Counters)
		if report.Counters.Live == 0 {
			continue // it has ended meanwhile
		}
		report.Name = cmp.Or(w.Root.Name, frames.Stack{}.Site(w.Root.Entry).Func)
		if report.Held {
			report.alone = w.core.Glimpse().Alone
			report.profiled = profiled[w.ID]
		} else {
			report.fibers = q.fibers
		}
		reports = append(reports, report)
	}
	return reports, total
}

// ask returns once every worker has answered, or has had its time.
func (s *survey) ask(wantsTree bool) {
	if s.own != nil {
		s.asked = make(chan struct{}, 1)
		s.own.listen(s.asked)
		defer s.own.listen(nil)
	}
	overdue := make([]bool, len(s.workers))
	s.questions = make([]*question, len(s.workers))
	for i, w := range s.workers {
		s.questions[i], overdue[i] = w.probe.ask(wantsTree)
	}
	if s.own != nil {
		s.own.answer()
	}
	deadline := time.Now().Add(patience)
	for i, w := range s.workers {
		q := s.questions[i]
		if !overdue[i] {
			s.await(q, time.Until(deadline))
		}
		// A large tree takes a while, and may be for an earlier question.
		for !q.isAnswered() && w.probe.isAnswering() {
			s.await(q, patience)
		}
	}
}

// await waits up to limit for an answer. A fiber holds its worker meanwhile, so
// it answers for that worker: two that ask at once would otherwise each find the
// other's held.
func (s *survey) await(q *question, limit time.Duration) {
	timer := time.NewTimer(limit)
	defer timer.Stop()
	for {
		select {
		case <-q.answered:
			return
		case <-timer.C:
			return
		case <-s.asked:
			s.own.answer()
		}
	}
}

// silent returns the workers that have not answered.
func (s *survey) silent() (ids []uint64) {
	for i, q := range s.questions {
		if !q.isAnswered() {
			ids = append(ids, s.workers[i].ID)
		}
	}
	return ids
}

// ownProbe returns the probe of the worker whose running fiber is the caller.
//
// Go has no storage for each goroutine, and a fiber may change its profiler labels.
// But a traceback shows the address of the caller's carrier. That address is only
// compared, so if it cannot be read the worker merely counts as held.
func ownProbe(workers []*worker) *probe {
	carrier := frames.OwnCarrier()
	if carrier == 0 {
		return nil
	}
	for _, w := range workers {
		if w.core.Glimpse().Carrier == carrier {
			return &w.probe
		}
	}
	return nil
}
