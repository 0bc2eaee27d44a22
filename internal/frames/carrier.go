package frames

import (
	"sync/atomic"
	"unsafe"
)

// stackAlignment divides the address of the top of every goroutine's stack.
const stackAlignment = 2048

// callsOnWorkers is a cache of calls that have been seen on a worker's own stack.
var callsOnWorkers [4096]atomic.Uintptr

// CalledOnWorker is [Stack.OnWorker] for the caller, which is about to call fn. It is
// asked as each scope opens, so it cannot afford to read the stack every time.
//
// A call is known by fn and by its distance from the top of the stack. That distance
// is the same each time that the same callers lead to it, even if the stack has moved.
// Another chain of callers may, rarely, lead to fn at the same distance modulo
// stackAlignment. The answer can then be true for an iterator under iter.Pull.
func CalledOnWorker(fn func() error) bool {
	code := **(**uintptr)(unsafe.Pointer(&fn))
	distance := uintptr(unsafe.Pointer(&fn)) % stackAlignment / unsafe.Sizeof(fn)
	key := code*stackAlignment/4 + distance
	slot := &callsOnWorkers[(code/16*613+distance)%uintptr(len(callsOnWorkers))]
	return slot.Load() == key || learnCall(slot, key)
}

//go:noinline
func learnCall(slot *atomic.Uintptr, key uintptr) bool {
	if !Own().OnWorker() {
		return false
	}
	slot.Store(key)
	return true
}
