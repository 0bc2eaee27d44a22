package sched

import (
	"context"
	"runtime"
)

// A job is one call of a function on a plain goroutine.
type job[T any] struct {
	fiber *Fiber
	ctx   context.Context
	fn    func(context.Context) (T, error)

	value    T
	err      error
	panicked *PanicError
	returned bool // neither a panic nor a Goexit

	done bool // the worker's own: it has heard of the end
}

func (j *job[T]) run() {
	defer func() {
		if v := recover(); v != nil {
			j.panicked = newPanicError(v)
		}
		j.fiber.worker.post(j)
	}()
	j.value, j.err = j.fn(j.ctx)
	j.returned = true
}

func (j *job[T]) Key() uint64 { return j.fiber.seq }

func (j *job[T]) Deliver() {
	j.done = true
	if st := j.fiber.strand; st.parked {
		st.resume()
	}
}

// Blocking calls fn on a plain goroutine while f parks.
func Blocking[T any](f *Fiber, fn func(context.Context) (T, error)) (T, error) {
	const op = "Blocking"
	f.Checkpoint(op)
	NeedFunc(op, fn != nil)
	f.UnwindIfCanceled()

	st, w := f.strand, f.worker
	j := &job[T]{fiber: f, ctx: f.Context(), fn: fn}
	w.current = nil // so that fn cannot use f
	if driver := w.run.Driver; driver != nil {
		driver.Go(f, j.run)
	} else {
		go j.run()
	}
	st.blocking = true
	for heard := (*Scope)(nil); !j.done; {
		if target := f.parkPatiently(op, heard); target != nil {
			st.cancelChildrenUpTo(target)
			heard = target
		}
	}
	st.blocking = false

	switch {
	case j.panicked != nil:
		f.rethrow(j.panicked)
	case !j.returned:
		runtime.Goexit()
	case j.err != nil:
		f.unwindIfContextEnded(j.ctx, j.err)
	}
	return j.value, j.err
}

// unwindIfContextEnded unwinds f if it has been cancelled while a function
// with its context was failing with err.
func (f *Fiber) unwindIfContextEnded(ctx context.Context, err error) {
	if ctx.Err() == nil && f.strand.concerns == 0 {
		return
	}
	f.CatchUp()
	st := f.strand
	if st.target = st.reachable(); st.target == nil {
		return
	}
	if !onlyCanceled(err) && !EndedBy(ctx, err) {
		f.log("brew: Blocking function failed while being cancelled", "err", err)
	}
	f.Unwind()
}
