package sched

import (
	"bytes"
	"context"
	"runtime"
	"runtime/pprof"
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
	lastID  atomic.Uint64
	workers sync.Map // *Worker to struct{}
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
	if w.run.Driver == nil {
		registry.workers.Store(w, struct{}{})
		w.startWatchdog()
	}
}

func (w *Worker) unregister() {
	registry.workers.Delete(w)
	w.stopWatchdog()
}

// currentBubble names the testing/synctest bubble of the calling goroutine, or
// is empty outside one. Waking a goroutine from outside its bubble is fatal.
func currentBubble() string {
	if now := time.Now(); now != now.Round(0) { //nolint:staticcheck // a bubble's clock has no monotonic reading
		return ""
	}
	var buffer [128]byte
	header, _, _ := bytes.Cut(buffer[:runtime.Stack(buffer[:], false)], []byte("]"))
	_, bubble, _ := bytes.Cut(header, []byte("synctest bubble "))
	id, _, _ := bytes.Cut(bubble, []byte(" "))
	return string(id)
}
