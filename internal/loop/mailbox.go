package loop

import (
	"context"
	"slices"
	"sync"
)

// Mail is work that must be done on a worker, posted from anywhere.
type Mail interface {
	// Deliver does the work. It may queue and cancel fibers, but never runs one.
	Deliver()
	// Key identifies the fiber or scope concerned. It is 0 for housekeeping.
	Key() uint64
}

// A Task is [Mail] for the rare cases that can afford a closure.
type Task struct {
	For uint64 // its key
	Do  func()
}

// Deliver implements [Mail].
func (t *Task) Deliver() { t.Do() }

// Key implements [Mail].
func (t *Task) Key() uint64 { return t.For }

// A mailbox carries mail to a worker, and wakes it.
//
// Calls that take no fiber (Post, Open, Close) cannot tell which worker they
// are on, so they use it even from a fiber. Program order holds because every
// call that does take a fiber reads the mail first.
type mailbox struct {
	bell    chan struct{} // made on demand; rung once for each time asleep is cleared
	emptied []Mail        // the worker's own: the next value of items

	mu     sync.Mutex
	items  []Mail
	asleep bool
	closed bool

	onWake func() // see Ping
}

// A Poller is what a worker waits on in place of its bell, such as
// epoll. Only Wake and Pending are called from other goroutines.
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

// Poller returns the worker's poller, or nil.
func (l *Loop) Poller() Poller { return l.poller }

// SetPoller gives the worker its poller, once, from one of its fibers.
func (l *Loop) SetPoller(p Poller) {
	l.mailbox.mu.Lock()
	defer l.mailbox.mu.Unlock()
	l.poller = p
}

// Post hands m to the worker. Mail for a worker that has ended is dropped.
func (l *Loop) Post(m Mail) {
	if l.simulator != nil {
		l.simulator.Posted(m)
		return
	}
	box := &l.mailbox
	box.mu.Lock()
	if box.closed {
		box.mu.Unlock()
		return
	}
	box.items = append(box.items, m)
	asleep, poller := box.asleep, l.poller
	box.asleep = false
	if !asleep && len(box.items) == 1 {
		l.Alerts.Or(AlertMail) // a sleeper looks anyway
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

// PostWhenDone calls do on the worker once ctx has ended.
func (l *Loop) PostWhenDone(ctx context.Context, do func()) (stop func() bool) {
	mail := &Task{For: l.NextSeq(), Do: do}
	return context.AfterFunc(ctx, func() { l.Post(mail) })
}

// Land puts mail in the mailbox of a simulated loop.
func (l *Loop) Land(m Mail) {
	box := &l.mailbox
	box.mu.Lock()
	defer box.mu.Unlock()
	if !box.closed {
		box.items = append(box.items, m)
		l.Alerts.Or(AlertMail)
	}
}

// Ping sets AlertPing, and reports whether the last one had been cleared. If the worker
// is asleep, Ping says so instead, and has it call onWake when it wakes.
func (l *Loop) Ping(onWake func()) (asleep, answered bool) {
	box := &l.mailbox
	box.mu.Lock()
	defer box.mu.Unlock()
	if box.asleep {
		box.onWake = onWake
		return true, true
	}
	return false, l.Alerts.Or(AlertPing)&AlertPing == 0
}

// HasMail reports whether anything is in the mailbox of a simulated loop.
func (l *Loop) HasMail() bool { return l.Alerts.Load()&AlertMail != 0 }

// HasInput reports whether mail or a socket has work for a fiber.
func (l *Loop) HasInput() bool {
	l.mailbox.mu.Lock()
	defer l.mailbox.mu.Unlock()
	return slices.ContainsFunc(l.mailbox.items, func(m Mail) bool { return m.Key() != 0 }) ||
		l.poller != nil && l.poller.Pending()
}

// ReadMail delivers whatever has been posted. Call it, on the worker, before
// claiming a waiter if the user's code has run since the last Enter.
func (l *Loop) ReadMail() {
	if l.Alerts.Load()&AlertMail != 0 {
		l.deliverMail()
	}
}

func (l *Loop) deliverMail() {
	box := &l.mailbox
	box.mu.Lock()
	items := box.items
	box.items = box.emptied
	box.emptied = nil
	box.asleep = false
	if l.Alerts.Load()&AlertMail != 0 {
		l.Alerts.And(^AlertMail)
	}
	onWake := box.onWake
	box.onWake = nil
	box.mu.Unlock()

	if onWake != nil {
		onWake()
	}
	for i, m := range items {
		items[i] = nil
		m.Deliver()
	}
	const keep = 8192 // a burst should not pin its memory
	if cap(items) <= keep {
		box.emptied = items[:0]
	}
}

// Sleep waits for mail, a timer or the poller, and serves it.
func (l *Loop) Sleep() {
	if ts := &l.timers; ts.near && ts.len() > 0 {
		l.setAlarm(ts.earliest)
	}
	box := &l.mailbox
	box.mu.Lock()
	asleep := len(box.items) == 0
	if box.bell == nil {
		box.bell = make(chan struct{}, 1)
	}
	box.asleep = asleep
	box.mu.Unlock()

	switch {
	case !asleep:
		l.deliverMail()
	case l.poller != nil:
		l.poller.Wait()
		l.deliverMail()
		l.poller.Poll()
	default:
		<-box.bell
		l.chores.slept = true
		l.deliverMail()
	}
	l.CheckNearTimers()
}

func (box *mailbox) close() {
	box.mu.Lock()
	defer box.mu.Unlock()
	box.closed = true
	box.items = nil
}
