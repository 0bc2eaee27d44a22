package frames

import (
	"path"
	"runtime"
	"slices"
	"strings"
)

// maxShownFrames bounds the stack of a [Site].
const maxShownFrames = 32

// A Frame is one call in a stack. Package brew documents it.
type Frame struct {
	Func string
	File string
	Line int
}

// CallSite returns the address of a call on the caller's stack. A depth of 1 is the
// call of the function that asks.
func CallSite(depth int) uintptr {
	var site [1]uintptr
	runtime.Callers(2+depth, site[:])
	return site[0]
}

// A Site is where a fiber is, in the user's terms.
type Site struct {
	Func  string  // the fiber's function
	File  string  // of the user's innermost call, or else of Func
	Line  int     // in File
	Call  string  // what that line calls
	Stack []Frame // innermost first, without brew and the runtime
}

// Site describes s, whose fiber runs the function at entry. The entry may be 0, and
// the stack empty.
func (s Stack) Site(entry uintptr) *Site { return newSite(entry, slices.Collect(s.frames())) }

func newSite(entry uintptr, frames []runtime.Frame) *Site {
	site := &Site{Func: "(unnamed)"}
	var function runtime.Frame
	if entry != 0 {
		function = frameAt(entry)
	}
	if !isApplication(function) { // a wrapper such as Bind says nothing
		for _, frame := range frames {
			if isApplication(frame) {
				function = frame
			}
		}
	}
	if function.Function != "" {
		site.Func = shorten(function.Function)
	}

	// The program's own line says more than one in a library that it calls.
	at := slices.IndexFunc(frames, func(f runtime.Frame) bool { return isApplication(f) && !isDependency(f) })
	if at < 0 {
		at = slices.IndexFunc(frames, isApplication)
	}
	if at >= 0 {
		site.File, site.Line = frames[at].File, frames[at].Line
	} else if isApplication(function) {
		site.File, site.Line = function.File, function.Line
	}
	if at > 0 {
		site.Call = callName(frames[at-1])
	}
	for _, frame := range frames {
		if isUserFrame(frame) && !strings.HasPrefix(frame.Function, "internal/") && len(site.Stack) < maxShownFrames {
			site.Stack = append(site.Stack, Frame{frame.Function, frame.File, frame.Line})
		}
	}
	return site
}

var callNoise = strings.NewReplacer("inbox.(*receiver", "inbox", "(*", "", ")", "", "[...]", "")

// callName gives a function as its caller would know it.
func callName(frame runtime.Frame) string {
	function := frame.Function
	switch {
	case isLibraryFile(frame.File) && strings.Contains(function, ".All."):
		return "All" // an iterator, whose name depends on where it was inlined
	case strings.HasPrefix(function, "runtime.chanrecv"):
		return "channel receive"
	case strings.HasPrefix(function, "runtime.chansend"):
		return "channel send"
	case function == "runtime.selectgo", function == "runtime.block":
		return "select"
	case strings.HasPrefix(function, "runtime."):
		return "" // it is computing, and was preempted
	}
	return strings.TrimPrefix(callNoise.Replace(path.Base(function)), "brew.")
}
