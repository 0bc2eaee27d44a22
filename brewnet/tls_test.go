package brewnet_test

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/brew/brew"
	"github.com/brew/brew/brewnet"
	"github.com/brew/brew/internal/testkit"
)

// tlsConfig suits both ends: it has a certificate for localhost, and trusts it.
var tlsConfig = func() *tls.Config {
	key := ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	template := &x509.Certificate{DNSNames: []string{"localhost"}, NotAfter: time.Now().Add(time.Hour)}
	der := must(x509.CreateCertificate(rand.Reader, template, template, key.Public(), key))
	roots := x509.NewCertPool()
	roots.AddCert(must(x509.ParseCertificate(der)))
	return &tls.Config{
		Certificates: []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: key}},
		RootCAs:      roots,
		ServerName:   "localhost",
	}
}()

var tlsPath = path{
	name: "tls", run: runReal, moment: 20 * time.Millisecond,
	listen: adopting(func(network, address string) (net.Listener, error) {
		return tls.Listen(network, address, tlsConfig)
	}, brewnet.AdoptListener),
	dial: adopting(func(network, address string) (net.Conn, error) {
		raw, err := net.Dial(network, address)
		return tls.Client(raw, tlsConfig), err
	}, brewnet.Adopt),
}

func dialRaw(f *brew.Fiber, l *brewnet.Listener) *brewnet.Conn {
	return closing(f, must(brewnet.Dial(f, "tcp", l.Addr().String())))
}

func TestTLSHalfClose(t *testing.T) {
	on(t, []path{tlsPath}, func(t *rig, f *brew.Fiber) {
		client := t.connect(f, t.serve(f, 1, echo))
		t.timesOut(f, func() error { return readByte(f, client) })
		t.send(f, client, "secret")
		testkit.NoError(t, client.CloseWrite(f))
		t.expectEnd(f, client, "secret")
	})
}

func TestStalledHandshakesHoldUpNobody(t *testing.T) {
	on(t, []path{tlsPath}, func(t *rig, f *brew.Fiber) {
		l := t.serve(f, 1, echo)
		silent, halting := dialRaw(f, l), dialRaw(f, l)
		t.send(f, halting, "\x16\x03")
		t.echoes(f, t.connect(f, l))
		l.Close()
		t.expectEnd(f, silent, "")
	})
}

func TestFailedHandshakeIsLoggedAndSkipped(t *testing.T) {
	on(t, []path{tlsPath}, func(t *rig, f *brew.Fiber) {
		l := t.serve(f, 1, echo)
		plain := dialRaw(f, l)
		t.send(f, plain, "hello")
		t.expectEnd(f, plain, "")
		t.echoes(f, t.connect(f, l))
		t.log.Want(t, "TLS handshake failed")
	})
}

// A pipeListener accepts the connections that are sent to it.
type pipeListener chan net.Conn

func (l pipeListener) Addr() net.Addr { return &net.UnixAddr{Net: "unix", Name: "pipes"} }

func (l pipeListener) Close() error {
	close(l)
	return nil
}

func (l pipeListener) Accept() (net.Conn, error) {
	if c, ok := <-l; ok {
		return c, nil
	}
	return nil, net.ErrClosed
}

func TestStalledHandshakesAreBoundedInNumberAndTime(t *testing.T) {
	const bound = 1024
	testkit.RunLogged(t, func(t *testing.T, f *brew.Fiber, log *testkit.Log) {
		backlog := make(pipeListener, bound+1)
		for range cap(backlog) {
			_, server := net.Pipe()
			backlog <- server
		}
		l := closing(f, must(brewnet.AdoptListener(f, tls.NewListener(backlog, tlsConfig))))
		f.Go(brew.Bind(accept, l), brew.Daemon())
		f.Sleep(9 * time.Second)
		testkit.Equal(t, len(backlog), 1)
		f.Sleep(2 * time.Second)
		testkit.Equal(t, len(backlog), 0)
		testkit.Equal(t, len(log.Take()), bound)
	})
}

func TestAdoptClosesTheConnUnlessTheHandshakeSucceeds(t *testing.T) {
	on(t, []path{systemPath}, func(t *rig, f *brew.Fiber) {
		l := t.listener(f)
		attempts := []func(adopt func() error, peer *brewnet.Conn){
			func(adopt func() error, _ *brewnet.Conn) { t.timesOut(f, adopt) },
			func(adopt func() error, _ *brewnet.Conn) {
				t.timesOut(f, func() error {
					_ = f.Shield(func() error { f.Sleep(2 * t.moment); return nil })
					return adopt() // with the cancel pending
				})
			},
			func(adopt func() error, peer *brewnet.Conn) {
				t.send(f, peer, "hello")
				if err := adopt(); !errors.As(err, new(tls.RecordHeaderError)) {
					t.Errorf("Adopt gave %v", err)
				}
			},
		}
		for _, attempt := range attempts {
			secure := tls.Client(must(net.Dial("tcp", l.Addr().String())), tlsConfig)
			peer := closing(f, must(l.Accept(f)))
			attempt(func() error {
				_, err := brewnet.Adopt(f, secure)
				return err
			}, peer)
			must(io.Copy(io.Discard, peer.Stream(f))) // ends only if it was closed
		}
	})
}

// tlsPipe returns an adopted client, and a server that does nothing by itself.
func tlsPipe(f *brew.Fiber) (*brewnet.Conn, *tls.Conn) {
	config := tlsConfig.Clone()
	config.SessionTicketsDisabled = true
	near, far := net.Pipe()
	f.Defer(func() { far.Close() })
	server := tls.Server(far, config)
	go server.Handshake() //nolint:errcheck // the client's fails too
	return closing(f, must(brewnet.Adopt(f, tls.Client(near, config)))), server
}

func TestAnyInterruptedTLSWriteFailsLaterWrites(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		client, _ := tlsPipe(f)
		err := f.Timeout(time.Second, func() error { return writeFlood(f, client) })
		testkit.Equal(t, err != nil, true)
		if err := writeFlood(f, client); err == nil || !strings.Contains(err.Error(), "cancelled part-way") {
			t.Errorf("the next write gave %v", err)
		}
	})
}

func TestCloseDoesNotWaitForTheFarewellOfTLS(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		client, server := tlsPipe(f)
		read := start(f, readByte, client)
		testkit.Settle(f)
		began := time.Now()
		testkit.NoError(t, client.Close())
		testkit.Is(t, read(), net.ErrClosed)
		testkit.Equal(t, time.Since(began), 0)
		_, err := server.Read(make([]byte, 1))
		testkit.Equal(t, err, io.EOF)
	})
}
