package poll

import (
	"errors"
	"time"
)

var errBubble = errors.New("a real socket would stop the clock of testing/synctest; " +
	"use brewtest.Run, which has a network of its own, or brewnet.Adopt with a net.Pipe")

// RefuseBubble returns an error inside a testing/synctest bubble. Time there
// stands still while anything waits on the kernel, so no timeout would fire.
func RefuseBubble() error {
	if now := time.Now(); now == now.Round(0) { //nolint:staticcheck // a bubble's clock has no monotonic reading
		return errBubble
	}
	return nil
}
