package poll

import (
	"net"
	"os"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/brew/brew/internal/sched"
)

// packets is a socket for datagrams that is not connected.
type packets struct {
	socket
	family int
}

// TakePackets takes over a datagram socket of package net, which it closes.
func TakePackets(c net.PacketConn) (Packets, error) {
	defer c.Close()
	s := new(packets)
	err := s.takeOver(c.(syscall.Conn), c.LocalAddr(), nil)
	if err != nil {
		return nil, err
	}
	if s.family, err = unix.GetsockoptInt(s.fd, unix.SOL_SOCKET, unix.SO_DOMAIN); err != nil {
		s.Close()
		return nil, os.NewSyscallError("getsockopt", err)
	}
	return s, nil
}

// ReadFrom implements [Packets].
func (s *packets) ReadFrom(f *sched.Fiber, p []byte) (n int, from net.Addr, err error) {
	var peer syscall.Sockaddr
	err = s.call(f, &s.Reading, OpReadFrom, "recvfrom", func(bool) (err error) {
		n, peer, err = syscall.Recvfrom(s.fd, p, 0)
		return err
	})
	if err != nil {
		return 0, nil, err
	}
	return n, addrOf(s.Local.Network(), peer), nil
}

// WriteTo implements [Packets].
func (s *packets) WriteTo(f *sched.Fiber, p []byte, to net.Addr) (int, error) {
	peer, err := sockaddrOf(s.family, to)
	if err != nil {
		return 0, err
	}
	err = s.call(f, &s.Writing, OpWriteTo, "sendto", func(bool) error { return syscall.Sendto(s.fd, p, 0, peer) })
	if err != nil {
		return 0, err
	}
	return len(p), nil
}
