package sched

import "sync"

// A remote cancels one scope from any goroutine.
type remote struct {
	worker *Worker
	key    uint64
	fiber  *Fiber // the worker's own: whose body to cancel,
	scope  *Scope // or else which nested scope, while it is open

	mu    sync.Mutex
	cause error
	end   func(error) // ends the scope's context, once it has one
}

func (r *remote) cancel(cause error) {
	if cause == nil {
		cause = ErrCanceled
	}
	r.mu.Lock()
	first, end := r.cause == nil, r.end
	if first {
		r.cause = cause
	}
	r.mu.Unlock()
	if !first {
		return
	}
	r.worker.post(r)
	if end != nil {
		end(cause) // the fiber may be computing, and polling its context
	}
}

// link has a cancel call end, without waiting for the worker.
func (r *remote) link(end func(error)) {
	r.mu.Lock()
	r.end = end
	cause := r.cause
	r.mu.Unlock()
	if cause != nil {
		end(cause)
	}
}

// deliverNow delivers a cancel that may still be in the mail.
func (r *remote) deliverNow() {
	r.mu.Lock()
	requested := r.cause != nil
	r.mu.Unlock()
	if requested {
		r.Deliver()
	}
}

func (r *remote) Key() uint64 { return r.key }

func (r *remote) Deliver() {
	if r.fiber != nil {
		r.fiber.cancel(r.cause)
	} else if r.scope != nil {
		r.scope.cancel(r.cause)
	}
}

func (f *Fiber) remote() *remote {
	extra := f.extras()
	if extra.remote == nil {
		extra.remote = &remote{worker: f.worker, key: f.seq, fiber: f}
		if f.strand != nil {
			f.strand.body.linkRemote()
		}
	}
	return extra.remote
}

// remote returns the remote of s, or nil if it has none.
func (s *Scope) remote() *remote {
	switch {
	case s.outer == nil && s.fiber.extra != nil:
		return s.fiber.extra.remote
	case s.outer != nil && s.extra != nil:
		return s.extra.remote
	}
	return nil
}

func (s *Scope) linkRemote() {
	if r := s.remote(); r != nil && s.extra != nil && s.extra.end != nil {
		r.link(s.extra.end)
	}
}

// Canceler returns a function that cancels the innermost scope of f from any
// goroutine.
func (f *Fiber) Canceler() func(error) {
	f.Enter("Canceler")
	s := f.strand.scope
	if s.outer == nil {
		return f.remote().cancel
	}
	if s.remote() == nil {
		s.extras().remote = &remote{worker: f.worker, key: s.opened, scope: s}
		s.linkRemote()
	}
	return s.remote().cancel
}
