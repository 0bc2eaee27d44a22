package sched

import (
	"bytes"
	"cmp"
	"context"
	"runtime"
	"runtime/pprof"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"
)

// The profiler labels that a fiber's stack carries.
const (
	workerLabel = "brew.worker"
	fiberLabel  = "fiber"
)

// registry holds the live workers of the process, apart from simulated ones.
var registry struct {
	lastID atomic.Uint64

	mu     sync.Mutex
	probes []*probe
	ended  Counters // the sum over workers that have ended, outside any bubble
}

// identify gives w its number, and its labels on top of those of ctx.
func (w *Worker) identify(ctx context.Context) {
	w.id = registry.lastID.Add(1)
	w.labels = pprof.WithLabels(ctx, pprof.Labels(workerLabel, strconv.FormatUint(w.id, 10)))
}

func (w *Worker) labelsFor(name string) context.Context {
	return pprof.WithLabels(w.labels, pprof.Labels(fiberLabel, name))
}

func (w *Worker) register() {
	if w.run.Driver != nil {
		return
	}
	p := &w.watchdog.probe
	p.init(w)
	registry.mu.Lock()
	p.slot = len(registry.probes)
	registry.probes = append(registry.probes, p)
	registry.mu.Unlock()
	w.startWatchdog()
}

func (w *Worker) unregister() {
	if w.run.Driver != nil {
		return
	}
	w.stopWatchdog()
	p := &w.watchdog.probe
	final := p.close()

	registry.mu.Lock()
	defer registry.mu.Unlock()
	last := len(registry.probes) - 1
	registry.probes[last].slot = p.slot
	registry.probes[p.slot] = registry.probes[last]
	registry.probes = slices.Delete(registry.probes, last, last+1)
	if w.run.bubble == "" {
		registry.ended.add(final)
	}
}

// reachableProbes returns the probes of the workers that the caller may wake,
// oldest first, and the counters of all that ended before that instant.
func reachableProbes() (probes []*probe, ended Counters) {
	bubble := Bubble()
	registry.mu.Lock()
	probes = slices.Clone(registry.probes)
	if bubble == "" {
		ended = registry.ended
	}
	registry.mu.Unlock()

	probes = slices.DeleteFunc(probes, func(p *probe) bool { return p.worker.run.bubble != bubble })
	slices.SortFunc(probes, func(a, b *probe) int { return cmp.Compare(a.worker.id, b.worker.id) })
	return probes, ended
}

// Bubble names the testing/synctest bubble of the calling goroutine, or
// is empty outside one. Waking a goroutine from outside its bubble is fatal.
func Bubble() string {
	if now := time.Now(); now != now.Round(0) { // a bubble's clock has no monotonic reading
		return ""
	}
	var buffer [128]byte
	header, _, _ := bytes.Cut(buffer[:runtime.Stack(buffer[:], false)], []byte("]"))
	_, bubble, _ := bytes.Cut(header, []byte("synctest bubble "))
	id, _, _ := bytes.Cut(bubble, []byte(" "))
	return string(id)
}
