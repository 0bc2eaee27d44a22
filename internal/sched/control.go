package sched

// This file is all that the simulator has of the scheduler, and what it asks of it.

import (
	"context"
	"errors"
	"iter"
	"sync"
	"time"

	"github.com/brew/brew/internal/fault"
	"github.com/brew/brew/internal/loop"
)

// A Driver takes over the decisions that production leaves to chance, so that a
// simulation can run the real scheduler. It lets one worker run at a time.
//
// Any goroutine may call Posted and Join, and whoever starts a worker calls Started.
// The other methods are called on the worker concerned.
type Driver interface {
	// Join configures a run that has begun in the driver's bubble. It returns the time
	// from which the driver counts.
	Join(config *Config) (epoch time.Time)
	// Started announces a worker, which will go on to call Schedule.
	Started(w *Control)
	// Stopped is the last thing that a worker does.
	Stopped(w *Control)
	// Schedule is called between turns. It returns when w is to go on, with a fiber
	// in its run queue. No mail lands and no timer fires but by the driver, except
	// that [Fiber.CatchUp] fires those that are due.
	Schedule(w *Control)
	// Step is called as f begins op. Mail that has landed is delivered next.
	Step(f *Fiber, op string)
	// Yields reports whether f is to yield before its call that may park.
	Yields(f *Fiber) bool
	// Posted receives mail, whose worker may have stopped.
	Posted(l Letter)
	// Armed announces a timer. A deadline cancels a scope, and does not wake a fiber.
	Armed(w *Control, t *loop.Timer, isDeadline bool)
	// Pick chooses among n ready branches of a choice that f is making.
	Pick(f *Fiber, n int) int
	// Go runs fn, a job of f, on a goroutine of its own.
	Go(f *Fiber, fn func())
	// Seed returns the seed of the random numbers of w.
	Seed(w *Control) uint64
	// ReplaysVersion1 reports whether the run follows a replay token of version 1.
	ReplaysVersion1() bool
}

// drivers holds the Driver of each testing/synctest bubble that has one.
var drivers struct {
	sync.Mutex
	of map[string]Driver
}

// SetDriver has d drive every run that begins in a bubble, or none if d is nil.
func SetDriver(bubble string, d Driver) {
	drivers.Lock()
	defer drivers.Unlock()
	if d == nil {
		delete(drivers.of, bubble)
		return
	}
	if drivers.of == nil {
		drivers.of = map[string]Driver{}
	}
	drivers.of[bubble] = d
}

func (r *run) joinSimulation() {
	drivers.Lock()
	driver := drivers.of[r.bubble]
	drivers.Unlock()
	if driver != nil {
		r.epoch = driver.Join(&r.Config)
	}
}

// offerYield lets a driver use up the budget of f, as a long turn would have.
func (f *Fiber) offerYield() {
	if w := f.worker; w.run.Driver != nil && w.budget > 0 && w.run.Driver.Yields(f) {
		w.budget = 0
	}
}

// RefuseWorkIfCanceled is [Fiber.UnwindIfDue] for a call that admits new work.
// Tokens of version 1 record runs that went on here, so their replays do too.
func (f *Fiber) RefuseWorkIfCanceled() {
	if !f.replaysVersion1() {
		f.UnwindIfDue()
	}
}

// stepAsVersion1 takes the step that tokens of version 1 record after a handler has
// ended with err. They have none after a cancel from outside, or a call's panic.
func (f *Fiber) stepAsVersion1(err error, isCall bool) {
	if !f.replaysVersion1() || isCall && fault.IsPanic(err) {
		return
	}
	if _, stopped := err.(*canceledHandler); !stopped || f.carrier.scope.segment.target == nil { //nolint:errorlint // as in RunHandler
		f.Enter("Cause")
	}
}

func (f *Fiber) replaysVersion1() bool {
	driver := f.worker.run.Driver
	return driver != nil && driver.ReplaysVersion1()
}

// Driver returns the driver of f's run, or nil.
func (f *Fiber) Driver() Driver { return f.worker.run.Driver }

// A Control is a worker as its [Driver] sees it.
type Control Worker

// Index returns how many workers were started before w.
func (w *Control) Index() int { return w.index }

// SetIndex numbers w among the workers of all the runs that its driver has.
func (w *Control) SetIndex(index int) { w.index = index }

// RunContext returns the context that was given to [Run], or nil if w is not the first
// worker of its run.
func (w *Control) RunContext() context.Context { return w.followed }

// Fibers yields the live fibers of w, which is stopped.
func (w *Control) Fibers() iter.Seq2[int, *Fiber] { return w.root.tree() }

// HasDeadline reports whether time alone will cancel the code that f is parked in.
func (w *Control) HasDeadline(f *Fiber) bool {
	return f.carrier.scope.environment().HasDeadline()
}

// MayBeCanceled reports whether f, which is running, may unwind if it yields.
func (w *Control) MayBeCanceled(f *Fiber) bool {
	c := f.carrier
	for s := c.scope; c.unwatched > 0 && s != nil; s = s.outer {
		if s.isUnwatched() && s.followed.Err() != nil {
			return true
		}
	}
	return c.scope.segment.target != nil
}

// AwaitLetter parks f, cancelled or not, until the letter that send is given has landed.
func (w *Control) AwaitLetter(f *Fiber, op string, send func(Letter)) {
	send(w.Task(f.carrier.resume))
	f.parkPatiently(op, unmoved, nil)
}

// Root returns the first fiber of w.
func (w *Control) Root() *Fiber { return &w.root }

// StandIn returns the fiber that stands for the root on the worker that started w,
// or nil.
func (w *Control) StandIn() *Fiber { return w.standIn }

// Loop returns the loop of w, whose timers the driver fires.
func (w *Control) Loop() *loop.Loop { return &w.loop }

// drivenLoop is the [loop.Simulator] of a worker that has a driver.
type drivenLoop Control

func (w *drivenLoop) Posted(m loop.Mail) { w.run.Driver.Posted((*Control)(w).letter(m)) }

func (w *drivenLoop) Armed(t *loop.Timer) {
	_, isDeadline := t.Owner.(*scope)
	w.run.Driver.Armed((*Control)(w), t, isDeadline)
}

// A Letter is mail that has not yet landed in its worker's mailbox. Letters can be
// compared.
type Letter struct {
	To *Control
	// Key identifies the fiber or scope concerned, so that a driver can order
	// letters that came in no order of their own.
	Key uint64

	// What it is about, if a plain goroutine posted it. If none of these is set, a
	// wait has been claimed.
	Cancel     bool   // a Canceler has been called
	ContextEnd bool   // a context that the worker follows has ended
	JobOf      *Fiber // a job of this fiber has ended

	mail loop.Mail
}

func (w *Control) letter(m loop.Mail) Letter {
	l := Letter{To: w, Key: m.Key(), mail: m}
	switch m := m.(type) {
	case *canceler:
		l.Cancel = true
	case *loop.Task:
		l.ContextEnd = true
	case interface{ caller() *Fiber }:
		l.JobOf = m.caller()
	}
	return l
}

// Task returns a letter that has w call do.
func (w *Control) Task(do func()) Letter { return w.letter(&loop.Task{Do: do}) }

// Land puts l in its mailbox, where production would have put it at once.
func (l Letter) Land() { l.To.loop.Land(l.mail) }

// Stacks returns how many stacks w has made.
func (w *Control) Stacks() int { return w.idle.made }

// ReserveStacks makes stacks ahead until w has made n. It is called on w.
func (w *Control) ReserveStacks(n int) {
	for w.idle.made < n {
		(*Worker)(w).addCarrier()
	}
}

// Head returns the head of the run queue, or nil.
func (w *Control) Head() *Fiber { return w.head }

// AppendQueued appends the IDs of the first limit fibers of the run queue.
func (w *Control) AppendQueued(ids []uint64, limit int) []uint64 {
	for f := w.head; f != nil && limit > 0; f, limit = f.next, limit-1 {
		ids = append(ids, f.seq)
	}
	return ids
}

// Promote moves a fiber of the run queue to its head, and returns that fiber.
func (w *Control) Promote(place int) *Fiber {
	if place == 0 {
		return w.head
	}
	before := w.head
	for range place - 1 {
		before = before.next
	}
	f := before.next
	before.next = f.next
	if w.tail == f {
		w.tail = before
	}
	f.next = w.head
	w.head = f
	return f
}

// CancelRoot cancels the root fiber of w.
func (w *Control) CancelRoot(cause error) { w.root.cancel(fault.Because(cause)) }

var takenDown = fault.Because(errors.New("the run was taken down"))

// Kill takes w down, whatever shields its fibers. From now on a fiber that parks or
// yields calls runtime.Goexit instead, in cleanups too. Scopes still wait for their
// children, and Blocking for its function.
func (w *Control) Kill() {
	if w.killed {
		return
	}
	w.killed = true
	for _, f := range w.root.tree() {
		c := f.carrier
		if c == nil {
			continue
		}
		c.pending++
		if c.parked && (c.patience == awaitingJob || c.scope.phase == exiting) {
			c.patience = unmoved
		}
		for s := c.scope; s != nil; s = s.outer {
			if s.extra != nil {
				s.extra.drain = nil
			}
			s.cancel(takenDown)
		}
		c.interrupt()
	}
}
