package sched

import (
	"context"
	"log/slog"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/brew/brew/internal/fault"
	"github.com/brew/brew/internal/frames"
	"github.com/brew/brew/internal/loop"
	"github.com/brew/brew/internal/scopectx"
)

// Config is what a caller may choose about a run.
type Config struct {
	Logger     *slog.Logger  // nil means slog.Default()
	StallLimit time.Duration // 0 turns the stall warning off
	Driver     Driver        // nil in production
	// Observe is called for each worker just before it starts, unless there is a driver.
	Observe func(*Inspector) Observer
}

// A run is one call of [Run]: what its workers share.
type run struct {
	Config
	epoch      time.Time      // timers count from here
	bubble     string         // names the testing/synctest bubble that the run is in, if any
	goroutines sync.WaitGroup // that Run waits for

	mu     sync.Mutex
	live   []*Worker
	born   int   // workers started
	fatal  error // the first double panic
	goexit bool  // a fiber called runtime.Goexit
}

var noEnv scopectx.Env

// Run runs main as the root fiber of a new worker, and waits for it and for
// everything that it started.
func Run(ctx context.Context, main Body, config Config) error {
	r := &run{Config: config, epoch: time.Now()}
	if config.Driver == nil {
		if r.bubble = frames.BubbleAt(r.epoch); r.bubble != "" {
			r.joinSimulation()
		}
	}
	w := r.newWorker(&noEnv, ctx)
	w.root.body = main
	w.followed = ctx
	w.start()
	r.goroutines.Wait()

	root := &w.root
	if r.fatal != nil || r.goexit {
		root.logOutcome("brew: fiber failed as the run was ending")
	}
	switch {
	case r.fatal != nil:
		panic(r.fatal)
	case r.goexit:
		runtime.Goexit()
	case root.outcome == panicked:
		panic(fault.ShowingStack(root.failure))
	}
	return root.Err()
}

// abort cancels every fiber, after a Goexit (fatal is nil) or a double panic.
func (r *run) abort(fatal error) {
	reason := fault.Because(fatal)
	r.mu.Lock()
	if fatal == nil {
		reason = exited
		r.goexit = true
	} else if r.fatal == nil {
		r.fatal = fatal
	}
	workers := slices.SortedFunc(slices.Values(r.live), func(a, b *Worker) int { return a.index - b.index })
	r.mu.Unlock()

	for _, w := range workers {
		w.loop.Post(&loop.Task{Do: func() { w.root.cancelTree(reason) }})
	}
}

func (r *run) logger() *slog.Logger {
	if r.Logger == nil {
		return slog.Default()
	}
	return r.Logger
}

func (r *run) enlist(w *Worker) {
	r.mu.Lock()
	defer r.mu.Unlock()
	w.index = r.born
	r.born++
	w.slot = len(r.live)
	r.live = append(r.live, w)
}

func (r *run) dismiss(w *Worker) {
	r.mu.Lock()
	defer r.mu.Unlock()
	last := r.live[len(r.live)-1]
	last.slot = w.slot
	r.live[w.slot] = last
	r.live = slices.Delete(r.live, len(r.live)-1, len(r.live))
}
