package sim

import (
	"fmt"
	"path"
	"runtime"
	"slices"
	"strings"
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
	if isUsers(raw) {
		f.site = fmt.Sprintf("%s:%d", path.Base(raw.File), raw.Line)
	}
	frames.Store(pc, f)
	return f
}

// isUsers reports whether a report should point at a frame. The standard library
// has the frames between a user's call of io.Copy and a Stream.
func isUsers(raw runtime.Frame) bool {
	return sched.IsUserFrame(raw) && (standardRoot == "" || !strings.HasPrefix(raw.File, standardRoot))
}

// standardRoot starts the names of the standard library's files. It is empty
// under -trimpath.
var standardRoot = func() string {
	var pcs [1]uintptr
	runtime.Callers(0, pcs[:])
	callers, _ := runtime.CallersFrames(pcs[:]).Next()
	return strings.TrimSuffix(callers.File, path.Join("runtime", path.Base(callers.File)))
}()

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
