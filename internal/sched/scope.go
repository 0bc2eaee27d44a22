package sched

// A scope goes through these phases:
//
//	          open                its body ends
//	closed ---------> running -------------------> exiting
//	  ^                  |                            |
//	  |                  | its body ends, and         | it has joined each child
//	  |                  | it owns nothing            | and run each cleanup
//	  +------------------+----------------------------+
//
// A cancel is not a phase. It can come at any time while the scope is open, and
// only sets scope.reason. What it has done to the scope's work is scope.progress:
//
//	intact --------------> cutShort --------------> refused --------------> unwound
//	        it has stopped          a call has               it, or a panic,
//	        a child                 returned it              has unwound
//	                                as an error              the body
//
// Progress moves only to the right, and may skip states.
// A scope that is still intact at its end keeps its result, cancelled or not.

import (
	"context"
	"time"

	"github.com/brew/brew/internal/fault"
	"github.com/brew/brew/internal/loop"
	"github.com/brew/brew/internal/scopectx"
)

type phase uint8

const (
	closed phase = iota
	running
	exiting
)

type progress uint8

const (
	intact progress = iota
	cutShort
	refused
	unwound
)

// A scopeKind says which call opened a scope.
type scopeKind uint8

const (
	kindPlain     scopeKind = iota // Scope and WithContext
	kindBody                       // the body of a fiber
	kindContained                  // returns a panic as an error
	kindHandler                    // returns a panic and a cancel alike; see RunHandler
	kindTimeout                    // its timer is a deadline

	// No outer cancel enters the rest. Like a body, each heads a segment.
	kindShield
	kindGraceful
	kindCleanup
)

const (
	keptScopes  = 16 // the depth to which a carrier keeps closed scopes for reuse
	keptEntries = 16 // the room for entries that such a scope keeps
)

// A scope is a fiber's body or a region within it. It owns children, groups and
// cleanups, and is what a cancel is aimed at.
//
// Scopes are reused. So whatever refers to one also holds a number from the
// worker's sequence, and is stale if the scope was opened after that.
type scope struct {
	fiber        *Fiber // nil when closed
	outer, inner *scope // inner may be a closed one, kept for reuse
	segment      *scope // the nearest scope, itself included, that no outer cancel enters
	target       *scope // if it heads a segment: the outermost cancelled scope there
	opened       uint64
	depth        int32

	kind     scopeKind
	phase    phase
	progress progress
	unwinds  uint8 // how often a cancel of it has been raised
	refusals uint8 // how many calls have returned under that cancel since

	children roster
	entries  []entry // cleanups and groups, oldest first

	reason     *fault.Reason // why it was cancelled
	stopReason *fault.Reason // why its children were
	leavingFor *scope        // the cancelled scope that it is being left for
	owner      *scope        // of a cleanup: the scope that is exiting

	timer    *loop.Timer
	followed context.Context   // cancels it
	env      *scopectx.Env     // made on demand
	ctx      *scopectx.Context // made on demand
	extra    *scopeExtra
}

// scopeExtra is what few scopes need.
type scopeExtra struct {
	failures

	limit    *scopectx.Limit // of the followed context
	unwatch  func() bool     // stops the watch on the followed context
	canceler *canceler
	told     told
	vacant   int // entries that drained groups have left

	graceful *scope // if it heads a segment: the Graceful scope that holds its cancels back
	drain    func()
	grace    time.Duration
}

func (s *scope) extras() *scopeExtra {
	if s.extra == nil {
		s.extra = new(scopeExtra)
	}
	return s.extra
}

// holds reports whether s is still the scope in which seq was issued.
//
//go:norace
func (s *scope) holds(seq uint64) bool { return s.phase != closed && s.opened < seq }

// push opens a scope inside the innermost one.
func (f *Fiber) push(kind scopeKind) *scope {
	c := f.carrier
	outer := c.scope
	s := outer.inner
	if s == nil {
		s = &scope{outer: outer, depth: outer.depth + 1}
		s.children.scope = s
		outer.inner = s
	}
	s.fiber = f
	s.kind = kind
	s.phase = running
	s.opened = f.worker.loop.NextSeq()
	s.joinSegment()
	c.scope = s
	return s
}

func (s *scope) joinSegment() {
	if s.kind >= kindShield {
		s.segment = s
	} else {
		s.segment = s.outer.segment
	}
}

// uneventful reports whether s, whose body has ended, can simply be closed.
func (s *scope) uneventful() bool {
	return s.children.newest == nil && len(s.entries) == 0 && s.stopReason == nil && s.progress == intact &&
		s.extra == nil && s.fiber.carrier.scope == s
}

// close pops s, which is innermost and owns nothing any more. It readies s for reuse.
func (s *scope) close() {
	c := s.fiber.carrier
	if s.timer != nil {
		s.fiber.worker.loop.Disarm(s.timer)
	}
	if s.followed != nil {
		s.unfollow()
	}
	if s.ctx != nil {
		s.ctx.Release()
		s.ctx = nil
	}
	if s.extra != nil {
		s.releaseExtra()
	}
	if s.reason != nil {
		c.pending--
		if s.segment.target == s {
			s.segment.target = nil
		}
		s.reason = nil
		s.unwinds = 0
		s.refusals = 0
		s.fiber.cancelDelay = 0
	}
	if s.phase == exiting {
		s.progress = intact
		s.stopReason = nil
		s.leavingFor = nil
		if cap(s.entries) > keptEntries {
			s.entries = nil
		}
	}
	s.phase = closed
	s.env = nil
	s.fiber = nil
	c.scope = s.outer
	if s.depth == keptScopes {
		s.inner = nil
	}
}

func (s *scope) releaseExtra() {
	extra := s.extra
	s.extra = nil
	s.fiber.carrier.forgetIterator(s)
	if extra.unwatch != nil {
		extra.unwatch()
	}
	if extra.canceler != nil {
		extra.canceler.scope = nil
	}
}

// run calls fn in s, which has just been opened, and exits s. Package frames finds
// the scopes on a stack by the frames of this method.
//
//go:noinline
func (s *scope) run(fn func() error) error {
	// The phase to which this call has brought s. If s is further, closeStrays has
	// taken it over.
	reached := running
	defer func() {
		if reached != closed && reached == s.phase {
			s.abandon()
		}
	}()
	err := s.call(fn)
	if s.phase != running {
		return errOutlived
	}
	if err == nil && s.uneventful() && s.reason == nil && s.kind != kindCleanup {
		reached = closed
		s.close()
		return nil
	}
	reached = exiting
	s.exit(err)
	reached = closed
	return s.conclude()
}

// call and callBody recover in a frame of their own, so that the exit runs after
// the panic is over. To panic again from a deferred call would be quadratic in
// nested scopes.
func (s *scope) call(fn func() error) error {
	defer s.catch()
	return fn()
}

func (s *scope) callBody() error {
	defer s.catch()
	return s.fiber.body.Run(s.fiber)
}

func (s *scope) catch() {
	if s.phase != running {
		return // see closeStrays
	}
	if v := recover(); v != nil {
		s.notePanic(v)
	}
}
