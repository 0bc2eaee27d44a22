package sched

import (
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/brew/brew/internal/fault"
)

// An entry is a cleanup or a group, in its place among the children of a scope. A
// group that has been drained leaves an entry with neither.
type entry struct {
	seq     uint64
	cleanup cleanup
	group   *Group
}

// A cleanup is called as its scope exits. The number seq is that of its entry.
type cleanup interface {
	call(s *scope, seq uint64) error
}

func (e entry) isVacant() bool {
	revocable, ok := e.cleanup.(*revocableFunc)
	return e.group == nil && (e.cleanup == nil || ok && revocable.Load() == nil)
}

func (f *Fiber) addCleanup(op string, fn cleanup, isSet bool) {
	f.Enter(op)
	fault.NeedFunc(op, isSet)
	s := f.carrier.scope
	s.entries = append(s.entries, entry{seq: f.worker.loop.NextSeq(), cleanup: fn})
}

// Defer adds a cleanup to the innermost scope.
func (f *Fiber) Defer(fn func()) { f.addCleanup("Defer", deferFunc(fn), fn != nil) }

type deferFunc func()

func (fn deferFunc) call(*scope, uint64) error {
	fn()
	return nil
}

// Finally adds a cleanup that is told the outcome so far, and may fail.
func (f *Fiber) Finally(fn func(error) error) { f.addCleanup("Finally", finallyFunc(fn), fn != nil) }

type finallyFunc func(error) error

func (fn finallyFunc) call(s *scope, seq uint64) error {
	told := &s.extras().told
	if told.failures < maxToldFailures {
		told.outcome, told.err = s.resultSince(seq)
	}
	// The scope reports what fn is told anyway. Only an error gains by a wrapper.
	err := fault.Without(fn(told.err), told.err)
	if err == nil || told.outcome != failed && fault.SaysOnly(err, told.err) {
		return nil
	}
	told.failures++
	if told.outcome == failed {
		s.extra.forgetWithin(err)
	}
	return err
}

// told is what the Finally cleanups of a scope are told.
type told struct {
	outcome  outcome
	err      error
	failures int // of those cleanups
}

// Each Finally may quote what it is told, which would double the text every time. So
// after this many have failed, the rest are told nothing new.
const maxToldFailures = 4

// resultSince is the result of s so far, for a cleanup with the number seq.
func (s *scope) resultSince(seq uint64) (outcome, error) {
	outcome, err := s.result()
	switch {
	case outcome == canceled:
		// The wrapper tells this error from a timeout that the cleanup meets itself.
		return outcome, fmt.Errorf("%w", s.stoppedBy().Err())
	case outcome == succeeded && s.extra.droppedSeq > seq:
		return outcome, s.extra.dropped
	}
	return outcome, err
}

// DeferRevocably is Defer for a cleanup that may become needless. Any goroutine may
// call revoke, after which the scope forgets fn.
func (f *Fiber) DeferRevocably(fn func()) (revoke func()) {
	if s := f.carrier.scope; len(s.entries) == cap(s.entries) {
		s.entries = slices.DeleteFunc(s.entries, entry.isVacant)
		s.entries = slices.Grow(s.entries, len(s.entries)) // so that the sweeps take linear time
	}
	revocable := new(revocableFunc)
	revocable.Store(&fn)
	f.addCleanup("Defer", revocable, true)
	return func() { revocable.Store(nil) }
}

type revocableFunc struct{ atomic.Pointer[func()] }

func (r *revocableFunc) call(*scope, uint64) error {
	if fn := r.Load(); fn != nil {
		(*fn)()
	}
	return nil
}

// runCleanup runs the cleanup of e in a shielded scope of its own.
func (s *scope) runCleanup(e entry) {
	inner := s.fiber.push(kindCleanup)
	inner.owner = s
	if err := inner.run(func() error { return e.cleanup.call(s, e.seq) }); err != nil {
		s.extras().errs = append(s.extras().errs, err)
	}
}

// cleanupPanicked records p, the panic of a cleanup of s.
func (s *scope) cleanupPanicked(p error, escalate bool) {
	extra := s.extras()
	switch {
	case extra.ownPanic != nil:
		extra.ownPanic = s.fiber.doublePanic(extra.ownPanic, p)
		extra.escalate = true
		return
	case s.progress == unwound && s.leavingFor != nil:
		p = s.fiber.doublePanic(fault.WithCause(s.leavingFor.reason.Cause), p)
		escalate = true
	}
	extra.ownPanic = p
	extra.escalate = escalate
	s.cancelChildren(fault.Because(p))
}
