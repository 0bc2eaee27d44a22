//go:build (race && !realpull) || wasm

package coro

import "iter"

// pull stands in for iter.Pull where that does harm. The race detector never
// frees its state (about 5 KB) for a coroutine that has ended. WebAssembly has
// one thread, so any goroutine's LockOSThread would make the next switch fatal.
// The build tag realpull lets the race detector see the real switch.
func pull(seq iter.Seq[struct{}]) func() (struct{}, bool) {
	baton := make(chan struct{})
	swap := func(struct{}) bool {
		baton <- struct{}{}
		<-baton
		return true
	}
	go func() {
		defer close(baton)
		<-baton
		seq(swap)
	}()
	return func() (struct{}, bool) { return struct{}{}, swap(struct{}{}) }
}
