package sim

// What reaches the workers from plain goroutines.

import (
	"cmp"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/brew/brew/internal/frames"
	"github.com/brew/brew/internal/sched"
)

func compareLetters(a, b sched.Letter) int {
	return cmp.Or(cmp.Compare(a.To.Index(), b.To.Index()), cmp.Compare(a.Key, b.Key))
}

// outside is the part of a simulation that goroutines reach without the baton.
type outside struct {
	bell   chan struct{} // ends the conductor's idle wait
	posted atomic.Bool   // there are letters

	mu      sync.Mutex
	workers []*worker
	letters []sched.Letter
	waiting []*worker // have come for the baton since the conductor last looked
}

func (o *outside) ring() {
	select {
	case o.bell <- struct{}{}:
	default:
	}
}

func (o *outside) enlist(w *worker) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.workers = append(o.workers, w)
}

func (o *outside) dismiss(w *worker) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.workers = slices.DeleteFunc(o.workers, func(other *worker) bool { return other == w })
}

func (o *outside) hasWorkers() bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return len(o.workers) > 0
}

// checkIn is called by a worker that is new, or back from blocking.
func (o *outside) checkIn(core *sched.Control) *worker {
	defer o.ring()
	o.mu.Lock()
	defer o.mu.Unlock()
	w := o.workers[slices.IndexFunc(o.workers, func(w *worker) bool { return w.core == core })]
	o.waiting = append(o.waiting, w)
	return w
}

func (o *outside) post(l sched.Letter) {
	defer o.ring()
	o.mu.Lock()
	defer o.mu.Unlock()
	o.letters = append(o.letters, l)
	o.posted.Store(true)
}

func (o *outside) take() (letters []sched.Letter, waiting []*worker) {
	o.mu.Lock()
	defer o.mu.Unlock()
	letters, o.letters = o.letters, nil
	o.posted.Store(false)
	waiting, o.waiting = o.waiting, nil
	return letters, waiting
}

// Posted implements [sched.Driver]. What a worker posts lands at once, as in
// production: it is the order of the workers that varies.
func (s *simulation) Posted(l sched.Letter) {
	switch {
	case s.headcount.alone():
		l.Land()
	case l.JobOf == nil && frames.Own().OnWorker():
		l.Land()
		s.outside.ring() // in case the sender is running without the baton
	default:
		s.outside.post(l)
	}
}

// crowd notes that a plain goroutine takes part in the run.
func (s *simulation) crowd() {
	s.result.Outsiders = true
	s.headcount.crowd()
}

// gather brings the line up to date, while everything else is blocked.
func (s *simulation) gather() {
	letters, waiting := s.outside.take()
	slices.SortStableFunc(waiting, func(a, b *worker) int { return cmp.Compare(a.id, b.id) })
	for _, w := range waiting {
		switch {
		case w.id == 0: // the first of a nested run
			s.crowd()
			s.add(w, processIn(w.core.RunContext()))
		case w.blocked:
			w.blocked = false
			s.enable(w)
		}
	}
	if w := s.holder.Swap(nil); w != nil {
		// A fiber is blocking its worker, which does not stop the others.
		s.disable(w)
		w.blocked = true
		s.crowd()
		if p := w.process; p != nil && p.starting {
			s.arrive(s.chore("the start of "+p.host.name, p.finishStarting), false)
		}
	}
	s.admitDue()
	if len(letters) > 0 {
		s.sortOut(letters)
	}
	s.admitIdled()
	s.network.lineUpCalls()
	s.enableThoseWithMail()
}

// sortOut turns what plain goroutines have posted into arrivals.
func (s *simulation) sortOut(letters []sched.Letter) {
	// Nothing can follow from the end of a context or of a Blocking function
	// until its mail lands, so those may land in any order. Others are the
	// effects of a user's goroutines, and keep the order that they came in.
	s.result.Outsiders = true
	var ordered, free []sched.Letter
	for _, l := range letters {
		if l.ContextEnd || l.JobOf != nil {
			free = append(free, l)
		} else {
			ordered = append(ordered, l)
		}
	}
	slices.SortFunc(free, compareLetters)
	s.behind = append(s.behind, free...)

	urgent := 0
	unseen := slices.SortedStableFunc(slices.Values(ordered), compareLetters)
	for _, l := range ordered {
		i := s.observe(len(unseen), max(0, slices.Index(unseen, l)))
		s.queued = append(s.queued, unseen[i])
		if unseen[i].Cancel {
			urgent = len(s.queued) // a fiber may count on it at its next park
		}
		unseen = slices.Delete(unseen, i, i+1)
	}
	s.landQueued(urgent)
}

// landQueued lands the first n letters of the queue.
func (s *simulation) landQueued(n int) {
	for _, l := range s.queued[:n] {
		l.Land()
	}
	s.queued = slices.Delete(s.queued, 0, n)
	switch {
	case len(s.queued) > 0 && s.wakes == nil:
		s.wakes = &actor{words: words{noun: "a wake-up from a plain goroutine"}}
		s.arrive(s.wakes, false)
	case len(s.queued) == 0 && s.wakes != nil:
		s.leaveLine(slices.Index(s.line, s.wakes))
		s.wakes = nil
	}
	if len(s.queued) > 0 {
		return
	}
	for _, l := range s.behind {
		a := &actor{letter: l}
		if s.tracing() {
			a.words = s.tracer.describeMail(l)
		}
		s.arrive(a, l.ContextEnd)
	}
	s.behind = nil
}
