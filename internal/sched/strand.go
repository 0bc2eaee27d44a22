package sched

import (
	"fmt"
	"runtime/debug"
	"runtime/pprof"

	"github.com/brew/brew/internal/coro"
)

// maxSpareStacks bounds a worker's pool of idle stacks.
const maxSpareStacks = 16384

// A strand is a stack, and the state that a fiber needs only while it has one.
type strand struct {
	stack coro.Stack
	fiber *Fiber
	scope *Scope // the innermost open one

	// concerns counts what a park must attend to: open scopes that have been
	// cancelled, and contexts that are not yet watched.
	concerns  int32
	unwatched int32 // open scopes whose context has no AfterFunc yet
	sources   int32 // open scopes that a context can cancel

	parked      bool // waiting, and not yet back in the run queue
	interrupted bool // the wait was ended by a cancel
	deaf        bool // no cancel may end the wait
	blocking    bool // the wait is for a Blocking function
	wait        string
	awaited     *Fiber // the child that the wait is for
	heard       *Scope // a cancel that the wait has already acted on
	target      *Scope // the cancelled scope that ended the wait

	waiter Waiter
	timer  timer
	body   Scope // the outermost scope
	spare  *strand
}

// stackFor returns the stack that f runs on.
func (w *Worker) stackFor(f *Fiber) *coro.Stack {
	if f.strand != nil {
		return &f.strand.stack
	}
	return &w.takeStrand().stack
}

func (w *Worker) takeStrand() *strand {
	if w.spare == nil {
		w.addStrands()
	}
	st := w.spare
	w.spare = st.spare
	w.spares--
	st.spare = nil
	return st
}

func (w *Worker) putStrand(st *strand) {
	st.spare = w.spare
	w.spare = st
	w.spares++
}

// addStrands makes strands in batches, once there are many. The allocator's slow
// path doubles the stack of the fiber that is parking, so few should meet it.
func (w *Worker) addStrands() {
	const maxBatch = 64
	for range min(1+w.strands/maxBatch, maxBatch) {
		w.putStrand(w.newStrand())
		w.strands++
	}
}

func (w *Worker) newStrand() *strand {
	st := new(strand)
	st.waiter.strand = st
	st.waiter.worker = w
	st.timer.owner = &st.waiter
	st.body.segment = &st.body
	st.body.children.scope = &st.body
	w.team.Spawn(&st.stack, st.main)
	return st
}

// main runs the current fiber, and after it every fiber that has no stack yet.
func (st *strand) main() {
	defer st.afterGoexit()
	w := st.waiter.worker
	for !w.stopped {
		f := w.current
		st.begin(f)
		st.end(st.body.callBody())

		next := &w.host
		if !w.stopped {
			if w.next().strand == nil {
				continue
			}
			next = &w.current.strand.stack
		}
		if w.spares >= maxSpareStacks {
			st.stack.Retire(next)
			return
		}
		w.putStrand(st)
		door := st.stack.Leave(next)
		door.Pull()
		door.Push()
		st.stack.Arrive()
	}
	st.stack.Retire(&w.host)
}

// begin opens the body of f on st.
func (st *strand) begin(f *Fiber) {
	w := f.worker
	f.strand = st
	st.fiber = f
	s := &st.body
	s.fiber = f
	s.opened = w.nextSeq()
	st.scope = s

	// Labels stay on a stack, so every fiber sets its own.
	if f.Named() {
		pprof.SetGoroutineLabels(w.labelsFor(f.extra.name))
	} else {
		pprof.SetGoroutineLabels(w.labels)
	}
	if w.killed {
		st.concerns++
	}
	if f == &w.root && w.source != nil {
		s.follow(w.source)
	}
	if f.err != nil {
		s.cancel(f.err)
	}
}

// end finishes the fiber, whose body has returned err or has unwound.
func (st *strand) end(err error) {
	f, s := st.fiber, &st.body
	if err == nil && s.uneventful() {
		f.state = succeeded
		f.err = nil
	} else {
		s.exit(err)
		f.state, f.err = s.outcome()
	}
	s.close()
	st.fiber = nil
	st.concerns = 0
	f.strand = nil
	f.finish()
}

// afterGoexit finishes a fiber that has called runtime.Goexit, and gives up
// its stack.
func (st *strand) afterGoexit() {
	if v := recover(); v != nil {
		// The scheduler's own code panicked. iter.Pull would raise this in
		// whichever fiber it resumes.
		crash := fmt.Sprintf("brew: panic outside any fiber: %v\n\n%s", v, debug.Stack())
		go func() { panic(crash) }()
		select {}
	}
	if st.fiber == nil {
		return
	}
	defer st.afterGoexit() // a cleanup may call Goexit again
	st.body.noteGoexit()
	st.end(nil)
	w := st.waiter.worker
	if w.stopped {
		st.stack.RetireAfterGoexit(&w.host)
	} else {
		st.stack.RetireAfterGoexit(w.stackFor(w.next()))
	}
}
