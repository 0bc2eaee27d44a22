package inbox

import (
	"cmp"
	"errors"

	"github.com/brew/brew"
	"github.com/brew/brew/internal/fault"
	"github.com/brew/brew/internal/sched"
	"github.com/brew/brew/internal/scopectx"
)

// Serve answers calls with handle. Each call gets a child fiber, which runs under the call's
// context. At most limit handlers run at once, and Serve takes no call before it has room.
//
// Every call that Serve takes gets one of these answers:
//
//   - The handler's result.
//   - A [*brew.PanicError], if the handler panicked. The panic is logged and serving goes on,
//     even after a double panic.
//   - The context's error, if the caller has left.
//   - [ErrClosed], if Serve is cancelled.
//
// Serve returns once the inbox is closed and drained and the handlers have ended. Its result
// is that of Err, or an error that matches ErrClosed if the inbox was aborted. If Serve ends
// in any other way, it aborts the inbox so that no caller hangs.
func (c *Calls[Q, R]) Serve(f *brew.Fiber, limit int, handle func(*brew.Fiber, Q) (R, error)) error {
	core := (*sched.Fiber)(f)
	core.Enter("Calls.Serve")
	err := f.Scope(func() error {
		drained := false
		defer func() {
			if !drained {
				c.Abort()
			}
		}()
		fault.NeedAtLeast("Calls.Serve", "limit", limit, 1)
		fault.NeedFunc("Calls.Serve", handle != nil)
		s := &server[Q, R]{handle: handle, room: brew.NewSemaphore(limit)}
		for {
			s.room.Acquire(f)
			call, ok := c.Recv(f)
			if !ok {
				drained = true
				return nil
			}
			call.server = s
			core.Spawn((*handler[Q, R])(call), sched.Options{Kind: sched.Brew})
		}
	})
	switch status := c.q.Status(); {
	case err != nil:
		return err
	case !status.Aborted:
		return status.Failure
	case status.Failure != nil:
		return errors.Join(ErrClosed, status.Failure)
	}
	return ErrClosed
}

type server[Q, R any] struct {
	handle func(*brew.Fiber, Q) (R, error)
	room   *brew.Semaphore
}

// A handler is a call as the body of the fiber that answers it.
type handler[Q, R any] Call[Q, R]

func (h *handler[Q, R]) Func() any { return h.server.handle }

func (h *handler[Q, R]) Run(core *sched.Fiber) error {
	call := (*Call[Q, R])(h)
	var reply R
	err := ErrClosed // stands if the handler calls runtime.Goexit
	defer func() {
		core.Loop().ReadMail()
		call.complete(core.Loop(), reply, err)
		h.server.room.Release()
	}()
	canceled, failure := core.RunHandler(call.Context(), func() (err error) {
		reply, err = h.server.handle((*brew.Fiber)(core), call.request)
		return err
	})
	var left *fault.Reason
	if canceled {
		left = new(scopectx.Limit).Follow(call.Context()).Reached()
	}
	switch {
	case fault.IsPanic(failure):
		core.LogFailure("inbox: handler panicked", failure)
		err = failure
	case !canceled:
		err = failure
	case left != nil:
		// The caller has left, so nobody may ever look at the answer.
		err = cmp.Or(fault.ContextError(call.Context()), left.Err())
		if failure != nil {
			core.LogFailure("inbox: handler failed while being cancelled", failure)
			err = errors.Join(failure, err)
		}
	default:
		return failure // for Serve to return
	}
	return nil
}
