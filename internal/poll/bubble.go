package poll

import (
	"errors"

	"github.com/brew/brew/internal/loop"
)

var errBubble = errors.New("a real socket would stop the clock of testing/synctest; " +
	"use brewtest.Run, which has a network of its own, or brewnet.Adopt with a net.Pipe")

// RefuseBubble returns an error inside a testing/synctest bubble. Time there
// stands still while anything waits on the kernel, so no timeout would fire.
func RefuseBubble(w *loop.Loop) error {
	if w.IsVirtual() {
		return errBubble
	}
	return nil
}
