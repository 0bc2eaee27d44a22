package sched

// This file describes the fibers of a worker, for snapshots and for the simulator.

import (
	"fmt"
	"iter"
	"slices"

	"github.com/brew/brew/internal/frames"
)

// State is what a fiber is doing.
type State uint8

// The states of a fiber.
const (
	Unstarted State = iota // in the run queue for its first turn
	Runnable
	Running
	Parked
	OnThread // another worker runs it
	Ended
)

// A Status describes a fiber at one instant.
type Status struct {
	Fiber  *Fiber
	ID     uint64  // unique on its worker; it grows in start order
	Name   string  // the one that it was given, if any
	Entry  uintptr // the address of its function
	Daemon bool

	State    State
	Wait     string   // what it is parked in, or has just been woken from
	WaitsFor []*Fiber // the children that it is joining, or the holder of its lock
	OnLock   bool     // the wait is for a lock
	Job      uintptr  // if it is parked in Blocking or Abandonable: the address of the function
	Thread   uint64   // if OnThread: the ID of that worker
	Cause    error    // of a cancel aimed at any of its open scopes, or that has ended it
	Cleaning bool     // it is unwinding, or in a scope's exit

	// Only a walk of the tree sets these.
	Parent int          // its index in the walk, or -1
	Stack  frames.Stack // holds only until the walk goes on
}

// A lock is the subject of a wait for something that a fiber holds. That fiber may be on
// another worker, so only a driver may do more with it than compare it.
type lock interface {
	Holder() *Fiber
}

// tree yields f and the live fibers below it on its worker, parents first. With each
// comes the index of its parent in that order, or -1.
func (f *Fiber) tree() iter.Seq2[int, *Fiber] {
	type member struct {
		parent int
		fiber  *Fiber
	}
	return func(yield func(int, *Fiber) bool) {
		var children []*Fiber
		pending := []member{{-1, f}}
		for index := 0; len(pending) > 0; pending = pending[1:] {
			next := pending[0]
			if next.fiber.Ended() {
				continue
			}
			children = next.fiber.appendChildren(children[:0])
			for _, child := range children {
				pending = append(pending, member{index, child})
			}
			if !yield(next.parent, next.fiber) {
				return
			}
			index++
		}
	}
}

// appendChildren appends the children and group members of f's scopes.
func (f *Fiber) appendChildren(fibers []*Fiber) []*Fiber {
	if f.carrier == nil {
		return fibers
	}
	fibers = f.carrier.body.appendChildren(fibers)
	for _, it := range f.carrier.iterators() {
		if it.top != nil {
			fibers = it.bottom.appendChildren(fibers)
		}
	}
	return fibers
}

// appendChildren appends the children and group members of s and the scopes in it.
func (s *scope) appendChildren(fibers []*Fiber) []*Fiber {
	for ; s != nil && s.phase != closed; s = s.inner {
		fibers = s.children.appendTo(fibers)
		for _, e := range s.entries {
			if e.group != nil {
				fibers = e.group.members.appendTo(fibers)
			}
		}
	}
	return fibers
}

// Status describes f. Only its own worker may ask, or a driver that has stopped it.
func (f *Fiber) Status() Status {
	status := Status{Fiber: f, ID: f.seq, Name: f.givenName, Entry: frames.Address(f.body.Func()), Daemon: f.daemon}
	if f.reason != nil && f.outcome != succeeded && f.failure == nil {
		status.Cause = f.reason.Cause
	}
	switch c := f.carrier; {
	case f.Ended():
		status.State = Ended
	case c != nil:
		c.describe(&status)
	case f.extra != nil && f.extra.thread != nil:
		status.State = OnThread
		status.Thread = f.extra.thread.id
	}
	return status
}

func (c *carrier) describe(status *Status) {
	switch {
	case c.fiber == c.worker.current:
		status.State = Running
	case c.parked:
		status.State = Parked
		status.Wait = c.waitName
		if subject, ok := c.waiter.Subject.(fmt.Stringer); ok {
			status.Wait = subject.String()
		}
		_, status.OnLock = c.waiter.Subject.(lock)
		status.WaitsFor = c.waitsFor()
		if c.waitName == opBlocking || c.waitName == opAbandonable {
			status.Job = c.jobEntry
		}
	default:
		status.State = Runnable
		status.Wait = c.waitName
	}
	for s := c.scope; s != nil; s = s.outer {
		if s.reason != nil {
			status.Cause = s.reason.Cause
		}
		if s.progress == unwound || s.kind == kindCleanup || s.phase == exiting && s.stopReason != nil {
			status.Cleaning = true
		}
	}
}

func (c *carrier) waitsFor() []*Fiber {
	if c.awaited != nil {
		return []*Fiber{c.awaited}
	}
	if subject, ok := c.waiter.Subject.(lock); ok {
		if holder := subject.Holder(); holder != nil {
			return []*Fiber{holder}
		}
	}
	for s := c.scope; s != nil; s = s.outer {
		for _, e := range s.entries {
			if e.group != nil && e.group.wanted != wantNothing {
				return slices.DeleteFunc(e.group.members.appendTo(nil), (*Fiber).Ended)
			}
		}
	}
	return nil
}

// Statuses describes the live fibers of w, parents first. It must be called on one
// of the stacks of w, because it reads the others.
func (w *Worker) Statuses() iter.Seq[Status] {
	return func(yield func(Status) bool) {
		for parent, f := range w.root.tree() {
			status := f.Status()
			status.Parent = parent
			if f.carrier != nil {
				status.Stack = f.carrier.callers()
			}
			if !yield(status) {
				return
			}
		}
	}
}
