package sched

// A cancel must not be raised in a deferred call that a panic or Goexit is
// running: the new panic would erase the old one. Go can be asked about this
// only by reading the stack.

import (
	"runtime"
	"slices"
)

// Where runtime.gopanic and runtime.Goexit call a deferred function.
var (
	panicSite  = deferSite("runtime.gopanic", func() { panic(ErrCanceled) })
	goexitSite = deferSite("runtime.Goexit", runtime.Goexit)
)

// Where the body of a fiber is called, and where that of a nested scope is.
var bodySite, nestedSite uintptr

func init() {
	s := &Scope{fiber: &Fiber{&record{body: siteProbe{}}}}
	_ = s.callBody()
	_ = s.call(func() error { return noteCaller(&nestedSite) })
}

type siteProbe struct{}

func (siteProbe) Func() any        { return nil }
func (siteProbe) Run(*Fiber) error { return noteCaller(&bodySite) }

// noteCaller stores the address from which its caller was called.
func noteCaller(site *uintptr) error {
	var pc [1]uintptr
	runtime.Callers(3, pc[:])
	*site = pc[0]
	return nil
}

var (
	nestName    = modulePath + "/internal/sched.(*Scope).run"
	rethrowName = modulePath + "/internal/sched.(*Fiber).rethrow"
)

// deferSite returns the address in function at which leave runs deferred calls.
func deferSite(function string, leave func()) uintptr {
	stack := make(chan []uintptr)
	go func() {
		defer func() {
			_ = recover()
			pcs := make([]uintptr, 16)
			stack <- pcs[:runtime.Callers(0, pcs)]
		}()
		leave()
	}()
	for _, pc := range <-stack {
		if runtime.FuncForPC(pc-1).Name() == function {
			return pc
		}
	}
	panic("brew: this version of Go is not supported: no frame of " + function + " below a deferred call")
}

// stackLook is where one worker reads stacks, without allocating.
type stackLook struct {
	buffer []uintptr

	// Where the latest fiber's body began, and how far down its stack that was.
	bottom uintptr
	depth  int
}

func (l *stackLook) init() {
	l.buffer = make([]uintptr, 64)
	l.depth = 1
}

// callers returns the stack of st, innermost first, until the next call.
func (st *strand) callers() []uintptr {
	look := &st.waiter.worker.look
	for {
		if pcs := st.stack.Callers(look.buffer); len(pcs) < len(look.buffer) {
			return pcs
		}
		look.buffer = make([]uintptr, 4*len(look.buffer))
	}
}

// bodyCallers is callers, but may leave out the frames below the fiber's body.
// Each frame is costly, and fibers that are cancelled together tend to be alike.
func (st *strand) bodyCallers() []uintptr {
	look := &st.waiter.worker.look
	pcs := st.stack.Callers(look.buffer[:look.depth])
	if slices.Contains(pcs, look.bottom) {
		return pcs
	}
	pcs = st.callers()
	if body := slices.Index(pcs, bodySite); body > 0 {
		look.bottom = pcs[body-1] // in a Run method, which nothing else calls
		look.depth = body
	}
	return pcs
}

// floor returns the depth of the outermost scope that the fiber may unwind to:
// within a deferred call run by a panic, the first scope opened in that call.
func (st *strand) floor() int32 {
	scopes, deferred := scopesInDeferredCall(st.bodyCallers())
	if !deferred {
		return 0
	}
	return st.scope.depth - scopes + 1
}

// inDeferredCall reports whether the running fiber is in a deferred call run by
// a panic, with no scope opened since. It reads no further than it must, so that
// opening nested scopes with a cancel pending stays linear.
func inDeferredCall() bool {
	var few [32]uintptr
	for buffer := few[:]; ; buffer = make([]uintptr, 4*len(buffer)) {
		pcs := buffer[:runtime.Callers(2, buffer)]
		if i := slices.IndexFunc(pcs, func(pc uintptr) bool { return isDeferSite(pc) || pc == nestedSite }); i >= 0 {
			return pcs[i] != nestedSite
		}
		if len(pcs) < len(buffer) {
			return false
		}
	}
}

func isDeferSite(pc uintptr) bool { return pc == panicSite || pc == goexitSite }

func scopesInDeferredCall(pcs []uintptr) (scopes int32, deferred bool) {
	end := slices.IndexFunc(pcs, isDeferSite)
	if end < 0 {
		return 0, false
	}
	for frame := range framesOf(pcs[:end]) {
		if frame.Function == nestName {
			scopes++
		}
	}
	return scopes, true
}
