package sched

import (
	"context"
	"fmt"
	"runtime/debug"
	"runtime/pprof"
	"sync/atomic"

	"github.com/brew/brew/internal/coro"
	"github.com/brew/brew/internal/frames"
	"github.com/brew/brew/internal/presize"
	"github.com/brew/brew/internal/scopectx"
	"github.com/brew/brew/internal/wait"
)

// A carrier is a goroutine that runs one fiber after another. It also holds the
// state that a fiber needs only while it has a stack.
type carrier struct {
	stack  coro.Stack
	worker *Worker
	fiber  *Fiber // nil while the carrier is idle
	scope  *scope // the innermost open one

	// pending counts what the next park must attend to: open scopes that have been
	// cancelled, and followed contexts that are not yet watched.
	pending   int32
	unwatched int32  // the second kind
	watchedAt uint64 // the contexts of scopes opened before this are watched

	parked      bool // it is waiting, and not yet back in the run queue
	patience    patience
	inPull      bool // its latest stack to be read was that of an iterator under iter.Pull
	dismissed   bool // it is idle, and is to end
	waitName    string
	awaited     *Fiber // the child that the wait is for
	handled     *scope // a cancel that a patient wait has already acted on
	interrupted *scope // the cancelled scope that ended the wait
	blind       *scope // the latest target of an unwind that began in such an iterator
	adapting    *scope // where the innermost call of Adapt was made

	served context.Context // not nil if the fiber is a handler; see RunHandler

	blocking atomic.Pointer[scopectx.Context] // see BlockingContext
	jobEntry uintptr                          // see Status.Job

	waiter wait.Waiter
	body   scope    // the outermost scope
	next   *carrier // among the idle ones
}

func (c *carrier) init(w *Worker) {
	c.worker = w
	c.waiter.Init(c, &w.loop)
	c.body.kind = kindBody
	c.body.segment = &c.body
	c.body.children.scope = &c.body
}

func (w *Worker) newCarrier() *carrier {
	c := new(carrier)
	c.init(w)
	w.team.Spawn(&c.stack, c.main)
	return c
}

// stackFor returns the stack that f runs on.
func (w *Worker) stackFor(f *Fiber) *coro.Stack {
	if f.carrier != nil {
		return &f.carrier.stack
	}
	return &w.takeCarrier().stack
}

// main runs the current fiber, and after it every fiber that has no stack yet.
func (c *carrier) main() {
	defer c.afterGoexit()
	w := c.worker
	// The first few stacks of a worker are most of what a short run costs. Later ones
	// may be those of a crowd, for which memory matters more.
	const presizedCarriers = 8
	var stack presize.Stack
	if !c.dismissed && w.idle.made < presizedCarriers {
		stack.Prepare(frames.Address(w.current.body.Func()))
	}
	for !c.dismissed {
		c.begin(w.current)
		c.end(c.body.callBody())
		if w.stopped { // the root has ended, on the worker's own goroutine
			stack.Learn()
			return
		}
		following := w.next().carrier
		stack.Learn()
		if following == nil {
			continue
		}
		if w.idle.count >= maxIdleCarriers {
			c.stack.Retire(&following.stack)
			return
		}
		w.putCarrier(c)
		c.stack.Switch(&following.stack)
	}
	c.stack.Retire(w.idle.dismisser)
}

// begin opens the body of f on c.
func (c *carrier) begin(f *Fiber) {
	w := f.worker
	f.carrier = c
	c.fiber = f
	s := &c.body
	s.fiber = f
	s.phase = running
	s.opened = w.loop.NextSeq()
	c.scope = s

	// Labels stay on a stack, so every fiber sets its own.
	if f.givenName == "" {
		pprof.SetGoroutineLabels(w.labels)
	} else {
		pprof.SetGoroutineLabels(w.labelsFor(f.givenName))
	}

	if w.killed {
		c.pending++
	}
	if f == &w.root && w.followed != nil {
		s.follow(w.followed)
	}
	if f.reason != nil {
		s.cancel(f.reason)
	}
}

// labelsFor returns the profiler labels of a named fiber. Names tend to recur, and
// labels are costly to build.
func (w *Worker) labelsFor(name string) context.Context {
	const kept = 256
	labels := w.namedLabels[name]
	if labels == nil {
		if len(w.namedLabels)%kept == 0 {
			w.namedLabels = map[string]context.Context{}
		}
		labels = pprof.WithLabels(w.labels, pprof.Labels(frames.FiberLabel, name))
		w.namedLabels[name] = labels
	}
	return labels
}

// end finishes the fiber, whose body has returned err or has unwound.
func (c *carrier) end(err error) {
	f, s := c.fiber, &c.body
	if err == nil && s.uneventful() {
		f.outcome = succeeded
	} else {
		s.exit(err)
		f.outcome, f.failure = s.result()
		f.reason = s.reason
	}
	s.close()
	c.fiber = nil
	c.pending = 0
	c.served = nil
	f.carrier = nil
	f.finish()
}

// afterGoexit finishes a fiber that has called runtime.Goexit, and gives up its
// stack.
func (c *carrier) afterGoexit() {
	if v := recover(); v != nil {
		// The scheduler's own code panicked. iter.Pull would raise this in
		// whichever fiber it resumes.
		crash := fmt.Sprintf("brew: panic outside any fiber: %v\n\n%s", v, debug.Stack())
		go func() { panic(crash) }()
		select {}
	}
	if c.fiber == nil {
		return
	}
	defer c.afterGoexit() // a cleanup may call Goexit again
	c.body.noteGoexit()
	c.end(nil)
	if w := c.worker; !w.stopped {
		c.stack.RetireAfterGoexit(w.stackFor(w.next()))
	}
}
