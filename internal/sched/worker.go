package sched

import (
	"context"
	"math/rand/v2"
	"runtime/pprof"
	"strconv"
	"sync/atomic"

	"github.com/brew/brew/internal/coro"
	"github.com/brew/brew/internal/frames"
	"github.com/brew/brew/internal/loop"
	"github.com/brew/brew/internal/pool"
	"github.com/brew/brew/internal/scopectx"
)

// readyBudget is how many operations a fiber may complete in a row without
// letting the others run.
const readyBudget = 128

// Further reasons for a worker to leave its fast paths.
const (
	alertDraining = loop.FirstFreeAlert << iota // the drain function of Graceful is running
	alertPulled                                 // an iterator under iter.Pull has a scope open
	alertDriven                                 // a Driver makes the decisions
)

// A Worker runs fibers one at a time. It has no goroutine that schedules. The
// fiber that parks picks the next one and switches to it, or sleeps for the whole
// worker if there is none.
type Worker struct {
	current    *Fiber      // nil between turns
	head, tail *Fiber      // the run queue
	budget     int32       // ready operations left in this turn
	hasThreads atomic.Bool // it has started another worker
	killed     bool        // see Control.Kill
	stopped    bool        // the root has ended
	counts     counts
	loop       loop.Loop
	iterators  int // under iter.Pull, with scopes open

	team        coro.Team
	first       carrier // the worker's own goroutine, which runs the root
	idle        idleCarriers
	fibers      []Fiber // allocated ahead
	records     pool.Pool[record]
	reader      stackReader
	labels      context.Context // the profiler labels of a fiber with no name
	namedLabels map[string]context.Context
	random      *rand.Rand // made on demand

	observer Observer // nil under a Driver
	run      *run
	slot     int    // in the run's list of live workers
	index    int    // among the workers of its run
	id       uint64 // among the workers of the process

	root     Fiber
	record   record          // the root's
	base     scope           // stands as the root's parent
	followed context.Context // cancels the root; only the first worker of a run has one
	standIn  *Fiber          // stands for the root on the worker that started this one
}

// counts are a worker's running totals of fibers.
type counts struct {
	started, ended, panicked, canceled uint64
}

var lastWorkerID atomic.Uint64

// newWorker returns a worker whose root inherits env. Its fibers carry the profiler
// labels of labels.
func (r *run) newWorker(env *scopectx.Env, labels context.Context) *Worker {
	w := &Worker{run: r, id: lastWorkerID.Add(1)}
	w.base.env = env
	w.base.children.scope = &w.base
	w.record = record{worker: w, roster: &w.base.children, seq: w.loop.NextSeq()}
	w.root.record = &w.record
	w.first.init(w)
	if r.Driver == nil {
		w.loop.Init(r.epoch, r.bubble != "", nil)
	} else {
		w.loop.Init(r.epoch, true, (*drivenLoop)(w))
	}
	w.labels = pprof.WithLabels(labels, pprof.Labels(frames.WorkerLabel, strconv.FormatUint(w.id, 10)))
	r.enlist(w)
	return w
}

func (w *Worker) start() {
	w.counts.started++
	w.enqueue(&w.root)
	if driver := w.run.Driver; driver != nil {
		w.loop.Alerts.Or(alertDriven)
		driver.Started((*Control)(w))
	} else {
		w.observer = w.run.Observe((*Inspector)(w))
	}
	w.run.goroutines.Add(1)
	go w.serve()
}

// serve is the worker's own goroutine. Fibers never run on the goroutine that
// called Run, because that one may be locked to its thread.
func (w *Worker) serve() {
	defer w.stop() // the root may call runtime.Goexit
	w.team.Adopt(&w.first.stack)
	w.next()
	w.first.main()
}

// stop tidies up once the root has ended.
func (w *Worker) stop() {
	defer w.run.goroutines.Done()
	driver := w.run.Driver
	w.endAllCarriers()
	if driver == nil {
		w.observer.Stopped()
	}
	w.loop.Close()
	w.run.dismiss(w)
	if w.standIn != nil {
		w.standIn.worker.loop.Post(&loop.Task{For: w.standIn.seq, Do: w.reportToParent})
	}
	if driver != nil {
		driver.Stopped((*Control)(w))
	}
}

func (w *Worker) enqueue(f *Fiber) {
	if w.head == nil {
		w.head = f
	} else {
		w.tail.next = f
	}
	w.tail = f
}

// dequeue makes the head of the run queue the current fiber.
func (w *Worker) dequeue() *Fiber {
	f := w.head
	w.head = f.next
	f.next = nil
	w.current = f
	w.budget = readyBudget
	if f.cancelDelay > 0 {
		f.cancelDelay = min(f.cancelDelay+1, maxDelayTurns)
		w.budget = 0
	}
	return f
}

// next ends the current turn and returns the fiber that has the next one. It waits
// until there is such a fiber.
func (w *Worker) next() *Fiber {
	if w.loop.EndTurn() || w.head == nil {
		w.findWork()
	}
	return w.dequeue()
}

// findWork returns once the run queue is not empty.
func (w *Worker) findWork() {
	w.current = nil
	if driver := w.run.Driver; driver != nil {
		driver.Schedule((*Control)(w))
		return
	}
	w.loop.ReadMail() // before the timers, so that what came in time wins
	if w.loop.TurnsLeft < 0 {
		w.doChores()
	} else {
		w.loop.CheckNearTimers()
	}
	if w.head == nil {
		w.loop.Linger()
	}
	for w.head == nil {
		w.loop.Sleep()
	}
	if w.loop.Alerts.Load()&loop.AlertPing != 0 {
		w.loop.Alerts.And(^loop.AlertPing)
	}
}

func (w *Worker) doChores() {
	w.loop.BeginChores()
	if w.idle.trimIsDue {
		w.trim()
	}
	if w.head != nil {
		w.loop.GiveWay()
	}
}

// Rand returns the worker's own random numbers. A driver chooses their seed.
func (w *Worker) Rand() *rand.Rand {
	if w.random == nil {
		seed := rand.Uint64()
		if driver := w.run.Driver; driver != nil {
			seed = driver.Seed((*Control)(w))
		}
		w.random = rand.New(rand.NewPCG(seed, uint64(w.index)))
	}
	return w.random
}
