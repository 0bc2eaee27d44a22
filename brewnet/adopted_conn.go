package brewnet

import (
	"errors"
	"fmt"
	"net"

	"github.com/brew/brew/internal/loop"
	"github.com/brew/brew/internal/poll"
	"github.com/brew/brew/internal/sched"
)

// An adoptedStream is a [net.Conn] as a [poll.Stream].
type adoptedStream struct {
	adopted
	conn net.Conn
	torn bool // a TLS record may be half written; only the writer touches it
}

func adoptStream(c net.Conn) (poll.Stream, error) {
	s := &adoptedStream{conn: c}
	return s, s.init(c)
}

func (s *adoptedStream) RemoteAddr() net.Addr { return s.conn.RemoteAddr() }

func (s *adoptedStream) Read(f *sched.Fiber, p []byte) (int, error) {
	return s.call(f, &s.reading, poll.OpRead, func() (int, error) { return s.conn.Read(p) })
}

// AwaitInput does not wait: a net.Conn tells of input only by giving it.
func (s *adoptedStream) AwaitInput(*sched.Fiber, func(*loop.Loop)) bool { return false }

func (s *adoptedStream) WriteSome(f *sched.Fiber, p []byte) (int, error) {
	if s.torn && !s.isClosed() {
		return 0, errTorn
	}
	n, err := s.call(f, &s.writing, poll.OpWrite, func() (int, error) {
		_, s.torn = s.conn.(handshaker) // stands if the call unwinds
		return s.conn.Write(p)
	})
	s.torn = false
	return n, err
}

// TryWrite writes nothing: any call on a net.Conn may block.
func (s *adoptedStream) TryWrite(*sched.Fiber, []byte) (int, error) { return 0, poll.ErrWouldBlock }

func (s *adoptedStream) CloseWrite(f *sched.Fiber) error {
	half, ok := s.conn.(interface{ CloseWrite() error })
	if !ok {
		return fmt.Errorf("%w: a %T has no CloseWrite", errors.ErrUnsupported, s.conn)
	}
	_, err := s.call(f, &s.writing, poll.OpWrite, func() (int, error) { return 0, half.CloseWrite() })
	return err
}

// adoptedPackets is a [net.PacketConn] as [poll.Packets].
type adoptedPackets struct {
	adopted
	conn net.PacketConn
}

func adoptPackets(c net.PacketConn) (poll.Packets, error) {
	s := &adoptedPackets{conn: c}
	return s, s.init(c)
}

func (s *adoptedPackets) ReadFrom(f *sched.Fiber, p []byte) (n int, from net.Addr, err error) {
	n, err = s.call(f, &s.reading, poll.OpReadFrom, func() (n int, err error) {
		n, from, err = s.conn.ReadFrom(p)
		return n, err
	})
	return n, from, err
}

func (s *adoptedPackets) WriteTo(f *sched.Fiber, p []byte, to net.Addr) (int, error) {
	return s.call(f, &s.writing, poll.OpWriteTo, func() (int, error) { return s.conn.WriteTo(p, to) })
}
