package sched

import "sync"

// mail is work that must be done on a worker, posted from anywhere.
type mail interface {
	// deliver does the work. It may queue and cancel fibers, but never runs one.
	deliver()
	// mailKey identifies the fiber or scope concerned. It is 0 for housekeeping.
	mailKey() uint64
}

// A task is mail for the rare cases that can afford a closure.
type task struct {
	key uint64
	do  func()
}

func (t *task) deliver()        { t.do() }
func (t *task) mailKey() uint64 { return t.key }

// A mailbox carries mail to a worker, and wakes it.
//
// Calls that take no fiber (Post, Open, Close) cannot tell which worker they
// are on, so they use it even from a fiber. Program order holds because every
// call that does take a fiber reads the mail first.
type mailbox struct {
	bell    chan struct{} // made on demand; rung once for each time asleep is cleared
	emptied []mail        // the worker's own: the next value of items

	mu     sync.Mutex
	items  []mail
	asleep bool
	closed bool

	announceWake bool // see Inspector.Ping
}

// A Poller is a source of wake-ups, such as epoll, that a worker waits on in
// place of its bell. Only Wake and Pending are called from other goroutines.
type Poller interface {
	// Poll wakes the fibers whose events have come, without waiting.
	Poll()
	// Wait returns once Poll may have something to do or Wake has been called
	// since Wait last returned. It may return early.
	Wait()
	// Wake ends the current or the next Wait. It may come after Close.
	Wake()
	// Pending reports whether events are waiting for Poll. It may come after
	// Close.
	Pending() bool
	// Close is called when the worker ends.
	Close()
}

// InBubble reports whether w runs on virtual time: in a testing/synctest bubble, or
// under a driver.
func (w *Worker) InBubble() bool { return w.run.bubble != "" || w.run.Driver != nil }

// Poller returns the worker's poller, or nil.
func (w *Worker) Poller() Poller { return w.poller }

// SetPoller gives the worker its poller, once, from one of its fibers.
func (w *Worker) SetPoller(p Poller) {
	w.mailbox.mu.Lock()
	defer w.mailbox.mu.Unlock()
	w.poller = p
}

// post hands m to w. Mail for a worker that has ended is dropped.
func (w *Worker) post(m mail) {
	if driver := w.run.Driver; driver != nil {
		driver.Posted((*Control)(w).letter(m))
		return
	}
	box := &w.mailbox
	box.mu.Lock()
	if box.closed {
		box.mu.Unlock()
		return
	}
	box.items = append(box.items, m)
	asleep, poller := box.asleep, w.poller
	box.asleep = false
	if !asleep && len(box.items) == 1 {
		w.alerts.Or(alertMail) // a sleeper looks anyway
	}
	box.mu.Unlock()

	switch {
	case !asleep:
	case poller != nil:
		poller.Wake()
	default:
		box.bell <- struct{}{}
	}
}

// ReadMail delivers whatever has been posted. Call it, on the worker, before
// claiming a waiter if the user's code has run since the last Enter.
func (w *Worker) ReadMail() {
	if w.alerts.Load()&alertMail != 0 {
		w.deliverMail()
	}
}

func (w *Worker) deliverMail() {
	box := &w.mailbox
	box.mu.Lock()
	items := box.items
	box.items = box.emptied
	box.emptied = nil
	box.asleep = false
	if w.alerts.Load()&alertMail != 0 {
		w.alerts.And(^alertMail)
	}
	announceWake := box.announceWake
	box.announceWake = false
	box.mu.Unlock()

	if announceWake {
		w.observer.Resume()
	}
	for i, m := range items {
		items[i] = nil
		m.deliver()
	}
	const keep = 8192 // a burst should not pin its memory
	if cap(items) <= keep {
		box.emptied = items[:0]
	}
}

// sleep waits for mail, a timer or the poller, and serves it.
func (w *Worker) sleep() {
	if ts := &w.timers; ts.near && ts.len() > 0 {
		w.setAlarm(ts.earliest)
	}
	box := &w.mailbox
	box.mu.Lock()
	asleep := len(box.items) == 0
	if box.bell == nil {
		box.bell = make(chan struct{}, 1)
	}
	box.asleep = asleep
	box.mu.Unlock()

	switch {
	case !asleep:
		w.deliverMail()
	case w.poller != nil:
		w.poller.Wait()
		w.deliverMail()
		w.poller.Poll()
	default:
		<-box.bell
		w.chores.slept = true
		w.deliverMail()
	}
	if w.timers.near {
		w.checkTimers(w.now())
	}
}

func (box *mailbox) close() {
	box.mu.Lock()
	defer box.mu.Unlock()
	box.closed = true
	box.items = nil
}
