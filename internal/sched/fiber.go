package sched

import (
	"github.com/brew/brew/internal/fault"
	"github.com/brew/brew/internal/frames"
	"github.com/brew/brew/internal/loop"
	"github.com/brew/brew/internal/wait"
)

// A Body is what a fiber runs.
type Body interface {
	Run(f *Fiber) error
	// Func returns the user's function, which gives the fiber its default name.
	Func() any
}

// An outcome is how a fiber or a scope has ended.
type outcome uint8

const (
	live outcome = iota // it has not
	succeeded
	failed
	panicked
	canceled
)

// A Fiber is the identity of one fiber. It is never reused, so that a stale one is
// always noticed. It holds only a pointer, so that this costs next to nothing.
type Fiber struct{ *record }

// A Record is room for the state of a fiber, which a [Body] may include.
type Record = record

// A record is the state of a fiber, from its start until its result has been taken.
// What a fiber needs only while it has a stack is in its [carrier].
type record struct {
	worker    *Worker
	carrier   *carrier // nil before its first turn and after its last
	next      *Fiber   // in the run queue
	body      Body
	givenName string // may be empty
	extra     *fiberExtra

	// Bindings is the newest binding of a dynamic parameter that is in force.
	Bindings *Binding

	failure error         // the error or the panic that it has ended with
	reason  *fault.Reason // of a cancel that came before its first turn, or that ended it

	roster       *roster // of its scope or group
	older, newer *Fiber
	seq          uint64

	outcome   outcome
	kind      Kind
	daemon    bool
	pooled    bool // the record comes from the worker's own pool
	anonymous bool // nobody has a handle to ask for its result

	// cancelDelay counts the turns for which a cancel has waited for an iterator to
	// run. It is 0 unless one is waiting.
	cancelDelay uint16
}

// A Binding gives a dynamic parameter a value, in front of older bindings.
type Binding struct {
	Key, Value any
	Outer      *Binding
}

// fiberExtra is what few fibers need.
type fiberExtra struct {
	canceler     *canceler
	thread       *Worker // runs the body in this fiber's stead
	onEnd        func(*loop.Loop)
	logged       []error // failures that must not be logged again
	failedIn     failedScope
	rethrown     []error   // the latest panics that rethrow has raised
	exitErr      error     // why the scheduler itself called Goexit
	exitSeq      uint64    // and when
	doomed       bool      // a double panic is unwinding
	iterators    []*pulled // that have scopes open
	delayedSince int64     // see cancelDelay
	outOfTime    bool      // it was cancelled by a deadline that it inherited
}

func (f *Fiber) extras() *fiberExtra {
	if f.extra == nil {
		f.extra = new(fiberExtra)
	}
	return f.extra
}

// retired is the record of every fiber whose own has been reused.
var retired = record{outcome: succeeded}

// newFiber returns a zero Fiber.
func (w *Worker) newFiber() *Fiber {
	if len(w.fibers) == 0 {
		w.fibers = make([]Fiber, 64)
	}
	f := &w.fibers[0]
	w.fibers = w.fibers[1:]
	return f
}

// Retire parts f from its record, and reports whether the record may be reused. The
// fiber has ended, and is in no roster. From then on it looks like one that has
// succeeded. A driver may name a fiber after its end, so none is retired under one.
func (f *Fiber) Retire() bool {
	if f.worker.run.Driver != nil {
		return false
	}
	f.record = &retired
	return true
}

// Worker returns the worker that f belongs to.
func (f *Fiber) Worker() *Worker { return f.worker }

// Loop returns the loop of that worker.
func (f *Fiber) Loop() *loop.Loop { return &f.worker.loop }

// Waiter returns the waiter of f, which must be running.
func (f *Fiber) Waiter() *wait.Waiter { return &f.carrier.waiter }

// Body returns what f runs.
func (f *Fiber) Body() Body { return f.body }

// name returns the name that f was given, or else that of its function.
func (f *Fiber) name() string {
	if f.givenName != "" {
		return f.givenName
	}
	return frames.FuncName(frames.Address(f.body.Func()))
}

// Ended reports whether f has its result.
func (f *Fiber) Ended() bool { return f.outcome != live }

// Err returns the error, the panic or the cancel with which f has ended.
func (f *Fiber) Err() error {
	if f.outcome == canceled {
		return fault.WithCause(f.reason.Cause)
	}
	return f.failure
}

// running reports whether the caller may be f. The read races only when the caller
// is not f. A panic that explains that mistake serves better than a race report
// about the scheduler.
//
//go:norace
func (f *Fiber) running() bool {
	if f == nil || f.record == nil {
		return false
	}
	w := f.worker // read once, since f may be retired meanwhile
	return w != nil && w.current == f
}

// runningOn returns the worker of f if f is running, and otherwise nil.
//
//go:norace
func (f *Fiber) runningOn() *Worker {
	if !f.running() {
		return nil
	}
	return f.worker
}

// MayBeCaller is a cheap guess at [Fiber.IsCaller]. It is false only if that is.
func (f *Fiber) MayBeCaller() bool { return f.running() }

// IsCaller reports whether the calling goroutine is f. Any goroutine may ask. Unlike
// the check in Enter, it is not fooled by a goroutine that calls during f's turn.
func (f *Fiber) IsCaller() bool {
	w := f.runningOn()
	if w == nil {
		return false
	}
	stack := frames.Own()
	if stack.OnWorker() && w.hasThreads.Load() {
		// The caller may be a fiber of another worker. Only a costly traceback tells.
		return frames.OwnCarrier() == (*Inspector)(w).Glimpse().Carrier && f.running()
	}
	return stack.MayBeFiber() && f.running()
}

// Enter begins op, a call on f that never parks.
func (f *Fiber) Enter(op string) {
	if !f.running() || f.worker.loop.Alerts.Load() != 0 {
		f.enterSlow(op, false)
	}
}

// Checkpoint begins op, a call on f that may park. It yields if f has had a long
// run of calls that did not.
func (f *Fiber) Checkpoint(op string) {
	if !f.running() || f.worker.loop.Alerts.Load() != 0 { // EnterToPark, without the call
		f.enterSlow(op, true)
		f.offerYield()
	}
	w := f.worker
	if w.budget <= 0 {
		f.exceedBudget(op, false)
	}
	w.budget--
}

// CheckpointForInput is Checkpoint for a call that reads. A timeout that expires
// during its yield stays pending, so that input which came in time is still read.
func (f *Fiber) CheckpointForInput(op string) {
	f.EnterToPark(op)
	f.offerYield()
	w := f.worker
	if w.budget <= 0 {
		f.exceedBudget(op, true)
	}
	w.budget--
}

func (f *Fiber) exceedBudget(op string, forInput bool) {
	w := f.worker
	if f.cancelDelay > 0 && w.budget > -readyBudget {
		// The turn began with no budget, so that the iterator sees its cancel even at
		// a call that is ready.
		f.UnwindIfCanceled()
		return
	}
	w.loop.TurnsLeft = 0
	if next := f.requeue(op); next != nil {
		f.carrier.stack.Switch(next)
	}
	if !forInput || !f.TimedOut() {
		f.UnwindIfCanceled()
	}
}

// EnterToPark is Checkpoint without the yield, so it never unwinds.
func (f *Fiber) EnterToPark(op string) {
	if !f.running() || f.worker.loop.Alerts.Load() != 0 {
		f.enterSlow(op, true)
	}
}

func (f *Fiber) enterSlow(op string, mayPark bool) {
	if !f.running() {
		panic(fault.Misuse("%s was given a *Fiber that is not the running one; "+
			"use the *Fiber passed to the function you are in, or from a plain goroutine a call that takes a context", op))
	}
	w := f.worker
	if w.loop.Alerts.Load()&alertDraining != 0 {
		if mayPark {
			panic(parkedInDrain(op))
		}
		return
	}
	f.carrier.followCaller()
	if driver := w.run.Driver; driver != nil {
		driver.Step(f, op)
	}
	w.loop.ReadMail()
}
