package inbox

import (
	"cmp"
	"context"
	"iter"

	"github.com/brew/brew"
	"github.com/brew/brew/internal/fault"
	"github.com/brew/brew/internal/queue"
	"github.com/brew/brew/internal/sched"
)

var callsNames = queue.NamesFor("Calls")

// Calls is an inbox of requests of type Q that get answers of type R.
//
// A call never waits for room. If a full inbox refuses or evicts a call, the call fails
// with [ErrFull]. A call made on a closed inbox fails with [ErrClosed].
//
// If the context of a queued call ends, the call is withdrawn. It frees its place, fails
// with the context's error, and is never received.
type Calls[Q, R any] struct{ receiver[*Call[Q, R]] }

// NewCalls returns an inbox that holds up to capacity calls. The capacity must be at
// least 1.
func NewCalls[Q, R any](capacity int, policy WhenFull) *Calls[Q, R] {
	c := new(Calls[Q, R])
	c.init("inbox.NewCalls", capacity, policy, callsNames)
	c.q.AllowWithdrawal(func(call *Call[Q, R]) *queue.Interest { return &call.interest })
	c.OnDrop(func(*Call[Q, R]) {}) // a dropped call must fail even if nobody asks to hear of it
	return c
}

// OnDrop sets a function to be called with each accepted call that is evicted, aborted or
// withdrawn. The function runs just before the call fails, on the goroutine that drops the
// call, and outside any lock. Call OnDrop before the inbox is first used.
func (c *Calls[Q, R]) OnDrop(fn func(*Call[Q, R])) {
	fault.NeedFunc("OnDrop", fn != nil)
	c.q.OnDrop(func(call *Call[Q, R], why error) {
		defer call.Fail(why)
		fn(call)
	})
}

// Call makes a call without waiting, and returns the future of its answer. Once the call
// has been received, only the receiver completes the future, even if ctx ends.
func (c *Calls[Q, R]) Call(ctx context.Context, q Q) *brew.Future[R] {
	answer, _ := c.call("Calls.Call", ctx, q)
	return answer
}

// TryCall is [Calls.Call], except that it returns nil and false for a call that would fail
// at once.
func (c *Calls[Q, R]) TryCall(ctx context.Context, q Q) (*brew.Future[R], bool) {
	answer, accepted := c.call("Calls.TryCall", ctx, q)
	if !accepted {
		return nil, false
	}
	return answer, true
}

func (c *Calls[Q, R]) call(op string, ctx context.Context, q Q) (answer *brew.Future[R], accepted bool) {
	call := c.newCall(op, ctx, q)
	if ctx.Done() != nil {
		call.stopWatch = context.AfterFunc(ctx, func() { c.withdraw(call) })
	}
	err := c.q.Post(&call, c.whenFull, nil)
	if err != nil {
		call.Fail(err)
	}
	return (*brew.Future[R])(&call.answer), err == nil
}

func (c *Calls[Q, R]) newCall(op string, ctx context.Context, q Q) *Call[Q, R] {
	fault.NeedContext(op, ctx)
	c.q.NeedInit()
	return &Call[Q, R]{interest: queue.Interest{Context: ctx}, request: q}
}

func (c *Calls[Q, R]) withdraw(call *Call[Q, R]) {
	c.q.Withdraw(call, fault.ContextError(call.Context()))
}

// Do makes a call with the fiber's context, and parks the fiber until the answer comes. A
// cancel unwinds from Do at once, which abandons the call.
func (c *Calls[Q, R]) Do(f *brew.Fiber, q Q) (r R, err error) {
	const op = "Calls.Do"
	core := (*sched.Fiber)(f)
	core.Checkpoint(op)
	core.UnwindIfCanceled()
	ctx := core.Context()
	if ctx.Err() != nil {
		core.CatchUp()
		core.UnwindIfCanceled()
		// The cancel cannot reach this park, as in a deferred call, so the call goes on.
		var abandon context.CancelFunc
		ctx, abandon = context.WithCancel(core.Values())
		defer abandon()
	}
	call := c.newCall(op, ctx, q)
	if err = c.q.Post(&call, c.whenFull, core.Loop()); err == nil {
		defer func() {
			if !call.answer.Resolved() && call.Context().Err() != nil {
				c.withdraw(call)
			}
		}()
		r, err = call.answer.Wait(core, op)
	}
	if err != nil && fault.EndedBy(call.Context(), err) {
		// The receiver heard of the cancel before the fiber did.
		core.CatchUp()
		core.UnwindIfCanceled()
	}
	return r, err
}

// DoContext is [Calls.Do] for a plain goroutine. If ctx ends, DoContext returns the
// context's error at once, which abandons the call.
func (c *Calls[Q, R]) DoContext(ctx context.Context, q Q) (r R, err error) {
	call := c.newCall("Calls.DoContext", ctx, q)
	if err := c.q.Post(&call, c.whenFull, nil); err != nil {
		return r, err
	}
	r, err = call.answer.WaitContext(ctx)
	if err != nil && ctx.Err() != nil {
		c.withdraw(call)
	}
	return r, err
}

// All yields calls until the inbox is closed and drained.
//
// If the loop's body panics, the current call fails with the [*brew.PanicError]. If the body
// is cancelled, the call fails with [ErrClosed]. Either way the other calls stay queued, so
// a restarted loop can answer them.
func (c *Calls[Q, R]) All(f *brew.Fiber) iter.Seq[*Call[Q, R]] {
	return func(yield func(*Call[Q, R]) bool) {
		var current *Call[Q, R]
		defer func() {
			if current == nil {
				return
			}
			(*sched.Fiber)(f).PassOn(recover(), func(panicked error) { current.Fail(cmp.Or(panicked, ErrClosed)) })
		}()
		for {
			call, ok := c.Recv(f)
			if !ok {
				return
			}
			current = call
			more := yield(call)
			current = nil
			if !more {
				return
			}
		}
	}
}
