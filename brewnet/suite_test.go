package brewnet_test

import (
	"context"
	"errors"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/brew/brew"
	"github.com/brew/brew/brewnet"
	"github.com/brew/brew/brewtest"
	"github.com/brew/brew/internal/testkit"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const loopback = "127.0.0.1:0"

// A path is one of the ways in which brewnet reaches a socket.
type path struct {
	name         string
	run          func(t *testing.T, main func(*brew.Fiber) error, log *testkit.Log)
	listen       func(f *brew.Fiber, network, address string) (*brewnet.Listener, error)
	dial         func(f *brew.Fiber, network, address string) (*brewnet.Conn, error)
	listenPacket func(f *brew.Fiber, network, address string) (*brewnet.PacketConn, error)
	moment       time.Duration // long enough for whatever is under way to arrive
	secure       bool
}

var (
	// On Linux this is epoll.
	systemPath = path{
		name: "system", run: runReal, moment: 20 * time.Millisecond,
		listen: brewnet.Listen, dial: brewnet.Dial, listenPacket: brewnet.ListenPacket,
	}
	adoptedPath = path{
		name: "adopted", run: runReal, moment: 20 * time.Millisecond,
		listen:       adopting(net.Listen, brewnet.AdoptListener),
		dial:         adopting(net.Dial, brewnet.Adopt),
		listenPacket: adopting(net.ListenPacket, brewnet.AdoptPacketConn),
	}

	tlsPath = overTLS(systemPath)

	plainPaths = []path{systemPath, adoptedPath, memoryPath(50)}
	realPaths  = []path{systemPath, adoptedPath, tlsPath}
	allPaths   = append(slices.Clone(plainPaths), tlsPath, overTLS(memoryPath(10)))
	bulkPaths  = append(slices.Clone(realPaths), memoryPath(2), overTLS(memoryPath(1))) // for tests that move megabytes
)

// overTLS is p with TLS on the fiber.
func overTLS(p path) path {
	p.name += " tls"
	p.secure = true
	p.listen = func(f *brew.Fiber, network, address string) (*brewnet.Listener, error) {
		return brewnet.ListenTLS(f, network, address, tlsConfig)
	}
	p.dial = func(f *brew.Fiber, network, address string) (*brewnet.Conn, error) {
		return brewnet.DialTLS(f, network, address, tlsConfig)
	}
	return p
}

// memoryPath is the network of brewtest, under so many schedules.
func memoryPath(schedules int) path {
	p := systemPath
	p.name = "memory"
	p.moment = time.Second
	p.run = func(t *testing.T, main func(*brew.Fiber) error, log *testkit.Log) {
		brewtest.Explore(t, main, brewtest.Schedules(schedules), brewtest.Logger(log.Logger()))
	}
	return p
}

func adopting[N, S any](
	open func(network, address string) (N, error), adopt func(*brew.Fiber, N) (S, error),
) func(*brew.Fiber, string, string) (S, error) {
	return func(f *brew.Fiber, network, address string) (socket S, err error) {
		opened, err := brew.Blocking(f, func(context.Context) (N, error) { return open(network, address) })
		if err != nil {
			return socket, err
		}
		return adopt(f, opened)
	}
}

// runReal turns a hang into a failure.
func runReal(t *testing.T, main func(*brew.Fiber) error, log *testkit.Log) {
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	defer cancel()
	testkit.NoError(t, brew.Run(ctx, main, log.Option(), brew.WithStallWarning(0)))
}

// A rig is one run of a test on one path.
type rig struct {
	path
	*testing.T
	log *testkit.Log
}

// on runs test on each path. It fails if anything is logged that it does not take.
func on(t *testing.T, paths []path, test func(t *rig, f *brew.Fiber)) {
	t.Helper()
	for _, p := range paths {
		t.Run(p.name, func(t *testing.T) {
			log := new(testkit.Log)
			p.run(t, func(f *brew.Fiber) error {
				defer log.Want(t)
				return f.Scope(func() error {
					test(&rig{p, t, log}, f)
					return nil
				})
			}, log)
		})
	}
}

// must ends the fiber, and with it the test, on an error of the setting up.
func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// closing has the innermost scope close socket.
func closing[S io.Closer](f *brew.Fiber, socket S) S {
	f.Defer(func() { socket.Close() })
	return socket
}

func (t *rig) listener(f *brew.Fiber) *brewnet.Listener {
	return closing(f, must(t.listen(f, "tcp", loopback)))
}

func (t *rig) connect(f *brew.Fiber, l *brewnet.Listener) *brewnet.Conn {
	return closing(f, must(t.dial(f, l.Addr().Network(), l.Addr().String())))
}

// pair returns the two ends of a TCP connection.
func (t *rig) pair(f *brew.Fiber) (client, server *brewnet.Conn) {
	l := t.listener(f)
	defer l.Close()
	return t.connect(f, l), closing(f, must(l.Accept(f)))
}

// serve serves a new listener until the innermost scope exits.
func (t *rig) serve(f *brew.Fiber, limit int, handle func(*brew.Fiber, *brewnet.Conn) error) *brewnet.Listener {
	l := t.listener(f)
	f.Go(func(f *brew.Fiber) error { return l.Serve(f, limit, handle) }, brew.Daemon())
	return l
}

// socketPath returns a path short enough for a Unix socket.
func (t *rig) socketPath() string {
	dir := must(os.MkdirTemp("", "brewnet"))
	t.Cleanup(func() { os.RemoveAll(dir) })
	return filepath.Join(dir, "socket")
}

// settle lets the other fibers park, and data arrive.
func (t *rig) settle(f *brew.Fiber) { f.Sleep(t.moment) }

// awaitLog waits for one log record, and checks that it has text.
func (t *rig) awaitLog(f *brew.Fiber, text string) {
	t.Helper()
	records := t.log.Take()
	for ; len(records) == 0; records = t.log.Take() {
		t.settle(f)
	}
	if len(records) > 1 || !strings.Contains(records[0], text) {
		t.Errorf("want a log record with %q, got %q", text, records)
	}
}

func (t *rig) send(f *brew.Fiber, c *brewnet.Conn, text string) {
	t.Helper()
	n, err := c.Write(f, []byte(text))
	testkit.NoError(t, err)
	testkit.Equal(t, n, len(text))
}

func (t *rig) expect(f *brew.Fiber, c *brewnet.Conn, text string) {
	t.Helper()
	got := make([]byte, len(text))
	_, err := io.ReadFull(c.Stream(f), got)
	testkit.NoError(t, err)
	testkit.Equal(t, string(got), text)
}

// expectEnd checks that text is all that remains to be read.
func (t *rig) expectEnd(f *brew.Fiber, c *brewnet.Conn, text string) {
	t.Helper()
	got, err := io.ReadAll(c.Stream(f))
	testkit.NoError(t, err)
	testkit.Equal(t, string(got), text)
}

func (t *rig) echoes(f *brew.Fiber, c *brewnet.Conn) {
	t.Helper()
	t.send(f, c, "ping")
	t.expect(f, c, "ping")
}

// timesOut checks that call waits until it is cancelled.
func (t *rig) timesOut(f *brew.Fiber, call func() error) {
	t.Helper()
	returned := false
	err := f.Timeout(t.moment, func() error {
		err := call()
		returned = true
		return err
	})
	testkit.Is(t, err, context.DeadlineExceeded)
	testkit.Equal(t, returned, false)
}

// failed checks that err is a [*net.OpError] of op, and matches target.
func (t *rig) failed(err error, op string, target error) {
	t.Helper()
	testkit.Is(t, err, target)
	described, ok := err.(*net.OpError) //nolint:errorlint // package net does not wrap it either
	if !ok || described.Op != op {
		t.Errorf("got %#v, want a *net.OpError of %q", err, op)
	} else if _, twice := errors.AsType[*net.OpError](described.Err); twice {
		t.Errorf("%q is described twice", err)
	}
}

// offWorker runs fn, which blocks, while f parks.
func offWorker(f *brew.Fiber, fn func()) {
	must(brew.Blocking(f, func(context.Context) (struct{}, error) {
		fn()
		return struct{}{}, nil
	}))
}

func readByte(f *brew.Fiber, c *brewnet.Conn) error {
	_, err := c.Read(f, make([]byte, 1))
	return err
}

func accept(f *brew.Fiber, l *brewnet.Listener) error {
	c, err := l.Accept(f)
	if err == nil {
		c.Close()
	}
	return err
}

// flood is more than the buffers of a connection hold. Its bytes repeat with a
// prime period, so that a lost or doubled piece shows.
var flood = func() []byte {
	data := make([]byte, 16<<20)
	for i := range data {
		data[i] = byte(i % 251)
	}
	return data
}()

// bulk is as little of flood as still fills the buffers of the path.
func (t *rig) bulk() []byte {
	if strings.HasPrefix(t.name, "memory") {
		return flood[:1<<20]
	}
	return flood[:8<<20]
}

func writeFlood(f *brew.Fiber, c *brewnet.Conn) error {
	_, err := c.Write(f, flood)
	return err
}

// start runs call on a child, and returns a function that waits for its error.
func start[S any](f *brew.Fiber, call func(*brew.Fiber, S) error, socket S, opts ...brew.ChildOption) func() error {
	child := brew.Start(f, func(f *brew.Fiber) (struct{}, error) { return struct{}{}, call(f, socket) }, opts...)
	return func() error {
		_, err := child.Join(f)
		return err
	}
}
