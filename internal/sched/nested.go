package sched

// This file has the calls that open a nested scope.

import (
	"context"
	"time"

	"github.com/brew/brew/internal/fault"
	"github.com/brew/brew/internal/frames"
	"github.com/brew/brew/internal/loop"
)

// open begins op, a call that runs fn in a nested scope.
func (f *Fiber) open(op string, kind scopeKind, fn func() error) *scope {
	f.EnterToPark(op)
	fault.NeedFunc(op, fn != nil)
	return f.nest(kind, fn)
}

// nest opens a scope in which the caller is going to run fn.
func (f *Fiber) nest(kind scopeKind, fn func() error) *scope {
	if frames.CalledOnWorker(fn) {
		return f.push(kind)
	}
	return f.pushPulled(kind)
}

// Scope runs fn in a nested scope.
func (f *Fiber) Scope(fn func() error) error { return f.open("Scope", kindPlain, fn).run(fn) }

// Shield runs fn in a scope that no outer cancel enters.
func (f *Fiber) Shield(fn func() error) error { return f.open("Shield", kindShield, fn).run(fn) }

// Contained runs fn in a scope that returns a panic as an error.
func (f *Fiber) Contained(fn func() error) error {
	return f.open("Contained", kindContained, fn).run(fn)
}

// Timeout runs fn in a scope that is cancelled after d.
func (f *Fiber) Timeout(d time.Duration, fn func() error) error {
	s := f.open("Timeout", kindTimeout, fn)
	s.expireAfter(d)
	return s.run(fn)
}

// WithContext runs fn in a scope that is cancelled when ctx ends.
func (f *Fiber) WithContext(ctx context.Context, fn func() error) error {
	fault.NeedContext("WithContext", ctx)
	s := f.open("WithContext", kindPlain, fn)
	s.follow(ctx)
	return s.run(fn)
}

func (s *scope) expireAfter(d time.Duration) {
	w := s.fiber.worker
	if s.timer == nil {
		s.timer = &loop.Timer{Owner: s}
	}
	if d <= 0 {
		s.timer.When = w.loop.Now()
		s.Expire()
		return
	}
	w.loop.Arm(s.timer, w.loop.After(d))
}

// Expire is called when the timer of s fires.
func (s *scope) Expire() { s.cancel(fault.TimedOut) }
