package brewnet

import (
	"sync"

	"github.com/brew/brew/internal/sched"
)

// A turn lets fibers of any worker use one direction of a socket one at a time,
// in the order they came. It is a [brew.Semaphore] of one at a quarter of the
// size, which counts on a server with many idle connections.
type turn struct {
	mu      sync.Mutex
	taken   bool
	waiters sched.Line
}

// take parks f, in a wait called op, until it has the turn.
func (t *turn) take(f *sched.Fiber, op string) {
	t.mu.Lock()
	if t.taken {
		t.waiters.Wait(f, &t.mu, op)
		return
	}
	t.taken = true
	t.mu.Unlock()
}

// pass ends the turn of f.
func (t *turn) pass(f *sched.Fiber) {
	t.mu.Lock()
	next := t.waiters.ClaimFirst(f.Worker())
	t.taken = next != nil
	t.mu.Unlock()
	if next != nil {
		next.Waiter().Wake(f.Worker())
	}
}
