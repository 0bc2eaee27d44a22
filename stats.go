package brew

import (
	"github.com/brew/brew/internal/observe"
	"github.com/brew/brew/internal/sched"
)

// Metrics are the counters of the process's workers, as plain data for an exporter.
// An inbox's counters are not here, since an inbox has a Stats method of its own.
type Metrics struct {
	// Total is the sum over all workers. It includes the workers that have ended, so its
	// running totals never fall.
	Total Counters `json:"total"`
	// Workers are the live workers, oldest first.
	Workers []WorkerStats `json:"workers"`
}

// Counters count fibers. Live and Queued are current numbers, and the rest are running
// totals.
type Counters struct {
	Live     int    `json:"live"`     // started and not yet ended
	Queued   int    `json:"queued"`   // ready, and waiting for a turn
	Started  uint64 `json:"started"`  // started so far
	Panicked uint64 `json:"panicked"` // ended by a panic, their own or a child's
	Canceled uint64 `json:"canceled"` // ended by a cancel
	Stalls   uint64 `json:"stalls"`   // stall warnings; see WithStallWarning
}

// WorkerStats describe one live worker.
type WorkerStats struct {
	ID     uint64 `json:"id"`               // never reused in the process
	Name   string `json:"name"`             // the name of the worker's root fiber
	Parent uint64 `json:"parent,omitempty"` // the worker that started this one with Thread, or 0
	// Held says that one fiber has kept the worker from answering for a quarter of a
	// second. The counters are then those of the worker's last answer, except that Stalls
	// is always current.
	Held bool `json:"held,omitempty"`
	Counters
}

// Stats returns the counters of every worker. It may be called from any goroutine or
// fiber, and sees the same workers as [Snapshot].
//
// Stats is cheap, because it reads no stacks. But if one fiber is keeping a worker,
// Stats waits up to a quarter of a second for that worker's answer.
func Stats() Metrics { return newMetrics(observe.Stats()) }

func newMetrics(reports []observe.Report, total sched.Counters) Metrics {
	workers := make([]WorkerStats, len(reports))
	for i, r := range reports {
		workers[i] = WorkerStats{ID: r.ID, Name: r.Name, Parent: r.Parent, Held: r.Held, Counters: Counters(r.Counters)}
	}
	return Metrics{Counters(total), workers}
}
