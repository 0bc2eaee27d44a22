package brew

import (
	"context"

	"github.com/brew/brew/internal/event"
	"github.com/brew/brew/internal/sched"
)

// A Gate is a signal that is given once and stays given. The zero value is shut.
// It is safe across workers and goroutines, and must not be copied.
type Gate event.Gate

// Open opens the gate, and wakes its fibers in the order they came. Opening it
// again does nothing.
func (g *Gate) Open() { (*event.Gate)(g).Open(nil) }

// IsOpen reports whether the gate has been opened.
func (g *Gate) IsOpen() bool { return (*event.Gate)(g).IsOpen() }

// Wait parks the fiber until the gate is open.
func (g *Gate) Wait(f *Fiber) { (*event.Gate)(g).Wait((*sched.Fiber)(f), "Gate.Wait") }

// WaitContext is [Gate.Wait] for a plain goroutine. It returns the context's
// error if that ends while the gate is shut.
func (g *Gate) WaitContext(ctx context.Context) error { return (*event.Gate)(g).WaitContext(ctx) }

// Opened returns an event that is ready once the gate is open.
func (g *Gate) Opened() Event[struct{}] { return Event[struct{}]((*event.Gate)(g).Opened()) }
