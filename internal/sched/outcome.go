package sched

import (
	"context"
	"errors"
	"slices"
)

// failures are what a scope has to report when it ends.
type failures struct {
	ownPanic *PanicError // of its body, or else of a cleanup
	escalate bool        // ownPanic came as a *PanicError, and goes on as one
	ownErr   error       // returned by its body
	panics   []*PanicError
	errs     []error

	keptBrews     int // failed Brew children
	keptBrewPanic bool
}

// conclude closes a nested scope that has exited, and returns its error or
// continues its panic or an outer cancel.
func (s *Scope) conclude() error {
	f, outer := s.fiber, s.outer
	contain := s.contained && !f.isDoomed()
	if target := s.passingCancel(); target != nil {
		if contain {
			s.logPanics("brew: panic while being cancelled")
		}
		s.handOver()
		s.close()
		panic(outer.unwindTo(target))
	}

	own := s.extra != nil && s.extra.ownPanic != nil && !s.extra.escalate
	deferred := s.deferred
	state, err := s.outcome()
	s.close()
	p, _ := asPanic(err)
	switch {
	case deferred && state == panicked:
		outer.cleanupPanicked(p, !own)
	case deferred && state == failed:
		outer.extras().errs = append(outer.extras().errs, err)
	case state == canceled:
		return withCause(err)
	case state != panicked || contain:
		return err
	case own:
		f.rethrow(p)
	default:
		panic(p)
	}
	return nil
}

func (f *Fiber) isDoomed() bool { return f.extra != nil && f.extra.doomed }

// passingCancel returns the outer scope that a cancel is leaving s for, or nil.
func (s *Scope) passingCancel() *Scope {
	if s.leavingFor == nil && s.cutShort && s.cause == nil && !s.hasFailures() {
		// An outer cancel stopped the children while the body was not parked.
		// To return nil would claim that they had finished.
		return s.fiber.strand.reachable()
	}
	if s.leavingFor == s {
		return nil
	}
	return s.leavingFor
}

func (s *Scope) hasFailures() bool {
	x := s.extra
	return x != nil && (x.ownPanic != nil || x.ownErr != nil || len(x.panics) > 0 || len(x.errs) > 0)
}

// takeFailures returns the panics and the errors of s, each in order of rank.
func (s *Scope) takeFailures() (panics []*PanicError, errs []error) {
	if s.extra == nil {
		return nil, nil
	}
	x := s.extra.failures
	s.extra.failures = failures{}
	panics, errs = x.panics, x.errs
	if x.ownPanic != nil {
		panics = slices.Insert(slices.DeleteFunc(panics, x.ownPanic.sameAs), 0, x.ownPanic)
	}
	// The body may have joined a Go child and returned its failure.
	joined, _ := asPanic(x.ownErr)
	if x.ownErr == nil || joined != nil && slices.ContainsFunc(panics, joined.sameAs) {
		return panics, errs
	}
	if len(errs) > 0 {
		errs = slices.DeleteFunc(errs, within(x.ownErr))
	}
	return panics, slices.Insert(errs, 0, x.ownErr)
}

// handOver gives the failures of s to the scope outside it.
func (s *Scope) handOver() {
	if s.extra != nil && onlyCanceled(s.extra.ownErr) {
		s.extra.ownErr = nil
	}
	panics, errs := s.takeFailures()
	if len(panics) > 0 || len(errs) > 0 {
		outer := s.outer.extras()
		outer.panics = append(outer.panics, panics...)
		outer.errs = append(outer.errs, errs...)
	}
}

// logPanics logs the panics of s, and forgets them.
func (s *Scope) logPanics(message string) {
	panics, errs := s.takeFailures()
	for _, p := range panics {
		s.fiber.LogFailure(message, p)
	}
	s.extras().errs = errs
}

// TakeHandedOver removes the errors that a cancel has carried out into the
// innermost scope of f. It is for a deferred call that the cancel is running.
func (f *Fiber) TakeHandedOver() []error {
	extra := f.strand.scope.extras()
	errs := extra.errs
	extra.errs = nil
	return errs
}

// outcome ranks what s has to report: panics, then errors, then cancellation.
func (s *Scope) outcome() (state, error) {
	panics, errs := s.takeFailures()
	stopped := s.cause != nil && (s.leavingFor != nil || s.cutShort)
	if f := s.fiber; s.outer == nil && f.extra != nil && errors.Is(f.extra.exitErr, ErrMisuse) {
		errs = slices.Insert(errs, 0, f.extra.exitErr)
	}
	if len(panics) > 0 {
		suppressed := make([]error, 0, len(panics)-1+len(errs))
		for _, p := range panics[1:] {
			suppressed = append(suppressed, p)
		}
		return panicked, panics[0].suppressing(append(suppressed, errs...))
	}
	if stopped && s.expired && s.outer != nil {
		expiry := context.DeadlineExceeded
		if s.source != nil {
			expiry = ContextError(s.source)
		}
		if !anyNode(joinErrors(errs), func(err error) bool { return is(err, expiry) }) {
			errs = append(errs, expiry)
		}
	}
	switch {
	case len(errs) > 0:
		return failed, joinErrors(errs)
	case stopped:
		return canceled, s.cause
	}
	return succeeded, nil
}
