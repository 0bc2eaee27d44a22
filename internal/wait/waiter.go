// Package wait has the waiters, and the lines in which they wait. Every primitive is
// built on it. It knows a fiber only as something that can be resumed.
package wait

import (
	"context"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/brew/brew/internal/loop"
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

	// The waiter of a fiber has the first three, and any other has outside.
	fiber   Fiber
	loop    *loop.Loop
	timer   loop.Timer
	outside *outsider

	next   *Waiter // in a list of Wakeups
	spare  *Link   // nodes to use again
	spares int32

	// Watching says that the wait is also for the end of a context. Subject must
	// then be a contextWatcher.
	Watching bool

	// Subject is what the wait is for, where its name does not say enough: a
	// fmt.Stringer, a lock that knows its holder, or nil. Whoever sets it clears it.
	Subject any
	// Scratch is kept between waits for package event.
	Scratch any
}

// A Fiber is a fiber as its waiter knows it. To deliver it as mail resumes it.
type Fiber interface {
	loop.Mail
	// Pick returns a number below n, as a simulation chooses.
	Pick(n int) int
}

// Init makes w the waiter of the fibers that run on one stack.
func (w *Waiter) Init(fiber Fiber, l *loop.Loop) {
	w.fiber = fiber
	w.loop = l
	w.timer.Owner = (*waiterTimer)(w)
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

// Block parks a goroutine. It reports false if the context ended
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

// Loop returns the loop of the worker of a fiber's waiter, and nil for any other.
func (w *Waiter) Loop() *loop.Loop { return w.loop }

// Fiber returns what Init was given.
func (w *Waiter) Fiber() Fiber { return w.fiber }

// Pick returns a number below n: at random, or as a simulation chooses.
func (w *Waiter) Pick(n int) int {
	if w.loop != nil && w.loop.IsSimulated() {
		return w.fiber.Pick(n)
	}
	return rand.IntN(n)
}

// Begin starts a wait. It comes before the waiter joins any line.
func (w *Waiter) Begin() { w.ticket = w.tickets.Load() }

// Withdraw claims the current wait for the waiter itself.
func (w *Waiter) Withdraw() bool { return w.claim(w.ticket) }

func (w *Waiter) claim(ticket uint32) bool { return w.tickets.CompareAndSwap(ticket, ticket+1) }

// Wake resumes a claimed waiter. The caller is running on the worker of from, or
// passes nil if it cannot tell. It may hold a lock only if w is a fiber's, since
// waking a callback runs it.
func (w *Waiter) Wake(from *loop.Loop) {
	if w.loop == from && from != nil {
		w.fiber.Deliver()
	} else {
		w.wakeRemotely()
	}
}

func (w *Waiter) wakeRemotely() {
	switch {
	case w.loop != nil:
		w.loop.Post(w.fiber)
	case w.outside.notify != nil:
		w.outside.notify()
	default:
		w.outside.bell <- struct{}{}
	}
}
