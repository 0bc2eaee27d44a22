package sched

import (
	"encoding/binary"
	"fmt"
	"slices"
)

// A Sighting describes a fiber, in terms that any goroutine may read.
type Sighting struct {
	Parent int // its index among the fibers of the worker, or -1
	Count  int // more than 1 only for alike fibers of a held worker
	Name   string
	*Site

	State    State
	Wait     string
	HeldBy   string // the name of the fiber that has the lock it waits for
	Thread   uint64 // if OnThread
	Cause    string
	Canceled bool
	Cleaning bool
	Daemon   bool
}

// at returns s with its site, from which it takes a name if it was given none.
func (s Sighting) at(site *Site) Sighting {
	s.Site = site
	if s.Name == "" {
		s.Name = site.Func
	}
	return s
}

// A walk is what a worker notes of its own tree. Whatever can wait, or may run
// the user's code, is left to [resolve], which runs off the worker.
type walk struct {
	notes  []note
	traces []trace
}

type note struct {
	Sighting
	fiber, holder *Fiber // only compared
	cause         error
	trace         int
}

// A trace is a fiber's function and its stack.
type trace struct {
	entry uintptr
	pcs   []uintptr
}

func (f *Fiber) givenName() string {
	if !f.Named() {
		return ""
	}
	return f.Name()
}

func (f *Fiber) entry() uintptr { return addressOf(f.body.Func()) }

// walk notes the live fibers of w, parents first. It runs on the worker.
func (w *Worker) walk() *walk {
	t := &walk{notes: make([]note, 0, w.counts.started-w.counts.ended)}
	if !w.root.Ended() {
		t.notes = append(t.notes, note{Sighting: Sighting{Parent: -1}, fiber: &w.root})
	}
	traces := map[string]int{}
	var key []byte
	for i := 0; i < len(t.notes); i++ {
		n := &t.notes[i]
		f := n.fiber
		n.describe(f)

		entry, pcs := f.entry(), f.Callers()
		key = binary.AppendUvarint(key[:0], uint64(entry))
		for _, pc := range pcs {
			key = binary.AppendUvarint(key, uint64(pc))
		}
		var known bool
		if n.trace, known = traces[string(key)]; !known {
			n.trace = len(t.traces)
			traces[string(key)] = n.trace
			t.traces = append(t.traces, trace{entry, slices.Clone(pcs)})
		}
		for _, child := range f.Children() {
			t.notes = append(t.notes, note{Sighting: Sighting{Parent: i}, fiber: child})
		}
	}
	return t
}

func (n *note) describe(f *Fiber) {
	status := f.Status()
	n.Count = 1
	n.Name = f.givenName()
	n.State = status.State
	n.Wait = status.Wait
	n.Canceled = status.Cause != nil
	n.cause = status.Cause
	n.Cleaning = status.Cleaning
	n.Daemon = status.Daemon
	if status.Thread != nil {
		n.Thread = status.Thread.id
	}
	if len(status.WaitsFor) == 1 && f.WaitsForLock() {
		n.holder = status.WaitsFor[0]
	}
}

// resolve turns each walk, which may be nil, into sightings. It changes none:
// other surveys may have been given the same.
func resolve(walks []*walk) [][]Sighting {
	all := make([][]Sighting, len(walks))
	waiters := map[*Fiber][]*Sighting{} // by the holder of their lock, on any worker
	for i, t := range walks {
		if t == nil {
			continue
		}
		sites := make([]*Site, len(t.traces))
		for j, trace := range t.traces {
			sites[j] = newSite(trace.entry, slices.Collect(framesOf(trace.pcs)))
		}
		all[i] = make([]Sighting, len(t.notes))
		for j, n := range t.notes {
			s := &all[i][j]
			*s = n.at(sites[n.trace])
			if n.cause != nil {
				s.Cause = fmt.Sprint(n.cause) // which survives an Error method that panics
			}
			if n.holder != nil {
				waiters[n.holder] = append(waiters[n.holder], s)
			}
		}
	}
	for i, fibers := range all {
		for j := range fibers {
			for _, waiter := range waiters[walks[i].notes[j].fiber] {
				waiter.HeldBy = fibers[j].Name
			}
		}
	}
	return all
}
