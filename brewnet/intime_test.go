package brewnet_test

import (
	"context"
	"net"
	"os"
	"testing"
	"time"

	"github.com/brew/brew"
	"github.com/brew/brew/brewnet"
	"github.com/brew/brew/internal/testkit"
)

// allowance is how long a call gets. It is enough to reach the call on a loaded machine.
const allowance = 300 * time.Millisecond

// holdWorker has the next fiber keep the worker until the allowance is long over.
func holdWorker(f *brew.Fiber) {
	f.Go(func(*brew.Fiber) error {
		time.Sleep(allowance + 20*time.Millisecond) //brewvet:ignore the test needs a worker that is held
		return nil
	})
}

type withDeadline interface{ SetReadDeadline(time.Time) error }

// timeLimits are the ways to give a call on a socket its allowance.
var timeLimits = map[string]func(f *brew.Fiber, socket any, call func() error) error{
	"Timeout": func(f *brew.Fiber, _ any, call func() error) error { return f.Timeout(allowance, call) },
	"context": func(f *brew.Fiber, _ any, call func() error) error {
		ctx, cancel := context.WithTimeout(context.Background(), allowance)
		defer cancel()
		return f.WithContext(ctx, call)
	},
	"deadline": func(_ *brew.Fiber, socket any, call func() error) error {
		if socket, ok := socket.(withDeadline); ok {
			if err := socket.SetReadDeadline(time.Now().Add(allowance)); err != nil {
				return err
			}
		}
		return call()
	},
}

// An input sets up a socket, and returns a way to feed it and the call that takes that.
type input func(t *rig, f *brew.Fiber) (socket any, feed func(*brew.Fiber), take func() error)

var inputs = map[string]input{
	"Read": func(t *rig, f *brew.Fiber) (any, func(*brew.Fiber), func() error) {
		client, server := t.pair(f)
		t.send(f, client, "a")
		must(server.Read(f, make([]byte, 8))) // after a short read, the socket waits for an edge
		return server, func(f *brew.Fiber) { t.send(f, client, "b") }, func() error { return readByte(f, server) }
	},
	"ReadFrom": func(t *rig, f *brew.Fiber) (any, func(*brew.Fiber), func() error) {
		c, sender := t.packetConn(f), closing(f, must(brewnet.ListenPacket(f, "udp", loopback)))
		feed := func(f *brew.Fiber) { must(sender.WriteTo(f, []byte("b"), c.LocalAddr())) }
		return c, feed, func() error { return readPacket(f, c) }
	},
	"Accept": func(t *rig, f *brew.Fiber) (any, func(*brew.Fiber), func() error) {
		l := t.listener(f)
		feed := func(*brew.Fiber) { must(net.Dial("tcp", l.Addr().String())).Close() } //brewvet:ignore it must not park
		return l, feed, func() error { return accept(f, l) }
	},
}

func TestInputThatCameInTimeWins(t *testing.T) {
	on(t, realPaths, func(t *rig, f *brew.Fiber) {
		for limitName, limit := range timeLimits {
			for inputName, setUp := range inputs {
				if t.secure && inputName != "Read" { // a handshake needs the worker
					continue
				}
				for _, early := range []bool{true, false} {
					f.Go(func(f *brew.Fiber) error {
						socket, feed, take := setUp(t, f)
						if early {
							feed(f)
						} else {
							f.Go(func(f *brew.Fiber) error { feed(f); return nil })
						}
						holdWorker(f)
						if err := limit(f, socket, take); err != nil {
							t.Errorf("%s under a %s, fed before the call = %v: %v", inputName, limitName, early, err)
						}
						return nil
					}, brew.Thread())
				}
			}
		}
	})
}

// A long run of calls that never park ends in a yield, at which time can run out.
func TestInputWinsAcrossTheYieldOfAHotLoop(t *testing.T) {
	const reads = 300
	on(t, []path{systemPath, tlsPath}, func(t *rig, f *brew.Fiber) {
		for name, limit := range timeLimits {
			f.Go(func(f *brew.Fiber) error {
				client, server := t.pair(f)
				must(client.Write(f, flood[:reads+1]))
				testkit.NoError(t, readByte(f, server))
				holdWorker(f)
				for i := range reads {
					if err := limit(f, server, func() error { return readByte(f, server) }); err != nil {
						t.Errorf("read %d under a %s: %v", i, name, err)
					}
				}
				return nil
			}, brew.Thread())
		}
	})
}

func TestTimeoutEndsALoopThatAlwaysHasInput(t *testing.T) {
	on(t, realPaths, func(t *rig, f *brew.Fiber) {
		client, server := t.pair(f)
		f.Go(func(f *brew.Fiber) error {
			for writeFlood(f, client) == nil {
			}
			return nil
		}, brew.Thread(), brew.Daemon())
		t.timesOut(f, func() error {
			for {
				must(server.Read(f, make([]byte, 64)))
			}
		})
	})
}

func TestIdleConnectionReadsInputThatCameInTime(t *testing.T) {
	on(t, realPaths, func(t *rig, f *brew.Fiber) {
		var waiting brew.Gate
		client := t.connect(f, t.serve(f, 1, func(_ *brew.Fiber, c *brewnet.Conn) error {
			testkit.NoError(t, c.SetReadDeadline(time.Now().Add(allowance)))
			waiting.Open()
			return brewnet.WhenReadable(func(f *brew.Fiber, c *brewnet.Conn) error {
				testkit.NoError(t, readByte(f, c))
				f.Sleep(allowance)
				t.failed(readByte(f, c), "read", os.ErrDeadlineExceeded) // this call itself is late
				return nil
			})
		}))
		waiting.Wait(f)
		t.send(f, client, "ab")
		holdWorker(f)
		_ = readByte(f, client) // the end, or a reset
	})
}
