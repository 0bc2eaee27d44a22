package sched

import (
	"bytes"
	"runtime/debug"
	"strconv"
	"time"
)

// patience is how long a survey waits for a worker to read its mail.
const patience = 250 * time.Millisecond

// A WorkerReport is what a survey has learnt of one worker.
type WorkerReport struct {
	ID     uint64
	Parent uint64 // the worker that started it, or 0
	Root   Sighting
	// Held says that it did not answer. Its counters are then those of its last
	// answer, and its fibers come from the goroutine profile, with no parents.
	Held     bool
	Alone    bool // it is held by its root, and has no other fiber
	Counters Counters
	Fibers   []Sighting // parents first
}

// A survey asks every worker within reach the same question.
type survey struct {
	probes    []*probe
	questions []*question // one for each probe
	own       *probe      // of the worker that the caller is a fiber of, if any
	asked     chan struct{}
}

// Survey reports on the live workers, oldest first, and on their fibers if
// wanted. The total includes workers that have ended. It may be called from any
// goroutine or fiber.
func Survey(wantsFibers bool) (reports []WorkerReport, total Counters) {
	probes, total := reachableProbes()
	s := survey{probes: probes, own: ownProbe(probes)}
	s.ask(wantsFibers)

	var held map[uint64][]Sighting
	if silent := s.silent(); wantsFibers && len(silent) > 0 {
		held = profileFibers(silent)
	}
	walks := make([]*walk, len(probes))
	for i, p := range probes {
		q := s.questions[i]
		p.withdraw(q)
		report := WorkerReport{ID: p.worker.id, Parent: p.parent, Held: !q.isAnswered()}
		report.Counters = p.counters()
		total.add(report.Counters)
		if report.Counters.Live == 0 {
			continue // it has ended meanwhile
		}
		report.Root = p.root.at(newSite(p.entry, nil))
		if report.Held {
			report.Alone = p.worker.sampleAlone()
			report.Fibers = held[report.ID]
		} else {
			walks[len(reports)] = q.tree
		}
		reports = append(reports, report)
	}
	if wantsFibers {
		for i, fibers := range resolve(walks[:len(reports)]) {
			reports[i].Fibers = append(reports[i].Fibers, fibers...)
		}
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
	overdue := make([]bool, len(s.probes))
	s.questions = make([]*question, len(s.probes))
	for i, p := range s.probes {
		s.questions[i], overdue[i] = p.ask(wantsTree)
	}
	if s.own != nil {
		s.own.answer()
	}
	deadline := time.Now().Add(patience)
	for i, p := range s.probes {
		q := s.questions[i]
		if !overdue[i] {
			s.await(q, time.Until(deadline))
		}
		// A large tree takes a while, and may be for an earlier question.
		for !q.isAnswered() && p.isAnswering() {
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
			ids = append(ids, s.probes[i].worker.id)
		}
	}
	return ids
}

// ownProbe returns the probe of the worker whose running fiber is the caller.
//
// Go has no storage for each goroutine, and a fiber may change its profiler
// labels. But a traceback always shows the bottom of the stack, with arguments,
// and there lies the address of the strand. It is only compared, so if it cannot
// be read the worker merely counts as held.
func ownProbe(probes []*probe) *probe {
	_, arguments, _ := bytes.Cut(debug.Stack(), []byte("\n"+strandMain+"("))
	receiver, _, _ := bytes.Cut(arguments, []byte(")"))
	address, err := strconv.ParseUint(string(receiver), 0, 64)
	if err != nil {
		return nil
	}
	for _, p := range probes {
		if st := p.worker.sampleStrand(); st != nil && uint64(addressOf(st)) == address {
			return p
		}
	}
	return nil
}
