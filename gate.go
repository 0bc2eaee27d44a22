package brew

import (
	"context"

	"github.com/brew/brew/internal/event"
	"github.com/brew/brew/internal/sched"
)

// A Gate is a signal that fibers can wait for. It starts shut, and once opened it stays
// open. The zero value is ready to use. A Gate is safe across workers and goroutines,
// and must not be copied.
type Gate event.Gate

// Open opens the gate, and wakes the waiting fibers in the order they came. A second
// Open does nothing.
func (g *Gate) Open() { (*event.Gate)(g).Open(nil) }

// IsOpen reports whether the gate has been opened.
func (g *Gate) IsOpen() bool { return (*event.Gate)(g).IsOpen() }

// Wait parks the fiber until the gate is open.
func (g *Gate) Wait(f *Fiber) { (*event.Gate)(g).Wait((*sched.Fiber)(f), "Gate.Wait") }

// WaitContext is [Gate.Wait] for a plain goroutine. If ctx ends while the gate is shut,
// WaitContext returns the context's error.
func (g *Gate) WaitContext(ctx context.Context) error { return (*event.Gate)(g).WaitContext(ctx) }

// Opened returns an event that is ready once the gate is open.
func (g *Gate) Opened() Event[struct{}] { return Event[struct{}]((*event.Gate)(g).Opened()) }
