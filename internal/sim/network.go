package sim

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"github.com/brew/brew/internal/memnet"
	"github.com/brew/brew/internal/sched"
)

// drainTime is longer than the network can hold anything up.
const drainTime = 5 * time.Minute

// A network is the [memnet.Schedule] of a simulation.
//
// A plain goroutine has no baton, so it may not make a decision when it likes. Its
// calls wait until everything is blocked. The conductor then puts them in line, in
// an order that depends only on their sockets, and they go one at a time.
type network struct {
	sockets *memnet.Network
	sim     *simulation

	mu    sync.Mutex
	calls []*plainCall // that have not gone yet
	used  bool         // by a plain goroutine
	over  bool         // the run has ended
}

// A plainCall is the part of a plain goroutine's call that makes decisions.
type plainCall struct {
	memnet.Call
	do     func()
	inLine bool
}

// net returns the run's in-memory network.
func (s *simulation) net() *memnet.Network {
	if s.network == nil {
		faults := s.plan.Faults
		faults.Duplicates = faults.Stalls && !s.plan.Version1
		s.network = &network{sim: s}
		s.network.sockets = memnet.New(s.network, faults)
	}
	return s.network.sockets
}

// Sockets implements [memnet.Simulator].
func (s *simulation) Sockets(f *sched.Fiber) *memnet.Process {
	if p := s.enter(controlOf(f)).process; p != nil {
		return p.sockets
	}
	return s.net().Test()
}

// Park implements [memnet.Schedule].
func (n *network) Park(f *sched.Fiber, op string, tardy bool) {
	s := n.sim
	if s.plan.Version1 {
		return
	}
	w := s.enter(controlOf(f))
	if p := w.process; p != nil {
		p.socketCalls++
		defer func() { p.socketCalls-- }()
	}
	w.core.AwaitLetter(f, op, func(l sched.Letter) {
		end := &actor{letter: l}
		if s.tracing() {
			end.words = words{f, "the return of " + s.tracer.name(f) + "'s " + op + at(callerSite()), "was"}
		}
		s.arrive(end, tardy)
	})
}

// UnwindIfCanceled implements [memnet.Schedule].
func (n *network) UnwindIfCanceled(f *sched.Fiber) {
	if !n.sim.plan.Version1 {
		f.CatchUp()
		f.UnwindIfCanceled()
	}
}

// Decide implements [memnet.Schedule].
func (n *network) Decide(f *sched.Fiber, d memnet.Decision) int {
	s := n.sim
	var w *worker
	if f != nil {
		w = s.enter(controlOf(f))
	} else if s.ending.Load() != nil {
		return 0
	}
	kind := Network
	if d.Fault {
		if s.calm {
			return 0
		}
		kind = Fault
	}
	choice := s.decide(kind, d.N)
	if choice != 0 && s.tracing() {
		where := "a plain goroutine"
		if w != nil {
			where = w.doing.String()
		}
		s.tracer.depart(f, "%s, in %s", d.Describe(choice), where)
	}
	return choice
}

// Later implements [memnet.Schedule].
func (n *network) Later(call memnet.Call, do func()) (withdraw func()) {
	c := &plainCall{Call: call, do: do}
	n.mu.Lock()
	over := n.over
	if !over {
		n.used = true
		n.calls = append(n.calls, c)
	}
	n.mu.Unlock()
	if over {
		do()
	} else {
		n.sim.outside.ring()
	}
	return func() { n.forget(c) }
}

// lineUpCalls is called by the conductor, while everything else is blocked. The
// calls go behind the workers, which a stream of them would otherwise starve.
func (n *network) lineUpCalls() {
	if n == nil || n.sim.dying && n.sim.steps > lastRites {
		return
	}
	s := n.sim
	n.mu.Lock()
	defer n.mu.Unlock()
	// A host whose work is all done by plain goroutines has no other steps to fail at.
	hasNew := slices.ContainsFunc(n.calls, func(c *plainCall) bool { return !c.inLine })
	if hasNew && len(s.hosts) > 0 && s.offerOutage(s.first) {
		s.enableThoseWithMail()
	}
	slices.SortStableFunc(n.calls, func(a, b *plainCall) int {
		return cmp.Or(cmp.Compare(a.Socket, b.Socket), cmp.Compare(a.Op, b.Op))
	})
	for _, c := range n.calls {
		if !c.inLine {
			c.inLine = true
			s.countStep()
			words := words{noun: c.Op + " of a plain goroutine"}
			s.line = append(s.line, &actor{id: s.newID(), job: func() { n.run(c) }, words: words})
		}
	}
}

func (n *network) run(c *plainCall) {
	n.forget(c)
	c.do()
}

func (n *network) forget(c *plainCall) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.calls = slices.DeleteFunc(n.calls, func(other *plainCall) bool { return other == c })
}

func (n *network) wasUsed() bool {
	if n == nil {
		return false
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.used
}

// drain is called once the run has ended. It lets plain goroutines read what is
// still on its way, so that only those which would wait for ever count as leaked.
func (n *network) drain() {
	if n == nil {
		return
	}
	n.mu.Lock()
	n.over = true
	calls, used := slices.Clone(n.calls), n.used
	n.mu.Unlock()
	for _, c := range calls {
		c.do()
	}
	if used {
		time.Sleep(drainTime)
	}
}
