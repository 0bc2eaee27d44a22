package observe

import (
	"slices"
	"sync"
	"time"

	"github.com/brew/brew/internal/sched"
)

// A probe carries questions to one worker. It is in the mailbox once at most, however
// often a held worker is asked.
type probe struct {
	core *sched.Inspector

	mu        sync.Mutex
	questions []*question
	posted    time.Time       // zero unless it is in the mailbox
	answering bool            // the worker is walking its tree
	listener  chan<- struct{} // tells a fiber that is itself asking of a new question
	closed    bool
	published sched.Counters
}

// A question is answered by publishing the counters, and the tree if wanted.
type question struct {
	wantsTree bool
	answered  chan struct{} // closed once fibers is set, or the worker has ended
	fibers    []sched.Status
}

func (q *question) isAnswered() bool {
	select {
	case <-q.answered:
		return true
	default:
		return false
	}
}

// ask puts a question to the worker. It also reports whether the worker has
// already left an earlier one unread for too long to be worth waiting for.
func (p *probe) ask(wantsTree bool) (q *question, overdue bool) {
	q = &question{wantsTree: wantsTree, answered: make(chan struct{})}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		close(q.answered)
		return q, false
	}
	p.questions = append(p.questions, q)
	select {
	case p.listener <- struct{}{}:
	default:
	}
	if p.posted.IsZero() {
		p.posted = time.Now()
		p.core.Ask(p.deliver)
	}
	return q, p.listener == nil && time.Since(p.posted) > patience
}

// withdraw takes q back, unless the worker is in the middle of answering.
func (p *probe) withdraw(q *question) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.questions = slices.DeleteFunc(p.questions, func(other *question) bool { return other == q })
}

func (p *probe) listen(listener chan<- struct{}) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.listener = listener
}

func (p *probe) isAnswering() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.answering
}

func (p *probe) counters() sched.Counters {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.published
}

func (p *probe) countStall() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.published.Stalls++
}

func (p *probe) deliver() {
	p.mu.Lock()
	p.posted = time.Time{}
	p.mu.Unlock()
	p.answer()
}

// answer runs on the worker.
func (p *probe) answer() {
	p.mu.Lock()
	if !p.posted.IsZero() {
		p.posted = time.Now() // still in the mailbox, but not ignored
	}
	questions := p.questions
	p.questions = nil
	p.answering = true
	p.mu.Unlock()

	counters := p.core.Counters()
	var fibers []sched.Status
	if slices.ContainsFunc(questions, func(q *question) bool { return q.wantsTree }) {
		fibers = listFibers(p.core, counters.Live)
	}

	p.mu.Lock()
	defer p.mu.Unlock()
	p.answering = false
	p.publish(questions, counters, fibers)
}

// close runs on the worker as it ends, and returns its final counters.
func (p *probe) close() sched.Counters {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.closed = true
	p.publish(p.questions, p.core.Counters(), nil)
	return p.published
}

func (p *probe) publish(questions []*question, counters sched.Counters, fibers []sched.Status) {
	counters.Stalls = p.published.Stalls
	p.published = counters
	for _, q := range questions {
		q.fibers = fibers
		close(q.answered)
	}
}
