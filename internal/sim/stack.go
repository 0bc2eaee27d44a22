package sim

import (
	"fmt"
	"path"
	"runtime"
	"slices"
	"sync"

	"github.com/brew/brew/internal/sched"
)

// A place in the code, as the simulation sees it.
type frame struct {
	site   string // "cart.go:41", if it is the user's
	worker bool   // only a worker's stacks have it
}

// frames maps a return address to its frame, which is slow to work out.
var frames sync.Map

func frameAt(pc uintptr) frame {
	if known, ok := frames.Load(pc); ok {
		return known.(frame)
	}
	raw, _ := runtime.CallersFrames([]uintptr{pc}).Next()
	f := frame{worker: sched.IsWorkerFrame(raw)}
	if sched.IsApplication(raw) {
		f.site = fmt.Sprintf("%s:%d", path.Base(raw.File), raw.Line)
	}
	frames.Store(pc, f)
	return f
}

// userSite returns the innermost line of the user's on a stack, if there is one.
func userSite(pcs []uintptr) string {
	for _, pc := range pcs {
		if site := frameAt(pc).site; site != "" {
			return site
		}
	}
	return ""
}

// callerSite is userSite for the calling goroutine.
func callerSite() string {
	var buffer [32]uintptr
	return userSite(buffer[:runtime.Callers(3, buffer[:])])
}

// calledOnWorker tells a fiber from a plain goroutine, by the foot of its stack.
func calledOnWorker() bool {
	var buffer [64]uintptr
	pcs := buffer[:]
	n := runtime.Callers(3, pcs)
	for n == len(pcs) {
		pcs = make([]uintptr, 4*n)
		n = runtime.Callers(3, pcs)
	}
	for _, pc := range slices.Backward(pcs[:n]) {
		if frameAt(pc).worker {
			return true
		}
	}
	return false
}
