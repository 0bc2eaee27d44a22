package inbox

import (
	"errors"

	"github.com/brew/brew"
	"github.com/brew/brew/internal/fault"
	"github.com/brew/brew/internal/sched"
)

// Serve answers calls with handle, each on a child fiber under the call's
// context. It runs at most limit at once, and takes no call before it has room.
//
// Every call that it takes is answered: by the handler's result; by its
// [*brew.PanicError], which is logged while serving goes on; by the context's
// error if the caller left; or by [ErrClosed] if Serve is cancelled.
//
// Once the inbox is closed and drained, and the handlers have ended, Serve
// returns Err, or an error that matches ErrClosed if the inbox was aborted. If
// it ends any other way it aborts the inbox, so that no caller hangs.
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
		core.Worker().ReadMail()
		call.complete(core.Worker(), reply, err)
		h.server.room.Release()
	}()
	canceled, failure := core.RunHandler(call.Context(), func() (err error) {
		reply, err = h.server.handle((*brew.Fiber)(core), call.request)
		return err
	})
	switch {
	case fault.IsPanic(failure):
		core.LogFailure("inbox: handler panicked", failure)
		err = failure
	case !canceled:
		err = failure
	case call.Context().Err() != nil:
		// The caller has left, so nobody may ever look at the answer.
		err = fault.ContextError(call.Context())
		if failure != nil {
			core.LogFailure("inbox: handler failed while being cancelled", failure)
			err = errors.Join(failure, err)
		}
	default:
		return failure // for Serve to return
	}
	return nil
}
