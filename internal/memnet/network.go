// Package memnet is the in-memory network of a simulation. It is built from the
// fibers' own waiting lines and timers, with no goroutines, and asks its host
// about everything that a real network leaves to chance.
package memnet

import (
	"net/netip"
	"sync"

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
	Resets   bool // a write finds its connection reset
	Stalls   bool // data is held up for seconds or minutes, or a datagram lost
	Refusals bool // a dial is refused though somebody listens
}

// A Host is a [sched.Driver] whose run has a network of its own, which package
// brewnet uses in place of the machine's.
type Host interface {
	Network() *Network
}

// A Network is the set of sockets of one simulated run.
type Network struct {
	decide func(*sched.Fiber, Decision) int
	faults Faults

	// mu guards the network and all its sockets. One fiber runs at a time, but a
	// plain goroutine may close a socket or set a deadline.
	mu        sync.Mutex
	hosts     map[string]netip.Addr
	listeners ports[*listener]
	receivers ports[*packets]
	lastPort  uint16
}

// New returns an empty network. It calls decide on the running fiber, with no
// lock held, for a choice below the decision's N.
func New(decide func(*sched.Fiber, Decision) int, faults Faults) *Network {
	return &Network{
		decide:    decide,
		faults:    faults,
		hosts:     map[string]netip.Addr{},
		listeners: ports[*listener]{},
		receivers: ports[*packets]{},
	}
}
