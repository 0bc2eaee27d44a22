package brewnet

// A tls.Conn holds its locks while it reads and writes. A fiber that parked in
// there would block the worker as soon as another fiber wanted the same lock. So
// after the handshake crypto/tls sees only memory, and all parking is done outside
// it:
//
//	Read   socket -> tlsBuffers.in  -> tls.Conn -> p
//	Write  p -> tls.Conn -> tlsBuffers.out -> socket
//
// When the input runs out, crypto/tls gets a temporary error, which it survives.
// An idle connection has no buffer of this file, and no frame of crypto/tls on its
// stack.

import (
	"crypto/tls"
	"errors"
	"net"
	"os"
	"syscall"

	"github.com/brew/brew/internal/event"
	"github.com/brew/brew/internal/loop"
	"github.com/brew/brew/internal/poll"
	"github.com/brew/brew/internal/sched"
)

const (
	// sealSize is how much of a write is encrypted at a time.
	sealSize = 64 << 10

	// maxUnsent bounds the output, to which a peer adds by asking for key updates.
	maxUnsent = 4 * sealSize
)

var errUnreadUpdates = errors.New("the peer keeps asking for TLS key updates, and does not read the answers")

// A tlsStream is a [poll.Stream] that encrypts another.
type tlsStream struct {
	poll.Transport
	tls     *tls.Conn
	buffers tlsBuffers

	reading event.Permits // guards the input, and these:
	peeked  []byte        // plaintext that AwaitInput has taken from crypto/tls
	readErr error         // for good

	// The one writer's own.
	sealed   int   // how many bytes of the current write are in the output
	writeErr error // for good
}

// startTLS shakes hands over plain, on the side that tls.Client or tls.Server
// takes. It closes plain unless that succeeds.
func startTLS(f *sched.Fiber, plain poll.Transport, side func(net.Conn, *tls.Config) *tls.Conn, config *tls.Config) (poll.Stream, error) {
	s := &tlsStream{Transport: plain}
	s.reading.Init(1)
	s.buffers.socket = plain
	s.tls = side(&s.buffers, config)
	succeeded := false
	defer func() {
		if !succeeded {
			_ = s.buffers.close() // sends the alert that tells the peer why
		}
	}()

	// Nobody else has the connection yet, so f may park under its locks.
	s.buffers.handshaker = f
	err := s.tls.HandshakeContext(f.Values())
	s.buffers.handshaker = nil
	if err == nil {
		err = s.buffers.flush(f)
	}
	if err != nil {
		return nil, err
	}
	succeeded = true
	return s, nil
}

func (s *tlsStream) Read(f *sched.Fiber, p []byte) (int, error) {
	if len(p) == 0 {
		return 0, nil
	}
	s.reading.Acquire(f, poll.OpRead)
	defer s.reading.Release(f.Loop())
	for {
		if n, err := s.decrypt(f, p); n > 0 || err != nil {
			return n, err
		}
		if err := s.buffers.fill(f); err != nil {
			return 0, err
		}
	}
}

// decrypt reads what has been received already. It gives neither bytes nor an
// error if more must come first.
func (s *tlsStream) decrypt(f *sched.Fiber, p []byte) (int, error) {
	if s.peeked != nil {
		n := copy(p, s.peeked)
		s.peeked = nil
		return n, nil
	}
	if s.readErr != nil {
		return 0, s.readErr
	}
	n, err := s.tls.Read(p)
	if err != errNoInput { //nolint:errorlint // crypto/tls passes it on as it is
		s.readErr = err
	}
	// Reading can cause output: an alert, or the answer to a key update.
	if unsent, _ := s.buffers.tryFlush(f); unsent > maxUnsent { // a write meets the same error
		s.readErr = errUnreadUpdates
	}
	if n > 0 {
		return n, nil
	}
	return 0, s.readErr
}

// AwaitInput looks in crypto/tls first, which tells of input only by giving it.
func (s *tlsStream) AwaitInput(f *sched.Fiber, later func(*loop.Loop)) (postponed bool) {
	if !s.reading.TryAcquire() {
		return false
	}
	defer s.reading.Release(f.Loop())
	first := make([]byte, 1)
	n, err := s.decrypt(f, first)
	if n > 0 {
		s.peeked = first
	}
	return n == 0 && err == nil && s.Transport.AwaitInput(f, later)
}

func (s *tlsStream) WriteSome(f *sched.Fiber, p []byte) (int, error) {
	if err := s.seal(p); err != nil {
		return 0, err
	}
	s.writeErr = errTorn // stands if flush unwinds
	s.writeErr = s.buffers.flush(f)
	return s.finishWrite()
}

func (s *tlsStream) TryWrite(f *sched.Fiber, p []byte) (int, error) {
	if err := s.seal(p); err != nil {
		return 0, err
	}
	unsent, err := s.buffers.tryFlush(f)
	if unsent > 0 && err == nil {
		return 0, poll.ErrWouldBlock
	}
	s.writeErr = err
	return s.finishWrite()
}

// seal encrypts the start of p, unless an earlier TryWrite has. That cannot be
// taken back, so from here on any failure is for good.
func (s *tlsStream) seal(p []byte) (err error) {
	if err := s.CheckWrite(); err != nil {
		return err
	}
	if s.writeErr == nil && s.sealed == 0 {
		s.sealed, s.writeErr = s.tls.Write(p[:min(len(p), sealSize)])
	}
	return s.writeErr
}

func (s *tlsStream) finishWrite() (n int, err error) {
	if s.writeErr != nil {
		return 0, s.writeErr
	}
	n, s.sealed = s.sealed, 0
	return n, nil
}

// CloseWrite sends the closing alert of TLS. After half a record there is no place
// for one, so it then shuts the socket's own direction.
func (s *tlsStream) CloseWrite(f *sched.Fiber) error {
	if s.writeErr != nil || s.sealed > 0 {
		return s.Transport.CloseWrite(f)
	}
	if err := s.CheckWrite(); err != nil {
		return err
	}
	s.writeErr = os.NewSyscallError("write", syscall.EPIPE)
	if err := s.tls.CloseWrite(); err != nil {
		return err
	}
	return s.buffers.flush(f)
}

// Close sends the closing alert if the socket has room for it. The alert says that
// the output is complete, so none follows a write that has not finished.
func (s *tlsStream) Close() error {
	if s.buffers.unsent() > 0 {
		return s.Transport.Close()
	}
	_ = s.tls.CloseWrite() // it writes to memory
	return s.buffers.close()
}
