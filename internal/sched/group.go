package sched

import (
	"cmp"
	"slices"

	"github.com/brew/brew/internal/fault"
	"github.com/brew/brew/internal/wait"
)

// want is what the owner of a group is parked for.
type want uint8

const (
	wantNothing want = iota
	wantOne
	wantAll
	wantExit // as wantAll, but woken to cancel daemons
)

// A Group is a set of children whose results their owner collects. It has a
// place in its scope only while it has members, so a loop may make any number.
type Group struct {
	members roster // not yet collected, in start order
	size    int    // their number
	live    int    // those that have not ended
	active  int    // those that have not ended and are not daemons

	first, last *Fiber // those that have ended, in that order, linked by next

	joining *Fiber // the daemon that the scope's exit has come to

	seq      uint64
	bindings *Binding
	wanted   want

	// Watchers are woken, one for each member that ends.
	Watchers wait.Line
	// OnEnd, if set, is told at once of each member that ends, and answers for
	// its failure.
	OnEnd func(member *Fiber)
}

// Init makes g a group in the innermost scope of f.
func (g *Group) Init(f *Fiber) {
	f.Enter("NewGroup")
	g.members.scope = f.carrier.scope
	g.members.group = g
	g.seq = f.worker.loop.NextSeq()
	g.bindings = f.Bindings
}

// Owner begins op, a call on g, and returns the fiber that made it, which must
// be the caller.
func (g *Group) Owner(op string) *Fiber { return g.members.scope.checkOwner(op, g.seq) }

// Len returns the number of members not yet collected.
func (g *Group) Len() int { return g.size }

// Ready reports whether a member has ended and not been collected.
func (g *Group) Ready() bool { return g.first != nil }

// Start starts a member of g, whose state goes in the zero Record room.
func (g *Group) Start(room *Record, body Body, opts Options) {
	s := g.members.scope
	if g.size == 0 {
		g.occupyEntry()
	}
	g.size++
	g.live++
	if !opts.Daemon {
		g.active++
	}
	s.start(&g.members, s.fiber.worker.newFiber(), room, body, g.bindings, opts)
}

// findEntry returns the index that g has, or would have, in the entries of its scope.
func (g *Group) findEntry() (int, bool) {
	return slices.BinarySearchFunc(g.members.scope.entries, g.seq, func(e entry, seq uint64) int { return cmp.Compare(e.seq, seq) })
}

func (g *Group) occupyEntry() {
	s := g.members.scope
	if i, found := g.findEntry(); found {
		s.entries[i].group = g
	} else {
		s.entries = slices.Insert(s.entries, i, entry{seq: g.seq, group: g})
	}
}

// vacateEntry leaves a gap, since closing each at once would be quadratic.
func (g *Group) vacateEntry() {
	s := g.members.scope
	i, _ := g.findEntry()
	s.entries[i].group = nil
	if i == len(s.entries)-1 {
		s.entries = s.entries[:i]
		return
	}
	extra := s.extras()
	extra.vacant++
	if extra.vacant > len(s.entries)/2 {
		extra.vacant = 0
		s.entries = slices.DeleteFunc(s.entries, entry.isVacant)
	}
}

func (g *Group) memberEnded(member *Fiber) {
	if g.first == nil {
		g.first = member
	} else {
		g.last.next = member
	}
	g.last = member
	g.live--
	if !member.daemon {
		g.active--
	}
	owner := g.members.scope.fiber.carrier
	awaited := g.wanted != wantNothing && owner.parked
	satisfied := g.wanted == wantOne || g.live == 0 || g.wanted == wantExit && g.active == 0
	if awaited && satisfied {
		owner.resume()
	}
	if !g.Watchers.Empty() {
		if l := g.Watchers.ClaimFirst(member.Loop()); l != nil {
			l.Waiter().Wake(member.Loop())
			awaited = true
		}
	}
	if g.OnEnd != nil {
		g.OnEnd(member)
	} else if member.outcome == panicked && (!awaited || g.wanted == wantExit && !satisfied) {
		member.logOutcome("brew: fiber failed")
	}
}

// nextToJoin returns the member that the scope's exit waits for. Daemons come
// last, newest first.
func (g *Group) nextToJoin() *Fiber {
	if reason := g.members.scope.stopReason; reason != nil && g.active > 0 {
		cancelNewerThan(0, g.members.newest, reason) // a cleanup may have added some
	}
	member := g.members.newest
	if g.active == 0 && g.joining != nil {
		member = g.joining // all that are newer have ended
	}
	for member.Ended() || g.active > 0 && member.daemon {
		member = member.older
	}
	if g.active == 0 {
		g.joining = member
	}
	return member
}

func (g *Group) park(f *Fiber, op string, wanted want) {
	g.wanted = wanted
	f.carrier.waiter.Begin()
	woken := f.Park(op)
	g.wanted = wantNothing
	if woken {
		return
	}
	for member := g.first; member != nil; member = member.next {
		if member.outcome == panicked { // nobody is waiting for it any more
			member.logOutcome("brew: fiber failed")
		}
	}
	f.Unwind()
}

// Next waits for a member to end and collects it. It returns nil if all have
// been collected.
func (g *Group) Next(f *Fiber, op string) *Fiber {
	f.Checkpoint(op)
	g.Owner(op)
	if !g.Ready() && g.size > 0 {
		g.park(f, op, wantOne)
	}
	return g.TryNext()
}

// TryNext collects the member that ended first, or returns nil.
func (g *Group) TryNext() *Fiber {
	member := g.first
	if member != nil {
		g.first = member.next
		g.collect(member)
	}
	return member
}

// Oldest collects the member that started first, or returns nil. All must have
// ended, and the caller must go on until it has collected them all.
func (g *Group) Oldest() *Fiber {
	g.first = nil
	member := g.members.oldest
	if member != nil {
		g.collect(member)
	}
	return member
}

func (g *Group) collect(member *Fiber) {
	g.members.remove(member)
	member.next = nil
	g.size--
	s := g.members.scope
	if member.outcome != succeeded {
		s.fiber.inheritLogged(member)
	}
	if g.size == 0 {
		g.vacateEntry()
	}
}

// WaitAll waits until every member has ended.
func (g *Group) WaitAll(f *Fiber, op string) {
	f.Checkpoint(op)
	g.Owner(op)
	if g.live > 0 {
		g.park(f, op, wantAll)
	}
}

// Cancel cancels every member, newest first.
func (g *Group) Cancel() {
	for member := g.members.newest; member != nil; member = member.older {
		member.cancel(fault.Canceled)
	}
}

// Discard collects the members, which have all ended. It logs their
// panics, and passes each to drop.
func (g *Group) Discard(drop func(*Fiber)) {
	for member := g.Oldest(); member != nil; member = g.Oldest() {
		if member.outcome == panicked {
			member.logOutcome("brew: discarded the panic of a fiber")
		}
		drop(member)
	}
}
