// Package memnet is the in-memory network of a simulation. It is built from the
// fibers' own waiting lines and timers, with no goroutines, and asks a
// [Schedule] about everything that a real network leaves to chance.
package memnet

import (
	"net/netip"
	"sync"

	"github.com/brew/brew/internal/poll"
	"github.com/brew/brew/internal/sched"
)

// A Decision is a point at which the network could behave in N ways. Choice 0 is
// what production usually does, and any other is a departure from it.
type Decision struct {
	N int
	// Describe puts a departure in words. It may be called at any later time.
	Describe func(choice int) string
	// Fault is set if the departures are injected faults, rather than what a
	// healthy network does.
	Fault bool
}

// Faults says which failures the network may inject.
type Faults struct {
	Resets     bool // a write finds its connection reset
	Stalls     bool // data is held up for seconds or minutes, or a datagram lost
	Refusals   bool // a dial is refused though somebody listens
	Duplicates bool // a datagram arrives twice
}

// A Simulator is a [sched.Driver] whose run has a network of its own, which package
// brewnet uses in place of the real one.
type Simulator interface {
	// Sockets returns the process that the running fiber f belongs to.
	Sockets(f *sched.Fiber) *Process
}

// A Call names an operation of a plain goroutine, in a way that does not depend
// on the order in which Go ran the goroutines.
type Call struct {
	Socket int // counts from 1 in order of creation; 0 if there is none yet
	Op     string
}

// A Schedule settles what the network leaves open. Its methods are called with no
// lock of the network held.
type Schedule interface {
	// Decide returns a choice below d.N. The caller is the running fiber f or, if
	// f is nil, what Later has started last.
	Decide(f *sched.Fiber, d Decision) int
	// Later calls do once nothing else runs and the schedule picks call to go next.
	// It does not wait for that. If withdraw is called before everything has blocked,
	// the schedule never learns of the call.
	Later(call Call, do func()) (withdraw func())
	// Park parks f, cancelled or not, as a call that is made off the worker would. If
	// the call is tardy, that may take time.
	Park(f *sched.Fiber, op string, tardy bool)
	// UnwindIfCanceled unwinds f where such a call would see a pending cancel.
	UnwindIfCanceled(f *sched.Fiber)
}

// A Network is the set of sockets of one simulated run.
type Network struct {
	schedule Schedule
	faults   Faults
	test     *Process

	// mu guards the network and all its sockets. One fiber runs at a time, but
	// plain goroutines use sockets too.
	mu       sync.Mutex
	hosts    map[string]netip.Addr
	machines map[netip.Addr]*Machine
	cuts     []*cut
	sockets  map[int]socket // by ID: those that are open, or still hold something back
	dialers  poll.Endpoint  // where fibers wait for a machine to come within reach
	changed  chan struct{}  // the same for plain goroutines; nil if none waits
	lastPort uint16
	lastID   int
	lastHost int
}

// New returns an empty network.
func New(schedule Schedule, faults Faults) *Network {
	n := &Network{
		schedule: schedule,
		faults:   faults,
		hosts:    map[string]netip.Addr{},
		machines: map[netip.Addr]*Machine{},
		sockets:  map[int]socket{},
	}
	n.test = &Process{Machine: n.newMachine(netip.Addr{})}
	n.dialers.Mu = &n.mu
	return n
}

// nextID numbers a socket. mu is held.
func (n *Network) nextID() int {
	n.lastID++
	return n.lastID
}

// register numbers a socket, and keeps it for a process's end. mu is held.
func (n *Network) register(s socket) (id int) {
	id = n.nextID()
	n.sockets[id] = s
	return id
}

// admit blocks a plain goroutine until it may make the decisions of call. A fiber
// needs no admission, since the schedule has picked it already.
//
// Only calls that can wait on a real network may use it. Libraries write with a
// sync.Mutex held, and a goroutine that waits for one of those stops the simulation.
func (n *Network) admit(f *sched.Fiber, call Call) {
	if f == nil {
		admitted := make(chan struct{})
		n.schedule.Later(call, func() { close(admitted) })
		<-admitted
	}
}
