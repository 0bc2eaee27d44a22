package sched

import (
	"context"

	"github.com/brew/brew/internal/fault"
)

// RunHandler runs fn as the handler of one request or connection. The scope of fn
// is also cancelled when ctx ends, unless that is nil. It is the whole work of f,
// so neither a cancel nor a panic goes further, not even a double one.
//
// The failure is a panic or an error. It is nil if fn succeeded or was only
// cancelled. The result canceled says that a cancel kept fn from finishing.
func (f *Fiber) RunHandler(ctx context.Context, fn func() error) (canceled bool, failure error) {
	var s *scope
	if ctx == nil {
		s = f.open("Contained", kindHandler, fn)
		f.carrier.served = context.Background()
	} else {
		s = f.open("WithContext", kindHandler, fn)
		s.follow(ctx)
		f.carrier.served = ctx
	}
	err := s.run(fn)
	if err != nil {
		f.stepAsVersion1(err, ctx != nil)
	}
	if stopped, ok := err.(*canceledHandler); ok { //nolint:errorlint // run does not wrap it
		return true, stopped.error
	}
	return false, err
}

// canceledHandler carries the failure, if any, of a cancelled handler out of its scope.
type canceledHandler struct{ error }

func (s *scope) concludeHandler() error {
	stopped := s.stoppedBy() != nil
	if reason := s.pendingReason(); reason != nil && s.extra != nil && saysOnlyCancel(s.extra.ownErr, reason) {
		s.extra.ownErr = nil
		stopped = true
	}
	_, failure := s.result()
	if target := s.segment.target; stopped && target != nil && target != s {
		s.fiber.carrier.refuse(target)
	}
	s.close()
	if stopped {
		return &canceledHandler{failure}
	}
	return failure
}

// nearestHandler returns the handler that f is or descends from, or nil. The
// ancestors of f may be on other workers, but they outlive it, and so the fields
// read here do not change.
func (f *Fiber) nearestHandler() *Fiber {
	for f != nil && (f.carrier == nil || f.carrier.served == nil) {
		if parent := f.roster.scope.fiber; parent != nil {
			f = parent
		} else {
			f = f.worker.standIn
		}
	}
	return f
}

// saysOnlyCancel reports whether err repeats a cancel, or the cause of that cancel.
func saysOnlyCancel(err error, reason *fault.Reason) bool {
	return reason.Explains(err) || fault.SaysOnly(err, context.Canceled, reason.Cause)
}
