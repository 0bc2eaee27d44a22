package memnet

import (
	"net"
	"time"

	"github.com/brew/brew/internal/poll"
	"github.com/brew/brew/internal/sched"
)

type listener struct {
	poll.Endpoint
	process *Process
	id      int
	address address
	backlog []*conn
}

// Listen listens for streams.
func (p *Process) Listen(f *sched.Fiber, network, text string) (poll.Acceptor, error) {
	n := p.network
	return open(n, f, "Listen", true, func() (poll.Acceptor, error) {
		at, err := n.resolve(network, text)
		if err != nil {
			return nil, err
		}
		n.mu.Lock()
		defer n.mu.Unlock()
		if at, err = bind(p, p.listeners, network, at); err != nil {
			return nil, &net.OpError{Op: "listen", Net: network, Addr: at.on(network), Err: err}
		}
		l := &listener{Endpoint: poll.Endpoint{Mu: &n.mu, Local: at.on(network)}, process: p, address: at}
		l.id = n.register(l)
		p.listeners[at] = l
		return l, nil
	})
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

func (l *listener) owner() *Process { return l.process }
func (l *listener) Close() error    { return l.CloseWith(l.release) }
func (l *listener) shut()           { _ = l.CloseLocked(l.release) }

func (l *listener) release() error {
	delete(l.process.listeners, l.address)
	delete(l.process.network.sockets, l.id)
	for _, c := range l.backlog {
		c.reset()
		c.shut()
	}
	l.backlog = nil
	return nil
}
