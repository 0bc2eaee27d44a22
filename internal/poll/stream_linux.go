package poll

import (
	"io"
	"net"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/brew/brew/internal/sched"
)

// A stream is a connected socket.
type stream struct {
	socket
	datagrams bool // an empty read is an empty message, not the end
}

// TakeStream takes over a connection of package net, which it closes.
func TakeStream(c net.Conn) (Stream, error) {
	defer c.Close()
	s := new(stream)
	if err := s.takeOver(c.(syscall.Conn), c.LocalAddr(), c.RemoteAddr()); err != nil {
		return nil, err
	}
	s.classify()
	return s, nil
}

func (s *stream) classify() {
	network := s.Remote.Network()
	s.shortReadDrains = network == "tcp"
	s.datagrams = network == "udp" || network == "unixgram"
}

// Read implements [Stream]. After a short read it waits for the next edge, which
// saves a server the system call that would only find nothing.
func (s *stream) Read(f *sched.Fiber, p []byte) (n int, err error) {
	err = s.retry(f, &s.Reading, OpRead, "read", func() (err error) {
		switch {
		case len(p) == 0:
			return nil
		case s.drained:
			return unix.EAGAIN
		}
		n, err = receive(s.fd, p)
		s.drained = s.shortReadDrains && 0 < n && n < len(p)
		return err
	})
	switch {
	case err != nil:
		return 0, err
	case n == 0 && len(p) > 0 && !s.datagrams:
		return 0, io.EOF
	}
	return n, nil
}

// AwaitInput implements [Stream]. It never parks.
func (s *stream) AwaitInput(f *sched.Fiber, later func(*sched.Worker)) (postponed bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.Check(&s.Reading) != nil || !s.drained && readable(s.fd) || s.watchFrom(f) != nil {
		return false
	}
	s.Reading.later = later
	if deadline := s.Reading.deadline; !deadline.IsZero() {
		timer := time.AfterFunc(time.Until(deadline), func() { s.notify(unix.EPOLLIN, nil) })
		s.Reading.later = func(from *sched.Worker) {
			timer.Stop()
			later(from)
		}
	}
	return true
}

// WriteSome implements [Stream].
func (s *stream) WriteSome(f *sched.Fiber, p []byte) (n int, err error) {
	err = s.retry(f, &s.Writing, OpWrite, "write", func() (err error) {
		n, err = send(s.fd, p)
		return err
	})
	return max(n, 0), err
}

// CloseWrite implements [Stream].
func (s *stream) CloseWrite(*sched.Fiber) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.Closed() {
		return net.ErrClosed
	}
	return os.NewSyscallError("shutdown", unix.Shutdown(s.fd, unix.SHUT_WR))
}
