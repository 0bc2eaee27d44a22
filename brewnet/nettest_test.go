package brewnet_test

import (
	"context"
	"net"
	"sync/atomic"
	"testing"

	"golang.org/x/net/nettest"

	"github.com/brew/brew"
	"github.com/brew/brew/brewnet"
	"github.com/brew/brew/internal/memnet"
	"github.com/brew/brew/internal/sched"
	"github.com/brew/brew/internal/testkit"
)

// A rotation is a schedule in real time. Now and then it takes the first departure:
// a latency of 1 ms, or a short read.
type rotation struct{ decisions atomic.Int64 }

func (*rotation) Later(_ memnet.Call, do func()) (withdraw func()) {
	do()
	return func() {}
}

func (*rotation) Park(*sched.Fiber, string, bool) {}
func (*rotation) UnwindIfCanceled(*sched.Fiber)   {}

func (r *rotation) Decide(*sched.Fiber, memnet.Decision) int {
	if r.decisions.Add(1)%17 == 0 {
		return 1
	}
	return 0
}

// The suite has subtests, which a simulation may not start. So it gets the
// simulator's connections without the simulator.
func TestSimulatedStdConnIsANetConn(t *testing.T) {
	nettest.TestConn(t, func() (near, far net.Conn, stop func(), err error) {
		network := memnet.New(new(rotation), memnet.Faults{}).Test()
		l := must(network.Listen(nil, "tcp", loopback))
		defer l.Close()
		near = brewnet.NewStdConn(must(network.DialContext(t.Context(), "tcp", l.LocalAddr().String())))
		far = brewnet.NewStdConn(must(l.Accept(nil)))
		return near, far, func() { near.Close(); far.Close() }, nil
	})
}

// A runConn makes a Conn a [net.Conn], with a run of its own for each call.
type runConn struct{ *brewnet.Conn }

func (c runConn) Read(p []byte) (int, error)  { return inRun(c.Conn.Read, p) }
func (c runConn) Write(p []byte) (int, error) { return inRun(c.Conn.Write, p) }

func inRun(call func(*brew.Fiber, []byte) (int, error), p []byte) (n int, err error) {
	err = brew.Run(context.Background(), func(f *brew.Fiber) (err error) {
		n, err = call(f, p)
		return err
	})
	return n, err
}

func TestConnBehavesAsANetConn(t *testing.T) {
	for _, p := range []path{systemPath, adoptedPath} {
		t.Run(p.name, func(t *testing.T) {
			nettest.TestConn(t, func() (near, far net.Conn, stop func(), err error) {
				testkit.NoError(t, brew.Run(t.Context(), func(f *brew.Fiber) error {
					l := closing(f, must(p.listen(f, "tcp", loopback)))
					near = runConn{must(p.dial(f, "tcp", l.Addr().String()))}
					far = runConn{must(l.Accept(f))}
					return nil
				}))
				return near, far, func() { near.Close(); far.Close() }, nil
			})
		})
	}
}
