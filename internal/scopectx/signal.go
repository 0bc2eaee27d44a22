package scopectx

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/brew/brew/internal/fault"
)

// A signal is a standard context that ends with a [Context]. It has the Done channel
// and the cause, and derived contexts attach to it without a goroutine.
type signal struct {
	context.Context
	cancel context.CancelCauseFunc
	root   root
}

func newSignal(values context.Context) *signal {
	s := new(signal)
	s.Context, s.cancel = context.WithCancelCause(&s.root)
	s.root.values = values // only now, to spare WithCancelCause a look-up that must fail
	return s
}

// fire ends s, which may be nil.
func (s *signal) fire(reason *fault.Reason) {
	switch {
	case s == nil || s.Err() != nil:
	case reason.Origin == fault.Timeout:
		s.root.expire(reason.Cause)
	default:
		s.cancel(reason.Cause)
	}
}

// A root is the parent of a [signal].
//
// Package context lets a caller end a context only with Canceled. But a context
// takes over the error of its parent, so a root exists to report DeadlineExceeded
// on demand, with no wait for a timer. Nothing but that one child ever sees it.
type root struct {
	values  context.Context
	notify  func()                          // ends the child
	expired atomic.Pointer[context.Context] // a cancelled context that holds the cause
}

// neverClosed makes the child register with AfterFunc, as a nil channel would not.
var neverClosed = make(chan struct{})

func (r *root) Deadline() (time.Time, bool) { return time.Time{}, false }
func (r *root) Done() <-chan struct{}       { return neverClosed }

func (r *root) Err() error {
	if r.expired.Load() != nil {
		return context.DeadlineExceeded
	}
	return nil
}

// Value also answers context.Cause, which looks the cause up as a value.
func (r *root) Value(key any) any {
	if holder := r.expired.Load(); holder != nil {
		if v := (*holder).Value(key); v != nil {
			return v
		}
	}
	if r.values == nil {
		return nil
	}
	return r.values.Value(key)
}

// AfterFunc is how package context attaches the child.
func (r *root) AfterFunc(notify func()) (stop func() bool) {
	r.notify = notify
	return func() bool { return false }
}

func (r *root) expire(cause error) {
	holder, cancel := context.WithCancelCause(context.Background())
	cancel(cause)
	r.expired.CompareAndSwap(nil, &holder)
	r.notify()
}
