package brewnet

import (
	"net"
	"runtime"

	"github.com/brew/brew"
	"github.com/brew/brew/internal/poll"
)

// A Listener accepts connections. Several fibers may accept from it at once, on
// any workers.
type Listener struct {
	acceptor poll.Acceptor
	cleanup  runtime.Cleanup
	closed   brew.Gate
}

func newListener(f *brew.Fiber, acceptor poll.Acceptor) *Listener {
	l := &Listener{acceptor: acceptor}
	l.cleanup = closeWhenUnreachable(f, l, acceptor)
	return l
}

// Accept parks the fiber until a connection comes. The caller must close the
// connection. A cancelled Accept loses none: the next Accept gets it.
func (l *Listener) Accept(f *brew.Fiber) (*Conn, error) {
	defer runtime.KeepAlive(l)
	core(f).CheckpointForInput(poll.OpAccept)
	stream, err := l.acceptor.Accept(core(f))
	if err != nil {
		return nil, failure("accept", l.Addr(), nil, err)
	}
	return ownConn(f, stream), nil
}

// Addr returns the address that l listens on.
func (l *Listener) Addr() net.Addr { return l.acceptor.LocalAddr() }

// Close stops listening, and leaves accepted connections open. It never waits,
// and any goroutine may call it. A parked Accept, and every later one, gives an
// error that matches [net.ErrClosed].
func (l *Listener) Close() error {
	defer l.closed.Open()
	l.cleanup.Stop()
	return failure("close", l.Addr(), nil, l.acceptor.Close())
}
