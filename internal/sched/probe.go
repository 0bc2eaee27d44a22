package sched

import (
	"slices"
	"sync"
	"time"
)

// Counters are running totals, and two gauges. Package brew documents them.
type Counters struct {
	Live, Queued                        int
	Started, Panicked, Canceled, Stalls uint64
}

func (c *Counters) add(more Counters) {
	c.Live += more.Live
	c.Queued += more.Queued
	c.Started += more.Started
	c.Panicked += more.Panicked
	c.Canceled += more.Canceled
	c.Stalls += more.Stalls
}

// A probe is the Mail through which other goroutines ask a worker about itself.
// It is in the mailbox once at most, however often a held worker is asked.
type probe struct {
	worker *Worker
	slot   int // in the registry, whose lock guards it

	// Set before the worker is registered.
	parent uint64
	root   Sighting
	entry  uintptr // of the root's function

	mu        sync.Mutex
	questions []*question
	posted    time.Time       // zero unless it is in the mailbox
	answering bool            // the worker is walking its tree
	listener  chan<- struct{} // tells a fiber that is itself asking of a new question
	closed    bool
	published Counters
}

// A question is answered by publishing the counters, and the tree if wanted.
type question struct {
	wantsTree bool
	answered  chan struct{} // closed once tree is set, or the worker has ended
	tree      *walk
}

func (q *question) isAnswered() bool {
	select {
	case <-q.answered:
		return true
	default:
		return false
	}
}

func (p *probe) init(w *Worker) {
	p.worker = w
	p.root.Name = w.root.givenName()
	p.entry = w.root.entry()
	if w.parent != nil {
		p.parent = w.parent.worker.id
	}
	p.published = Counters{Live: 1, Started: 1}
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
		p.worker.post(p)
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

func (p *probe) counters() Counters {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.published
}

func (p *probe) countStall() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.published.Stalls++
}

func (p *probe) Key() uint64 { return 0 }

func (p *probe) Deliver() {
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

	var tree *walk
	if slices.ContainsFunc(questions, func(q *question) bool { return q.wantsTree }) {
		tree = p.worker.walk()
	}

	p.mu.Lock()
	defer p.mu.Unlock()
	p.answering = false
	p.publish(questions, tree)
}

// close runs on the worker as it ends, and returns its final counters.
func (p *probe) close() Counters {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.closed = true
	p.publish(p.questions, nil)
	return p.published
}

func (p *probe) publish(questions []*question, tree *walk) {
	w := p.worker
	p.published = Counters{
		Live:     int(w.counts.started - w.counts.ended),
		Started:  w.counts.started,
		Panicked: w.counts.panicked,
		Canceled: w.counts.canceled,
		Stalls:   p.published.Stalls,
	}
	for f := w.head; f != nil; f = f.next {
		p.published.Queued++
	}
	for _, q := range questions {
		q.tree = tree
		close(q.answered)
	}
}
