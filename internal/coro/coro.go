// Package coro switches directly between goroutine stacks.
//
// An [iter.Pull] pair is a place in which one goroutine is always suspended.
// Whoever calls its next or yield, in alternation, takes the place and resumes
// the occupant, so any stack can hand over to any other with no scheduler
// between them.
//
// Invariants of a [Team]:
//
//   - Exactly one stack runs. Every other one occupies exactly one place.
//   - A goroutine that ends resumes whoever occupies the place it was born in,
//     who is seldom the stack that should run. So a stack that wakes checks
//     that it is the wanted one, and otherwise passes control on.
package coro

import "runtime"

// A Team is a set of stacks that take turns. The zero value is ready for
// [Team.Adopt].
type Team struct {
	wanted *Stack // the stack that runs, or is about to
	asked  bool   // the next stack to wake unwanted is to fill pcs
	pcs    []uintptr
}

// A Stack is one goroutine of a [Team].
type Stack struct {
	team  *Team
	place *place // where it is suspended
	home  *place // where it was born
}

// A place holds one suspended stack.
type place struct {
	next  func() (struct{}, bool)
	yield func(struct{}) bool

	heldByNext bool // the occupant is suspended in next
}

// A Door leads into a place: call Pull and then Push, one of which switches. They
// are two so that each is inlined. The zero Door leads nowhere.
type Door struct {
	next  func() (struct{}, bool)
	yield func(struct{}) bool
}

// Pull switches if it is the turn of next.
func (d Door) Pull() {
	if d.next != nil {
		d.next()
	}
}

// Push switches if it is the turn of yield.
func (d Door) Push() {
	if d.yield != nil {
		d.yield(struct{}{})
	}
}

// Adopt makes the calling goroutine the team's running stack, s.
func (t *Team) Adopt(s *Stack) {
	s.team = t
	t.wanted = s
}

// Running returns the stack that runs.
func (t *Team) Running() *Stack { return t.wanted }

// Spawn gives s a new goroutine, which calls main when first switched to.
// Before main ends it must call [Stack.Retire] or [Stack.RetireAfterGoexit].
func (t *Team) Spawn(s *Stack, main func()) {
	home := new(place)
	*s = Stack{team: t, place: home, home: home}
	home.next = pull(func(yield func(struct{}) bool) {
		home.yield = yield
		s.Arrive()
		main()
	})
}

// Switch suspends s, which must be running, and runs to.
func (s *Stack) Switch(to *Stack) {
	door := s.Leave(to)
	door.Pull()
	door.Push()
	s.Arrive()
}

// Leave begins a [Stack.Switch] for a caller that cannot afford its frame: every
// frame live across a switch costs a mispredicted return. The caller must go
// through the door, and then call [Stack.Arrive].
func (s *Stack) Leave(to *Stack) Door {
	s.team.wanted = to
	return s.occupy(to.place)
}

// Arrive returns once s is the stack that should run.
func (s *Stack) Arrive() {
	if s.team.wanted != s {
		s.passOn()
	}
}

// Callers is runtime.Callers for s, which need not be running: a suspended stack
// is woken just long enough to read itself. The first frames are this package's
// or its caller's.
func (s *Stack) Callers(pcs []uintptr) []uintptr {
	t := s.team
	if t.wanted == s {
		return pcs[:runtime.Callers(2, pcs)]
	}
	t.pcs = pcs
	t.asked = true
	t.wanted.enter(s.place)
	return t.pcs
}

// Retire names the stack that runs once the main function of s has returned.
func (s *Stack) Retire(to *Stack) {
	s.team.wanted = to
}

// RetireAfterGoexit is [Stack.Retire] for a goroutine in runtime.Goexit.
func (s *Stack) RetireAfterGoexit(to *Stack) {
	if s.home.heldByNext {
		// iter.Pull spreads a Goexit to a goroutine suspended in next, but not
		// to one in yield. Swap a spare stack in, through yield.
		spare := new(Stack)
		s.team.Spawn(spare, func() {
			s.team.wanted = s
			spare.enter(s.home)
		})
		s.Switch(spare)
	}
	s.Retire(to)
}

func (s *Stack) passOn() {
	for t := s.team; t.wanted != s; {
		if t.asked {
			t.asked = false
			t.pcs = t.pcs[:runtime.Callers(3, t.pcs)]
		}
		s.enter(t.wanted.place)
	}
}

func (s *Stack) enter(p *place) {
	door := s.occupy(p)
	door.Pull()
	door.Push()
}

func (s *Stack) occupy(p *place) Door {
	s.place = p
	p.heldByNext = !p.heldByNext
	if p.heldByNext {
		return Door{next: p.next}
	}
	return Door{yield: p.yield}
}
