package memnet

import (
	"net"
	"os"
	"strings"
	"syscall"
	"time"

	"github.com/brew/brew/internal/poll"
	"github.com/brew/brew/internal/sched"
)

type listener struct {
	poll.Endpoint
	network *Network
	address address
	backlog []*conn
}

// Listen listens for streams.
func (n *Network) Listen(_ *sched.Fiber, network, text string) (poll.Acceptor, error) {
	at, err := n.resolve(network, text)
	if err != nil {
		return nil, err
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	if at, err = n.listeners.vacancy(n, network, at); err != nil {
		return nil, &net.OpError{Op: "listen", Net: network, Addr: at.on(network), Err: err}
	}
	l := &listener{Endpoint: poll.Endpoint{Mu: &n.mu, Local: at.on(network)}, network: n, address: at}
	n.listeners[at] = l
	return l, nil
}

// Dial connects to a listener, or opens a socket that sends datagrams to one peer.
func (n *Network) Dial(f *sched.Fiber, network, text string) (poll.Stream, error) {
	to, err := n.resolve(network, text)
	if err != nil {
		return nil, err
	}
	to = to.specific()
	if strings.HasPrefix(network, "udp") || network == "unixgram" {
		return n.dialPackets(network, to)
	}
	remote := to.on(network)
	f.UnwindIfCanceled() // a real dial always parks
	f.Sleep(n.delay(f, "a dial", remote))
	refused := n.refuses(f, remote)

	n.mu.Lock()
	defer n.mu.Unlock()
	l, ok := n.listeners.find(to)
	if refused || !ok {
		err := os.NewSyscallError("connect", syscall.ECONNREFUSED)
		return nil, &net.OpError{Op: "dial", Net: network, Addr: remote, Err: err}
	}
	client, server := n.connect(address{ip: loopback, port: n.nextPort()}.on(network), remote)
	l.backlog = append(l.backlog, server)
	l.Reading.Wake(nil)
	return client, nil
}

func (l *listener) Accept(f *sched.Fiber) (poll.Stream, error) {
	l.Mu.Lock()
	defer l.Mu.Unlock()
	for !l.Closed() {
		if len(l.backlog) > 0 {
			c := l.backlog[0]
			l.backlog[0] = nil
			l.backlog = l.backlog[1:]
			return c, nil
		}
		l.Wait(f, &l.Reading, poll.OpAccept, time.Time{})
	}
	return nil, net.ErrClosed
}

func (l *listener) Close() error {
	return l.CloseWith(func() error {
		delete(l.network.listeners, l.address)
		for _, c := range l.backlog {
			c.reset()
		}
		l.backlog = nil
		return nil
	})
}
