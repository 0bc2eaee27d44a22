package observe

import (
	"cmp"
	"slices"
	"sync"

	"github.com/brew/brew/internal/frames"
	"github.com/brew/brew/internal/sched"
)

// A worker is what this package keeps about one live worker.
type worker struct {
	sched.Identity
	core     *sched.Inspector
	slot     int // in the registry, whose lock guards it
	probe    probe
	watchdog watchdog
}

// registry holds the live workers of the process, apart from simulated ones.
var registry struct {
	mu      sync.Mutex
	workers []*worker
	ended   sched.Counters // the sum over workers that have ended, outside any bubble
}

// Attach begins to observe a worker that is about to start.
func Attach(core *sched.Inspector) sched.Observer {
	w := &worker{Identity: core.Identity(), core: core}
	w.probe.core = core
	w.probe.published = sched.Counters{Live: 1, Started: 1}
	registry.mu.Lock()
	w.slot = len(registry.workers)
	registry.workers = append(registry.workers, w)
	registry.mu.Unlock()
	return w
}

// Stopped implements [sched.Observer].
func (w *worker) Stopped() {
	w.watchdog.stop()
	final := w.probe.close()

	registry.mu.Lock()
	defer registry.mu.Unlock()
	last := len(registry.workers) - 1
	registry.workers[last].slot = w.slot
	registry.workers[w.slot] = registry.workers[last]
	registry.workers = slices.Delete(registry.workers, last, last+1)
	if w.Bubble == "" {
		addCounters(&registry.ended, final)
	}
}

// reachableWorkers returns the workers that the caller may wake, oldest first. To wake
// a goroutine from outside its testing/synctest bubble is fatal. It also returns the
// counters of all workers that ended before that instant.
func reachableWorkers() (workers []*worker, ended sched.Counters) {
	bubble := frames.Bubble()
	registry.mu.Lock()
	workers = slices.Clone(registry.workers)
	if bubble == "" {
		ended = registry.ended
	}
	registry.mu.Unlock()

	workers = slices.DeleteFunc(workers, func(w *worker) bool { return w.Bubble != bubble })
	slices.SortFunc(workers, func(a, b *worker) int { return cmp.Compare(a.ID, b.ID) })
	return workers, ended
}

func addCounters(sum *sched.Counters, more sched.Counters) {
	sum.Live += more.Live
	sum.Queued += more.Queued
	sum.Started += more.Started
	sum.Panicked += more.Panicked
	sum.Canceled += more.Canceled
	sum.Stalls += more.Stalls
}
