//go:build (!race || realpull) && !wasm

package coro

import "iter"

func pull(seq iter.Seq[struct{}]) func() (struct{}, bool) {
	next, _ := iter.Pull(seq) // every stack ends by returning, so stop is not needed
	return next
}
