package sched

// This file is what a scope reports once it has exited.

import (
	"errors"
	"slices"

	"github.com/brew/brew/internal/fault"
)

// failures are what a scope has to report when it ends. A panic is an error here:
// a *brew.PanicError.
type failures struct {
	ownPanic  error // of its body, or else of a cleanup
	escalate  bool  // ownPanic was raised as a *PanicError, and goes on as one
	loopPanic error // a panic of the loop body, if the scope is an iterator's
	ownErr    error // returned by its body
	panics    []error
	errs      []error

	keptBrews     int // failed Brew children
	keptBrewPanic bool
	dropped       error  // the failure of the newest Brew child for which there was no room
	droppedSeq    uint64 // of that child
}

func (x *failures) any() bool {
	return x.ownPanic != nil || x.ownErr != nil || len(x.panics) > 0 || len(x.errs) > 0
}

// ranked returns the panics and the errors, each in order of rank.
func (x *failures) ranked() (panics, errs []error) {
	panics, errs = slices.Clone(x.panics), slices.Clone(x.errs)
	if x.ownPanic != nil {
		panics = slices.DeleteFunc(panics, func(p error) bool { return fault.SamePanic(x.ownPanic, p) })
		panics = slices.Insert(panics, 0, x.ownPanic)
	}
	// The body may have joined a Go child and returned its failure.
	if x.ownErr == nil || slices.ContainsFunc(panics, func(p error) bool { return fault.SamePanic(x.ownErr, p) }) {
		return panics, errs
	}
	if len(errs) > 0 {
		errs = slices.DeleteFunc(errs, fault.Within(x.ownErr))
	}
	return panics, slices.Insert(errs, 0, x.ownErr)
}

// forgetWithin drops the errors that err wraps, since err is to be reported.
func (x *failures) forgetWithin(err error) {
	wrapped := fault.Within(err)
	x.errs = slices.DeleteFunc(x.errs, wrapped)
	if x.ownErr != nil && wrapped(x.ownErr) {
		x.ownErr = nil
	}
}

// conclude closes a nested scope that has exited. It returns the scope's error, or
// continues its panic or an outer cancel.
func (s *scope) conclude() error {
	f := s.fiber
	if s.kind == kindHandler {
		return s.concludeHandler()
	}
	if target := s.passingCancel(); target != nil {
		return s.passOn(target)
	}

	outcome, err := s.result()
	if outcome == canceled {
		err = s.stoppedBy().Err()
		if s.reason == nil {
			f.carrier.refuse(s.segment.target)
		}
	}
	s.rememberValues(err)
	if outcome != panicked {
		s.close()
		return err
	}
	kind, owner := s.kind, s.owner
	contains := s.contains()
	escalate := s.extra.ownPanic == nil || s.extra.escalate
	s.close()
	switch {
	case kind == kindCleanup:
		owner.cleanupPanicked(err, escalate)
		return nil
	case contains:
		return err
	}
	if !escalate {
		f.rethrow(err)
	}
	panic(err)
}

// contains reports whether s stops a panic. Go does not let an iterator stop that
// of its loop's body.
func (s *scope) contains() bool {
	doomed := s.fiber.extra != nil && s.fiber.extra.doomed
	fromLoop := s.extra != nil && fault.SamePanic(s.extra.ownPanic, s.extra.loopPanic)
	return s.kind == kindContained && !doomed && !fromLoop
}

// passingCancel returns the outer scope that a cancel is leaving s for, or nil.
func (s *scope) passingCancel() *scope {
	if s.leavingFor == nil && s.progress == cutShort && s.reason == nil && (s.extra == nil || !s.extra.any()) {
		// An outer cancel stopped the children while the body was not parked. To
		// return nil would claim that they had finished.
		return s.fiber.carrier.reachable()
	}
	if s.leavingFor == s {
		return nil
	}
	return s.leavingFor
}

// passOn closes s, and continues the cancel of target.
func (s *scope) passOn(target *scope) error {
	c, outer := s.fiber.carrier, s.outer
	returned := s.progress != unwound
	if s.contains() {
		s.logPanics("brew: panic while being cancelled")
	}
	s.handOver()
	s.close()
	if returned && c.inPull {
		// The caller may be a deferred stop, and its stack is out of sight. To
		// unwind could erase a panic there.
		return c.refuse(target).Err()
	}
	raise(outer.unwindTo(target))
	return nil
}

// handOver gives the failures of s to the scope outside it.
func (s *scope) handOver() {
	if s.extra == nil {
		return
	}
	if s.pendingReason().Explains(s.extra.ownErr) || s.reason.Explains(s.extra.ownErr) {
		s.extra.ownErr = nil
	}
	if panics, errs := s.extra.ranked(); len(panics) > 0 || len(errs) > 0 {
		outer := s.outer.extras()
		outer.panics = append(outer.panics, panics...)
		outer.errs = append(outer.errs, errs...)
	}
}

// logPanics logs the panics of s, and forgets them.
func (s *scope) logPanics(message string) {
	if s.extra == nil {
		return
	}
	panics, errs := s.extra.ranked()
	for _, p := range panics {
		s.fiber.LogFailure(message, p)
	}
	s.extra.failures = failures{errs: errs}
}

// pendingReason returns the reason of the outermost cancel that has come for s or a
// scope around it, as far as the nearest shield. It returns nil if there is none.
func (s *scope) pendingReason() *fault.Reason {
	if target := s.segment.target; target != nil && target.depth <= s.depth {
		return target.reason
	}
	return nil
}

// stoppedBy returns the reason of the cancel that kept s from finishing, or nil.
func (s *scope) stoppedBy() *fault.Reason {
	switch {
	case s.leavingFor != nil:
		return s.leavingFor.reason
	case s.progress == intact:
		return nil
	case s.reason != nil:
		return s.reason
	}
	return s.pendingReason()
}

// expired reports whether s is a nested scope that its own timer or context has
// cancelled. Such a scope ends with that error, and not as cancelled.
func (s *scope) expired() bool {
	return s.reason != nil && s.reason.Origin != fault.Request && s.kind != kindBody && s.kind != kindHandler
}

// result ranks what s has to report: panics, then errors, then a cancel. The error
// is nil unless s has failed or panicked.
func (s *scope) result() (outcome, error) {
	var panics, errs []error
	if s.extra != nil {
		panics, errs = s.extra.ranked()
	}
	if f := s.fiber; s.kind == kindBody && f.extra != nil && errors.Is(f.extra.exitErr, fault.ErrMisuse) {
		errs = slices.Insert(errs, 0, f.extra.exitErr)
	}
	if len(panics) > 0 {
		return panicked, fault.Suppressing(panics[0], append(panics[1:], errs...))
	}
	stopped := s.stoppedBy()
	if stopped != nil && stopped == s.reason && s.expired() {
		expiry := stopped.Err()
		if s.followed != nil && s.followed.Err() != nil {
			expiry = fault.ContextError(s.followed)
		}
		if !fault.Matches(fault.Join(errs), expiry) {
			errs = append(errs, expiry)
		}
	}
	switch {
	case len(errs) > 0:
		return failed, fault.Join(errs)
	case stopped != nil:
		return canceled, nil
	}
	return succeeded, nil
}
