//go:build race

package coro

import "iter"

// pull stands in for iter.Pull under the race detector, which never frees its
// state (about 5 KB) for a coroutine that has ended.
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
