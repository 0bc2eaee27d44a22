package brewnet_test

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/brew/brew"
	"github.com/brew/brew/brewnet"
	"github.com/brew/brew/brewtest"
	"github.com/brew/brew/internal/testkit"
)

// asking returns a program that sends "hello" to an echo server and has
// takeReply read the answer.
func asking(takeReply func(*brew.Fiber, *brewnet.Conn) error) func(*brew.Fiber) error {
	return func(f *brew.Fiber) error {
		l := closing(f, must(brewnet.Listen(f, "tcp", "echo:7")))
		f.Go(func(f *brew.Fiber) error { return l.Serve(f, 1, echo) }, brew.Daemon())
		c, err := brewnet.Dial(f, "tcp", "echo:7")
		if err != nil {
			return err
		}
		defer c.Close()
		if _, err := c.Write(f, []byte("hello")); err != nil {
			return err
		}
		return takeReply(f, c)
	}
}

func replyWithin(limit time.Duration) func(*brew.Fiber, *brewnet.Conn) error {
	return func(f *brew.Fiber, c *brewnet.Conn) error {
		return f.Timeout(limit, func() error {
			_, err := io.ReadFull(c.Stream(f), make([]byte, len("hello")))
			return err
		})
	}
}

func replyInOneRead(f *brew.Fiber, c *brewnet.Conn) error {
	if n, err := c.Read(f, make([]byte, 64)); n != len("hello") {
		return errors.Join(fmt.Errorf("read %d bytes", n), err)
	}
	return nil
}

func TestSimulatedNetworkFindsWhatARealOneCouldDo(t *testing.T) {
	patient := asking(replyWithin(time.Second))
	datagram := func(f *brew.Fiber) error {
		c := closing(f, must(brewnet.ListenPacket(f, "udp", loopback)))
		must(c.WriteTo(f, []byte("hello"), c.LocalAddr()))
		return readPacket(f, c)
	}
	for _, test := range []struct {
		name      string
		main      func(*brew.Fiber) error
		faults    []brewtest.Option
		departure string
		cause     error
	}{
		{"short read", asking(replyInOneRead), nil, "got only", nil},
		{"latency", asking(replyWithin(5 * time.Millisecond)), nil, "took 10ms to arrive", nil},
		{"reset", patient, []brewtest.Option{brewtest.Resets()}, "was reset", syscall.ECONNRESET},
		{"stall", patient, []brewtest.Option{brewtest.Stalls()}, "stalled for", nil},
		{"refusal", patient, []brewtest.Option{brewtest.RefusedDials()}, "was refused", syscall.ECONNREFUSED},
		{"loss", datagram, []brewtest.Option{brewtest.Stalls()}, "was lost", brewtest.ErrDeadlock},
	} {
		t.Run(test.name, func(t *testing.T) {
			brewtest.Run(t, test.main, test.faults...)
			if test.faults != nil {
				brewtest.Explore(t, test.main)
			}
			failure := brewtest.Search(t, test.main, test.faults...)
			if failure == nil || !strings.Contains(failure.Trace, test.departure) {
				t.Fatalf("want a failure with %q, got %+v", test.departure, failure)
			}
			if test.cause != nil {
				testkit.Is(t, failure.Err, test.cause)
			}
			replayed := brewtest.Search(t, test.main, brewtest.Replay(failure.Token))
			testkit.Equal(t, replayed.Err.Error(), failure.Err.Error())
		})
	}
}

func TestSimulatedHostsHaveTheirOwnPorts(t *testing.T) {
	on(t, []path{memoryPath(1)}, func(t *rig, f *brew.Fiber) {
		for _, address := range []string{"left:80", "right:80", ":81"} {
			l := closing(f, must(t.listen(f, "tcp", address)))
			f.Go(func(f *brew.Fiber) error {
				return l.Serve(f, 1, func(f *brew.Fiber, c *brewnet.Conn) error {
					t.send(f, c, address)
					return nil
				})
			}, brew.Daemon())
		}
		for _, route := range [][2]string{{"left:80", "left:80"}, {"right:80", "right:80"}, {"left:81", ":81"}, {":81", ":81"}} {
			t.expectEnd(f, closing(f, must(t.dial(f, "tcp", route[0]))), route[1])
		}
		for _, taken := range []string{":80", "left:81"} {
			_, err := t.listen(f, "tcp", taken)
			t.failed(err, "listen", syscall.EADDRINUSE)
		}
		_, err := t.dial(f, "tcp", "middle:80")
		t.failed(err, "dial", syscall.ECONNREFUSED)
	})
}

// A connection that Serve has taken is closed wherever a cancel lands.
func TestServeLeavesNoConnectionOpen(t *testing.T) {
	brewtest.Explore(t, func(f *brew.Fiber) error {
		l := must(brewnet.Listen(f, "tcp", loopback))
		idle := func(*brew.Fiber, *brewnet.Conn) error { return brewnet.WhenReadable(echo) }
		for range 2 {
			c := closing(f, must(brewnet.Dial(f, "tcp", l.Addr().String())))
			f.Defer(func() {
				l.Close()
				if readByte(f, c) == nil { // a deadlock, if it was left open
					brewtest.Errorf(f, "read a byte that nobody sent")
				}
			})
		}
		_ = f.Timeout(time.Second, func() error { return l.Serve(f, 2, idle) })
		return nil
	}, brewtest.CancelAnywhere(), brewtest.Exhaustive(2))
}
