package brewnet

import (
	"cmp"
	"context"
	"net"
	"slices"
	"time"

	"github.com/brew/brew"
	"github.com/brew/brew/internal/memnet"
	"github.com/brew/brew/internal/poll"
	"github.com/brew/brew/internal/sched"
)

// StdListen returns an ordinary [net.Listener], for libraries such as net/http and
// gRPC. In production it is [net.Listen], with a host name looked up off the
// worker. Under package brewtest it listens on the simulated network, where [Dial]
// and [StdDialer] reach it.
//
// The listener and its connections block their caller, so use them from plain
// goroutines or in [brew.Blocking]. Fibers use [Listen].
func StdListen(f *brew.Fiber, network, address string) (net.Listener, error) {
	return listeningForGoroutines.open(f, network, address)
}

var listeningForGoroutines = opener[net.Listener, net.Listener]{
	name: "StdListen", op: "listen", networks: append([]string{"unixpacket"}, streamNetworks...),
	system: new(net.ListenConfig).Listen,
	take:   func(l net.Listener) (net.Listener, error) { return l, nil },
	simulate: func(p *memnet.Process, f *sched.Fiber, network, address string) (net.Listener, error) {
		acceptor, err := p.Listen(f, network, address)
		if err != nil {
			return nil, err
		}
		return stdListener{acceptor}, nil
	},
}

// StdDialer returns a function that dials ordinary connections, for a field such as
// the DialContext of [net/http.Transport]. In production it is that of a zero
// [net.Dialer]. Under package brewtest it dials on the simulated network.
//
// Any goroutine may call the function, even after f has ended. It blocks its
// caller, as do its connections. Fibers use [Dial].
func StdDialer(f *brew.Fiber) func(ctx context.Context, network, address string) (net.Conn, error) {
	core(f).Enter("StdDialer")
	simulator, simulated := core(f).Driver().(memnet.Simulator)
	if !simulated {
		return new(net.Dialer).DialContext
	}
	sockets := simulator.Sockets(core(f))
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		if !slices.Contains(allNetworks, network) {
			return nil, &net.OpError{Op: "dial", Net: network, Err: net.UnknownNetworkError(network)}
		}
		stream, err := sockets.DialContext(ctx, network, address)
		if err != nil {
			return nil, describe(err, net.OpError{Op: "dial", Net: network})
		}
		return newStdConn(stream), nil
	}
}

// A stdListener is a simulated listener for plain goroutines.
type stdListener struct{ acceptor poll.Acceptor }

func (l stdListener) Accept() (net.Conn, error) {
	stream, err := l.acceptor.Accept(nil)
	if err != nil {
		return nil, failure("accept", l.Addr(), nil, err)
	}
	return newStdConn(stream), nil
}

func (l stdListener) Addr() net.Addr { return l.acceptor.LocalAddr() }
func (l stdListener) Close() error   { return failure("close", l.Addr(), nil, l.acceptor.Close()) }

// A stdConn is a simulated connection for plain goroutines.
type stdConn struct {
	stream  poll.Stream
	writing chan struct{} // a lock; waiting for a sync.Mutex would stop the virtual clock
}

func newStdConn(stream poll.Stream) *stdConn {
	return &stdConn{stream: stream, writing: make(chan struct{}, 1)}
}

func (c *stdConn) Read(p []byte) (n int, err error) {
	if err = c.stream.CheckRead(); err == nil {
		n, err = c.stream.Read(nil, p)
	}
	return n, streamFailure("read", c.stream, err)
}

func (c *stdConn) Write(p []byte) (n int, err error) {
	c.writing <- struct{}{}
	defer func() { <-c.writing }()
	for {
		written, err := c.stream.WriteSome(nil, p[n:])
		if n += written; err != nil || n == len(p) {
			return n, streamFailure("write", c.stream, err)
		}
	}
}

// CloseWrite is that of [net.TCPConn], which net/http and proxies look for.
func (c *stdConn) CloseWrite() error {
	return streamFailure("close", c.stream, c.stream.CloseWrite(nil))
}

func (c *stdConn) Close() error         { return streamFailure("close", c.stream, c.stream.Close()) }
func (c *stdConn) LocalAddr() net.Addr  { return c.stream.LocalAddr() }
func (c *stdConn) RemoteAddr() net.Addr { return c.stream.RemoteAddr() }

func (c *stdConn) SetDeadline(t time.Time) error {
	return cmp.Or(c.SetReadDeadline(t), c.SetWriteDeadline(t))
}

func (c *stdConn) SetReadDeadline(t time.Time) error {
	return streamFailure("set", c.stream, c.stream.SetReadDeadline(t))
}

func (c *stdConn) SetWriteDeadline(t time.Time) error {
	return streamFailure("set", c.stream, c.stream.SetWriteDeadline(t))
}
