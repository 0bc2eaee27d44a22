package brewnet_test

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"net"
	"os"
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

var adoptedTLSPath = path{
	name: "adopted tls", secure: true, run: runReal, moment: 20 * time.Millisecond,
	listen: adopting(func(network, address string) (net.Listener, error) {
		return tls.Listen(network, address, tlsConfig)
	}, brewnet.AdoptListener),
	dial: adopting(func(network, address string) (net.Conn, error) {
		raw, err := net.Dial(network, address)
		return tls.Client(raw, tlsConfig), err
	}, brewnet.Adopt),
}

var tlsPaths = []path{tlsPath, adoptedTLSPath, overTLS(memoryPath(10))}

func dialRaw(f *brew.Fiber, l *brewnet.Listener) *brewnet.Conn {
	return closing(f, must(brewnet.Dial(f, "tcp", l.Addr().String())))
}

func TestTLSHalfClose(t *testing.T) {
	on(t, tlsPaths, func(t *rig, f *brew.Fiber) {
		client := t.connect(f, t.serve(f, 1, echo))
		t.timesOut(f, func() error { return readByte(f, client) })
		t.send(f, client, "secret")
		testkit.NoError(t, client.CloseWrite(f))
		t.expectEnd(f, client, "secret")
	})
}

func TestStalledHandshakesHoldUpNobody(t *testing.T) {
	on(t, tlsPaths, func(t *rig, f *brew.Fiber) {
		l := t.serve(f, 1, echo)
		silent, halting := dialRaw(f, l), dialRaw(f, l)
		t.send(f, halting, "\x16\x03")
		t.echoes(f, t.connect(f, l))
		l.Close()
		t.expectEnd(f, silent, "")
	})
}

func TestFailedHandshakeIsLoggedAndSkipped(t *testing.T) {
	on(t, tlsPaths, func(t *rig, f *brew.Fiber) {
		l := t.serve(f, 2, echo)
		plain := dialRaw(f, l)
		t.send(f, plain, "hello")
		t.expectEnd(f, plain, "")
		t.echoes(f, t.connect(f, l))
		t.awaitLog(f, "TLS handshake failed")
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

func TestTLSReportsTheHandshake(t *testing.T) {
	on(t, append([]path{systemPath, adoptedPath}, tlsPaths...), func(t *rig, f *brew.Fiber) {
		client := t.connect(f, t.serve(f, 1, func(f *brew.Fiber, c *brewnet.Conn) error {
			state, _ := c.TLS()
			t.send(f, c, state.ServerName)
			return nil
		}))
		state, secure := client.TLS()
		testkit.Equal(t, secure, t.secure)
		testkit.Equal(t, len(state.PeerCertificates) == 1, t.secure)
		t.expectEnd(f, client, state.ServerName)
	})
}

func TestTLSTalksToPackageTLS(t *testing.T) {
	for _, version := range []uint16{tls.VersionTLS12, tls.VersionTLS13} {
		config := tlsConfig.Clone()
		config.MaxVersion = version
		config.ClientSessionCache = tls.NewLRUClientSessionCache(1)
		on(t, []path{tlsPath}, func(t *rig, f *brew.Fiber) {
			l := closing(f, must(adoptedTLSPath.listen(f, "tcp", loopback)))
			f.Go(func(f *brew.Fiber) error { return l.Serve(f, 2, echo) }, brew.Daemon())
			for _, resumed := range []bool{false, true} {
				client := closing(f, must(brewnet.DialTLS(f, "tcp", l.Addr().String(), config)))
				t.echoes(f, client)
				state, _ := client.TLS()
				testkit.Equal(t, state.Version, version)
				testkit.Equal(t, state.DidResume, resumed)
				testkit.NoError(t, client.CloseWrite(f))
				t.expectEnd(f, client, "")
			}

			address := t.serve(f, 1, echo).Addr().String()
			offWorker(f, func() {
				client := must(tls.Dial("tcp", address, config))
				defer client.Close()
				must(client.Write(flood[:100_000]))
				testkit.NoError(t, client.CloseWrite())
				testkit.EqualSlices(t, must(io.ReadAll(client)), flood[:100_000])
			})
		})
	}
}

func TestReaderBesideAWriterWhosePeerHasStalled(t *testing.T) {
	testkit.EachPlacement(t, func(t *testing.T, placed brew.ChildOption) {
		on(t, bulkPaths, func(t *rig, f *brew.Fiber) {
			client, server := t.pair(f)
			write := start(f, func(f *brew.Fiber, c *brewnet.Conn) error {
				_, err := c.Write(f, t.bulk())
				return err
			}, server, placed)
			t.timesOut(f, func() error { return readByte(f, server) })
			t.send(f, client, "still talking")
			t.expect(f, server, "still talking")
			must(io.CopyN(io.Discard, client.Stream(f), int64(len(t.bulk()))))
			testkit.NoError(t, write())
		})
	})
}

func TestTLSWriteThatMeetsItsDeadline(t *testing.T) {
	on(t, []path{overTLS(memoryPath(2))}, func(t *rig, f *brew.Fiber) {
		client, server := t.pair(f)
		testkit.NoError(t, client.SetWriteDeadline(time.Unix(1, 0)))
		t.failed(writeFlood(f, client), "write", os.ErrDeadlineExceeded)
		testkit.NoError(t, client.SetWriteDeadline(time.Time{}))
		t.send(f, client, "nothing was begun")
		t.expect(f, server, "nothing was begun")

		write := start(f, writeFlood, client)
		t.expect(f, server, string(flood[:1]))
		testkit.NoError(t, client.SetWriteDeadline(time.Now().Add(5*t.moment)))
		t.failed(write(), "write", os.ErrDeadlineExceeded)
		testkit.NoError(t, client.SetWriteDeadline(time.Time{}))
		t.failed(writeFlood(f, client), "write", os.ErrDeadlineExceeded) // half a record is out
	})
}

func TestHandshakeOutlivesACanceledAccept(t *testing.T) {
	on(t, []path{overTLS(memoryPath(30))}, func(t *rig, f *brew.Fiber) {
		l := t.listener(f)
		f.Go(func(f *brew.Fiber) error {
			t.send(f, t.connect(f, l), "hello")
			return testkit.Forever(f)
		}, brew.Daemon())
		var server *brewnet.Conn
		for server == nil {
			server, _ = brew.Timeout(f, time.Millisecond, func() (*brewnet.Conn, error) { return l.Accept(f) })
		}
		t.expect(f, closing(f, server), "hello")
	})
}

func TestSilentClientsOfListenTLSAreBoundedInNumberAndTime(t *testing.T) {
	const bound = 1024
	on(t, []path{overTLS(memoryPath(1))}, func(t *rig, f *brew.Fiber) {
		l := t.serve(f, 1, echo)
		for range bound {
			dialRaw(f, l)
		}
		began := time.Now()
		t.echoes(f, t.connect(f, l))
		testkit.Equal(t, time.Since(began), 10*time.Second)
		t.settle(f)
		testkit.Equal(t, len(t.log.Take()), bound)
	})
}

func TestDialTLSLeavesNoConnectionUnlessItSucceeds(t *testing.T) {
	on(t, []path{systemPath, memoryPath(10)}, func(t *rig, f *brew.Fiber) {
		l := t.listener(f)
		dial := func(f *brew.Fiber, l *brewnet.Listener) error {
			_, err := brewnet.DialTLS(f, "tcp", l.Addr().String(), tlsConfig)
			return err
		}
		dialer := f.Go(brew.Bind(dial, l))
		silent := closing(f, must(l.Accept(f)))
		dialer.Cancel()
		must(io.Copy(io.Discard, silent.Stream(f))) // ends only if it was closed

		failed := start(f, dial, l)
		plain := closing(f, must(l.Accept(f)))
		t.send(f, plain, "hello")
		if err := failed(); !errors.As(err, new(tls.RecordHeaderError)) {
			t.Errorf("DialTLS gave %v", err)
		}
		must(io.Copy(io.Discard, plain.Stream(f)))
	})
}

func TestDialTLSVerifiesTheHostOfTheAddress(t *testing.T) {
	on(t, []path{overTLS(memoryPath(1))}, func(t *rig, f *brew.Fiber) {
		l := closing(f, must(t.listen(f, "tcp", ":443")))
		f.Go(func(f *brew.Fiber) error { return l.Serve(f, 1, echo) }, brew.Daemon())
		config := &tls.Config{RootCAs: tlsConfig.RootCAs}
		t.echoes(f, closing(f, must(brewnet.DialTLS(f, "tcp", "localhost:443", config))))
		_, err := brewnet.DialTLS(f, "tcp", "elsewhere:443", config)
		testkit.Equal(t, errors.As(err, new(x509.HostnameError)), true)
		testkit.Equal(t, config.ServerName, "")
		t.settle(f)
		t.log.Want(t, "bad certificate") // the alert has reached the server
	})
}

func TestPanicInAHandshakeEndsOnlyItsConnection(t *testing.T) {
	config := tlsConfig.Clone()
	config.GetConfigForClient = func(hello *tls.ClientHelloInfo) (*tls.Config, error) {
		if hello.ServerName == "fatal" {
			panic("callback broke")
		}
		return nil, nil
	}
	on(t, []path{tlsPath}, func(t *rig, f *brew.Fiber) {
		adopted := must(brewnet.AdoptListener(f, must(tls.Listen("tcp", loopback, config))))
		for _, l := range []*brewnet.Listener{adopted, must(brewnet.ListenTLS(f, "tcp", loopback, config))} {
			closing(f, l)
			f.Go(func(f *brew.Fiber) error { return l.Serve(f, 2, echo) }, brew.Daemon())
			_, err := brewnet.DialTLS(f, "tcp", l.Addr().String(), &tls.Config{ServerName: "fatal"})
			testkit.Equal(t, err != nil, true)
			t.echoes(f, t.connect(f, l))
			t.awaitLog(f, "callback broke")
		}
	})
}

func TestTLSConfigurationsThatCannotWorkAreRefused(t *testing.T) {
	on(t, []path{systemPath}, func(t *rig, f *brew.Fiber) {
		address := t.listener(f).Addr().String()
		_, noConfig := brewnet.ListenTLS(f, "tcp", loopback, nil)
		_, noCertificate := brewnet.ListenTLS(f, "tcp", loopback, new(tls.Config))
		_, datagrams := brewnet.DialTLS(f, "udp", address, nil)
		_, renegotiating := brewnet.DialTLS(f, "tcp", address, &tls.Config{Renegotiation: tls.RenegotiateOnceAsClient})
		for err, reason := range map[error]string{
			noConfig: "no certificate", noCertificate: "no certificate", datagrams: "unknown network", renegotiating: "Adopt",
		} {
			if err == nil || !strings.Contains(err.Error(), reason) {
				t.Errorf("got %v, want %q", err, reason)
			}
		}
	})
}
