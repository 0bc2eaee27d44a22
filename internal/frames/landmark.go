package frames

import (
	"reflect"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
)

var modulePath = strings.TrimSuffix(reflect.TypeFor[Site]().PkgPath(), "/internal/frames")

// A role is what a function means to a reader of stacks.
type role uint8

const (
	_ role = iota // most functions have none

	// Functions of Go's.
	panicking // runs deferred calls for a panic
	exiting   // runs deferred calls for runtime.Goexit
	loopBody  // the body of a range loop over a function
	pullFoot  // the first function of an iter.Pull goroutine

	// Functions of package sched.
	hostFoot    // the first function of a worker's own goroutine
	carrierFoot // the first function of a stack that runs fibers
	bodyCall    // calls the body of a fiber
	scopeCall   // calls the body of a nested scope
	concluding  // closes a nested scope, and may then panic
	raising     // panics with a cancel
	rethrowing  // panics again with a value that a scope had caught
	scheduling  // picks the next fiber
)

var (
	schedPrefix = modulePath + "/internal/sched."
	carrierMain = schedPrefix + "(*carrier).main"
	jobRun      = schedPrefix + "(*Job[...]).run"

	roles = map[string]role{
		"runtime.gopanic":                 panicking,
		"runtime.Goexit":                  exiting,
		schedPrefix + "(*Worker).serve":   hostFoot,
		carrierMain:                       carrierFoot,
		schedPrefix + "(*scope).callBody": bodyCall,
		schedPrefix + "(*scope).run":      scopeCall,
		schedPrefix + "(*scope).conclude": concluding,
		schedPrefix + "raise":             raising,
		schedPrefix + "(*Fiber).rethrow":  rethrowing,
		schedPrefix + "(*Worker).next":    scheduling,
	}

	// The compiler ends the name of a loop's body with this.
	loopSuffix = regexp.MustCompile(`-range\d+$`)
)

func roleOf(function string) role {
	switch {
	case loopSuffix.MatchString(function):
		return loopBody
	case strings.HasPrefix(function, "iter.Pull"):
		return pullFoot
	}
	return roles[function]
}

// A landmark is what is known of one return address.
type landmark struct {
	pc        uintptr
	role      role
	frame     runtime.Frame
	startLine int  // of the frame's function
	isApp     bool // see isApplication
}

// landmarks is a cache by address. To look an address up costs far more than to
// read it from the stack, and every cancel reads a stack.
var landmarks [8192]atomic.Pointer[landmark]

func landmarkAt(pc uintptr) *landmark {
	slot := &landmarks[(pc^pc>>16)%uintptr(len(landmarks))]
	mark := slot.Load()
	if mark == nil || mark.pc != pc {
		mark = newLandmark(pc)
		slot.Store(mark)
	}
	return mark
}

// newLandmark stays out of line, lest its locals make every fiber's stack grow.
//
//go:noinline
func newLandmark(pc uintptr) *landmark {
	frame, _ := runtime.CallersFrames([]uintptr{pc}).Next()
	mark := &landmark{pc: pc, role: roleOf(frame.Function), frame: frame, isApp: isApplication(frame)}
	// For a function that has been inlined, nothing else tells where it begins.
	if field := reflect.ValueOf(frame).FieldByName("startLine"); field.CanInt() {
		mark.startLine = int(field.Int())
	}
	return mark
}

// A Stack is the return addresses of a goroutine, innermost first.
type Stack []uintptr

// Read fills a buffer with a whole stack. The function read is runtime.Callers for
// that stack. Read replaces *buffer with a larger one if the stack does not fit.
func Read(buffer *[]uintptr, read func([]uintptr) []uintptr) Stack {
	for {
		if pcs := read(*buffer); len(pcs) < len(*buffer) {
			return pcs
		}
		*buffer = make([]uintptr, max(64, 4*len(*buffer)))
	}
}

// Own returns the stack of the calling goroutine.
func Own() Stack {
	const skip = 4 // Callers, the literal, Read and Own
	buffer := make([]uintptr, 48)
	return Read(&buffer, func(pcs []uintptr) []uintptr { return pcs[:runtime.Callers(skip, pcs)] })
}

func (s Stack) index(of role) int {
	return slices.IndexFunc(s, func(pc uintptr) bool { return landmarkAt(pc).role == of })
}

// BodyDepth returns how many frames lie above the call of a fiber's body, or -1.
func (s Stack) BodyDepth() int { return s.index(bodyCall) }

// OnWorker reports whether s is one of the stacks of a worker.
func (s Stack) OnWorker() bool { return s.index(carrierFoot) >= 0 || s.index(hostFoot) >= 0 }

// MayBeFiber reports whether a fiber's code can run on s: it is a stack of a
// worker, or that of an iterator under iter.Pull, whoever pulls it.
func (s Stack) MayBeFiber() bool { return s.index(carrierFoot) >= 0 || s.index(pullFoot) >= 0 }

// Position returns the innermost line on s that is the application's. The file is
// empty if there is none.
func (s Stack) Position() (file string, line int) {
	for _, pc := range s {
		if mark := landmarkAt(pc); mark.isApp {
			return mark.frame.File, mark.frame.Line
		}
	}
	return "", 0
}
