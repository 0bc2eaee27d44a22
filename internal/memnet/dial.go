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

const opDial = "Dial"

func isDatagram(network string) bool {
	return strings.HasPrefix(network, "udp") || network == "unixgram"
}

// Dial connects to a listener, or opens a socket that sends datagrams to one peer.
func (p *Process) Dial(f *sched.Fiber, network, text string) (poll.Stream, error) {
	n := p.network
	if isDatagram(network) {
		return open(n, f, opDial, true, func() (poll.Stream, error) { return p.dial(f, network, text, nil) })
	}
	// Other fibers run both before a real connection is made and before its dial returns.
	return open(n, f, opDial, false, func() (poll.Stream, error) {
		return p.dial(f, network, text, func(to address) error {
			n.schedule.Park(f, opDial, false)
			f.UnwindIfCanceled()
			f.Sleep(n.delay(f, "a dial", to.on(network)))
			n.mu.Lock()
			defer n.mu.Unlock()
			return n.dialers.Retry(f, &n.dialers.Writing, opDial, func(bool) (bool, time.Time) {
				return p.getsAnswer(to), time.Time{}
			})
		})
	})
}

// DialContext is [Process.Dial] for a plain goroutine.
func (p *Process) DialContext(ctx context.Context, network, text string) (poll.Stream, error) {
	n := p.network
	n.admit(nil, Call{Op: "Dial " + text})
	return p.dial(nil, network, text, func(to address) error {
		n.mu.Lock()
		id := n.nextID()
		n.mu.Unlock()
		// A select on ctx itself would stop the clock if it came from outside the bubble.
		dialing, giveUp := context.WithCancel(ctx)
		defer giveUp()
		traveling, stop := context.WithTimeout(dialing, n.delay(nil, "a dial", to.on(network)))
		defer stop()
		<-traveling.Done()
		for {
			n.admit(nil, Call{Socket: id, Op: opDial})
			changed := p.changeToAwait(to)
			if changed == nil || ctx.Err() != nil {
				return ctx.Err()
			}
			select {
			case <-changed:
			case <-dialing.Done():
			}
		}
	})
}

// changeToAwait returns nil if a dial would get an answer. Otherwise it returns a
// channel that is closed when that may have changed.
func (p *Process) changeToAwait(to address) <-chan struct{} {
	n := p.network
	n.mu.Lock()
	defer n.mu.Unlock()
	if p.getsAnswer(to) {
		return nil
	}
	if n.changed == nil {
		n.changed = make(chan struct{})
	}
	return n.changed
}

// getsAnswer reports whether a dial would end now, well or badly. The lock is held.
func (p *Process) getsAnswer(to address) bool {
	m, _ := p.route(to, (*Machine).listens)
	return p.ended || m == p.Machine || p.reaches(m) && !m.starting
}

func (m *Machine) listens(a address) bool {
	_, ok := m.listeners.find(a)
	return ok
}

// dial calls travel to let the time pass that it takes to get an answer.
func (p *Process) dial(f *sched.Fiber, network, text string, travel func(to address) error) (poll.Stream, error) {
	n := p.network
	to, err := n.resolve(network, text)
	if err != nil {
		return nil, err
	}
	to = to.specific()
	if isDatagram(network) {
		return p.dialPackets(network, to)
	}
	remote := to.on(network)
	failure := func(err error) error { return &net.OpError{Op: "dial", Net: network, Addr: remote, Err: err} }
	if err := travel(to); err != nil {
		return nil, failure(err)
	}
	refused := n.refuses(f, remote)

	n.mu.Lock()
	defer n.mu.Unlock()
	m, to := p.route(to, (*Machine).listens)
	l, ok := m.listeners.find(to)
	switch {
	case p.ended:
		return nil, failure(net.ErrClosed)
	case refused || !ok:
		return nil, failure(os.NewSyscallError("connect", syscall.ECONNREFUSED))
	}
	client := p.newConn(p.own(address{ip: loopback, port: n.nextPort()}).on(network), remote)
	server := l.process.newConn(remote, client.Local)
	client.peer = server
	server.peer = client
	l.backlog = append(l.backlog, server)
	l.Reading.Wake(nil)
	return client, nil
}

// open calls do to open a socket for f. A real socket is opened off the worker, so f
// first sees a pending cancel, and then parks.
func open[S any](n *Network, f *sched.Fiber, op string, tardy bool, do func() (S, error)) (S, error) {
	n.schedule.UnwindIfCanceled(f)
	socket, err := do()
	n.schedule.Park(f, op, tardy)
	if err != nil {
		n.schedule.UnwindIfCanceled(f)
	}
	return socket, err
}
