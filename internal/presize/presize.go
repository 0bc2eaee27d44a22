// Package presize grows a new goroutine's stack once, while it is still empty.
//
// Go doubles a stack each time that it runs out, and copies every frame each time. For
// a call into a driver or a client, that is most of what a new goroutine costs. So this
// package learns how much stack each function ends up with, and prepares that much for
// the next call. A function that needs little gets nothing.
package presize

import (
	"math/rand/v2"
	"sync/atomic"
	"unsafe"
)

// growers has a function for each size of stack from 4 KB to 128 KB. Its frame is half
// of that size, so a call leaves the stack at least as large.
var growers = [...]func(bool){
	func(bool) {},
	grow[[2 << 10]byte], grow[[4 << 10]byte], grow[[8 << 10]byte], grow[[16 << 10]byte], grow[[32 << 10]byte], grow[[64 << 10]byte],
}

// grow is never asked to use its frame, which would cost the time to clear it.
//
//go:noinline
func grow[Frame any](use bool) {
	if use {
		var frame Frame
		keep(unsafe.Pointer(&frame))
	}
}

//go:noinline
func keep(unsafe.Pointer) {}

// sizes holds an index of growers for each function. Functions may share a slot, which
// costs only time or memory.
var sizes [1024]atomic.Uint32

// One call in relearnEvery gets nothing, in case its function has come to need less.
const relearnEvery = 64

// A Stack is the stack of the goroutine that declares it. It must be a local variable,
// because its address shows whether the stack has moved.
type Stack struct {
	size    *atomic.Uint32
	address uintptr
}

// Prepare grows the stack for the function whose code is at an address.
func (s *Stack) Prepare(code uintptr) {
	s.size = &sizes[code/16%uintptr(len(sizes))]
	if size := s.size.Load(); size > 0 && rand.Uint32N(relearnEvery) > 0 {
		growers[size](false)
	} else if size > 0 {
		s.size.Store(0)
	}
	s.address = uintptr(unsafe.Pointer(s))
}

// Learn is called once the function has returned. It does something only once after
// each Prepare.
func (s *Stack) Learn() {
	if s.size != nil && s.address != uintptr(unsafe.Pointer(s)) {
		s.measure()
	}
	s.size = nil
}

// measure finds the size of a stack that has moved, by trial. It has either grown, or
// been shrunk by the collector.
func (s *Stack) measure() {
	s.address = uintptr(unsafe.Pointer(s))
	size := 0
	for ; size+1 < len(growers); size++ {
		growers[size+1](false)
		if s.address != uintptr(unsafe.Pointer(s)) {
			break
		}
	}
	s.size.Store(uint32(size))
}
