package brewnet_test

import (
	"net"
	"os"
	"syscall"
	"testing"
	"time"

	"github.com/brew/brew"
	"github.com/brew/brew/brewnet"
	"github.com/brew/brew/internal/testkit"
)

func (t *rig) packetConn(f *brew.Fiber) *brewnet.PacketConn {
	return closing(f, must(t.listenPacket(f, "udp", loopback)))
}

// expectPacket reads into a buffer of eight bytes, and returns the sender.
func (t *rig) expectPacket(f *brew.Fiber, c *brewnet.PacketConn, text string) net.Addr {
	t.Helper()
	buffer := make([]byte, 8)
	n, from, err := c.ReadFrom(f, buffer)
	testkit.NoError(t, err)
	testkit.Equal(t, string(buffer[:n]), text)
	return from
}

func readPacket(f *brew.Fiber, c *brewnet.PacketConn) error {
	_, _, err := c.ReadFrom(f, make([]byte, 8))
	return err
}

func TestDatagramsKeepTheirBounds(t *testing.T) {
	for _, network := range []string{"udp", "unixgram"} {
		t.Run(network, func(t *testing.T) {
			on(t, plainPaths, func(t *rig, f *brew.Fiber) {
				open := func() *brewnet.PacketConn {
					if network == "udp" {
						return t.packetConn(f)
					}
					return closing(f, must(t.listenPacket(f, network, t.socketPath())))
				}
				sender, receiver := open(), open()
				for _, text := range []string{"one", "", "far too long", "two"} {
					testkit.Equal(t, must(sender.WriteTo(f, []byte(text), receiver.LocalAddr())), len(text))
					t.settle(f)
				}
				for _, text := range []string{"one", "", "far too ", "two"} {
					from := t.expectPacket(f, receiver, text)
					testkit.Equal(t, from.String(), sender.LocalAddr().String())
					testkit.Equal(t, from.Network(), network)
				}
			})
		})
	}
}

func TestDialedDatagramSocket(t *testing.T) {
	on(t, plainPaths, func(t *rig, f *brew.Fiber) {
		server := t.packetConn(f)
		client := closing(f, must(t.dial(f, "udp", server.LocalAddr().String())))
		t.send(f, client, "query")
		from := t.expectPacket(f, server, "query")
		must(t.packetConn(f).WriteTo(f, []byte("stranger"), from))
		answers := []string{"", "a", "b"}
		for _, answer := range answers {
			must(server.WriteTo(f, []byte(answer), from))
			t.settle(f)
		}
		buffer := make([]byte, 8)
		for _, answer := range answers {
			testkit.Equal(t, string(buffer[:must(client.Read(f, buffer))]), answer)
		}
	})
}

func TestReadFromEndsByCancelDeadlineAndClose(t *testing.T) {
	on(t, plainPaths, func(t *rig, f *brew.Fiber) {
		c := t.packetConn(f)
		t.timesOut(f, func() error { return readPacket(f, c) })
		must(c.WriteTo(f, []byte("kept"), c.LocalAddr()))
		t.expectPacket(f, c, "kept")

		testkit.NoError(t, c.SetDeadline(time.Now().Add(t.moment)))
		t.failed(readPacket(f, c), "read", os.ErrDeadlineExceeded)
		_, err := c.WriteTo(f, nil, c.LocalAddr())
		t.failed(err, "write", os.ErrDeadlineExceeded)

		testkit.NoError(t, c.SetDeadline(time.Time{}))
		read := start(f, readPacket, c, brew.Thread())
		t.settle(f)
		testkit.NoError(t, c.Close())
		t.failed(read(), "read", net.ErrClosed)
	})
}

func TestBadDatagramsAreRefused(t *testing.T) {
	on(t, plainPaths, func(t *rig, f *brew.Fiber) {
		c := t.packetConn(f)
		_, err := c.WriteTo(f, flood[:1<<16], c.LocalAddr())
		t.failed(err, "write", syscall.EMSGSIZE)
		for _, to := range []net.Addr{nil, t.listener(f).Addr()} {
			_, err = c.WriteTo(f, nil, to)
			t.failed(err, "write", syscall.EINVAL)
		}
	})
}
