package event

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/brew/brew/internal/fault"
	"github.com/brew/brew/internal/loop"
	"github.com/brew/brew/internal/sched"
	"github.com/brew/brew/internal/wait"
)

// A Gate opens once. Its zero value is shut.
type Gate struct {
	open    atomic.Bool // set under mu
	mu      sync.Mutex
	waiters wait.Line
	done    chan struct{} // for goroutines; made on demand
	op      atomic.Pointer[Op]
}

// NamedGate returns a shut gate whose event is called name.
func NamedGate(name string) *Gate {
	g := new(Gate)
	g.op.Store(g.newOp(name))
	return g
}

// IsOpen reports whether g has been opened.
func (g *Gate) IsOpen() bool { return g.open.Load() }

// Open opens g. See [wait.Waiter.Wake] for from.
func (g *Gate) Open(from *loop.Loop) {
	if g.lockIfShut() {
		g.openAndUnlock(from)
	}
}

// lockIfShut reports whether g is shut, and if so holds its lock.
func (g *Gate) lockIfShut() bool {
	if g.IsOpen() {
		return false
	}
	g.mu.Lock()
	if g.IsOpen() {
		g.mu.Unlock()
		return false
	}
	return true
}

func (g *Gate) openAndUnlock(from *loop.Loop) {
	var wake wait.Wakeups
	if g.done != nil {
		close(g.done)
	}
	g.open.Store(true)
	g.waiters.ClaimAll(from, &wake)
	g.mu.Unlock()
	wake.Flush(from)
}

// Wait parks f, in a wait called name, until g is open.
func (g *Gate) Wait(f *sched.Fiber, name string) {
	f.Checkpoint(name)
	if g.lockIfShut() {
		f.WaitIn(&g.waiters, &g.mu, name)
	}
}

// WaitContext blocks a goroutine until g is open or ctx ends. An open gate wins.
func (g *Gate) WaitContext(ctx context.Context) error {
	fault.NeedContext("WaitContext", ctx)
	if g.IsOpen() {
		return nil
	}
	loop.LetWorkersRun()
	if g.IsOpen() {
		return nil
	}
	if done, ended := g.Done(), ctx.Done(); ended == nil {
		<-done
	} else {
		select {
		case <-done:
		case <-ended:
		}
	}
	if g.lockIfShut() { // also waits for an Open that has got as far as done
		g.mu.Unlock()
		return fault.ContextError(ctx)
	}
	return nil
}

// Done returns a channel that is closed once g is open.
func (g *Gate) Done() <-chan struct{} {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.done == nil {
		g.done = make(chan struct{})
		if g.IsOpen() {
			close(g.done)
		}
	}
	return g.done
}

// Opened returns an event that is ready once g is open.
func (g *Gate) Opened() Event[struct{}] {
	return Of[struct{}](Lazily(&g.op, func() *Op { return g.newOp("Gate.Opened") }))
}

func (g *Gate) newOp(name string) *Op {
	return new(Op).Init(name, &g.mu, (*gateSource)(g)).Hint(&g.open)
}

// Lazily returns the Op in slot, which it fills on first use. Two made at once
// are alike, so either will do.
func Lazily(slot *atomic.Pointer[Op], create func() *Op) *Op {
	op := slot.Load()
	if op == nil {
		op = create()
		slot.Store(op)
	}
	return op
}

type gateSource Gate

func (g *gateSource) Ready(*Branch) bool           { return g.open.Load() }
func (g *gateSource) Commit(*Choice, *Branch) bool { return true }
func (g *gateSource) Enqueue(c *Choice, b *Branch) { c.JoinEmpty(b, &g.waiters) }
