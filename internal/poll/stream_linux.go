package poll

import (
	"io"
	"net"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/brew/brew/internal/loop"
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
	err = s.call(f, &s.Reading, OpRead, "read", func(last bool) (err error) {
		switch {
		case len(p) == 0:
			return nil
		case s.input == inputDrained && !last:
			return unix.EAGAIN
		}
		n, err = receive(s.fd, p)
		s.input = inputUnknown
		if err == unix.EAGAIN || s.shortReadDrains && 0 < n && n < len(p) { //nolint:errorlint // a bare errno
			s.input = inputDrained
		}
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

// AwaitInput implements [Stream].
func (s *stream) AwaitInput(f *sched.Fiber, later func(*loop.Loop)) (postponed bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	ready := func(last bool) (bool, time.Time) { return s.hasInput(last) || s.watchFrom(f) != nil, time.Time{} }
	if later == nil {
		_ = s.Retry(f, &s.Reading, OpRead, ready) // the Read that follows meets the same error
		return false
	}
	if s.Check(&s.Reading) != nil {
		return false
	}
	if now, _ := ready(false); now {
		return false
	}
	s.Reading.later = later
	if deadline := s.Reading.deadline; !deadline.IsZero() {
		timer := time.AfterFunc(time.Until(deadline), func() { s.notify(unix.EPOLLIN, nil) })
		s.Reading.later = func(from *loop.Loop) {
			timer.Stop()
			later(from)
		}
	}
	return true
}

// hasInput reports whether a read would probably not wait. It asks the kernel if
// it does not know, or for a last attempt.
func (s *stream) hasInput(last bool) bool {
	if s.input == inputUnknown || s.input == inputDrained && last {
		s.input = inputDrained
		if readable(s.fd) {
			s.input = inputAnnounced
		}
	}
	return s.input == inputAnnounced
}

// WriteSome implements [Stream].
func (s *stream) WriteSome(f *sched.Fiber, p []byte) (n int, err error) {
	err = s.call(f, &s.Writing, OpWrite, "write", func(bool) (err error) {
		n, err = send(s.fd, p)
		return err
	})
	return max(n, 0), err
}

// TryWrite implements [Stream].
func (s *stream) TryWrite(_ *sched.Fiber, p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.Check(&s.Writing); err != nil {
		return 0, err
	}
	switch n, err := send(s.fd, p); err {
	case nil:
		return n, nil
	case unix.EAGAIN, unix.EINTR: //nolint:errorlint // a bare errno
		return 0, ErrWouldBlock
	default:
		return 0, os.NewSyscallError("write", err)
	}
}

// CloseAfter implements [Transport].
func (s *stream) CloseAfter(last []byte) error {
	return s.CloseWith(func() error {
		if len(last) > 0 {
			_, _ = send(s.fd, last) // the peer may have left
		}
		return s.release()
	})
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
