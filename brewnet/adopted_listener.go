package brewnet

import (
	"context"
	"errors"
	"net"
	"time"

	"github.com/brew/brew/internal/poll"
	"github.com/brew/brew/internal/sched"
)

// closeTime is how long the Close of an unknown kind of listener gets before it is
// left to finish in the background. Most need microseconds, and their users expect
// the port to be free afterwards.
const closeTime = 10 * time.Millisecond

var errAcceptPanicked = errors.New("the adopted listener's Accept did not return; its panic has been logged")

// An adoptedAcceptor is a [net.Listener] as a [poll.Acceptor]. Many listeners take
// no deadline, so their Accept cannot be interrupted. Its fetchers are goroutines.
type adoptedAcceptor struct {
	backlog
	listener      net.Listener
	onVirtualTime bool
}

func adoptAcceptor(l net.Listener) *adoptedAcceptor {
	a := &adoptedAcceptor{listener: l}
	a.init(l.Addr())
	return a
}

func (a *adoptedAcceptor) Accept(f *sched.Fiber) (poll.Stream, error) {
	return a.accept(f, nil, func() { sched.StartJob(context.Background(), f, a.fetch).Abandon(nil) })
}

func (a *adoptedAcceptor) fetch(context.Context) (struct{}, error) {
	ft := fetcher{backlog: &a.backlog}
	defer ft.deliver()
	ft.err = errAcceptPanicked // stands only if it does
	var c net.Conn
	c, ft.err = a.listener.Accept()
	if secure, ok := c.(handshaker); ok && ft.err == nil {
		ctx, cancel := ft.beginHandshake(c.RemoteAddr())
		defer cancel()
		ft.err = handshakeOrClose(ctx, c, secure)
	}
	if ft.err == nil {
		ft.stream, ft.err = adoptStream(c)
	}
	return struct{}{}, nil
}

func (a *adoptedAcceptor) Close() error { return a.close(a.closeListener) }

func (a *adoptedAcceptor) closeListener() error {
	switch a.listener.(type) {
	case *net.TCPListener, *net.UnixListener:
		return a.listener.Close()
	}
	done := closeInBackground(a.listener.Close)
	if a.onVirtualTime {
		return nil
	}
	select {
	case err := <-done:
		return err
	case <-time.After(closeTime):
		return nil
	}
}
