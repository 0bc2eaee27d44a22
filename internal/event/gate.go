package event

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/brew/brew/internal/sched"
)

// A Gate opens once. Its zero value is shut.
type Gate struct {
	open    atomic.Bool // set under mu
	mu      sync.Mutex
	waiters sched.Line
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

// Open opens g. See [sched.Waiter.Wake] for from.
func (g *Gate) Open(from *sched.Worker) {
	g.mu.Lock()
	g.openAndUnlock(from)
}

func (g *Gate) openAndUnlock(from *sched.Worker) {
	var wake sched.Wakeups
	g.open.Store(true)
	g.waiters.ClaimAll(from, &wake)
	g.mu.Unlock()
	wake.Flush(from)
}

// Wait parks f, in a wait called name, until g is open.
func (g *Gate) Wait(f *sched.Fiber, name string) {
	f.Checkpoint(name)
	if g.IsOpen() {
		return
	}
	g.mu.Lock()
	if g.IsOpen() {
		g.mu.Unlock()
		return
	}
	g.waiters.Wait(f, &g.mu, name)
}

// WaitContext blocks a goroutine until g is open or ctx ends. An open gate wins.
func (g *Gate) WaitContext(ctx context.Context) error {
	sched.NeedContext("WaitContext", ctx)
	if g.IsOpen() {
		return nil
	}
	g.mu.Lock()
	if g.IsOpen() {
		g.mu.Unlock()
		return nil
	}
	w := sched.GoroutineWaiter(ctx)
	n := sched.NewNode[struct{}](w)
	w.Prepare()
	g.waiters.Push(&n.Link)
	g.mu.Unlock()

	if w.Block() {
		n.Finish()
	} else {
		g.waiters.Withdraw(&g.mu, &n.Link)
	}
	w.Release()
	if g.IsOpen() {
		return nil
	}
	return sched.ContextError(ctx)
}

// Opened returns an event that is ready once g is open.
func (g *Gate) Opened() Event[struct{}] {
	return Of[struct{}](Lazily(&g.op, func() *Op { return g.newOp("Gate.Opened") }))
}

func (g *Gate) newOp(name string) *Op { return new(Op).Init(name, &g.mu, (*gateSource)(g)) }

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
