package poll

import (
	"cmp"
	"errors"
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
	file      os.FileInfo // of a Unix socket, to remove on Close
	accepting []*poller   // one for each Accept under way, oldest first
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
			a.file, _ = os.Lstat(name) // if it is gone already, there is nothing to remove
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
		if a.file != nil {
			a.removeFile()
		}
		return a.release()
	})
}

// removeFile spares the file of a later listener that has taken over the name.
// That matters most when the garbage collector closes a, at a time of its own.
func (a *acceptor) removeFile() {
	name := a.Local.String()
	if current, err := os.Lstat(name); err == nil && os.SameFile(current, a.file) {
		os.Remove(name)
	}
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
	var (
		accepted  Stream
		waited    bool
		holdUntil time.Time
	)
	ended := a.Retry(f, &a.Reading, OpAccept, func(last bool) (done bool, again time.Time) {
		// Every worker that waits hears of a connection, and the same one would
		// always be first. So all but the least busy hold back for a moment.
		if waited && !last && a.leastBusy() != p {
			if holdUntil.IsZero() {
				holdUntil = time.Now().Add(patience)
			}
			if time.Now().Before(holdUntil) {
				return false, holdUntil
			}
		}
		if accepted, err = a.tryAccept(); accepted == nil && err == nil {
			err = a.watchFrom(f)
		}
		waited, holdUntil = true, time.Time{}
		return accepted != nil || err != nil, time.Time{}
	})
	return accepted, cmp.Or(ended, err)
}

// tryAccept returns neither a connection nor an error if the backlog is empty.
func (a *acceptor) tryAccept() (Stream, error) {
	for {
		fd, peer, err := syscall.Accept4(a.fd, unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC)
		switch {
		case err == nil:
			return a.connection(fd, peer), nil
		case errors.Is(err, unix.EINTR), errors.Is(err, unix.ECONNABORTED): // the latter was reset in the backlog
		case errors.Is(err, unix.EAGAIN):
			return nil, nil
		default:
			return nil, os.NewSyscallError("accept4", err)
		}
	}
}

// leastBusy prefers, among equals, the one that has waited longest.
func (a *acceptor) leastBusy() *poller {
	return slices.MinFunc(a.accepting, func(p, q *poller) int { return cmp.Compare(p.load(), q.load()) })
}

func (a *acceptor) connection(fd int, peer syscall.Sockaddr) *stream {
	network, local := a.Local.Network(), a.Local
	if tcp, ok := local.(*net.TCPAddr); ok && tcp.IP.IsUnspecified() {
		if name, err := syscall.Getsockname(fd); err == nil {
			local = addrOf(network, name)
		}
	}
	s := new(stream)
	s.init(fd, local, addrOf(network, peer))
	s.classify()
	return s
}
