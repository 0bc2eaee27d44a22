package sched

import (
	"path"
	"strings"
)

// A Body is what a fiber runs.
type Body interface {
	Run(f *Fiber) error
	// Func returns the user's function, which gives the fiber its default name.
	Func() any
}

// state is how far a fiber has come.
type state uint8

const (
	live state = iota
	succeeded
	failed   // err is its error
	panicked // err is its *PanicError
	canceled // err is the cause
)

// A Fiber is the identity of one fiber. It is never reused, so that a stale one
// is always noticed, and is only a pointer, so that this costs next to nothing.
type Fiber struct{ *record }

// A Record is room for the state of a fiber, which a [Body] may include.
type Record = record

// A record is the state of a fiber from its start until its result has been
// taken. What it needs only while it has a stack is in its [strand].
type record struct {
	worker *Worker
	strand *strand // nil before its first turn and after its last
	next   *Fiber  // in the run queue
	body   Body
	params *Binding
	err    error // while live, the cause of a cancel that came before its first turn
	extra  *fiberExtra

	roster       *roster // of its scope or group
	older, newer *Fiber
	seq          uint64

	state     state
	kind      Kind
	daemon    bool
	plain     bool // it comes from the worker's own pool of records
	anonymous bool // nobody has a handle to ask for its result
}

// retired is the record of every fiber whose own has been reused.
var retired = record{state: succeeded}

// newFiber returns a zero Fiber.
func (w *Worker) newFiber() *Fiber {
	if len(w.fibers) == 0 {
		w.fibers = make([]Fiber, 64)
	}
	f := &w.fibers[0]
	w.fibers = w.fibers[1:]
	return f
}

// Retire parts f, which has ended and is in no roster, from its record, and
// reports whether the record may be reused. From then on f looks like a fiber
// that has succeeded. A driver may name a fiber after its end, so none is
// retired under one.
func (f *Fiber) Retire() bool {
	if f.worker.run.Driver != nil {
		return false
	}
	f.record = &retired
	return true
}

// fiberExtra is what few fibers need.
type fiberExtra struct {
	name    string
	remote  *remote
	thread  *Worker // runs the body in this fiber's stead
	onEnd   func(*Worker)
	logged  []error       // failures that must not be logged again
	passing []*PanicError // the latest panics that rethrow raised
	exitErr error         // why the scheduler itself called Goexit
	exitSeq uint64        // and when
	doomed  bool          // a double panic is unwinding
}

func (f *Fiber) extras() *fiberExtra {
	if f.extra == nil {
		f.extra = new(fiberExtra)
	}
	return f.extra
}

// Worker returns the worker that f belongs to.
func (f *Fiber) Worker() *Worker { return f.worker }

// Waiter returns the waiter of f, which must be running.
func (f *Fiber) Waiter() *Waiter { return &f.strand.waiter }

// Body returns what f runs.
func (f *Fiber) Body() Body { return f.body }

// Name returns the name that f was given, or else that of its function.
func (f *Fiber) Name() string {
	if f.Named() {
		return f.extra.name
	}
	return funcName(frameAt(f.entry()).Function)
}

// funcName shortens the runtime's name of a function or method value.
func funcName(full string) string { return strings.TrimSuffix(path.Base(full), "-fm") }

// Ended reports whether f has its result.
func (f *Fiber) Ended() bool { return f.state != live }

// Panicked reports whether f ended with a panic.
func (f *Fiber) Panicked() bool { return f.state == panicked }

// Err returns the error of a fiber that has ended.
func (f *Fiber) Err() error {
	if f.state == canceled {
		return withCause(f.err)
	}
	return f.err
}

func (f *Fiber) hasFailed() bool { return f.state == failed || f.state == panicked }

func (f *Fiber) panicError() *PanicError {
	p, _ := asPanic(f.err)
	return p
}

// running reports whether the caller may be f. The read races only when the
// caller is not, and a panic that explains the mistake serves better then than
// a race report about the scheduler.
//
//go:norace
func (f *Fiber) running() bool {
	return f != nil && f.record != nil && f.worker != nil && f.worker.current == f
}

// Enter begins op, a call on f that never parks.
func (f *Fiber) Enter(op string) {
	if !f.running() || f.worker.alerts.Load() != 0 {
		f.enterSlow(op, false)
	}
}

// Checkpoint begins op, a call on f that may park. It yields if f has had a
// long run of calls that did not.
func (f *Fiber) Checkpoint(op string) {
	if !f.running() || f.worker.alerts.Load() != 0 { // enterToPark, without the call
		f.enterSlow(op, true)
	}
	w := f.worker
	if w.budget == 0 {
		w.turnsLeft = 0
		f.yield(op)
	}
	w.budget--
}

// enterToPark is Enter for a call that may park but is not itself a wait.
func (f *Fiber) enterToPark(op string) {
	if !f.running() || f.worker.alerts.Load() != 0 {
		f.enterSlow(op, true)
	}
}

func (f *Fiber) enterSlow(op string, mayPark bool) {
	if !f.running() {
		panic(Misuse("%s was given a *Fiber that is not the running one; "+
			"use the *Fiber passed to the function you are in, or from a plain goroutine a call that takes a context", op))
	}
	w := f.worker
	if w.alerts.Load()&alertLent != 0 {
		if mayPark {
			panic(Misuse("%s was called by the drain function of Graceful, which must not park; "+
				"have it only close or open something", op))
		}
		return
	}
	if driver := w.run.Driver; driver != nil {
		driver.Step(f, op)
	}
	w.ReadMail()
}

// A Binding gives a dynamic parameter a value, in front of older bindings.
type Binding struct {
	Key, Value any
	Outer      *Binding
}

// Bindings returns the newest binding in force.
func (f *Fiber) Bindings() *Binding { return f.params }

// SetBindings makes b the newest binding in force.
func (f *Fiber) SetBindings(b *Binding) { f.params = b }
