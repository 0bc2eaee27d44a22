package frames

import (
	"slices"
)

// A Barrier is a set of reasons why a cancel must not unwind from the top of a
// stack to some scope on it.
type Barrier uint8

// The reasons in a Barrier.
const (
	// Panicking: a deferred call that a panic or runtime.Goexit is running lies
	// between. A new panic would erase the old one.
	Panicking Barrier = 1 << iota
	// Canceling: a deferred call that a cancel is running lies between.
	Canceling
	// Looping: an iterator opened the scope, and the body of its loop lies between.
	// Go does not let an iterator recover a panic of that body.
	Looping
)

// A Layout says which scopes lie on a stack, and what bars the way to each.
type Layout struct {
	// Scopes has an entry for each nested scope, innermost first.
	Scopes []Barrier
	// Below bars the way to whatever lies below those scopes.
	Below Barrier
}

// Read makes l the layout of s, which may lack the frames below a fiber's body.
func (l *Layout) Read(s Stack) {
	l.Scopes = l.Scopes[:0]
	l.Below = 0
	var (
		holders []int // the frames that hold the loops met so far
		loopEnd int   // the outermost of those
		closed  bool  // the next scope has closed, and its frame is only passing a panic on
	)
	for i, pc := range s {
		switch landmarkAt(pc).role {
		case panicking:
			l.Below |= s[i+1:].kindOfPanic()
		case exiting:
			l.Below |= Panicking
		case loopBody:
			if slices.ContainsFunc(s[i:], isScopeCall) {
				holder := s.holderOf(i, holders)
				holders = append(holders, holder)
				loopEnd = max(loopEnd, holder)
			}
		case concluding:
			closed = l.Below != 0
		case scopeCall:
			switch {
			case closed:
				closed = false
			case i < loopEnd:
				l.Scopes = append(l.Scopes, l.Below|Looping)
			default:
				l.Scopes = append(l.Scopes, l.Below)
			}
		default:
		}
	}
}

func isScopeCall(pc uintptr) bool { return landmarkAt(pc).role == scopeCall }

// kindOfPanic tells a cancel from other panics. The stack begins at the frame that
// panicked.
func (s Stack) kindOfPanic() Barrier {
	if len(s) > 0 && landmarkAt(s[0]).role == raising {
		return Canceling
	}
	return Panicking
}

// holderOf returns the frame that holds the loop whose body is frame number body, or
// -1. That frame is calling the iterator, on the line where the body begins. A
// recursive function has several such frames, so holderOf skips those that are taken.
func (s Stack) holderOf(body int, taken []int) int {
	loop := landmarkAt(s[body])
	for i := body + 1; i < len(s); i++ {
		frame := &landmarkAt(s[i]).frame
		if frame.Line == loop.startLine && frame.File == loop.frame.File &&
			frame.Function != loop.frame.Function && !slices.Contains(taken, i) {
			return i
		}
	}
	return -1
}
