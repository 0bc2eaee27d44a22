package sched

import (
	"context"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"
)

// A Waiter is a fiber, a goroutine or a callback that waits in one or more
// lines.
//
// Each wait has a ticket: the value of tickets when it began. Whoever advances
// tickets from that value has claimed the wait, be it a partner, a timer, a
// context or a cancel, and must then wake the waiter. Everyone else has lost.
type Waiter struct {
	tickets atomic.Uint32
	ticket  uint32 // of the latest wait
	branch  int32  // the one that the timer stands for

	// Won is the branch of whoever claimed the wait.
	Won int32

	carrier *carrier // a fiber's waiter has this and worker
	worker  *Worker
	outside *outsider // any other has this
	next    *Waiter   // in a list of Wakeups
	spare   *Link     // nodes to use again
	spares  int32

	// Watching says that the wait is also for the end of a context. Subject must
	// then be a contextWatcher.
	Watching bool

	// Subject is what the wait is for, where its name does not say enough: a
	// fmt.Stringer, a [Lock], or nil. Whoever sets it clears it.
	Subject any
	// Scratch is kept between waits for package event.
	Scratch any
}

// A Lock is a [Waiter.Subject] that some fiber holds. The holder may be on another
// worker, so only a [Driver] may do more with it than compare it.
type Lock interface {
	Holder() *Fiber
}

// A contextWatcher is a [Waiter.Subject] that waits for contexts, among other things.
// Word of their end travels slowly, and no later operation should win meanwhile.
type contextWatcher interface {
	ContextHasEnded() bool
}

// outsider is what a waiter needs that is not a fiber.
type outsider struct {
	ctx    context.Context // withdraws the wait
	bell   chan struct{}   // wakes a goroutine
	notify func()          // or is called instead
	timer  *time.Timer
}

var goroutineWaiters = sync.Pool{New: func() any { return &Waiter{outside: new(outsider)} }}

// GoroutineWaiter returns a waiter for the calling goroutine, whose waits end
// with ctx. Call Prepare before it joins a line, and Release when done.
func GoroutineWaiter(ctx context.Context) *Waiter {
	w := goroutineWaiters.Get().(*Waiter)
	w.outside.ctx = ctx
	return w
}

// CallbackWaiter returns a waiter whose waking calls notify, and which cannot
// be claimed once ctx has ended.
func CallbackWaiter(ctx context.Context, notify func()) *Waiter {
	return &Waiter{outside: &outsider{ctx: ctx, notify: notify}}
}

// Prepare readies a goroutine's waiter to block. The bell is not pooled with
// the waiter, because a channel belongs to the synctest bubble that made it.
func (w *Waiter) Prepare() {
	if w.outside != nil && w.outside.bell == nil {
		w.outside.bell = make(chan struct{}, 1)
	}
}

// Release gives back a goroutine's waiter.
func (w *Waiter) Release() {
	*w.outside = outsider{}
	goroutineWaiters.Put(w)
}

// Block is [Fiber.Park] for a goroutine. It reports false if the context ended
// the wait; the caller must then withdraw from its lines.
func (w *Waiter) Block() bool {
	out := w.outside
	if done := out.ctx.Done(); done != nil {
		select {
		case <-out.bell:
			return true
		case <-done:
			if w.Withdraw() {
				return false
			}
		}
	}
	<-out.bell
	return true
}

// Worker returns the worker of a fiber's waiter, and nil for any other.
func (w *Waiter) Worker() *Worker { return w.worker }

// Fiber returns the fiber whose waiter w is.
func (w *Waiter) Fiber() *Fiber { return w.carrier.fiber }

// Pick returns a number below n: at random, or as the driver chooses.
func (w *Waiter) Pick(n int) int {
	if w.worker != nil && w.worker.run.Driver != nil {
		return w.worker.run.Driver.Pick(w.carrier.fiber, n)
	}
	return rand.IntN(n)
}

// Begin starts a wait. It comes before the waiter joins any line.
func (w *Waiter) Begin() { w.ticket = w.tickets.Load() }

// Withdraw claims the current wait for the waiter itself.
func (w *Waiter) Withdraw() bool { return w.claim(w.ticket) }

func (w *Waiter) claim(ticket uint32) bool { return w.tickets.CompareAndSwap(ticket, ticket+1) }

// Wake resumes a claimed waiter. The caller is running on the worker from, or
// passes nil if it cannot tell. It may hold a lock only if w is a fiber's, since
// waking a callback runs it.
func (w *Waiter) Wake(from *Worker) {
	if w.worker == from && from != nil {
		w.carrier.resume()
	} else {
		w.wakeRemotely()
	}
}

func (w *Waiter) wakeRemotely() {
	switch {
	case w.worker != nil:
		w.worker.post((*wakeMail)(w.carrier))
	case w.outside.notify != nil:
		w.outside.notify()
	default:
		w.outside.bell <- struct{}{}
	}
}

// wakeMail is the mail that resumes a parked fiber.
type wakeMail carrier

func (m *wakeMail) deliver()        { (*carrier)(m).resume() }
func (m *wakeMail) mailKey() uint64 { return m.fiber.seq }
