package poll

import (
	"cmp"
	"net"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/brew/brew/internal/sched"
)

// patience is how long a worker leaves a new connection to a less busy one.
const patience = time.Millisecond

// tcpOptions are those that package net gives each connection it accepts. Here
// they are set once, on the listener, and connections inherit them.
var tcpOptions = []struct{ level, name, value int }{
	{unix.IPPROTO_TCP, unix.TCP_NODELAY, 1},
	{unix.SOL_SOCKET, unix.SO_KEEPALIVE, 1},
	{unix.IPPROTO_TCP, unix.TCP_KEEPIDLE, 15},
	{unix.IPPROTO_TCP, unix.TCP_KEEPINTVL, 15},
	{unix.IPPROTO_TCP, unix.TCP_KEEPCNT, 9},
}

// An acceptor is a listening socket. Several workers may accept from it.
type acceptor struct {
	socket
	path      string    // the file to remove on Close, if any
	accepting []*poller // one for each Accept under way, oldest first
}

// TakeAcceptor takes over a listener of package net, which it closes.
func TakeAcceptor(l net.Listener) (Acceptor, error) {
	defer l.Close()
	a := new(acceptor)
	if err := a.takeOver(l.(syscall.Conn), l.Addr(), nil); err != nil {
		return nil, err
	}
	if local, ok := l.(*net.UnixListener); ok {
		local.SetUnlinkOnClose(false)
		if name := l.Addr().String(); !strings.HasPrefix(name, "@") {
			a.path = name
		}
		return a, nil
	}
	for _, option := range tcpOptions {
		_ = unix.SetsockoptInt(a.fd, option.level, option.name, option.value) // as in package net, optional
	}
	return a, nil
}

// Close implements [Acceptor].
func (a *acceptor) Close() error {
	return a.CloseWith(func() error {
		if a.path != "" {
			os.Remove(a.path)
		}
		return a.release()
	})
}

// Accept implements [Acceptor].
func (a *acceptor) Accept(f *sched.Fiber) (Stream, error) {
	p, err := pollerOf(f)
	if err != nil {
		return nil, err
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.accepting = append(a.accepting, p)
	defer func() {
		i := slices.Index(a.accepting, p)
		a.accepting = slices.Delete(a.accepting, i, i+1)
	}()
	for !a.Closed() {
		fd, peer, err := unix.Accept4(a.fd, unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC)
		switch err {
		case nil:
			return a.connection(fd, peer), nil
		case unix.EINTR, unix.ECONNABORTED: // the latter was reset while in the backlog
		case unix.EAGAIN:
			if err := a.awaitTurn(f, p); err != nil {
				return nil, err
			}
		default:
			return nil, os.NewSyscallError("accept4", err)
		}
	}
	return nil, net.ErrClosed
}

// awaitTurn waits for a connection. Every worker that waits hears of it, and the
// same one would always be first, so all but the least busy hold back a moment.
func (a *acceptor) awaitTurn(f *sched.Fiber, p *poller) error {
	if err := a.watchFrom(f); err != nil {
		return err
	}
	a.Wait(f, &a.Reading, OpAccept, time.Time{})
	until := time.Now().Add(patience)
	for !a.Closed() && a.leastBusy() != p && time.Now().Before(until) {
		a.Wait(f, &a.Reading, OpAccept, until)
	}
	return nil
}

// leastBusy prefers, among equals, the one that has waited longest.
func (a *acceptor) leastBusy() *poller {
	return slices.MinFunc(a.accepting, func(p, q *poller) int { return cmp.Compare(p.load(), q.load()) })
}

func (a *acceptor) connection(fd int, peer unix.Sockaddr) *stream {
	network, local := a.Local.Network(), a.Local
	if tcp, ok := local.(*net.TCPAddr); ok && tcp.IP.IsUnspecified() {
		if name, err := unix.Getsockname(fd); err == nil {
			local = addrOf(network, name)
		}
	}
	s := new(stream)
	s.init(fd, local, addrOf(network, peer))
	s.classify()
	return s
}
