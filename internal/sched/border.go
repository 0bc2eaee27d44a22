package sched

// Ordinary Go code expects a cancel to be an error, and not a panic. So the calls
// that front such code do not unwind: they refuse. A refusal marks the scopes,
// so that they end cancelled whatever that code makes of the error.

import (
	"context"
	"log/slog"
	"sync/atomic"

	"github.com/brew/brew/internal/fault"
	"github.com/brew/brew/internal/frames"
	"github.com/brew/brew/internal/scopectx"
)

// maxRefusals is how many of these calls return under one cancel. The next unwinds,
// so that a loop which ignores errors still ends.
const maxRefusals = 16

// The waits in which a fiber runs a function of the user's.
const (
	opBlocking    = "Blocking"
	opAbandonable = "Abandonable"
)

// Blocking calls fn on a plain goroutine while f parks. The entry is the
// address of the user's function, which fn may wrap.
func Blocking[T any](f *Fiber, entry uintptr, fn func(context.Context) (T, error)) (T, error) {
	const op = opBlocking
	f.enterBorder(op)
	fault.NeedFunc(op, fn != nil)
	c := f.carrier
	c.jobEntry = entry
	ctx := c.scope.context()
	ctx.PrepareDone()
	c.blocking.Store(ctx)
	f.worker.current = nil // so that fn cannot use f
	j := startJob(ctx, f, fn, entry)
	j.waitPatiently(op)
	c.blocking.Store(nil)
	j.passOnPanic()
	return j.value, f.leaveBorder(j.err, j.late)
}

// BlockingContext returns where any goroutine can find the context of the Blocking
// call that f is in. It holds nil between calls, and means nothing once f has ended.
func (f *Fiber) BlockingContext() *atomic.Pointer[scopectx.Context] { return &f.carrier.blocking }

// Abandonable is Blocking that leaves fn running if f is cancelled. The function
// discard gets a success that comes after that.
func Abandonable[T any](f *Fiber, fn func(context.Context) (T, error), discard func(T)) (v T, err error) {
	const op = opAbandonable
	f.enterBorder(op)
	fault.NeedFunc(op, fn != nil)
	j := StartJob(f.Context(), f, fn)

	c := f.carrier
	c.jobEntry = frames.Address(fn)
	outer := c.adapting
	c.adapting = c.scope // a cancel ends this wait even in a deferred call
	ended := j.Await(op)
	c.adapting = outer
	if ended {
		v, err = j.Finish(op)
		return v, f.leaveBorder(err, j.late)
	}
	j.Abandon(func(v T, err error) {
		if err == nil && discard != nil {
			discard(v)
		}
	})
	if f.worker.killed {
		f.UnwindIfCanceled()
	}
	return v, c.refuse(c.scope.segment.target).Err()
}

// Adapt runs fn for an adapter that stands under other people's code, such as an
// io.Reader. A cancel unwinds fn only as far as Adapt, which returns it as an error.
// Adapt also returns a misuse as an error, since the caller may be on a goroutine
// where nothing would recover a panic.
func (f *Fiber) Adapt(op string, fn func() error) (err error) {
	switch {
	case !f.running():
		return fault.Misuse("%s was called from outside its fiber; "+
			"use it on that fiber alone, and not in a goroutine or a Blocking function", op)
	case f.worker.loop.Alerts.Load()&alertDraining != 0:
		return parkedInDrain(op)
	}
	c := f.carrier
	c.followCaller()
	c.unwindIfRefusedEnough()
	outer := c.adapting
	c.adapting = c.scope
	returned := false
	defer func() {
		c.adapting = outer
		if returned {
			return
		}
		v := recover()
		if u, ok := v.(*unwinding); ok && u.fiber == f {
			err = c.refuse(u.target).Err()
		} else {
			f.PassOn(v, func(error) {})
		}
	}()
	err = fn()
	returned = true
	return err
}

func (f *Fiber) enterBorder(op string) {
	f.EnterToPark(op)
	if f.worker.killed {
		f.UnwindIfCanceled()
	}
	f.carrier.unwindIfRefusedEnough()
}

// leaveBorder returns the error for a function that has returned err. If late is
// set, the function failed after its context had ended.
func (f *Fiber) leaveBorder(err error, late bool) error {
	c := f.carrier
	if late {
		f.CatchUp()
	}
	target := c.scope.segment.target
	switch {
	case target == nil:
		return err
	case !late:
		// A loop of calls that ignore their context must end too. But in a deferred
		// call they are cleanup, of which there may be any amount.
		if c.reachable() != nil {
			target.refusals++
		}
		return err
	}
	reason := c.refuse(target)
	if !fault.TimedOut.Explains(err) {
		f.Log(slog.LevelDebug, "brew: Blocking function failed while being cancelled", "err", err)
	}
	return reason.Absorb(err)
}

// refuse notes that a call returns the cancel of target as an error.
func (c *carrier) refuse(target *scope) *fault.Reason {
	target.refusals = min(target.refusals+1, maxRefusals)
	c.cancelChildrenUpTo(target)
	for s := c.scope; s != target.outer; s = s.outer {
		s.progress = max(s.progress, refused)
	}
	return target.reason
}

func (c *carrier) unwindIfRefusedEnough() {
	if target := c.scope.segment.target; target == nil || target.refusals < maxRefusals {
		return
	}
	// One cancel may replace another.
	if c.interrupted = c.reachableThrough(frames.Canceling); c.interrupted != nil {
		c.fiber.Unwind()
	}
}
