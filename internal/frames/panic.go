package frames

import (
	"bytes"
	"runtime"
	"runtime/debug"
	"slices"
)

// FromPanic returns s from the frame that raised its latest panic. It returns the
// whole of a stack that is not panicking.
func (s Stack) FromPanic() Stack { return s[s.index(panicking)+1:] }

// IsRethrow reports whether the innermost frame of s is the scheduler's, passing
// on a panic that it had caught.
func (s Stack) IsRethrow() bool { return len(s) > 0 && landmarkAt(s[0]).role == rethrowing }

// Blame returns the innermost line on s that is neither brew's nor the runtime's.
// A fiber that runs only brew's code, as for MapChan, has none, and gives brew's.
func (s Stack) Blame() (file string, line int) {
	var blamed runtime.Frame
	for frame := range s.frames() {
		if isUserFrame(frame) {
			return frame.File, frame.Line
		}
		if blamed.File == "" && !isRuntime(frame) {
			blamed = frame
		}
	}
	return blamed.File, blamed.Line
}

// Innermost returns the first few frames of the calling goroutine's stack.
func Innermost() Stack {
	pcs := make([]uintptr, 64)
	return pcs[:runtime.Callers(2, pcs)]
}

// PanicText is [debug.Stack] without the frames that are catching a panic.
func PanicText() []byte {
	text := debug.Stack()
	header, site := bytes.IndexByte(text, '\n'), bytes.Index(text, []byte("\npanic("))
	return slices.Delete(text, header, max(header, site))
}
