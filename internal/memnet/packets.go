package memnet

import (
	"bytes"
	"errors"
	"net"
	"os"
	"slices"
	"sort"
	"syscall"
	"time"

	"github.com/brew/brew/internal/loop"
	"github.com/brew/brew/internal/poll"
	"github.com/brew/brew/internal/sched"
)

const (
	maxDatagram  = 65507 // of UDP over IPv4
	maxDatagrams = 1024  // that a socket holds, however small

	duplicateLag = time.Millisecond // of the second copy of a datagram
)

// packets is a socket for datagrams. They may overtake one another, and are
// dropped if nobody listens or has room.
type packets struct {
	poll.Endpoint
	process  *Process
	id       int
	address  address
	incoming transit
}

// ListenPacket opens a socket for datagrams.
func (p *Process) ListenPacket(f *sched.Fiber, network, text string) (poll.Packets, error) {
	return open(p.network, f, "ListenPacket", true, func() (poll.Packets, error) {
		at, err := p.network.resolve(network, text)
		if err != nil {
			return nil, err
		}
		return p.bindPackets(network, at, nil)
	})
}

func (p *Process) bindPackets(network string, at address, remote net.Addr) (s *packets, err error) {
	n := p.network
	s = &packets{process: p}
	n.mu.Lock()
	defer n.mu.Unlock()
	if s.address, err = bind(p, p.receivers, network, at); err != nil {
		return nil, &net.OpError{Op: "listen", Net: network, Addr: at.on(network), Err: err}
	}
	s.id = n.register(s)
	s.Endpoint = poll.Endpoint{Mu: &n.mu, Local: s.address.on(network), Remote: remote}
	if s.address != (address{}) { // a Unix socket with no name can only send
		p.receivers[s.address] = s
	}
	return s, nil
}

func (s *packets) ReadFrom(f *sched.Fiber, p []byte) (int, net.Addr, error) {
	s.Mu.Lock()
	defer s.Mu.Unlock()
	err := s.Retry(f, &s.Reading, poll.OpReadFrom, func(bool) (done bool, again time.Time) {
		due := s.incoming.nextDue()
		return !s.incoming.empty() && time.Until(due) <= 0, due
	})
	if err != nil {
		return 0, nil, err
	}
	datagram := s.incoming.pop()
	return copy(p, datagram.data), datagram.from.on(s.Local.Network()), nil
}

func (s *packets) WriteTo(f *sched.Fiber, p []byte, to net.Addr) (int, error) {
	if to == nil || to.Network() != s.Local.Network() {
		return 0, syscall.EINVAL
	}
	if len(p) > maxDatagram {
		return 0, os.NewSyscallError("sendto", syscall.EMSGSIZE)
	}
	n := s.process.network
	n.admit(f, Call{Socket: s.id, Op: poll.OpWriteTo})
	destination, err := n.resolve(to.Network(), to.String())
	if err != nil {
		return 0, err
	}
	due := time.Now().Add(n.delay(f, "a datagram", to))
	lost := n.loses(f, to)
	doubled := !lost && n.duplicates(f, to)

	s.Mu.Lock()
	defer s.Mu.Unlock()
	if err := s.Check(&s.Writing); err != nil {
		return 0, err
	}
	m, destination := s.process.route(destination.specific(), func(own *Machine, a address) bool {
		return own.receives(a) && a != s.address // an answer to the test may go to the same port
	})
	if receiver, ok := m.receivers.find(destination); ok && !lost && s.process.reaches(m) {
		datagram := parcel{data: bytes.Clone(p), due: due, from: s.address.specific()}
		receiver.receive(datagram)
		if doubled {
			datagram.due = due.Add(duplicateLag)
			receiver.receive(datagram)
		}
	}
	return len(p), nil
}

func (m *Machine) receives(a address) bool {
	_, ok := m.receivers.find(a)
	return ok
}

func (s *packets) receive(datagram parcel) {
	in := &s.incoming
	stranger := s.Remote != nil && s.Remote.String() != datagram.from.on(s.Local.Network()).String()
	if stranger || len(in.parcels) == maxDatagrams || in.size+len(datagram.data) > bufferSize {
		return
	}
	place := sort.Search(len(in.parcels), func(i int) bool { return in.parcels[i].due.After(datagram.due) })
	in.parcels = slices.Insert(in.parcels, place, datagram)
	in.size += len(datagram.data)
	s.Reading.Wake(nil)
}

func (s *packets) owner() *Process { return s.process }
func (s *packets) Close() error    { return s.CloseWith(s.release) }
func (s *packets) shut()           { _ = s.CloseLocked(s.release) }

func (s *packets) release() error {
	delete(s.process.receivers, s.address)
	delete(s.process.network.sockets, s.id)
	s.incoming = transit{}
	return nil
}

// dialed is a datagram socket that has one peer.
type dialed struct{ *packets }

func (p *Process) dialPackets(network string, to address) (poll.Stream, error) {
	var from address
	if !isUnix(network) {
		from.ip = loopback
	}
	p.network.mu.Lock()
	_, to = p.route(to, (*Machine).receives) // answers come from that address
	p.network.mu.Unlock()
	s, err := p.bindPackets(network, from, to.on(network))
	return dialed{s}, err
}

func (s dialed) Read(f *sched.Fiber, p []byte) (int, error) {
	n, _, err := s.ReadFrom(f, p)
	return n, err
}

func (s dialed) AwaitInput(*sched.Fiber, func(*loop.Loop)) bool  { return false }
func (s dialed) WriteSome(f *sched.Fiber, p []byte) (int, error) { return s.WriteTo(f, p, s.Remote) }
func (s dialed) TryWrite(f *sched.Fiber, p []byte) (int, error)  { return s.WriteSome(f, p) }
func (s dialed) CloseWrite(*sched.Fiber) error                   { return errors.ErrUnsupported }
