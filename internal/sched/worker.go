package sched

import (
	"context"
	"sync/atomic"

	"github.com/brew/brew/internal/coro"
)

// readyBudget is how many operations a fiber may complete in a row without
// letting the others run.
const readyBudget = 128

// Reasons for a worker to leave its fast paths: the bits of Worker.alerts.
const (
	alertMail   uint32 = 1 << iota // the mailbox holds something
	alertPing                      // the watchdog wants a sign of life
	alertLent                      // a drain function is running
	alertDriven                    // a Driver makes the decisions
)

// A Worker runs fibers one at a time. It has no goroutine that schedules: the
// fiber that parks picks the next one and switches to it, or sleeps for the
// whole worker if there is none.
type Worker struct {
	current    *Fiber // nil between turns
	head, tail *Fiber // the run queue
	budget     int32  // ready operations left in this turn
	turnsLeft  int32  // until the next chores
	alerts     atomic.Uint32
	killed     bool   // see Worker.Kill
	stopped    bool   // the root has ended
	seq        uint64 // numbers fibers, scopes, cleanups and timers in order of creation
	counts     counts

	team    coro.Team
	host    coro.Stack // the goroutine that starts the worker and tidies up after it
	spare   *strand    // the pool of idle stacks
	spares  int
	strands int     // ever made
	fibers  []Fiber // allocated ahead
	records Pool[record]
	pools   []any // of *Pool[T]
	look    stackLook
	labels  context.Context // the profiler labels of a fiber with no name

	timers timers
	chores chores
	poller Poller
	run    *run
	index  int    // among the workers of its run
	id     uint64 // among the workers of the process

	root   Fiber
	record record          // the root's
	base   Scope           // stands as the root's parent
	source context.Context // cancels the root; only the first worker has one
	parent *Fiber          // stands for the root on the worker that started this one

	mailbox  mailbox
	watchdog watchdog
}

// counts are a worker's running totals of fibers.
type counts struct {
	started, ended, panicked, canceled uint64
}

// newWorker returns a worker whose root inherits env, and whose fibers carry
// the profiler labels of labels.
func (r *run) newWorker(env *environment, labels context.Context) *Worker {
	w := &Worker{run: r}
	w.base.env = env
	w.base.children.scope = &w.base
	w.record = record{worker: w, roster: &w.base.children, seq: w.nextSeq()}
	w.root.record = &w.record
	w.mailbox.bell = make(chan struct{}, 1)
	w.chores.turns = 1
	w.look.init()
	r.enlist(w)
	w.identify(labels)
	return w
}

func (w *Worker) start() {
	w.counts.started++
	w.enqueue(&w.root)
	if driver := w.run.Driver; driver != nil {
		w.alerts.Or(alertDriven)
		driver.Started(w)
	}
	w.run.workers.Go(w.serve)
}

// serve is the worker's own goroutine. Fibers never run on the goroutine that
// called Run, which may be locked to its thread.
func (w *Worker) serve() {
	w.team.Adopt(&w.host)
	w.register()
	w.host.Switch(w.stackFor(w.next()))

	for w.spare != nil {
		w.host.Switch(&w.takeStrand().stack)
	}
	w.unregister()
	w.mailbox.close()
	w.timers.stopAlarm()
	if w.poller != nil {
		w.poller.Close()
	}
	w.run.dismiss(w)
	if w.parent != nil {
		w.parent.worker.post(&task{key: w.parent.seq, do: w.reportToParent})
	}
	if driver := w.run.Driver; driver != nil {
		driver.Stopped(w)
	}
}

func (w *Worker) nextSeq() uint64 {
	w.seq++
	return w.seq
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
	return f
}

// next ends the current turn and returns the fiber that has the next one,
// waiting until there is such a fiber.
func (w *Worker) next() *Fiber {
	w.turnsLeft--
	if w.head == nil || w.turnsLeft < 0 || w.alerts.Load() != 0 {
		w.findWork()
	}
	return w.dequeue()
}

// findWork returns once the run queue is not empty.
func (w *Worker) findWork() {
	w.current = nil
	if driver := w.run.Driver; driver != nil {
		driver.Schedule(w)
		return
	}
	w.ReadMail()
	if w.turnsLeft < 0 {
		w.doChores()
	}
	if w.head == nil && w.poller == nil {
		w.linger()
	}
	for w.head == nil {
		w.sleep()
	}
	if w.alerts.Load()&alertPing != 0 {
		w.alerts.And(^alertPing)
	}
}

// each calls visit for every fiber of w that has not ended, parents first.
func (w *Worker) each(visit func(*Fiber)) {
	for pending := []*Fiber{&w.root}; len(pending) > 0; pending = pending[1:] {
		if f := pending[0]; !f.Ended() {
			pending = f.appendChildren(pending)
			visit(f)
		}
	}
}
