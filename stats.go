package brew

import (
	"github.com/brew/brew/internal/observe"
	"github.com/brew/brew/internal/sched"
)

// Metrics are the counters of the process's workers, as plain data for an
// exporter. An inbox has a Stats method of its own.
type Metrics struct {
	// Total sums all workers, those that have ended too, so its running totals
	// never fall.
	Total Counters `json:"total"`
	// Workers are the live ones, oldest first.
	Workers []WorkerStats `json:"workers"`
}

// Counters count fibers.
type Counters struct {
	Live     int    `json:"live"`     // started and not yet ended
	Queued   int    `json:"queued"`   // ready, and waiting for a turn
	Started  uint64 `json:"started"`  // a running total, as are the rest
	Panicked uint64 `json:"panicked"` // ended by a panic, their own or a child's
	Canceled uint64 `json:"canceled"` // ended by a cancel
	Stalls   uint64 `json:"stalls"`   // see WithStallWarning
}

// WorkerStats describe one live worker.
type WorkerStats struct {
	ID     uint64 `json:"id"`               // never reused in the process
	Name   string `json:"name"`             // of its root fiber
	Parent uint64 `json:"parent,omitempty"` // the worker that started it with Thread, or 0
	// Held says that one fiber has kept the worker for a quarter of a second.
	// Apart from Stalls, its counters are then as it last reported them.
	Held bool `json:"held,omitempty"`
	Counters
}

// Stats returns the counters of every worker. It reads no stacks, and may be
// called wherever [Snapshot] may. Like that, it waits up to a quarter of a second
// for a worker that one fiber is keeping.
func Stats() Metrics { return newMetrics(observe.Stats()) }

func newMetrics(reports []observe.Report, total sched.Counters) Metrics {
	workers := make([]WorkerStats, len(reports))
	for i, r := range reports {
		workers[i] = WorkerStats{ID: r.ID, Name: r.Name, Parent: r.Parent, Held: r.Held, Counters: Counters(r.Counters)}
	}
	return Metrics{Counters(total), workers}
}
