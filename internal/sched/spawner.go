package sched

import (
	"context"

	"github.com/brew/brew/internal/fault"
)

// A Spawner starts children in a scope from other fibers of its worker.
type Spawner struct {
	worker   *Worker
	scope    *scope
	seq      uint64
	bindings *Binding
}

// Spawner returns a Spawner for the innermost scope of f.
func (f *Fiber) Spawner() *Spawner {
	f.Enter("Spawner")
	return &Spawner{f.worker, f.carrier.scope, f.worker.loop.NextSeq(), f.Bindings}
}

// SameWorker reports whether f is on the worker of sp. It is safe from any worker.
func (sp *Spawner) SameWorker(f *Fiber) bool { return f.worker == sp.worker }

// Start starts a child on behalf of f, and returns its canceler.
func (sp *Spawner) Start(f *Fiber, op string, body Body, opts Options) (context.CancelCauseFunc, error) {
	f.Enter(op)
	if !sp.SameWorker(f) {
		panic(fault.Misuse("%s was called from another worker; send the work to a fiber of the Spawner's worker over a Chan", op))
	}
	s := sp.scope
	if !s.holds(sp.seq) || s.stopReason != nil {
		return nil, fault.ErrClosed
	}
	return s.spawn(body, sp.bindings, opts).bodyCanceler().cancel, nil
}
