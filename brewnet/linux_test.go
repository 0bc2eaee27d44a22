//go:build linux

package brewnet_test

import (
	"context"
	"errors"
	"io"
	"net"
	"os"
	"runtime"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/brew/brew"
	"github.com/brew/brew/brewnet"
	"github.com/brew/brew/internal/testkit"
)

// forbidDescriptors lets the process open no more, until allow is called.
func forbidDescriptors(t *rig) (allow func()) {
	var limit unix.Rlimit
	testkit.NoError(t, unix.Getrlimit(unix.RLIMIT_NOFILE, &limit))
	testkit.NoError(t, unix.Setrlimit(unix.RLIMIT_NOFILE, &unix.Rlimit{Cur: 0, Max: limit.Max}))
	return func() { testkit.NoError(t, unix.Setrlimit(unix.RLIMIT_NOFILE, &limit)) }
}

func TestRunningOutOfDescriptors(t *testing.T) {
	on(t, []path{systemPath, adoptedPath}, func(t *rig, f *brew.Fiber) {
		l := t.listener(f)
		client := t.connect(f, l)
		t.send(f, client, "patient")

		allow := forbidDescriptors(t)
		defer allow()
		t.failed(accept(f, l), "accept", unix.EMFILE)
		_, err := t.dial(f, "tcp", l.Addr().String())
		t.failed(err, "dial", unix.EMFILE)

		f.Go(func(f *brew.Fiber) error { return l.Serve(f, 1, echo) }, brew.Daemon())
		for len(t.log.Take()) == 0 {
			t.settle(f)
		}
		allow()
		t.expect(f, client, "patient")
	})
}

func TestNoDescriptorIsLeftBehind(t *testing.T) {
	count := func() int { return len(must(os.ReadDir("/proc/self/fd"))) }
	must(net.Listen("tcp", loopback)).Close() // Go's own poller stays open
	before := count()
	on(t, realPaths, func(t *rig, f *brew.Fiber) {
		l := t.serve(f, 8, echo)
		for range 4 {
			t.echoes(f, t.connect(f, l))
		}
		testkit.NoError(t, start(f, func(f *brew.Fiber, c *brewnet.Conn) error {
			t.timesOut(f, func() error { return readByte(f, c) })
			return nil
		}, t.connect(f, l), brew.Thread())())
	})
	testkit.Equal(t, count(), before)
}

// A read stops short at urgent data though more has arrived, and no edge follows.
func TestShortReadAtUrgentData(t *testing.T) {
	on(t, []path{systemPath}, func(t *rig, f *brew.Fiber) {
		l := t.listener(f)
		client := closing(f, must(net.DialTCP("tcp", nil, l.Addr().(*net.TCPAddr))))
		server := closing(f, must(l.Accept(f)))
		t.timesOut(f, func() error { return readByte(f, server) })
		testkit.NoError(t, must(client.SyscallConn()).Control(func(fd uintptr) {
			testkit.NoError(t, unix.Send(int(fd), []byte("before!"), unix.MSG_OOB))
		}))
		must(client.Write([]byte("after")))
		t.settle(f)
		t.expect(f, server, "beforeafter")
	})
}

func TestIdleThreadsShareTheConnections(t *testing.T) {
	const connections = 60
	on(t, []path{systemPath}, func(t *rig, f *brew.Fiber) {
		l := t.listener(f)
		var served [2]atomic.Int32
		for i := range served {
			f.Go(func(f *brew.Fiber) error {
				return l.Serve(f, connections, func(f *brew.Fiber, c *brewnet.Conn) error {
					served[i].Add(1)
					return echo(f, c)
				})
			}, brew.Thread(), brew.Daemon())
		}
		t.settle(f)
		for range connections {
			t.echoes(f, t.connect(f, l))
		}
		if min(served[0].Load(), served[1].Load()) == 0 {
			t.Error("one thread took every connection")
		}
	})
}

// Once its backlog is full a listener does not answer, and a dial waits.
func TestCanceledDialUnwinds(t *testing.T) {
	on(t, []path{systemPath}, func(t *rig, f *brew.Fiber) {
		l := closing(f, must(net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})))
		testkit.NoError(t, must(l.SyscallConn()).Control(func(fd uintptr) { testkit.NoError(t, unix.Listen(int(fd), 0)) }))
		closing(f, must(brewnet.Dial(f, "tcp", l.Addr().String())))
		t.settle(f)
		t.timesOut(f, func() error {
			_, err := brewnet.Dial(f, "tcp", l.Addr().String())
			return err
		})
	})
}

func TestSlowLookUpLeavesTheWorkerFree(t *testing.T) {
	original := net.DefaultResolver
	defer func() { net.DefaultResolver = original }()
	on(t, []path{systemPath}, func(t *rig, f *brew.Fiber) {
		var asked, answered brew.Gate
		errNoServer := errors.New("no name server")
		net.DefaultResolver = &net.Resolver{PreferGo: true, Dial: func(ctx context.Context, _, _ string) (net.Conn, error) {
			asked.Open()
			return nil, errors.Join(errNoServer, answered.WaitContext(ctx))
		}}
		f.Go(func(f *brew.Fiber) error {
			asked.Wait(f)
			answered.Open()
			return nil
		})
		_, err := brewnet.Dial(f, "tcp", "name.invalid:80")
		if failed, ok := errors.AsType[*net.DNSError](err); !ok || failed.Err != errNoServer.Error() {
			t.Errorf("Dial gave %v", err)
		}
	})
}

func TestIPv6(t *testing.T) {
	probe, err := net.Listen("tcp6", "[::1]:0")
	if err != nil {
		t.Skip(err)
	}
	probe.Close()
	on(t, allPaths, func(t *rig, f *brew.Fiber) {
		l := closing(f, must(t.listen(f, "tcp6", "[::1]:0")))
		t.connect(f, l)
		server := closing(f, must(l.Accept(f)))
		testkit.Equal(t, server.RemoteAddr().(*net.TCPAddr).IP.IsLoopback(), true)

		c := closing(f, must(t.listenPacket(f, "udp6", "[::1]:0")))
		must(c.WriteTo(f, []byte("six"), c.LocalAddr()))
		testkit.Equal(t, t.expectPacket(f, c, "six").String(), c.LocalAddr().String())
	})
}

func TestIdleConnectionsHaveNoFiber(t *testing.T) {
	on(t, []path{systemPath}, func(t *rig, f *brew.Fiber) {
		running := 0
		var handle func(*brew.Fiber, *brewnet.Conn) error
		handle = func(f *brew.Fiber, c *brewnet.Conn) error {
			running++
			defer func() { running-- }()
			must(c.Write(f, []byte("!")))
			if readByte(f, c) != nil {
				return nil
			}
			return brewnet.WhenReadable(handle)
		}
		client := t.connect(f, t.serve(f, 1, handle))
		for range 3 {
			t.send(f, client, "?")
			t.expect(f, client, "!")
			t.settle(f)
			testkit.Equal(t, running, 0)
		}
		t.send(f, client, "?")
		t.expect(f, client, "!")
	})
}

// socketNames returns the kernel's names for the sockets that the process has open.
func socketNames() map[string]int {
	names := map[string]int{}
	for _, entry := range must(os.ReadDir("/proc/self/fd")) {
		if name, _ := os.Readlink("/proc/self/fd/" + entry.Name()); strings.HasPrefix(name, "socket:") {
			names[name] = must(strconv.Atoi(entry.Name()))
		}
	}
	return names
}

// socketsSince returns the descriptors of the sockets that are not among before.
func socketsSince(before map[string]int) (descriptors []int) {
	for name, fd := range socketNames() {
		if _, old := before[name]; !old {
			descriptors = append(descriptors, fd)
		}
	}
	return descriptors
}

func TestGarbageCollectorClosesForgottenSockets(t *testing.T) {
	on(t, realPaths, func(t *rig, f *brew.Fiber) {
		before := socketNames()
		must(brew.Start(f, func(f *brew.Fiber) (struct{}, error) {
			l, packets := must(t.listen(f, "tcp", loopback)), must(t.listenPacket(f, "udp", loopback))
			client, server := must(t.dial(f, "tcp", l.Addr().String())), must(l.Accept(f))
			// Each has been waited on, so a poller or a goroutine knows of it.
			t.timesOut(f, func() error { return accept(f, l) })
			t.timesOut(f, func() error { return readPacket(f, packets) })
			t.timesOut(f, func() error { return readByte(f, server) })
			testkit.Equal(t, len(socketsSince(before)), 4)
			runtime.KeepAlive([]any{l, packets, client, server})
			return struct{}{}, nil
		}).Join(f))
		for len(socketsSince(before)) > 0 { // the run's time limit fails the test
			runtime.GC()
			t.settle(f)
		}
	})
}

func TestGarbageCollectorSparesASocketThatIsWaitedOn(t *testing.T) {
	on(t, realPaths, func(t *rig, f *brew.Fiber) {
		l := t.listener(f)
		client := t.connect(f, l)
		read := start(f, func(f *brew.Fiber, l *brewnet.Listener) error { return readByte(f, must(l.Accept(f))) }, l)
		for range 3 {
			t.settle(f)
			runtime.GC()
		}
		t.send(f, client, "x")
		testkit.NoError(t, read())
	})
}

func TestCloseSparesTheFileOfALaterListener(t *testing.T) {
	on(t, []path{systemPath}, func(t *rig, f *brew.Fiber) {
		name := t.socketPath()
		earlier := must(t.listen(f, "unix", name))
		testkit.NoError(t, os.Remove(name))
		later := closing(f, must(t.listen(f, "unix", name)))
		testkit.NoError(t, earlier.Close())
		t.connect(f, later)
	})
}

func TestCloseDoesNotLinger(t *testing.T) {
	on(t, []path{systemPath}, func(t *rig, f *brew.Fiber) {
		l := t.listener(f)
		raw := must(net.DialTCP("tcp", nil, l.Addr().(*net.TCPAddr)))
		testkit.NoError(t, raw.SetLinger(20))
		client, server := must(brewnet.Adopt(f, raw)), closing(f, must(l.Accept(f)))
		t.timesOut(f, func() error { return writeFlood(f, client) })
		began := time.Now()
		testkit.NoError(t, client.Close())
		testkit.Equal(t, time.Since(began) < 10*time.Second, true)
		must(io.Copy(io.Discard, server.Stream(f)))
	})
}

func TestNoSocketUsesMultipathTCP(t *testing.T) {
	t.Setenv("GODEBUG", "multipathtcp=1")
	on(t, []path{systemPath}, func(t *rig, f *brew.Fiber) {
		before := socketNames()
		t.pair(f)
		opened := socketsSince(before)
		testkit.Equal(t, len(opened), 2)
		for _, fd := range opened {
			testkit.Equal(t, must(unix.GetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_PROTOCOL)), unix.IPPROTO_TCP)
		}
	})
}
