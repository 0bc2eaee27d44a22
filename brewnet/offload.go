package brewnet

import (
	"context"
	"log/slog"
	"net"
	"runtime/debug"

	"github.com/brew/brew/internal/sched"
)

// offload runs call on a goroutine while f parks, in a wait called op. A cancel
// ends the context of call. If call then fails f unwinds, so a call that fails
// must leave nothing behind.
//
// Unlike Blocking this is one of brew's own parks: it completes in a Go defer that
// a cancel is running, where the fiber's context has ended.
func offload(f *sched.Fiber, op string, call func(context.Context) error) error {
	f.CatchUp()
	f.UnwindIfCanceled()
	ctx, cancel := interruptibleContext(f)
	defer cancel()
	job := sched.StartJob(ctx, f, func(ctx context.Context) (struct{}, error) { return struct{}{}, call(ctx) })
	if !job.Await(op) {
		cancel()
	}
	_, err := job.Finish(op)
	if err != nil {
		f.CatchUp()
		f.UnwindIfCanceled()
	}
	return err
}

// interruptibleContext has the values of f, and its deadline if that still
// applies. Package net shares a deadline out among the addresses of a host.
func interruptibleContext(f *sched.Fiber) (context.Context, context.CancelFunc) {
	own := f.Context()
	if deadline, ok := own.Deadline(); ok && own.Err() == nil {
		return context.WithDeadline(f.Values(), deadline)
	}
	return context.WithCancel(f.Values())
}

// dispose closes c without waiting. Only a plain socket is sure not to wait. TLS,
// for one, first writes a farewell, which can take seconds.
func dispose(c foreign) error {
	switch c := c.(type) {
	case *net.UDPConn, *net.UnixConn, *net.IPConn:
		return c.Close()
	case *net.TCPConn:
		if !mayLinger(c) {
			return c.Close()
		}
	}
	closeInBackground(c.Close)
	return nil
}

// closeInBackground calls another package's Close on a goroutine, and returns a
// channel that gets its error. There is no fiber to pass a panic to, so a panic is
// logged.
func closeInBackground(closeSocket func() error) <-chan error {
	done := make(chan error, 1)
	go func() {
		defer close(done)
		defer func() {
			if v := recover(); v != nil {
				slog.Error("brewnet: Close of an adopted socket panicked", "panic", v, "stack", string(debug.Stack()))
			}
		}()
		done <- closeSocket()
	}()
	return done
}
