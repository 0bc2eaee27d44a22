package sched

import (
	"context"
	"time"
)

const (
	keptScopes = 16 // the depth to which a strand keeps closed scopes for reuse
	keptSteps  = 16 // the room for steps that such a scope keeps
)

// A Scope is a fiber's body or a region within it. It owns children, groups and
// cleanups, and is what a cancel is aimed at.
//
// Scopes are reused. Whatever refers to one also holds a number from the
// worker's sequence, and is stale if the scope was opened after that.
type Scope struct {
	fiber        *Fiber // nil when closed
	outer, inner *Scope // inner may be a closed one, kept for reuse
	segment      *Scope // the nearest scope, itself included, that no outer cancel enters
	target       *Scope // if it heads a segment: the outermost cancelled scope there
	opened       uint64
	depth        int32

	cleanup   bool  // it runs cleanup code for the segment outside it
	deferred  bool  // that code is a Defer function
	contained bool  // it turns a panic into an error
	timed     bool  // its timer is a deadline
	expired   bool  // its timer or its context cancelled it
	unwatched bool  // nothing watches its source yet
	exiting   bool  // its body has ended
	unwinding bool  // a panic or a cancel ended its body
	cutShort  bool  // it cancelled a child, which did not finish its work
	unwinds   uint8 // how often a cancel of it has been raised

	children roster
	steps    []step // cleanups and groups, in order of seq

	cause      error  // why it was cancelled
	stopCause  error  // why its children were
	leavingFor *Scope // the cancelled scope that it is being left for

	timer  *timer
	source context.Context // cancels it
	env    *environment    // made on demand
	extra  *scopeExtra
}

// A step is a cleanup or a group, in its place among a scope's children. A group
// that has been drained leaves a step with neither.
type step struct {
	seq     uint64
	cleanup func()
	group   *Group
}

// scopeExtra is what few scopes need.
type scopeExtra struct {
	failures

	ctx      context.Context
	end      context.CancelCauseFunc
	vacant   int      // steps that drained groups have left
	releases []func() // undo its ties to other contexts
	remote   *remote

	graceful *Scope // if it heads a segment: the Graceful scope that holds its cancels back
	drain    func()
	grace    time.Duration
}

func (s *Scope) extras() *scopeExtra {
	if s.extra == nil {
		s.extra = new(scopeExtra)
	}
	return s.extra
}

// holds reports whether s is still the scope in which seq was issued.
//
//go:norace
func (s *Scope) holds(seq uint64) bool { return s.fiber != nil && s.opened < seq }

// open begins op, a call that opens a nested scope.
func (f *Fiber) open(op string, fn func() error) *Scope {
	f.enterToPark(op)
	NeedFunc(op, fn != nil)
	return f.nest()
}

// nest opens a scope. In a deferred call that a cancel is running, the scope is
// sheltered from that cancel, as a cleanup is.
func (f *Fiber) nest() *Scope {
	s := f.push()
	if s.segment.target != nil && inDeferredCall() {
		s.shield()
		s.cleanup = true
	}
	return s
}

func (f *Fiber) push() *Scope {
	st := f.strand
	outer := st.scope
	s := outer.inner
	if s == nil {
		s = &Scope{outer: outer, depth: outer.depth + 1}
		s.children.scope = s
		outer.inner = s
	}
	s.fiber = f
	s.segment = outer.segment
	s.opened = f.worker.nextSeq()
	st.scope = s
	return s
}

func (s *Scope) shield() { s.segment = s }

// uneventful reports whether s, whose body has ended, can simply be closed.
func (s *Scope) uneventful() bool {
	return s.children.newest == nil && len(s.steps) == 0 && s.stopCause == nil && !s.unwinding && s.extra == nil
}

// close pops s, which owns nothing any more, and readies it for reuse.
func (s *Scope) close() {
	st := s.fiber.strand
	if s.timer != nil {
		s.fiber.worker.disarm(s.timer)
	}
	if s.source != nil {
		s.unfollow()
	}
	if s.extra != nil {
		s.release()
	}
	if s.cause != nil {
		st.concerns--
		if s.segment.target == s {
			s.segment.target = nil
		}
		s.cause = nil
		s.expired = false
		s.unwinds = 0
	}
	if s.exiting {
		s.exiting, s.unwinding, s.cutShort = false, false, false
		s.stopCause, s.leavingFor = nil, nil
		if cap(s.steps) > keptSteps {
			s.steps = nil
		}
	}
	s.cleanup, s.deferred, s.contained, s.timed = false, false, false, false
	s.env = nil
	s.fiber = nil
	st.scope = s.outer
	if s.depth == keptScopes {
		s.inner = nil
	}
}

// run calls fn in s, which has just been opened, and exits s. Counting its
// frames tells how many scopes a part of the stack has opened.
//
//go:noinline
func (s *Scope) run(fn func() error) error {
	exited := false
	defer func() {
		if !exited {
			s.abandon()
		}
	}()
	err := s.call(fn)
	if s.uneventful() && s.cause == nil {
		exited = true
		s.close()
		return err
	}
	s.exit(err)
	exited = true
	return s.conclude()
}

// call and callBody recover in a frame of their own, so that the exit runs
// after the panic is over. Panicking again from a deferred call would be
// quadratic in nested scopes.
func (s *Scope) call(fn func() error) error {
	defer s.catch()
	return fn()
}

func (s *Scope) callBody() error {
	defer s.catch()
	return s.fiber.body.Run(s.fiber)
}

func (s *Scope) catch() {
	if v := recover(); v != nil {
		s.notePanic(v)
	}
}

// Scope runs fn in a nested scope.
func (f *Fiber) Scope(fn func() error) error {
	return f.open("Scope", fn).run(fn)
}

// Shield runs fn in a scope that no outer cancel enters.
func (f *Fiber) Shield(fn func() error) error {
	s := f.open("Shield", fn)
	s.shield()
	return s.run(fn)
}

// Contained runs fn in a scope that returns a panic as an error.
func (f *Fiber) Contained(fn func() error) error {
	s := f.open("Contained", fn)
	s.contained = true
	return s.run(fn)
}

// Timeout runs fn in a scope that is cancelled after d.
func (f *Fiber) Timeout(d time.Duration, fn func() error) error {
	s := f.open("Timeout", fn)
	s.timed = true
	s.expireAfter(d)
	return s.run(fn)
}

// WithContext runs fn in a scope that is cancelled when ctx ends.
func (f *Fiber) WithContext(ctx context.Context, fn func() error) error {
	NeedContext("WithContext", ctx)
	s := f.open("WithContext", fn)
	s.follow(ctx)
	return s.run(fn)
}

// ContainedWithContext is Contained and WithContext in one scope.
func (f *Fiber) ContainedWithContext(ctx context.Context, fn func() error) error {
	s := f.open("WithContext", fn)
	s.contained = true
	s.follow(ctx)
	return s.run(fn)
}

// Defer adds a cleanup to the innermost scope.
func (f *Fiber) Defer(fn func()) {
	f.Enter("Defer")
	NeedFunc("Defer", fn != nil)
	s := f.strand.scope
	s.steps = append(s.steps, step{seq: f.worker.nextSeq(), cleanup: fn})
}

func (s *Scope) expireAfter(d time.Duration) {
	w := s.fiber.worker
	if s.timer == nil {
		s.timer = &timer{owner: s}
	}
	if d <= 0 {
		s.timer.when = w.now()
		s.expire()
		return
	}
	w.arm(s.timer, w.after(d))
}

// expire cancels s because its time is up or its context has ended.
func (s *Scope) expire() {
	if s.cause != nil {
		return
	}
	s.expired = true
	if s.source != nil {
		s.cancel(context.Cause(s.source))
	} else {
		s.cancel(context.DeadlineExceeded)
	}
}
