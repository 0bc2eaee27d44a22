package sim

// This file chooses the events that a trace keeps. A run may have millions, and the
// ones that explain its failure may lie anywhere among them.

import (
	"cmp"
	"errors"
	"maps"
	"slices"

	"github.com/brew/brew/internal/fault"
)

const (
	keptLast       = 1000   // events at the end of a run
	keptDepartures = 10_000 // a schedule that has not been shrunk can have one at every step
	keptNotes      = 1000   // changes of hosts and of the network
	keptAround     = 40     // events on either side of a departure or the failure
	keptOwn        = 10     // events of the same fiber on either side of those
	keptOfCycle    = 20     // fibers of a deadlock, the last to wait

	// The first departures are followed further, since a departure often does its
	// harm some time later.
	followedDepartures = 20
	keptNeighbors      = 4   // events on either side of each of its fibers' next ones
	keptOfOthers       = 4   // the next events of every other fiber,
	maxOthers          = 100 // for this many fibers

	// Teardown is over once fibers that are not cancelled have had this many events in a row.
	teardownGap = 10
)

// A history is what a keeper knows of one fiber.
type history struct {
	last     []*Event
	canceled bool    // in its latest turn
	exit     *moment // where it began to unwind or clean up, if it still does

	followed  int // how many of its next events to keep, with their neighbors
	sampled   int // how many of its next events to keep alone
	departure int // the one that sampled was set for
}

// A moment is an event, and the events that led up to it.
type moment struct {
	event  *Event
	before []*Event
}

// A failure is one of a fiber. Only the end of the run shows whether it mattered.
type failure struct {
	moment
	onset    *moment // where the fiber began to unwind, if it had to wait on the way
	err      error   // nil if the failure ended the run at once
	canceled bool
}

// A keeper is given every event, and holds on to those that may be wanted.
type keeper struct {
	total      int
	last       []*Event
	kept       map[*Event]bool // true for those near a departure or the failure
	keepUntil  int             // an index
	departures []*Event
	notes      int
	othersLeft int
	failures   []failure
	cycle      []*Lane // of a deadlock

	teardown    *moment // where the latest run of cancelled turns began
	sinceCancel int     // events since the last of those turns
}

// add numbers e, which is the run's next event.
func (k *keeper) add(e *Event) {
	h := &e.Lane.history
	e.Index = k.total
	e.InLane = e.Lane.Events
	k.total++
	e.Lane.Events++
	k.noteTeardown(h.canceled)
	k.last = appendLast(k.last, e, keptLast)
	h.last = appendLast(h.last, e, keptOwn)

	if h.followed > 0 {
		h.followed--
		k.keepAround(keptNeighbors)
	}
	if e.Index < k.keepUntil {
		k.kept[e] = true
	}
	if h.departure != len(k.departures) && k.othersLeft > 0 {
		k.othersLeft--
		h.departure = len(k.departures)
		h.sampled = keptOfOthers
	}
	if h.sampled > 0 {
		h.sampled--
		k.keepPlain(e)
	}
	if e.Kind == Noted && k.notes < keptNotes {
		k.notes++
		k.keepPlain(e)
	}
	if e.Kind == Failed {
		k.failures = append(k.failures, failure{moment: *k.now(), onset: h.exit, canceled: h.canceled})
	}
}

func (k *keeper) noteTeardown(canceled bool) {
	if !canceled {
		if k.sinceCancel++; k.sinceCancel == teardownGap {
			k.teardown = nil
		}
		return
	}
	if k.teardown == nil && k.total > 1 {
		k.teardown = k.now()
	}
	k.sinceCancel = 0
}

// appendLast appends e, and forgets in batches all but the last n events.
func appendLast(events []*Event, e *Event, n int) []*Event {
	if len(events) == 2*n {
		events = slices.Delete(events, 0, n)
	}
	return append(events, e)
}

func lastOf(events []*Event, n int) []*Event { return events[max(0, len(events)-n):] }

func (k *keeper) latest() *Event { return k.last[len(k.last)-1] }

// now returns the moment of the latest event.
func (k *keeper) now() *moment {
	e := k.latest()
	return &moment{e, slices.Concat(lastOf(k.last, keptAround), lastOf(e.Lane.last, keptOwn))}
}

func (k *keeper) keepNear(events []*Event) {
	for _, e := range events {
		k.kept[e] = true
	}
}

func (k *keeper) keepPlain(e *Event) {
	if !k.kept[e] {
		k.kept[e] = false
	}
}

// keepAround keeps the latest event, and n on either side of it.
func (k *keeper) keepAround(n int) {
	k.keepNear(lastOf(k.last, n+1))
	k.keepUntil = max(k.keepUntil, k.total+n)
}

// departed notes that the latest event is a departure.
func (k *keeper) departed() {
	if len(k.departures) == keptDepartures {
		return
	}
	e := k.latest()
	k.departures = append(k.departures, e)
	e.Number = len(k.departures)
	if e.Number > followedDepartures {
		k.keepAround(1)
		return
	}
	k.keepAround(keptAround)
	k.othersLeft = maxOthers
	k.involve(e.Lane)
}

// involve notes a fiber that the latest departure concerns.
func (k *keeper) involve(lane *Lane) {
	if k.latest().Number == 0 || k.latest().Number > followedDepartures {
		return
	}
	lane.Role = Departing
	lane.followed = keptOwn
	k.keepNear(lastOf(lane.last, keptOwn))
}

// origin returns the failure that err began with, or nil if no fiber's is known to.
func (k *keeper) origin(err error) (origin *failure) {
	isPart := fault.Within(err)
	for i := range slices.Backward(k.failures) {
		earlier := &k.failures[i]
		switch {
		case earlier.err == nil:
			return earlier
		case !isPart(earlier.err) && !fault.SamePanic(err, earlier.err):
		case origin == nil, origin.canceled:
			origin = earlier
		case earlier.canceled:
		case earlier.event.Lane.Number > origin.event.Lane.Number || !errors.Is(origin.err, earlier.err):
			// An error passes from a fiber to an older one. So if an older fiber has failed
			// with the same value before, that failure was probably dealt with.
			origin = earlier
		}
	}
	return origin
}

// blame finds the failure of a run that ended with err, and where it began.
func (k *keeper) blame(err error) (failed, onset *Event) {
	if len(k.cycle) > 0 {
		lastWait := func(lane *Lane) *Event { return lane.last[len(lane.last)-1] }
		slices.SortFunc(k.cycle, func(a, b *Lane) int { return cmp.Compare(lastWait(b).Index, lastWait(a).Index) })
		for _, lane := range k.cycle[:min(len(k.cycle), keptOfCycle)] {
			lane.Role = Failing
			k.keepNear(lastOf(lane.last, keptOwn))
		}
		return lastWait(k.cycle[0]), lastWait(k.cycle[0])
	}
	origin := k.origin(err)
	if origin == nil {
		end := cmp.Or(k.teardown, k.now())
		k.keepNear(end.before)
		return end.event, end.event
	}
	origin.event.Lane.Role = Failing
	began := cmp.Or(origin.onset, &origin.moment)
	k.keepNear(origin.before)
	k.keepNear(began.before)
	return origin.event, began.event
}

// finish returns the trace of a run that ended with err, without its logs.
func (k *keeper) finish(err error) *Trace {
	trace := &Trace{Total: k.total, Departures: k.departures}
	if k.total == 0 {
		return trace
	}
	trace.Failure, trace.Onset = k.blame(err)
	for _, e := range lastOf(k.last, keptLast) {
		k.keepPlain(e)
	}
	trace.Events = slices.SortedFunc(maps.Keys(k.kept), func(a, b *Event) int { return cmp.Compare(a.Index, b.Index) })
	trace.Lanes = k.rankLanes()
	return trace
}

// rankLanes orders the fibers that have kept events by their roles. Bystanders go by
// the share of their events that lie near a departure or the failure, so that one that
// was active only then comes before one that always is.
func (k *keeper) rankLanes() []*Lane {
	near := map[*Lane]float64{}
	for e, isNear := range k.kept {
		count := near[e.Lane]
		if isNear {
			count++
		}
		near[e.Lane] = count
	}
	return slices.SortedFunc(maps.Keys(near), func(a, b *Lane) int {
		return cmp.Or(
			cmp.Compare(b.Role, a.Role),
			cmp.Compare(near[b]/float64(b.Events), near[a]/float64(a.Events)),
			cmp.Compare(a.Number, b.Number))
	})
}
