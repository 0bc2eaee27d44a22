package presize_test

import (
	"testing"
	"unsafe"

	"github.com/brew/brew/internal/presize"
)

//go:noinline
func descend(frames int) byte {
	var locals [1000]byte
	if frames > 0 {
		locals[frames] = descend(frames - 1)
	}
	return locals[frames]
}

// countMoves makes calls that each need some kilobytes of stack, on new goroutines. It
// counts those during which the stack moved, and those before which it did.
func countMoves(code uintptr, kilobytes, calls int) (during, before int) {
	for range calls {
		done := make(chan struct{})
		go func() {
			defer close(done)
			var stack presize.Stack
			born := uintptr(unsafe.Pointer(&stack))
			stack.Prepare(code)
			prepared := uintptr(unsafe.Pointer(&stack))
			if kilobytes > 0 { // under the race detector even one frame outgrows a new stack
				descend(kilobytes)
			}
			if prepared != born {
				before++
			}
			if uintptr(unsafe.Pointer(&stack)) != prepared {
				during++
			}
			stack.Learn()
		}()
		<-done
	}
	return during, before
}

func TestStackOfADeepFunctionIsGrownAheadUntilItTurnsShallow(t *testing.T) {
	const code, calls = 0x1000, 2000
	if during, before := countMoves(code, 50, calls); during > calls/10 || before < calls*9/10 {
		t.Errorf("of %d deep calls, %d grew their stack and %d had it grown", calls, during, before)
	}
	countMoves(code, 0, calls)
	if _, before := countMoves(code, 0, calls); before > calls/10 {
		t.Errorf("%d of %d shallow calls had their stack grown", before, calls)
	}
}
