package sched

import (
	"context"
	"log/slog"
	"runtime"
	"sync/atomic"

	"github.com/brew/brew/internal/fault"
	"github.com/brew/brew/internal/frames"
	"github.com/brew/brew/internal/presize"
)

// A Job is one call of a function on a plain goroutine. All work off the worker is
// a job. The fiber that started it must end with [Job.Finish] or [Job.Abandon].
type Job[T any] struct {
	fiber *Fiber
	key   uint64
	ctx   context.Context
	fn    func(context.Context) (T, error)
	code  uintptr // of the user's function, which fn may wrap

	// The goroutine sets these before it settles.
	value    T
	err      error
	panicked error
	returned bool // neither a panic nor a Goexit
	late     bool // the context had ended by the time that fn failed

	// Whichever comes second, the end of fn or Abandon, calls dispose.
	settled atomic.Bool
	dispose func()

	// Only the worker touches these.
	ended   bool
	awaited bool
}

// StartJob calls fn with ctx on a plain goroutine.
func StartJob[T any](ctx context.Context, f *Fiber, fn func(context.Context) (T, error)) *Job[T] {
	return startJob(ctx, f, fn, frames.Address(fn))
}

func startJob[T any](ctx context.Context, f *Fiber, fn func(context.Context) (T, error), code uintptr) *Job[T] {
	j := &Job[T]{fiber: f, key: f.seq, ctx: ctx, fn: fn, code: code}
	w := f.worker
	if driver := w.run.Driver; driver != nil {
		driver.Go(f, func() { j.run(w) })
	} else {
		go j.run(w)
	}
	return j
}

func (j *Job[T]) run(w *Worker) {
	defer func() {
		if v := recover(); v != nil {
			j.panicked = fault.Recovered(v)
		}
		if j.settled.Swap(true) {
			j.dispose()
		} else {
			w.loop.Post((*jobEnd[T])(j))
		}
	}()
	var stack presize.Stack
	stack.Prepare(j.code)
	j.value, j.err = j.fn(j.ctx)
	j.late = j.err != nil && j.ctx != nil && j.ctx.Err() != nil
	j.returned = true
	stack.Learn()
}

// A jobEnd is the mail that tells the worker of the end of a job.
type jobEnd[T any] Job[T]

func (j *jobEnd[T]) Key() uint64    { return j.key }
func (j *jobEnd[T]) caller() *Fiber { return j.fiber }

func (j *jobEnd[T]) Deliver() {
	j.ended = true
	if j.awaited && j.fiber.carrier.parked {
		j.fiber.carrier.resume()
	}
}

// Await parks the fiber, in a wait called op, until the function has ended. It
// reports false if a cancel came first. That cancel stays pending.
func (j *Job[T]) Await(op string) bool {
	f := j.fiber
	if !j.ended {
		j.awaited = true
		f.carrier.waiter.Begin()
		f.Park(op)
		j.awaited = false
		f.PostponeCancel()
	}
	return j.ended
}

// Finish parks the fiber until the function has ended, cancelled or not. It returns
// the function's result, or continues its panic or Goexit.
func (j *Job[T]) Finish(op string) (T, error) {
	j.waitPatiently(op)
	j.passOnPanic()
	return j.value, j.err
}

func (j *Job[T]) waitPatiently(op string) {
	f := j.fiber
	j.awaited = true
	for handled := (*scope)(nil); !j.ended; {
		if target := f.parkPatiently(op, awaitingJob, handled); target != nil {
			if f.carrier.scope != f.carrier.adapting {
				f.carrier.cancelChildrenUpTo(target)
			}
			handled = target
		}
	}
}

// passOnPanic continues the panic or the Goexit, if any, that ended the function.
func (j *Job[T]) passOnPanic() {
	switch {
	case j.panicked != nil:
		j.fiber.rethrow(j.panicked)
	case !j.returned:
		runtime.Goexit()
	}
}

// Abandon leaves the function running. Once it returns, late gets its result on a
// plain goroutine, unless late is nil. A panic of either is logged.
func (j *Job[T]) Abandon(late func(T, error)) {
	const message = "brew: an abandoned function panicked"
	log := j.fiber.logger()
	report := func(panicked error) {
		p, _ := fault.PanicIn(panicked)
		log.write(slog.LevelError, message, panicArgs(p, nil))
	}
	j.dispose = func() {
		defer func() {
			if v := recover(); v != nil {
				report(fault.Recovered(v))
			}
		}()
		if j.panicked != nil {
			report(j.panicked)
		} else if j.returned && late != nil {
			late(j.value, j.err)
		}
	}
	if j.settled.Swap(true) {
		j.fiber.worker.run.goroutines.Go(j.dispose)
	}
}
