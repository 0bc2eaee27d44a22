package sched

import (
	"fmt"
	"slices"
)

// State is what a live fiber is doing.
type State uint8

// The states of a live fiber.
const (
	Unstarted State = iota // in the run queue for its first turn
	Runnable
	Running
	Parked
	OnThread // another worker runs it
)

// Status describes a live fiber. Only its own worker may ask for it, or a
// driver while that worker is held.
type Status struct {
	State    State
	Wait     string   // what it is parked in, or has just been woken from
	WaitsFor []*Fiber // the children that it is joining, or the holder of its lock
	Thread   *Worker  // if OnThread
	Cause    error    // of a cancel aimed at any of its open scopes
	Cleaning bool     // it is unwinding, or in a scope's exit
	Daemon   bool
}

// Root returns the first fiber of w.
func (w *Worker) Root() *Fiber { return &w.root }

// ID identifies f among the fibers of its worker. It grows in start order.
func (f *Fiber) ID() uint64 { return f.seq }

// Named reports whether f was given a name.
func (f *Fiber) Named() bool { return f.extra != nil && f.extra.name != "" }

// Children returns the live children of f in start order, from all its scopes
// and groups.
func (f *Fiber) Children() []*Fiber {
	children := slices.DeleteFunc(f.appendChildren(nil), (*Fiber).Ended)
	slices.SortFunc(children, byStart)
	return children
}

// Callers returns the stack of f as runtime.Callers would, or nil if it has
// none. It must be called on one of the stacks of f's worker, and the result
// holds only until that worker next looks at a stack.
func (f *Fiber) Callers() []uintptr {
	if f.strand == nil {
		return nil
	}
	return f.strand.callers()
}

// Status describes f, which has not ended.
func (f *Fiber) Status() Status {
	status := Status{Daemon: f.daemon, Cause: f.err}
	st := f.strand
	if st == nil {
		if f.extra != nil && f.extra.thread != nil {
			status.State = OnThread
			status.Thread = f.extra.thread
		}
		return status
	}
	switch {
	case f == f.worker.current:
		status.State = Running
	case st.parked:
		status.State = Parked
		status.Wait = st.describeWait()
		status.WaitsFor = st.waitsFor()
	default:
		status.State = Runnable
		status.Wait = st.wait
	}
	for s := st.scope; s != nil; s = s.outer {
		if s.cause != nil {
			status.Cause = s.cause
		}
		status.Cleaning = status.Cleaning || s.unwinding || s.deferred || s.exiting && s.stopCause != nil
	}
	return status
}

func (st *strand) describeWait() string {
	if subject, ok := st.waiter.Subject.(fmt.Stringer); ok {
		return subject.String()
	}
	return st.wait
}

func (st *strand) waitsFor() []*Fiber {
	if st.awaited != nil {
		return []*Fiber{st.awaited}
	}
	if held, ok := st.waiter.Subject.(Held); ok {
		if holder := held.Holder(); holder != nil {
			return []*Fiber{holder}
		}
	}
	for s := st.scope; s != nil; s = s.outer {
		for _, step := range s.steps {
			if step.group != nil && step.group.wanted != wantNothing {
				return slices.DeleteFunc(step.group.members.appendTo(nil), (*Fiber).Ended)
			}
		}
	}
	return nil
}
