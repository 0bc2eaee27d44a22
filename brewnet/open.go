package brewnet

import (
	"context"
	"net"
	"slices"

	"github.com/brew/brew"
	"github.com/brew/brew/internal/memnet"
	"github.com/brew/brew/internal/poll"
	"github.com/brew/brew/internal/sched"
)

var (
	streamNetworks = []string{"tcp", "tcp4", "tcp6", "unix"}
	packetNetworks = []string{"udp", "udp4", "udp6", "unixgram"}
	allNetworks    = slices.Concat(streamNetworks, packetNetworks)
)

// Listen listens for connections. The network is "tcp", "tcp4", "tcp6" or "unix",
// and the address is as for [net.Listen]. A host name is looked up off the worker.
func Listen(f *brew.Fiber, network, address string) (*Listener, error) {
	acceptor, err := listening.open(f, network, address)
	if err != nil {
		return nil, err
	}
	return newListener(f, acceptor), nil
}

// Dial connects to an address as for [net.Dial], on any network that [Listen] or
// [ListenPacket] takes. A host name is looked up off the worker. To bound the
// wait, use [brew.Timeout].
func Dial(f *brew.Fiber, network, address string) (*Conn, error) {
	stream, err := dialing.open(f, network, address)
	if err != nil {
		return nil, err
	}
	return ownConn(f, stream), nil
}

// ListenPacket opens a socket for datagrams. The network is "udp", "udp4", "udp6"
// or "unixgram", and the address is as for [net.ListenPacket].
func ListenPacket(f *brew.Fiber, network, address string) (*PacketConn, error) {
	packets, err := listeningForPackets.open(f, network, address)
	if err != nil {
		return nil, err
	}
	c := &PacketConn{packets: packets}
	c.cleanup = closeWhenUnreachable(f, c, packets)
	return c, nil
}

// An opener is one way to open a socket: first as an N of package net, which
// knows about names, address families and options, and then as an S for fibers.
type opener[N, S any] struct {
	name     string // for traces
	op       string // for errors
	networks []string
	system   func(ctx context.Context, network, address string) (N, error)
	take     func(N) (S, error)
	simulate func(p *memnet.Process, f *sched.Fiber, network, address string) (S, error)
}

var (
	listening = opener[net.Listener, poll.Acceptor]{
		name: "Listen", op: "listen", networks: streamNetworks,
		system: listenPlainly, take: takeAcceptor, simulate: (*memnet.Process).Listen,
	}
	dialing = opener[net.Conn, poll.Stream]{
		name: "Dial", op: "dial", networks: allNetworks,
		system: dialPlainly, take: takeStream, simulate: (*memnet.Process).Dial,
	}
	listeningForPackets = opener[net.PacketConn, poll.Packets]{
		name: "ListenPacket", op: "listen", networks: packetNetworks,
		system: new(net.ListenConfig).ListenPacket, take: takePackets, simulate: (*memnet.Process).ListenPacket,
	}
)

// listenPlainly leaves out Multipath TCP, of which the poller cannot assume that
// a short read has taken everything.
func listenPlainly(ctx context.Context, network, address string) (net.Listener, error) {
	var config net.ListenConfig
	config.SetMultipathTCP(false)
	return config.Listen(ctx, network, address)
}

// dialPlainly leaves it out too, whatever GODEBUG says.
func dialPlainly(ctx context.Context, network, address string) (net.Conn, error) {
	var dialer net.Dialer
	dialer.SetMultipathTCP(false)
	return dialer.DialContext(ctx, network, address)
}

func (o *opener[N, S]) open(f *brew.Fiber, network, address string) (socket S, err error) {
	core(f).Checkpoint(o.name)
	simulator, simulated := core(f).Driver().(memnet.Simulator)
	switch {
	case !slices.Contains(o.networks, network):
		err = net.UnknownNetworkError(network)
	case simulated:
		socket, err = o.simulate(simulator.Sockets(core(f)), core(f), network, address)
	default:
		socket, err = o.openReal(core(f), network, address)
	}
	if err != nil {
		err = describe(err, net.OpError{Op: o.op, Net: network})
	}
	return socket, err
}

func (o *opener[N, S]) openReal(f *sched.Fiber, network, address string) (socket S, err error) {
	if err := poll.RefuseBubble(f.Loop()); err != nil {
		return socket, err
	}
	err = offload(f, o.name, func(ctx context.Context) error {
		opened, err := o.system(ctx, network, address)
		if err == nil {
			socket, err = o.take(opened)
		}
		return err
	})
	return socket, err
}

func core(f *brew.Fiber) *sched.Fiber { return (*sched.Fiber)(f) }
