package sim

import (
	"fmt"
	"path"

	"github.com/brew/brew/internal/frames"
)

// userSite returns the innermost line of the user's on a stack, such as "cart.go:41".
// It is empty if there is none.
func userSite(stack frames.Stack) string {
	file, line := stack.Position()
	if file == "" {
		return ""
	}
	return fmt.Sprintf("%s:%d", path.Base(file), line)
}

// callerSite is userSite for the calling goroutine.
func callerSite() string { return userSite(frames.Innermost()) }
