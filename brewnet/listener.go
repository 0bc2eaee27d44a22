package brewnet

import (
	"net"

	"github.com/brew/brew"
	"github.com/brew/brew/internal/poll"
)

// A Listener accepts connections. Several fibers may accept from it at once, on
// any workers.
type Listener struct {
	acceptor poll.Acceptor
	closed   brew.Gate
}

// Accept parks the fiber until a connection comes. The caller must close it. A
// cancelled Accept leaves every connection for the next.
func (l *Listener) Accept(f *brew.Fiber) (*Conn, error) {
	core(f).Checkpoint(poll.OpAccept)
	stream, err := l.acceptor.Accept(core(f))
	if err != nil {
		return nil, failure("accept", l.Addr(), nil, err)
	}
	return &Conn{stream: stream}, nil
}

// Addr returns the address that l listens on.
func (l *Listener) Addr() net.Addr { return l.acceptor.LocalAddr() }

// Close stops listening, and leaves accepted connections open. It never waits,
// and may be called from anywhere. A parked Accept, and every later one, gives an
// error that matches [net.ErrClosed].
func (l *Listener) Close() error {
	defer l.closed.Open()
	return failure("close", l.Addr(), nil, l.acceptor.Close())
}
