package memnet

// The machines of the network, the processes on them, and which can reach which.
//
// A machine is down until a process boots on it, and again once that has crashed.
// Nothing reaches a machine that is down, and nothing crosses a partition. A stream
// holds back what it cannot send, and settle sends that when the way is open again.

import (
	"errors"
	"maps"
	"net"
	"net/netip"
	"slices"
	"strings"
)

// A Machine has ports of its own. The test's own fibers have one too, which has no
// name and is always within reach.
type Machine struct {
	network   *Network
	ip        netip.Addr // not valid for the test's own
	listeners ports[*listener]
	receivers ports[*packets]
	down      bool
	starting  bool // it is up, but dials wait
}

// A Process opens sockets on a machine. They are closed when it ends.
type Process struct {
	*Machine
	ended   bool
	crashed bool
}

// A socket is one that the network has to find again.
type socket interface {
	owner() *Process
	// shut closes the socket, unless it is closed. The network's lock is held.
	shut()
}

// A cut is a partition: the machines on one side of it.
type cut struct{ side []*Machine }

func (n *Network) newMachine(ip netip.Addr) *Machine {
	return &Machine{network: n, ip: ip, listeners: ports[*listener]{}, receivers: ports[*packets]{}}
}

// Test returns the process of the test's own fibers.
func (n *Network) Test() *Process { return n.test }

// AddMachine adds a machine that is dialled by a name or an IP address. An error
// completes a sentence about that name.
func (n *Network) AddMachine(name string) (*Machine, error) {
	ip := n.lookUp(name)
	_, notIP := netip.ParseAddr(name)
	if !ip.IsValid() || ip.IsLoopback() || notIP != nil && strings.ContainsAny(name, ":/[] ") {
		return nil, errors.New(`which cannot be dialled; give it one such as "db", with no port`)
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.machines[ip] != nil {
		return nil, errors.New("which another host has; give each its own")
	}
	m := n.newMachine(ip)
	m.down = true
	n.machines[ip] = m
	return m, nil
}

// Remove takes m off the network. Its name then leads to the test's own sockets.
func (m *Machine) Remove() {
	m.network.change(func() {
		m.down = false
		delete(m.network.machines, m.ip)
	})
}

// Boot starts a process on m. Dials wait until it calls [Process.AdmitDials].
func (m *Machine) Boot() *Process {
	m.network.change(func() {
		m.down = false
		m.starting = true
	})
	return &Process{Machine: m}
}

// AdmitDials lets dials reach the machine of p.
func (p *Process) AdmitDials() { p.network.change(func() { p.starting = false }) }

// Exit closes the sockets of p, as the system does when a process ends.
func (p *Process) Exit() {
	p.network.change(func() {
		p.ended = true
		for _, s := range p.network.socketsInOrder() {
			if s.owner() == p {
				s.shut()
			}
		}
	})
}

// Crash takes the machine of p down. No peer hears from p again, not even of its Exit.
func (p *Process) Crash() {
	p.network.change(func() {
		p.down = true
		p.crashed = true
		p.ended = true
	})
}

// Cut parts these machines from the others that have names, until heal is called.
func (n *Network) Cut(side []*Machine) (heal func()) {
	c := &cut{side}
	n.change(func() { n.cuts = append(n.cuts, c) })
	return func() {
		n.change(func() { n.cuts = slices.DeleteFunc(n.cuts, func(other *cut) bool { return other == c }) })
	}
}

// HealAll ends every partition.
func (n *Network) HealAll() { n.change(func() { n.cuts = nil }) }

// change calls alter under the lock, and then lets through whatever was waiting for it.
func (n *Network) change(alter func()) {
	n.mu.Lock()
	defer n.mu.Unlock()
	alter()
	for _, s := range n.socketsInOrder() {
		if c, ok := s.(*conn); ok {
			c.settle()
		}
	}
	n.dialers.Writing.Wake(nil)
	if n.changed != nil {
		close(n.changed)
		n.changed = nil
	}
}

func (n *Network) socketsInOrder() []socket {
	sockets := make([]socket, 0, len(n.sockets))
	for _, id := range slices.Sorted(maps.Keys(n.sockets)) {
		sockets = append(sockets, n.sockets[id])
	}
	return sockets
}

func (m *Machine) isHost() bool { return m.ip.IsValid() }

// reaches reports whether what p sends now gets to m. The lock is held.
func (p *Process) reaches(m *Machine) bool {
	if p.crashed || m.down {
		return false
	}
	return !p.isHost() || !m.isHost() || !slices.ContainsFunc(p.network.cuts, func(c *cut) bool {
		return slices.Contains(c.side, p.Machine) != slices.Contains(c.side, m)
	})
}

// route returns the machine that an address leads to from p, and the address as that
// machine knows it. A loopback address leads to p's own machine if isBound says that
// it has such a socket. The lock is held.
func (p *Process) route(to address, isBound func(*Machine, address) bool) (*Machine, address) {
	if m := p.network.machines[to.ip]; m != nil {
		return m, to
	}
	if own := p.own(to); p.isHost() && (to.path != "" || to.ip.IsLoopback()) && isBound(p.Machine, own) {
		return p.Machine, own
	}
	return p.network.test.Machine, to
}

// own returns a as an address of m. A host has one IP address, so whatever it listens
// on is reached by its name.
func (m *Machine) own(a address) address {
	if m.isHost() && a.path == "" {
		a.ip = m.ip
	}
	return a
}

// bind returns the address that a new socket of p gets, if it asks for a. The lock is held.
func bind[S any](p *Process, taken ports[S], network string, a address) (address, error) {
	if !isUnix(network) {
		if m := p.network.machines[a.ip]; m != nil && m != p.Machine {
			return a, errNotOwnAddress
		}
		a = p.own(a)
	}
	if p.ended {
		return a, net.ErrClosed
	}
	return taken.vacancy(p.network, network, a)
}
