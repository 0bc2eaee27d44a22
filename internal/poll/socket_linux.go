package poll

import (
	"net"
	"os"
	"slices"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/brew/brew/internal/loop"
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

	input inputState
	// wasFull is set once a write has had to wait.
	wasFull bool
	// shortReadDrains says that a read which does not fill its buffer has taken
	// all there is. That holds for TCP until the peer closes or sends urgent data.
	shortReadDrains bool
}

// An inputState is what a socket knows of its input without asking the kernel.
type inputState uint8

const (
	inputUnknown   inputState = iota
	inputDrained              // there was none, and an edge will announce more
	inputAnnounced            // an edge has come since the latest read
)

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
func (s *socket) notify(events uint32, worker *loop.Loop) {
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
		s.input = inputAnnounced
		s.Reading.Wake(worker)
	}
	if events&(unix.EPOLLOUT|broken) != 0 {
		s.Writing.Wake(worker)
	}
}

// interest returns what the pollers should report. Room is left out until a write
// has needed it, since a datagram socket announces it after every send.
func (s *socket) interest() unix.EpollEvent {
	event := unix.EpollEvent{Events: inputEvents, Fd: int32(s.fd)}
	if s.wasFull {
		event.Events |= unix.EPOLLOUT
	}
	return event
}

// watchForRoom has the pollers report room from now on.
func (s *socket) watchForRoom() {
	if !s.wasFull {
		s.wasFull = true
		for _, p := range s.pollers {
			p.update(s)
		}
	}
}

// watchFrom makes sure that f's worker watches s, so that f can wait for an edge.
func (s *socket) watchFrom(f *sched.Fiber) error {
	for _, p := range s.pollers {
		if p.worker == f.Loop() {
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

// call makes the system call called name until it would not block. See [Attempt]
// for last.
func (s *socket) call(f *sched.Fiber, side *Side, op, name string, try func(last bool) error) (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	ended := s.Retry(f, side, op, func(last bool) (done bool, _ time.Time) {
		for err = try(last); err == unix.EINTR; { //nolint:errorlint // a bare errno
			err = try(last)
		}
		if err != unix.EAGAIN { //nolint:errorlint // likewise
			err = os.NewSyscallError(name, err)
			return true, time.Time{}
		}
		if side == &s.Writing {
			s.watchForRoom()
		}
		err = s.watchFrom(f)
		return err != nil, time.Time{}
	})
	if ended != nil {
		return ended
	}
	return err
}
