package brewnet

import (
	"io"
	"runtime"

	"github.com/brew/brew"
)

// closeWhenUnreachable has the garbage collector close socket once nobody refers
// to owner, the user's handle. Pollers and goroutines refer only to the socket, so
// they do not keep it open.
//
// On virtual time it does nothing, since a collection would disturb the schedule
// and runs outside the bubble.
func closeWhenUnreachable[T any](f *brew.Fiber, owner *T, socket io.Closer) runtime.Cleanup {
	if core(f).Loop().IsVirtual() {
		return runtime.Cleanup{}
	}
	return runtime.AddCleanup(owner, func(socket io.Closer) { socket.Close() }, socket)
}
