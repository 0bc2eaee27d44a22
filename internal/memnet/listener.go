package memnet

import (
	"context"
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
	return n.dial(f, network, text, func(to net.Addr) error {
		f.UnwindIfCanceled() // a real dial always parks
		f.Sleep(n.delay(f, "a dial", to))
		return nil
	})
}

// DialContext is [Network.Dial] for a plain goroutine.
func (n *Network) DialContext(ctx context.Context, network, text string) (poll.Stream, error) {
	n.admit(nil, Call{Op: "Dial " + text})
	return n.dial(nil, network, text, func(to net.Addr) error {
		n.mu.Lock()
		id := n.nextID()
		n.mu.Unlock()
		// A select on ctx itself would stop the clock if it came from outside the bubble.
		traveling, stop := context.WithTimeout(ctx, n.delay(nil, "a dial", to))
		defer stop()
		<-traveling.Done()
		n.admit(nil, Call{Socket: id, Op: "Dial"})
		return ctx.Err()
	})
}

// dial calls travel to let the time pass that it takes to reach a listener.
func (n *Network) dial(f *sched.Fiber, network, text string, travel func(to net.Addr) error) (poll.Stream, error) {
	to, err := n.resolve(network, text)
	if err != nil {
		return nil, err
	}
	to = to.specific()
	if strings.HasPrefix(network, "udp") || network == "unixgram" {
		return n.dialPackets(network, to)
	}
	remote := to.on(network)
	if err := travel(remote); err != nil {
		return nil, &net.OpError{Op: "dial", Net: network, Addr: remote, Err: err}
	}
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
	err := l.Retry(f, &l.Reading, poll.OpAccept, func(bool) (bool, time.Time) { return len(l.backlog) > 0, time.Time{} })
	if err != nil {
		return nil, err
	}
	c := l.backlog[0]
	l.backlog[0] = nil
	l.backlog = l.backlog[1:]
	return c, nil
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
