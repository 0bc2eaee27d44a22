package event

import (
	"sync"

	"github.com/brew/brew/internal/loop"
	"github.com/brew/brew/internal/sched"
	"github.com/brew/brew/internal/wait"
)

// Permits is the core of a semaphore: a count, and a line of those who wait for it.
// It is small and has no checkpoint of its own, so that a socket can embed one.
type Permits struct {
	mu          sync.Mutex
	total, free int // free is 0 while anybody waits
	waiters     wait.Line
}

// Init gives p its n permits.
func (p *Permits) Init(n int) { p.total, p.free = n, n }

// Total returns how many permits p has, free or not.
func (p *Permits) Total() int { return p.total }

// Bind makes op the operation that takes a permit.
func (p *Permits) Bind(op *Op, name string) { op.Init(name, &p.mu, (*permitSource)(p)) }

// Acquire parks f, in a wait called op, until it has a permit.
func (p *Permits) Acquire(f *sched.Fiber, op string) {
	p.mu.Lock()
	if p.take() {
		p.mu.Unlock()
		return
	}
	f.WaitIn(&p.waiters, &p.mu, op)
}

// TryAcquire takes a permit if one is free, and reports whether it did.
func (p *Permits) TryAcquire() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.take()
}

func (p *Permits) take() bool {
	if p.free == 0 {
		return false
	}
	p.free--
	return true
}

// Release gives a permit back, and reports false if none was taken. See
// [wait.Waiter.Wake] for from.
func (p *Permits) Release(from *loop.Loop) bool {
	p.mu.Lock()
	if p.free == p.total {
		p.mu.Unlock()
		return false
	}
	next := p.waiters.ClaimFirst(from)
	if next == nil {
		p.free++
	}
	p.mu.Unlock()
	if next != nil {
		next.Waiter().Wake(from)
	}
	return true
}

type permitSource Permits

func (p *permitSource) Ready(*Branch) bool           { return p.free > 0 }
func (p *permitSource) Commit(*Choice, *Branch) bool { return (*Permits)(p).take() }
func (p *permitSource) Enqueue(c *Choice, b *Branch) { c.JoinEmpty(b, &p.waiters) }
