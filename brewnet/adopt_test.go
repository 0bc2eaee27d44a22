package brewnet_test

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"os"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/brew/brew"
	"github.com/brew/brew/brewnet"
	"github.com/brew/brew/internal/testkit"
)

func TestRealSocketsAreRefusedOnVirtualTime(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		_, listenErr := brewnet.Listen(f, "tcp", loopback)
		_, dialErr := brewnet.Dial(f, "tcp", loopback)
		_, packetErr := brewnet.ListenPacket(f, "udp", loopback)
		for _, err := range []error{listenErr, dialErr, packetErr} {
			if err == nil || !strings.Contains(err.Error(), "use brewtest.Run") {
				t.Errorf("got %v", err)
			}
		}
	})
}

func TestAdoptedPipeOnVirtualTime(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		near, far := net.Pipe()
		defer far.Close()
		c := must(brewnet.Adopt(f, near))
		testkit.NoError(t, c.SetReadDeadline(time.Now().Add(time.Hour)))
		testkit.Is(t, readByte(f, c), os.ErrDeadlineExceeded)
		testkit.Is(t, c.CloseWrite(f), errors.ErrUnsupported)
		testkit.NoError(t, c.Close())
		testkit.Is(t, readByte(f, c), net.ErrClosed)
	})
}

type deadlineless struct{ net.Conn }

func (deadlineless) SetDeadline(time.Time) error { return os.ErrNoDeadline }

func TestAdoptRefusesAConnThatItCouldNotInterrupt(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		near, far := net.Pipe()
		_, err := brewnet.Adopt(f, deadlineless{near})
		testkit.Is(t, err, os.ErrNoDeadline)
		testkit.Is(t, readByte(f, must(brewnet.Adopt(f, far))), io.EOF)
	})
}

func TestClientThatHasLeftDoesNotStopAnAdoptedListener(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		client, server := net.Pipe()
		client.Close()
		backlog := make(pipeListener, 1)
		backlog <- server
		l := closing(f, must(brewnet.AdoptListener(f, backlog)))
		testkit.Is(t, readByte(f, closing(f, must(l.Accept(f)))), io.EOF)
	})
}

// A failingListener fails every Accept.
type failingListener struct {
	pipeListener
	err   error
	calls atomic.Int32
}

func (l *failingListener) Accept() (net.Conn, error) {
	l.calls.Add(1)
	return nil, l.err
}

func TestServeBacksOffDuringAShortage(t *testing.T) {
	testkit.RunLogged(t, func(t *testing.T, f *brew.Fiber, log *testkit.Log) {
		failing := &failingListener{pipeListener: make(pipeListener), err: os.NewSyscallError("accept", syscall.EMFILE)}
		l := must(brewnet.AdoptListener(f, failing))
		began := time.Now()
		time.AfterFunc(time.Minute, func() { l.Close() })
		testkit.NoError(t, l.Serve(f, 1, echo))
		testkit.Equal(t, time.Since(began), time.Minute)
		testkit.Equal(t, failing.calls.Load(), 8+59) // eight until the pause has grown to a second
		log.Want(t, "cannot accept for now")
	})
}

func TestServeReturnsAnyOtherErrorOfAccept(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		failing := &failingListener{pipeListener: make(pipeListener), err: os.ErrPermission}
		testkit.Is(t, must(brewnet.AdoptListener(f, failing)).Serve(f, 1, echo), os.ErrPermission)
	})
}

// A flakyListener fails once with each of its errors, and then works.
type flakyListener struct {
	pipeListener
	errs []error
}

func (l *flakyListener) Accept() (net.Conn, error) {
	if len(l.errs) == 0 {
		return l.pipeListener.Accept()
	}
	err := l.errs[0]
	l.errs = l.errs[1:]
	return nil, &net.OpError{Op: "accept", Err: os.NewSyscallError("accept4", err)}
}

func TestServeSkipsErrorsThatConcernOneConnection(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		flaky := &flakyListener{make(pipeListener, 1), []error{
			syscall.ENETDOWN, syscall.EPROTO, syscall.ENOPROTOOPT, syscall.EHOSTDOWN, syscall.EHOSTUNREACH,
			syscall.EOPNOTSUPP, syscall.ENETUNREACH, syscall.ECONNABORTED, syscall.ECONNRESET, syscall.EPERM,
		}}
		_, server := net.Pipe()
		flaky.pipeListener <- server
		l, began := must(brewnet.AdoptListener(f, flaky)), time.Now()
		testkit.NoError(t, l.Serve(f, 1, func(*brew.Fiber, *brewnet.Conn) error { return l.Close() }))
		testkit.Equal(t, time.Since(began), 0)
	})
}

func TestServePausesIfEveryConnectionFails(t *testing.T) {
	testkit.RunLogged(t, func(t *testing.T, f *brew.Fiber, log *testkit.Log) {
		l := must(brewnet.AdoptListener(f, &failingListener{pipeListener: make(pipeListener), err: syscall.EPERM}))
		time.AfterFunc(time.Minute, func() { l.Close() }) // a busy loop would stop the clock
		testkit.NoError(t, l.Serve(f, 1, echo))
		log.Want(t, "cannot accept for now")
	})
}

type panickyListener struct{ pipeListener }

func (panickyListener) Accept() (net.Conn, error) { panic("accept broke") }

func TestPanicOfAnAdoptedListenerIsLogged(t *testing.T) {
	testkit.RunLogged(t, func(t *testing.T, f *brew.Fiber, log *testkit.Log) {
		l := closing(f, must(brewnet.AdoptListener(f, panickyListener{make(pipeListener)})))
		testkit.Equal(t, accept(f, l) != nil, true)
		testkit.Settle(f)
		log.Want(t, "accept broke")
	})
}

// A slowListener's Close waits for leave.
type slowListener struct {
	pipeListener
	leave chan struct{}
}

func (l slowListener) Close() error {
	<-l.leave
	return l.pipeListener.Close()
}

func TestCloseDoesNotWaitForAnAdoptedListener(t *testing.T) {
	on(t, []path{systemPath}, func(t *rig, f *brew.Fiber) {
		slow := slowListener{make(pipeListener), make(chan struct{})}
		defer close(slow.leave)
		l := must(brewnet.AdoptListener(f, slow))
		parked := start(f, accept, l)
		t.settle(f)
		testkit.NoError(t, l.Close())
		t.failed(parked(), "accept", net.ErrClosed)
	})
}

// An opaque connection hides what kind it is, as one that counts bytes does.
type opaque struct{ net.Conn }

// Each of these calls begins a handshake, which waits in the other direction.
func TestCancelInterruptsACallThatUsesTheOtherDirection(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		for _, test := range []struct {
			side func(net.Conn, *tls.Config) *tls.Conn
			call func(*brew.Fiber, *brewnet.Conn) error
		}{{tls.Server, writeFlood}, {tls.Client, readByte}} {
			near, _ := net.Pipe()
			c, began := closing(f, must(brewnet.Adopt(f, opaque{test.side(near, tlsConfig)}))), time.Now()
			testkit.Is(t, f.Timeout(time.Second, func() error { return test.call(f, c) }), context.DeadlineExceeded)
			testkit.Equal(t, time.Since(began), time.Second)
		}
	})
}

func TestCancelOfOneAdoptedCallSparesTheOther(t *testing.T) {
	on(t, []path{adoptedPath, adoptedTLSPath}, func(t *rig, f *brew.Fiber) {
		l := t.listener(f)
		accepted := brew.Start(f, l.Accept)
		client, server := t.connect(f, l), closing(f, must(accepted.Join(f)))

		write := start(f, writeFlood, client)
		t.timesOut(f, func() error { return readByte(f, client) })
		must(io.CopyN(io.Discard, server.Stream(f), int64(len(flood))))
		testkit.NoError(t, write())

		read := start(f, readByte, client)
		t.timesOut(f, func() error { return writeFlood(f, client) })
		t.send(f, server, "x")
		testkit.NoError(t, read())
	})
}

// A halfDuplex connection makes one call at a time.
type halfDuplex struct {
	net.Conn
	lock chan struct{}
}

func (c halfDuplex) locked(call func([]byte) (int, error), p []byte) (int, error) {
	c.lock <- struct{}{}
	defer func() { <-c.lock }()
	return call(p)
}

func (c halfDuplex) Read(p []byte) (int, error)  { return c.locked(c.Conn.Read, p) }
func (c halfDuplex) Write(p []byte) (int, error) { return c.locked(c.Conn.Write, p) }

func TestCancelReachesAReadThatIsStuckBehindAWrite(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		near, far := net.Pipe()
		c := closing(f, must(brewnet.Adopt(f, halfDuplex{near, make(chan struct{}, 1)})))
		write := start(f, writeFlood, c)
		testkit.Settle(f)
		testkit.Is(t, f.Timeout(time.Second, func() error { return readByte(f, c) }), context.DeadlineExceeded)
		offWorker(f, func() { must(io.CopyN(io.Discard, far, int64(len(flood)))) })
		testkit.NoError(t, write())
	})
}

func TestCancelInterruptsTheFarewellOfAdoptedTLS(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		client, _ := tlsPipe(f)
		began := time.Now()
		testkit.Is(t, f.Timeout(time.Second, func() error { return client.CloseWrite(f) }), context.DeadlineExceeded)
		testkit.Equal(t, time.Since(began), time.Second)
	})
}

func TestAdoptMisuse(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		testkit.Misuse(t, "Adopt was given nil", func() { _, _ = brewnet.Adopt(f, nil) })
		testkit.Misuse(t, "AdoptListener was given nil", func() { _, _ = brewnet.AdoptListener(f, nil) })
		testkit.Misuse(t, "AdoptPacketConn was given nil", func() { _, _ = brewnet.AdoptPacketConn(f, nil) })
	})
}
