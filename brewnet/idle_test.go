package brewnet_test

import (
	"context"
	"errors"
	"io"
	"net"
	"os"
	"testing"
	"time"

	"github.com/brew/brew"
	"github.com/brew/brew/brewnet"
	"github.com/brew/brew/internal/testkit"
)

// echoAByte leaves the rest of the input in the socket, where no edge announces it.
func echoAByte(f *brew.Fiber, c *brewnet.Conn) error {
	b := make([]byte, 1)
	if _, err := c.Read(f, b); err != nil {
		return nil
	}
	must(c.Write(f, b))
	return brewnet.WhenReadable(echoAByte)
}

func TestWhenReadableKeepsTheConnectionAndItsPlace(t *testing.T) {
	for name, handle := range map[string]func(*brew.Fiber, *brewnet.Conn) error{"short reads": echoOnce, "full reads": echoAByte} {
		t.Run(name, func(t *testing.T) {
			on(t, allPaths, func(t *rig, f *brew.Fiber) {
				l := t.serve(f, 1, handle)
				first, second := t.connect(f, l), t.connect(f, l)
				t.send(f, second, "waiting")
				for range 2 {
					t.echoes(f, first)
					t.timesOut(f, func() error { return readByte(f, second) })
				}
				t.send(f, first, "last words")
				testkit.NoError(t, first.CloseWrite(f))
				t.expectEnd(f, first, "last words")
				t.expect(f, second, "waiting")
				t.settle(f)
				t.echoes(f, second)
			})
		})
	}
}

func TestWhateverEndsAReadRecallsAnIdleConnection(t *testing.T) {
	on(t, allPaths, func(t *rig, f *brew.Fiber) {
		for _, test := range []struct {
			patience time.Duration
			later    func(*brewnet.Conn) error
			want     error
		}{
			{2 * t.moment, func(*brewnet.Conn) error { return nil }, os.ErrDeadlineExceeded},
			{time.Hour, func(c *brewnet.Conn) error { return c.SetReadDeadline(time.Now()) }, os.ErrDeadlineExceeded},
			{time.Hour, (*brewnet.Conn).Close, net.ErrClosed},
		} {
			served := brew.NewChan[*brewnet.Conn](1)
			result, resolve := brew.NewFuture[struct{}]()
			t.connect(f, t.serve(f, 1, func(f *brew.Fiber, c *brewnet.Conn) error {
				testkit.NoError(t, c.SetReadDeadline(time.Now().Add(test.patience)))
				served.Send(f, c)
				return brewnet.WhenReadable(func(f *brew.Fiber, c *brewnet.Conn) error {
					resolve(struct{}{}, readByte(f, c))
					return nil
				})
			}))
			c, _ := served.Recv(f)
			t.settle(f)
			testkit.NoError(t, f.Blocking(func(context.Context) error { return test.later(c) }))
			_, err := result.Wait(f)
			t.failed(err, "read", test.want)
		}
	})
}

func TestServeOutlastsItsIdleConnections(t *testing.T) {
	on(t, allPaths, func(t *rig, f *brew.Fiber) {
		for _, canceled := range []bool{false, true} {
			l := t.listener(f)
			server := f.Go(func(f *brew.Fiber) error { return l.Serve(f, 4, echoOnce) })
			clients := []*brewnet.Conn{t.connect(f, l), t.connect(f, l)}
			t.echoes(f, clients[0])
			t.echoes(f, clients[1])
			l.Close()
			t.timesOut(f, func() error { server.Done().Sync(f); return nil })
			if canceled {
				server.Cancel()
			}
			for _, client := range clients {
				if !canceled {
					t.echoes(f, client)
					testkit.NoError(t, client.CloseWrite(f))
				}
				t.expectEnd(f, client, "")
			}
			_, err := server.Join(f)
			testkit.Equal(t, err != nil, canceled)
		}
	})
}

func TestCanceledHandlerKeepsItsConnectionForItsCleanup(t *testing.T) {
	on(t, allPaths, func(t *rig, f *brew.Fiber) {
		l := t.listener(f)
		client := t.connect(f, l)
		t.send(f, client, "ping")
		server := f.Go(func(f *brew.Fiber) error {
			return l.Serve(f, 1, func(*brew.Fiber, *brewnet.Conn) error {
				return brewnet.WhenReadable(func(f *brew.Fiber, c *brewnet.Conn) error {
					f.Defer(func() {
						t.settle(f)
						t.send(f, c, "bye")
					})
					return echo(f, c)
				})
			})
		})
		t.expect(f, client, "ping")
		server.Cancel()
		t.expectEnd(f, client, "bye")
	})
}

func TestFailureAfterWhenReadableEndsTheConnection(t *testing.T) {
	on(t, allPaths, func(t *rig, f *brew.Fiber) {
		l := t.serve(f, 1, func(*brew.Fiber, *brewnet.Conn) error {
			return brewnet.WhenReadable(func(f *brew.Fiber, c *brewnet.Conn) error {
				return errors.Join(readByte(f, c), io.ErrShortWrite, brewnet.WhenReadable(echoOnce))
			})
		})
		for range 2 {
			client := t.connect(f, l)
			t.settle(f)
			t.send(f, client, "x")
			t.expectEnd(f, client, "")
			t.log.Want(t, "short write")
		}
	})
}

func TestWhenReadableEndsTheHandlerNormally(t *testing.T) {
	on(t, allPaths, func(t *rig, f *brew.Fiber) {
		client := t.connect(f, t.serve(f, 1, func(f *brew.Fiber, c *brewnet.Conn) error {
			f.Finally(func(err error) error {
				testkit.NoError(t, err)
				return nil
			})
			out := brewnet.NewOutbox(f, c, 64)
			f.Go(func(f *brew.Fiber) error {
				t.settle(f)
				return out.Write(f, []byte("welcome"))
			})
			return brewnet.WhenReadable(echoOnce)
		}))
		t.expect(f, client, "welcome")
		t.echoes(f, client)
	})
}
