package brewnet_test

import (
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

func TestAdoptMisuse(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		testkit.Misuse(t, "Adopt was given nil", func() { _, _ = brewnet.Adopt(f, nil) })
		testkit.Misuse(t, "AdoptListener was given nil", func() { _, _ = brewnet.AdoptListener(f, nil) })
		testkit.Misuse(t, "AdoptPacketConn was given nil", func() { _, _ = brewnet.AdoptPacketConn(f, nil) })

		near, _ := net.Pipe()
		stream := closing(f, must(brewnet.Adopt(f, near))).Stream(f)
		f.Go(func(*brew.Fiber) error {
			testkit.Misuse(t, "Conn.Read", func() { _, _ = stream.Read(nil) })
			return nil
		})
	})
}
