package brewkit

import (
	"cmp"
	"context"
	"sync/atomic"

	"github.com/brew/brew"
)

// On calls fn with the state of a shard, on that shard's worker, and returns its
// result. Calls take turns there as all fibers do: others may run whenever fn
// parks, and none does in between. fn may call any shard, its own included.
//
// fn runs in a scope of its own, with the context values and the deadline of f. Do
// not rely on the [brew.Param] bindings of f there. A panic comes back as a
// [*brew.PanicError], and the shard goes on. Once the shard has stopped, the error
// matches [brew.ErrClosed].
//
// A cancel of f withdraws a call that has not begun. Otherwise it cancels fn, but On
// waits for fn to end, so fn may use the caller's variables. If fn finishes all the
// same, its result is returned.
func On[S, R any](f *brew.Fiber, shard *Shard[S], fn func(*brew.Fiber, S) (R, error)) (r R, err error) {
	shard.need("On", fn != nil)
	checkpoint(f)
	if shard.spawner.SameWorker(f) {
		if shard.closed {
			return r, brew.ErrClosed
		}
		return brew.Contained(f, func() (R, error) { return fn(f, shard.state) })
	}

	return onOtherWorker(f, shard, fn)
}

func onOtherWorker[S, R any](f *brew.Fiber, shard *Shard[S], fn func(*brew.Fiber, S) (R, error)) (R, error) {
	ctx, cancel := f.Context(), func() {}
	if ctx.Err() != nil {
		checkpoint(f)
		// The cancel is running a Go defer. Parks complete there, and so must the call,
		// unless another cancel interrupts it, such as that of a Timeout in the defer.
		ctx, cancel = context.WithCancel(context.WithoutCancel(ctx))
		defer cancel()
	}
	c := send(ctx, shard, fn)
	answer, answered := c.answer.WaitOrCancel(f)
	if !answered {
		cancel()
		answer.Err = cmp.Or(ctx.Err(), brew.ErrCanceled)
		if !c.claim() {
			_ = f.Shield(func() error { // nothing in it fails
				_, answer.Err = c.answer.Wait(f)
				return nil
			})
		}
	}
	r, err := c.outcome(answer.Err)
	if err != nil && ctx.Err() != nil && saysOnly(err, ctx.Err()) {
		checkpoint(f)
	}
	return r, err
}

// OnContext is [On] for a plain goroutine. When ctx ends, fn is cancelled, and
// OnContext returns the context's error once fn has ended.
func OnContext[S, R any](ctx context.Context, shard *Shard[S], fn func(*brew.Fiber, S) (R, error)) (R, error) {
	shard.need("OnContext", fn != nil)
	if ctx == nil {
		panic(misuse("OnContext was given a nil context; pass context.Background() if you have none"))
	}
	c := send(ctx, shard, fn)
	_, err := c.answer.WaitContext(ctx)
	if err != nil && !c.claim() {
		_, err = c.answer.WaitContext(context.Background())
	}
	return c.outcome(err)
}

func (s *Shard[S]) need(op string, hasFunc bool) {
	if s == nil || s.calls == nil {
		panic(misuse("%s was given a zero Shard; take one from Shards.For or Shards.At", op))
	}
	needFunc(op, hasFunc)
}

// A task is a call of any result type, as a shard's inbox holds it.
type task[S any] interface {
	run(f *brew.Fiber, state S) error
}

// A call is a function on its way to another worker. Either the shard claims it and
// runs it, or a cancelled caller claims it and leaves, however busy the shard is.
type call[S, R any] struct {
	ctx     context.Context // the caller's, which carries its cancel
	fn      func(*brew.Fiber, S) (R, error)
	answer  *brew.Future[struct{}]
	claimed atomic.Bool

	result   R
	panicked error // kept from Serve, which would log it although the caller gets it
}

func send[S, R any](ctx context.Context, shard *Shard[S], fn func(*brew.Fiber, S) (R, error)) *call[S, R] {
	c := &call[S, R]{ctx: ctx, fn: fn}
	c.answer = shard.calls.Call(context.Background(), c)
	return c
}

func (c *call[S, R]) claim() bool { return c.claimed.CompareAndSwap(false, true) }

func (c *call[S, R]) run(f *brew.Fiber, state S) error {
	if c.ctx.Err() != nil || !c.claim() {
		return c.ctx.Err()
	}
	err := f.Contained(func() error {
		return f.WithContext(c.ctx, func() (err error) {
			c.result, err = c.fn(f, state)
			return err
		})
	})
	if isPanic(err) {
		c.panicked = err
		return nil
	}
	return err
}

func (c *call[S, R]) outcome(err error) (R, error) { return c.result, cmp.Or(c.panicked, err) }
