package poll

import (
	"net"
	"os"
	"slices"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/brew/brew/internal/sched"
)

// A socket is a descriptor in non-blocking mode.
//
// Every system call on it is made with mu held. None of them waits, and so a
// Close cannot recycle the number in mid-call, nor can an edge slip in between a
// failed attempt and the wait that follows.
//
// It belongs to no worker. A fiber that must wait has its own worker watch the
// socket, and so never depends on another, which may be busy or gone.
type socket struct {
	Endpoint
	mu      sync.Mutex
	fd      int
	watches []*watch

	// drained is set while a read would certainly find nothing.
	drained bool
	// shortReadDrains says that a read which does not fill its buffer has taken
	// all there is. That holds for TCP until the peer closes or sends urgent data.
	shortReadDrains bool
}

// A watch is a poller that has the socket, and how many of its fibers wait.
type watch struct {
	poller  *poller
	waiting int
}

func (s *socket) init(fd int, local, remote net.Addr) {
	s.Endpoint = Endpoint{Mu: &s.mu, Local: local, Remote: remote}
	s.fd = fd
}

// takeOver gives s a descriptor of its own for a socket of package net, which
// the caller then closes.
func (s *socket) takeOver(from syscall.Conn, local, remote net.Addr) error {
	raw, err := from.SyscallConn()
	if err != nil {
		return err
	}
	var dupErr error
	err = raw.Control(func(original uintptr) {
		var fd int
		fd, dupErr = unix.FcntlInt(original, unix.F_DUPFD_CLOEXEC, 0)
		s.init(fd, local, remote)
	})
	if err != nil {
		return err
	}
	return os.NewSyscallError("fcntl", dupErr)
}

// Close closes the descriptor, and wakes those who wait on it.
func (s *socket) Close() error { return s.CloseWith(s.release) }

func (s *socket) release() error {
	for _, w := range s.watches {
		w.poller.forget(s)
	}
	s.watches = nil
	return os.NewSyscallError("close", unix.Close(s.fd))
}

// notify passes on an edge that the poller of worker has seen.
func (s *socket) notify(events uint32, worker *sched.Worker) {
	const (
		broken   = unix.EPOLLHUP | unix.EPOLLERR
		boundary = unix.EPOLLRDHUP | unix.EPOLLPRI | broken
	)
	s.mu.Lock()
	defer s.mu.Unlock()
	if events&boundary != 0 {
		s.shortReadDrains = false
	}
	if events&(unix.EPOLLIN|boundary) != 0 {
		s.drained = false
		s.Reading.Wake(worker)
	}
	if events&(unix.EPOLLOUT|broken) != 0 {
		s.Writing.Wake(worker)
	}
}

// await is [Endpoint.Wait] for the next edge.
func (s *socket) await(f *sched.Fiber, side *Side, op string, until time.Time) error {
	w, err := s.watchFrom(f)
	if err != nil {
		return err
	}
	w.waiting++
	defer func() { w.waiting-- }()
	s.Wait(f, side, op, until)
	return nil
}

// watchFrom makes sure that f's worker watches s.
func (s *socket) watchFrom(f *sched.Fiber) (*watch, error) {
	for _, w := range s.watches {
		if w.poller.worker == f.Worker() {
			return w, nil
		}
	}
	return s.addWatch(f)
}

// addWatch also drops the workers that s has been handed on from.
func (s *socket) addWatch(f *sched.Fiber) (*watch, error) {
	p, err := pollerOf(f)
	if err != nil {
		return nil, err
	}
	if err := p.add(s); err != nil {
		return nil, err
	}
	s.watches = slices.DeleteFunc(s.watches, func(w *watch) bool {
		if w.waiting == 0 {
			w.poller.remove(s)
		}
		return w.waiting == 0
	})
	w := &watch{poller: p}
	s.watches = append(s.watches, w)
	return w, nil
}

// retry calls attempt, the system call called name, until it would not block.
func (s *socket) retry(f *sched.Fiber, side *Side, op, name string, attempt func() error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for {
		if err := s.Check(side); err != nil {
			return err
		}
		if err := attempt(); err != unix.EAGAIN { //nolint:errorlint // a bare errno
			return os.NewSyscallError(name, err)
		}
		if err := s.await(f, side, op, time.Time{}); err != nil {
			return err
		}
	}
}
