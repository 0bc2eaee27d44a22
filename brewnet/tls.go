package brewnet

import (
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"net"
	"slices"
	"sync/atomic"

	"github.com/brew/brew"
	"github.com/brew/brew/internal/poll"
	"github.com/brew/brew/internal/sched"
)

var (
	errNoCertificate = errors.New("the tls.Config has no certificate; set Certificates, GetCertificate or GetConfigForClient")
	errRenegotiation = errors.New("DialTLS cannot renegotiate; leave Renegotiation unset, or pass a *tls.Conn to Adopt")
)

// ListenTLS is [Listen] for TLS. The configuration must have a certificate, as for
// [tls.Listen]. Encryption runs on the fibers that read and write, so a connection
// needs no goroutine.
//
// Accept and Serve see a connection only once its handshake has succeeded.
// Handshakes run side by side on fibers of their own, so a slow client holds up no
// other. Up to 1,024 connections may be shaking hands or waiting for Accept.
// A handshake that fails, or takes more than
// ten seconds, is logged as a warning and skipped.
//
// The callbacks of the configuration run on a worker, so they must not block. If
// one does, as those that fetch certificates may, pass the result of [tls.Listen]
// to [AdoptListener] instead.
func ListenTLS(f *brew.Fiber, network, address string, config *tls.Config) (*Listener, error) {
	if config == nil || len(config.Certificates) == 0 && config.GetCertificate == nil && config.GetConfigForClient == nil {
		return nil, &net.OpError{Op: "listen", Net: network, Err: errNoCertificate}
	}
	plain, err := listening.open(f, network, address)
	if err != nil {
		return nil, err
	}
	if adopted, ok := plain.(*adoptedAcceptor); ok { // on a system without epoll
		adopted.listener = tls.NewListener(adopted.listener, config)
		return newListener(f, adopted), nil
	}
	secure := &tlsAcceptor{plain: plain, config: config}
	secure.init(plain.LocalAddr())
	secure.takeValuesOf(core(f))
	secure.keepFetching(core(f))
	return newListener(f, secure), nil
}

// DialTLS is [Dial] for TLS, on any network that [Listen] takes. It returns once
// the handshake has succeeded. If it fails or is cancelled, no connection is left.
//
// As for [tls.Dial], config may be nil, and its ServerName defaults to the host in
// the address. Its callbacks run on the fiber, so they must not block. A
// configuration that allows renegotiation is refused: use [Adopt] for that.
func DialTLS(f *brew.Fiber, network, address string, config *tls.Config) (*Conn, error) {
	config = clientConfig(config, address)
	switch {
	case !slices.Contains(streamNetworks, network):
		return nil, &net.OpError{Op: "dial", Net: network, Err: net.UnknownNetworkError(network)}
	case config.Renegotiation != tls.RenegotiateNever:
		return nil, &net.OpError{Op: "dial", Net: network, Err: errRenegotiation}
	}
	plain, err := dialing.open(f, network, address)
	if err != nil {
		return nil, err
	}
	if adopted, ok := plain.(*adoptedStream); ok { // on a system without epoll
		return Adopt(f, tls.Client(adopted.conn, config))
	}
	secure, err := startTLS(core(f), plain.(poll.Transport), tls.Client, config)
	if err != nil {
		return nil, streamFailure("dial", plain, err)
	}
	return ownConn(f, secure), nil
}

// clientConfig fills in what the user may leave out.
func clientConfig(config *tls.Config, address string) *tls.Config {
	if config == nil {
		config = new(tls.Config)
	}
	if host, _, err := net.SplitHostPort(address); err == nil && config.ServerName == "" {
		config = config.Clone()
		config.ServerName = host
	}
	return config
}

// TLS returns what the handshake agreed on, such as the peer's certificates. It
// reports false if the connection does not use TLS. It works on an adopted
// [*tls.Conn] too, and any goroutine may call it.
func (c *Conn) TLS() (tls.ConnectionState, bool) {
	switch s := c.stream.(type) {
	case *tlsStream:
		return s.tls.ConnectionState(), true
	case *adoptedStream:
		if secure, ok := s.conn.(interface{ ConnectionState() tls.ConnectionState }); ok {
			return secure.ConnectionState(), true
		}
	}
	return tls.ConnectionState{}, false
}

// A tlsAcceptor is a listener whose fetchers are background fibers. Each worker
// that accepts has its own, so handshakes spread over the cores.
type tlsAcceptor struct {
	backlog
	plain  poll.Acceptor
	config *tls.Config
	values atomic.Pointer[context.Context] // of the fiber that last accepted or listened, for log records
}

func (a *tlsAcceptor) takeValuesOf(f *sched.Fiber) { a.values.Store(new(f.Values())) }

func (a *tlsAcceptor) Accept(f *sched.Fiber) (poll.Stream, error) {
	a.takeValuesOf(f)
	return a.accept(f, f.Loop(), func() { a.startFetcher(f) })
}

// keepFetching makes a client's handshake independent of Accept, as that of TCP is.
func (a *tlsAcceptor) keepFetching(f *sched.Fiber) {
	a.fetchAhead(f.Loop(), func() { a.startFetcher(f) })
}

func (a *tlsAcceptor) startFetcher(f *sched.Fiber) { f.SpawnBackground("TLS handshake", a) }

func (a *tlsAcceptor) Close() error { return a.close(a.plain.Close) }

// Func implements [sched.Body].
func (a *tlsAcceptor) Func() any { return a.Run }

// Run implements [sched.Body]. It is one fetcher.
func (a *tlsAcceptor) Run(f *sched.Fiber) error {
	ft := fetcher{backlog: &a.backlog, on: f.Loop()}
	defer ft.deliver()
	f.Checkpoint(poll.OpAccept)
	plain, err := a.plain.Accept(f)
	if err != nil {
		ft.err = err
		return nil
	}
	ctx, cancel := ft.beginHandshake(plain.RemoteAddr())
	defer cancel()
	a.keepFetching(f)
	canceled, failure := f.RunHandler(ctx, func() (err error) {
		ft.stream, err = startTLS(f, plain.(poll.Transport), tls.Server, a.config)
		return err
	})
	if canceled && failure == nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		failure = ctx.Err() // any other cancel is the end of the listener or of the worker
	}
	if ft.stream == nil && failure != nil && a.open.Err() == nil {
		a.logFailure(f, plain.RemoteAddr(), failure)
	}
	return nil
}

// logFailure does not leave the logging to Accept, which may not be called for long.
func (a *tlsAcceptor) logFailure(f *sched.Fiber, peer net.Addr, failure error) {
	_ = (*brew.Fiber)(f).WithContext(*a.values.Load(), func() error { // that context never ends
		if _, panicked := errors.AsType[*brew.PanicError](failure); panicked {
			f.LogFailure(handshakeFailed, failure, "remote", peer)
		} else {
			f.Log(slog.LevelWarn, handshakeFailed, "remote", peer, "err", failure)
		}
		return nil
	})
}
