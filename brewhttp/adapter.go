package brewhttp

// net/http's readers and writers block, and a fiber must not. So each call that
// may block runs on a goroutine of its own, and its caller waits for it:
//
//   - The fiber that owns the adapter parks.
//   - A plain goroutine, such as a Blocking function or an http.Transport, blocks.
//   - Any other fiber gets ErrMisuse.
//
// A cancelled caller leaves the call running. The call therefore uses only the
// adapter's buffers, and its result is kept for the next caller.

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/brew/brew"
	"github.com/brew/brew/internal/fault"
	"github.com/brew/brew/internal/frames"
	"github.com/brew/brew/internal/sched"
	"github.com/brew/brew/internal/scopectx"
)

// bufferSize bounds what an adapter holds of a body, in each direction.
const bufferSize = 32 << 10

var errNoReturn = errors.New("brewhttp: the underlying writer or body did not return")

// An adapter is what the readers and writers of one request share.
type adapter struct {
	fiber    *sched.Fiber
	ctx      context.Context // ends the waits of plain goroutines
	blocking *atomic.Pointer[scopectx.Context]

	mu       sync.Mutex // guards everything that callers share; never held across a wait
	panicked any        // the first panic of a call
}

// bind gives the adapter to f, which is running.
func (a *adapter) bind(ctx context.Context, f *sched.Fiber) {
	a.fiber = f
	a.ctx = ctx
	a.blocking = f.BlockingContext()
}

// A direction is reading or writing. It has at most one call under way.
type direction struct {
	done chan struct{} // closed when the call under way ends; nil between calls
	err  error         // of the first call that failed
}

func (d *direction) busy() bool { return d.done != nil }

// A caller is the fiber or the goroutine that is using an adapter. Its methods
// are called with the adapter's lock held, and release it while they wait.
type caller struct {
	*adapter
	op      string
	isFiber bool
	giveUp  <-chan struct{} // ends a goroutine's wait early, without an error; may be nil
}

// enter calls fn under the lock. It returns a misuse, a cancel or fn's error.
func (a *adapter) enter(op string, fn func(caller) error) error {
	locked := func(isFiber bool) error {
		a.mu.Lock()
		defer a.mu.Unlock()
		return fn(caller{adapter: a, op: op, isFiber: isFiber})
	}
	switch {
	case a.fiber.IsCaller():
		return a.fiber.Adapt(op, func() error {
			a.fiber.Checkpoint(op)
			return locked(true)
		})
	case frames.Own().OnWorker():
		return fault.Misuse("%s was called by a fiber that does not own it; "+
			"pass the data to the fiber that does, or make the call inside Blocking", op)
	}
	return locked(false)
}

// context returns the context that a plain goroutine follows. While the fiber is
// in a Blocking call, that is the call's, so that its timeouts and shields apply.
func (a *adapter) context() context.Context {
	if ctx := a.blocking.Load(); ctx != nil {
		return ctx
	}
	return a.ctx
}

// checkCancel stops a caller that has been cancelled.
func (c caller) checkCancel() error {
	if c.isFiber {
		c.fiber.UnwindIfCanceled()
	} else if ctx := c.context(); ctx.Err() != nil {
		return fault.ContextError(ctx)
	}
	return nil
}

// run starts call in a direction that is not busy, and waits for it.
func (c caller) run(d *direction, call func() error) error {
	done := make(chan struct{})
	d.done = done
	c.mu.Unlock()
	defer c.mu.Lock()
	if c.isFiber {
		job := sched.StartJob(c.ctx, c.fiber, func(context.Context) (struct{}, error) {
			c.perform(d, call)
			return struct{}{}, nil
		})
		if job.Await(c.op) {
			_, _ = job.Finish(c.op) // the result is in d
		} else {
			job.Abandon(nil)
		}
	} else {
		go c.perform(d, call)
	}
	return c.waitFor(done)
}

// await waits for the call that is under way in a busy direction.
func (c caller) await(d *direction) error {
	done := d.done
	c.mu.Unlock()
	defer c.mu.Lock()
	return c.waitFor(done)
}

// waitFor waits, without the lock, until done is closed or the caller is
// cancelled. A call that has ended wins over a cancel.
func (c caller) waitFor(done <-chan struct{}) error {
	for !isClosed(done) && !isClosed(c.giveUp) {
		if err := c.checkCancel(); err != nil {
			return err
		}
		if c.isFiber {
			brew.RecvFrom((*brew.Fiber)(c.fiber), done)
			continue
		}
		select {
		case <-done:
		case <-c.giveUp:
		case <-c.context().Done():
		}
	}
	return nil
}

// perform makes the call and frees its direction. It stops a panic, because no
// server or user owns this goroutine.
func (a *adapter) perform(d *direction, call func() error) {
	err := errNoReturn
	defer func() {
		panicked := recover()
		if panicked != nil {
			err = fmt.Errorf("%w: it panicked with %v", err, panicked)
		}
		a.mu.Lock()
		defer a.mu.Unlock()
		if a.panicked == nil {
			a.panicked = panicked
		}
		if d.err == nil {
			d.err = err
		}
		close(d.done)
		d.done = nil
	}()
	err = call()
}

// settle blocks a goroutine, which does not hold the lock, until d is not busy.
func (a *adapter) settle(d *direction) {
	a.mu.Lock()
	done := d.done
	a.mu.Unlock()
	if done != nil {
		<-done
	}
}

func isClosed(ch <-chan struct{}) bool {
	select {
	case <-ch:
		return true
	default:
		return false
	}
}
