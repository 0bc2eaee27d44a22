package poll

import (
	"errors"

	"github.com/brew/brew/internal/sched"
)

var errBubble = errors.New("a real socket would stop the clock of testing/synctest; " +
	"use brewtest.Run, which has a network of its own, or brewnet.Adopt with a net.Pipe")

// RefuseBubble returns an error inside a testing/synctest bubble. Time there
// stands still while anything waits on the kernel, so no timeout would fire.
func RefuseBubble(w *sched.Worker) error {
	if w.InBubble() {
		return errBubble
	}
	return nil
}
