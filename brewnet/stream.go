package brewnet

import (
	"io"
	"sync/atomic"

	"github.com/brew/brew"
	"github.com/brew/brew/internal/fault"
	"github.com/brew/brew/internal/poll"
)

// Stream returns the connection as an [io.ReadWriter], for code such as bufio,
// encoding/json and [io.Copy]. Its calls park f, so only f may make them. Any
// other caller gets an error that matches [brew.ErrMisuse].
//
// Such code expects errors and not panics, so a cancel does not unwind through it.
// The call returns an error that matches [context.Canceled], or
// [context.DeadlineExceeded] for a timeout. Pass that error on. In a Go defer that
// a cancel is running, a call fails in the same way rather than wait.
func (c *Conn) Stream(f *brew.Fiber) io.ReadWriter {
	core(f).Enter("Conn.Stream")
	return &fiberStream{conn: c, fiber: f}
}

type fiberStream struct {
	conn  *Conn
	fiber *brew.Fiber

	// Whether a call of that kind has been seen to come from the fiber.
	hasRead, hasWritten atomic.Bool
}

func (s *fiberStream) Read(p []byte) (n int, err error) {
	if err := s.checkCaller(poll.OpRead, &s.hasRead); err != nil {
		return 0, err
	}
	err = core(s.fiber).Adapt(poll.OpRead, func() (err error) {
		n, err = s.conn.Read(s.fiber, p)
		return err
	})
	return n, err
}

func (s *fiberStream) Write(p []byte) (n int, err error) {
	if err := s.checkCaller(poll.OpWrite, &s.hasWritten); err != nil {
		return 0, err
	}
	err = core(s.fiber).Adapt(poll.OpWrite, func() error { return s.conn.write(s.fiber, p, &n) })
	return n, err
}

// checkCaller catches a goroutine that calls while the fiber is running, which
// Adapt would take for the fiber. The check is too slow for every call. But code
// that hands a stream to a goroutine, as os/exec does, seldom uses it first.
func (s *fiberStream) checkCaller(op string, checked *atomic.Bool) error {
	if checked.Load() {
		return nil
	}
	if !core(s.fiber).IsCaller() {
		return fault.Misuse("%s was called on a Stream from outside its fiber; "+
			"give a goroutine a net.Conn, or pass the data to the fiber", op)
	}
	checked.Store(true)
	return nil
}
