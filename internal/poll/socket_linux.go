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
	mu        sync.Mutex
	fd        int
	pollers   []*poller  // that watch it
	onePoller [1]*poller // room for the usual number

	// drained is set while a read would certainly find nothing.
	drained bool
	// shortReadDrains says that a read which does not fill its buffer has taken
	// all there is. That holds for TCP until the peer closes or sends urgent data.
	shortReadDrains bool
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
	for _, p := range s.pollers {
		p.forget(s)
	}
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

// watchFrom makes sure that f's worker watches s, so that f can wait for an edge.
func (s *socket) watchFrom(f *sched.Fiber) error {
	for _, p := range s.pollers {
		if p.worker == f.Worker() {
			return nil
		}
	}
	return s.addPoller(f)
}

// addPoller also drops the pollers that s has been handed on from.
func (s *socket) addPoller(f *sched.Fiber) error {
	p, err := pollerOf(f)
	if err != nil {
		return err
	}
	if err := p.add(s); err != nil {
		return err
	}
	if s.Reading.line.Empty() && s.Writing.line.Empty() && s.Reading.later == nil {
		for _, former := range s.pollers {
			former.remove(s)
		}
		s.pollers = s.onePoller[:0]
	}
	s.pollers = append(slices.DeleteFunc(s.pollers, (*poller).closed), p)
	return nil
}

// retry calls attempt, the system call called name, until it would not block.
func (s *socket) retry(f *sched.Fiber, side *Side, op, name string, attempt func() error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for {
		if err := s.Check(side); err != nil {
			return err
		}
		switch err := attempt(); err {
		case unix.EINTR: //nolint:errorlint // a bare errno
		case unix.EAGAIN:
			if err := s.watchFrom(f); err != nil {
				return err
			}
			s.Wait(f, side, op, time.Time{})
		default:
			return os.NewSyscallError(name, err)
		}
	}
}
