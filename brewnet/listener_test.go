package brewnet_test

import (
	"errors"
	"io"
	"net"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/brew/brew"
	"github.com/brew/brew/brewnet"
	"github.com/brew/brew/internal/testkit"
)

func TestAddressInUse(t *testing.T) {
	on(t, allPaths, func(t *rig, f *brew.Fiber) {
		_, err := t.listen(f, "tcp", t.listener(f).Addr().String())
		t.failed(err, "listen", syscall.EADDRINUSE)
	})
}

func TestDialIsRefusedOnceTheListenerIsClosed(t *testing.T) {
	on(t, allPaths, func(t *rig, f *brew.Fiber) {
		l := t.listener(f)
		testkit.NoError(t, l.Close())
		_, err := t.dial(f, "tcp", l.Addr().String())
		t.failed(err, "dial", syscall.ECONNREFUSED)
	})
}

func TestDialByName(t *testing.T) {
	on(t, allPaths, func(t *rig, f *brew.Fiber) {
		_, port, _ := net.SplitHostPort(t.serve(f, 1, echo).Addr().String())
		t.echoes(f, closing(f, must(t.dial(f, "tcp4", "localhost:"+port))))
	})
}

func TestBadAddressesAreExplained(t *testing.T) {
	on(t, allPaths, func(t *rig, f *brew.Fiber) {
		for _, bad := range []struct{ network, address, reason string }{
			{"tpc", loopback, "unknown network tpc"},
			{"tcp", "127.0.0.1", "missing port"},
			{"tcp", "127.0.0.1:99999", "invalid port"},
		} {
			_, listenErr := t.listen(f, bad.network, bad.address)
			_, dialErr := t.dial(f, bad.network, bad.address)
			for _, err := range []error{listenErr, dialErr} {
				if _, ok := errors.AsType[*net.OpError](err); !ok || !strings.Contains(err.Error(), bad.reason) {
					t.Errorf("%v gave %v", bad, err)
				}
			}
		}
	})
}

func TestCloseWakesAParkedAccept(t *testing.T) {
	on(t, allPaths, func(t *rig, f *brew.Fiber) {
		l := t.listener(f)
		here, elsewhere := start(f, accept, l), start(f, accept, l, brew.Thread())
		t.settle(f)
		testkit.NoError(t, l.Close())
		t.failed(here(), "accept", net.ErrClosed)
		t.failed(elsewhere(), "accept", net.ErrClosed)
		t.failed(accept(f, l), "accept", net.ErrClosed)
		t.failed(l.Close(), "close", net.ErrClosed)
	})
}

func TestCanceledAcceptLosesNoConnection(t *testing.T) {
	on(t, allPaths, func(t *rig, f *brew.Fiber) {
		l := t.listener(f)
		t.timesOut(f, func() error { return accept(f, l) })
		t.send(f, t.connect(f, l), "one")
		t.send(f, t.connect(f, l), "two")
		got := make([]byte, 6)
		for message := range slices.Chunk(got, 3) {
			must(io.ReadFull(closing(f, must(l.Accept(f))).Stream(f), message))
		}
		if !t.secure || string(got) != "twoone" { // handshakes may finish in either order
			testkit.Equal(t, string(got), "onetwo")
		}
	})
}

func TestCloseTurnsAwayWhatWasNotAccepted(t *testing.T) {
	on(t, allPaths, func(t *rig, f *brew.Fiber) {
		l := t.listener(f)
		t.timesOut(f, func() error { return accept(f, l) })
		client := t.connect(f, l)
		t.settle(f)
		l.Close()
		if err := readByte(f, client); !errors.Is(err, io.EOF) && !isBroken(err) {
			t.Errorf("the client got %v", err)
		}
	})
}

func TestServeKeepsToItsLimit(t *testing.T) {
	on(t, allPaths, func(t *rig, f *brew.Fiber) {
		l := t.serve(f, 2, echo)
		first, second, third := t.connect(f, l), t.connect(f, l), t.connect(f, l)
		t.echoes(f, first)
		t.echoes(f, second)
		t.send(f, third, "waiting")
		t.timesOut(f, func() error { return readByte(f, third) })
		testkit.NoError(t, first.CloseWrite(f))
		t.expectEnd(f, first, "")
		t.expect(f, third, "waiting")
	})
}

func TestFailureOfAHandlerEndsOnlyItsConnection(t *testing.T) {
	on(t, allPaths, func(t *rig, f *brew.Fiber) {
		failures := []func(*brew.Fiber) error{
			func(*brew.Fiber) error { return io.ErrUnexpectedEOF },
			func(*brew.Fiber) error { return io.ErrUnexpectedEOF },
			func(*brew.Fiber) error { panic("handler broke") },
			func(f *brew.Fiber) error {
				f.Defer(func() { panic("cleanup broke") })
				panic("handler broke")
			},
		}
		l := t.serve(f, 1, func(f *brew.Fiber, c *brewnet.Conn) error {
			if len(failures) == 0 {
				return echo(f, c)
			}
			fail := failures[0]
			failures = failures[1:]
			return fail(f)
		})
		for _, want := range []string{"unexpected EOF", "unexpected EOF", "handler broke", "cleanup broke"} {
			t.expectEnd(f, t.connect(f, l), "")
			t.log.Want(t, want)
		}
		t.echoes(f, t.connect(f, l))
	})
}

func TestConnStaysOpenForTheChildrenOfItsHandler(t *testing.T) {
	on(t, allPaths, func(t *rig, f *brew.Fiber) {
		l := t.serve(f, 1, func(f *brew.Fiber, c *brewnet.Conn) error {
			f.Go(brew.Bind(echo, c))
			return nil
		})
		t.echoes(f, t.connect(f, l))
	})
}

func TestServeOutlastsCloseUntilItsHandlersEnd(t *testing.T) {
	on(t, allPaths, func(t *rig, f *brew.Fiber) {
		for limit := 1; limit <= 2; limit++ { // without room, and with
			l := t.listener(f)
			server := f.Go(func(f *brew.Fiber) error { return l.Serve(f, limit, echo) })
			client := t.connect(f, l)
			t.echoes(f, client)
			l.Close()
			t.settle(f)
			t.echoes(f, client)
			client.Close()
			_, err := server.Join(f)
			testkit.NoError(t, err)
		}
	})
}

// cancelServing cancels a Serve whose handler answers that by returning result of
// its context's error, and sees the connection closed.
func (t *rig) cancelServing(f *brew.Fiber, l *brewnet.Listener, result func(canceled error) error) {
	server := f.Go(func(f *brew.Fiber) error {
		return l.Serve(f, 8, func(f *brew.Fiber, c *brewnet.Conn) error {
			t.send(f, c, "hello")
			for f.Context().Err() == nil {
				_ = f.Shield(func() error { t.settle(f); return nil })
			}
			return result(f.Context().Err())
		})
	})
	client := t.connect(f, l)
	t.expect(f, client, "hello")
	server.Cancel()
	t.expectEnd(f, client, "")
}

func TestCanceledServeClosesItsConnectionsButNotTheListener(t *testing.T) {
	on(t, allPaths, func(t *rig, f *brew.Fiber) {
		l := t.listener(f)
		t.cancelServing(f, l, func(canceled error) error { return canceled }) // not worth a log record
		t.connect(f, l)
		testkit.NoError(t, accept(f, l))
	})
}

func TestCanceledServeLogsAFailureThatIsJoinedToTheCancel(t *testing.T) {
	on(t, allPaths, func(t *rig, f *brew.Fiber) {
		t.cancelServing(f, t.listener(f), func(canceled error) error { return errors.Join(canceled, io.ErrShortWrite) })
		t.log.Want(t, "short write")
	})
}

func TestListenerServedByAThreadForEachCore(t *testing.T) {
	const threads, limit = 3, 2
	on(t, allPaths, func(t *rig, f *brew.Fiber) {
		l := t.listener(f)
		var served [threads]atomic.Int32
		for i := range threads {
			f.Go(func(f *brew.Fiber) error {
				return l.Serve(f, limit, func(f *brew.Fiber, c *brewnet.Conn) error {
					served[i].Add(1)
					return echo(f, c)
				})
			}, brew.Thread())
		}
		f.Defer(func() { l.Close() })
		for range threads * limit {
			t.echoes(f, t.connect(f, l))
		}
		for i := range served {
			testkit.Equal(t, served[i].Load(), limit)
		}
	})
}

func TestServeMisuse(t *testing.T) {
	on(t, []path{systemPath}, func(t *rig, f *brew.Fiber) {
		l := t.listener(f)
		testkit.Misuse(t, "limit of 0", func() { _ = l.Serve(f, 0, echo) })
		testkit.Misuse(t, "nil function", func() { _ = l.Serve(f, 1, nil) })
	})
}
