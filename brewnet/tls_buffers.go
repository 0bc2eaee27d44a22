package brewnet

import (
	"errors"
	"io"
	"net"
	"sync"
	"time"

	"github.com/brew/brew/internal/poll"
	"github.com/brew/brew/internal/sched"
)

// An inputBuffer takes one read of a socket. It has room for two full records.
type inputBuffer [32 << 10]byte

var inputBuffers = sync.Pool{New: func() any { return new(inputBuffer) }}

// errNoInput tells crypto/tls that it has had all the input so far. It is a
// temporary [net.Error], the only kind after which a tls.Conn can go on reading.
var errNoInput net.Error = noInput{}

type noInput struct{}

func (noInput) Error() string   { return "no input yet" }
func (noInput) Timeout() bool   { return false }
func (noInput) Temporary() bool { return true }

// tlsBuffers is the [net.Conn] under a tls.Conn: the ciphertext on its way from and
// to a socket.
type tlsBuffers struct {
	socket     poll.Transport
	handshaker *sched.Fiber // during the handshake, which cannot be left and resumed

	// The one reader's own.
	in     []byte       // not yet given to crypto/tls
	buffer *inputBuffer // that in is part of; nil while in is empty
	ended  bool

	// Reader and writer both add to the output, perhaps on different workers.
	mu       sync.Mutex
	out      byteQueue
	flushing bool // the writer is sending out, and may be parked
}

// fill parks f until there is input, or its end. It takes a buffer only then.
func (b *tlsBuffers) fill(f *sched.Fiber) error {
	b.socket.AwaitInput(f, nil)
	b.buffer = inputBuffers.Get().(*inputBuffer)
	defer b.releaseIfEmpty()
	n, err := b.socket.Read(f, b.buffer[:])
	b.in = b.buffer[:n]
	if errors.Is(err, io.EOF) {
		b.ended = true // crypto/tls knows whether that cuts a record short
		return nil
	}
	return err
}

func (b *tlsBuffers) releaseIfEmpty() {
	if len(b.in) == 0 {
		inputBuffers.Put(b.buffer)
		b.in, b.buffer = nil, nil
	}
}

// flush parks f until the output has been sent. Only the writer calls it.
func (b *tlsBuffers) flush(f *sched.Fiber) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.flushing = true
	defer func() { b.flushing = false }()
	for b.out.len() > 0 {
		n, err := b.writeUnlocked(f, b.out.bytes())
		b.out.drop(n)
		if err != nil {
			return err
		}
	}
	return nil
}

func (b *tlsBuffers) writeUnlocked(f *sched.Fiber, p []byte) (int, error) {
	b.mu.Unlock()
	defer b.mu.Lock()
	return b.socket.WriteSome(f, p)
}

// tryFlush sends as much of the output as there is room for, unless the writer is
// at it. It returns how much is left.
func (b *tlsBuffers) tryFlush(f *sched.Fiber) (unsent int, err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for b.out.len() > 0 && !b.flushing && err == nil {
		var n int
		n, err = b.socket.TryWrite(f, b.out.bytes())
		b.out.drop(n)
	}
	if errors.Is(err, poll.ErrWouldBlock) {
		err = nil
	}
	return b.out.len(), err
}

func (b *tlsBuffers) unsent() int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.out.len()
}

// close closes the socket, after as much of the output as there is room for.
func (b *tlsBuffers) close() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.flushing {
		return b.socket.Close()
	}
	return b.socket.CloseAfter(b.out.bytes())
}

// Read gives crypto/tls the input that has been received.
func (b *tlsBuffers) Read(p []byte) (int, error) {
	if f := b.handshaker; f != nil && len(b.in) == 0 && !b.ended {
		if err := b.flush(f); err != nil {
			return 0, err
		}
		if err := b.fill(f); err != nil {
			return 0, err
		}
	}
	switch {
	case len(b.in) > 0:
		n := copy(p, b.in)
		b.in = b.in[n:]
		b.releaseIfEmpty()
		return n, nil
	case b.ended:
		return 0, io.EOF
	}
	return 0, errNoInput
}

// Write takes the output of crypto/tls.
func (b *tlsBuffers) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.out.push(p)
	return len(p), nil
}

func (b *tlsBuffers) LocalAddr() net.Addr  { return b.socket.LocalAddr() }
func (b *tlsBuffers) RemoteAddr() net.Addr { return b.socket.RemoteAddr() }
func (b *tlsBuffers) Close() error         { return b.socket.Close() }

// Memory needs no deadlines. The user's go straight to the socket.

func (b *tlsBuffers) SetDeadline(time.Time) error      { return nil }
func (b *tlsBuffers) SetReadDeadline(time.Time) error  { return nil }
func (b *tlsBuffers) SetWriteDeadline(time.Time) error { return nil }
