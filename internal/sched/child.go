package sched

import "github.com/brew/brew/internal/fault"

// maxKeptFailures is how many failed Brew children a scope keeps. The last
// place is reserved for a panic.
const maxKeptFailures = 32

// Kind says what the failure of a child does.
type Kind uint8

// The kinds of child.
const (
	Start Kind = iota // it waits for Join, or for the scope's exit
	Brew              // it waits for the scope's exit
	Go                // it cancels the scope

	background // as Start; see [Fiber.SpawnBackground]
)

// Options say how to start a child.
type Options struct {
	Name   string
	Kind   Kind
	Daemon bool
	Thread bool
}

// A roster lists children of a scope or of a group, oldest first.
type roster struct {
	oldest, newest *Fiber
	scope          *scope
	group          *Group // nil in a scope's own roster
}

func (r *roster) add(f *Fiber) {
	f.older = r.newest
	if r.newest == nil {
		r.oldest = f
	} else {
		r.newest.newer = f
	}
	r.newest = f
}

// moveToOldest moves f, which is the newest, to the other end.
func (r *roster) moveToOldest(f *Fiber) {
	if r.oldest != f {
		r.remove(f)
		f.newer = r.oldest
		r.oldest.older = f
		r.oldest = f
	}
}

func (r *roster) remove(f *Fiber) {
	if f.older == nil {
		r.oldest = f.newer
	} else {
		f.older.newer = f.newer
	}
	if f.newer == nil {
		r.newest = f.older
	} else {
		f.newer.older = f.older
	}
	f.older = nil
	f.newer = nil
}

func (r *roster) appendTo(fibers []*Fiber) []*Fiber {
	for f := r.oldest; f != nil; f = f.newer {
		fibers = append(fibers, f)
	}
	return fibers
}

// Spawn starts a child, to which nobody keeps a handle, in f's innermost scope.
// The caller has called Enter.
func (f *Fiber) Spawn(body Body, opts Options) {
	f.carrier.scope.spawn(body, f.Bindings, opts)
}

// SpawnBackground starts a fiber for work that belongs to a socket and not to a
// scope. It is a daemon of the worker's root, which is cancelled only after all the
// other children and cleanups of that root. The caller has called Enter.
func (f *Fiber) SpawnBackground(name string, body Body) {
	s := &f.worker.root.carrier.body
	s.children.moveToOldest(s.spawn(body, nil, Options{Name: name, Kind: background, Daemon: true}))
}

func (s *scope) spawn(body Body, bindings *Binding, opts Options) *Fiber {
	child := s.fiber.worker.newFiber()
	s.start(&s.children, child, nil, body, bindings, opts)
	child.anonymous = true
	return child
}

// start makes the zero Fiber child a child of s, listed in the roster in. Its
// state goes in the zero Record room, or if that is nil in a pooled one.
func (s *scope) start(in *roster, child *Fiber, room *Record, body Body, bindings *Binding, opts Options) {
	w := s.fiber.worker
	if room == nil {
		room = w.records.Get()
		room.pooled = true
	}
	child.record = room
	child.worker = w
	child.body = body
	child.Bindings = bindings
	child.roster = in
	child.seq = w.loop.NextSeq()
	child.kind = opts.Kind
	child.daemon = opts.Daemon
	in.add(child)
	child.givenName = opts.Name
	if opts.Thread {
		child.startThread()
		return
	}
	w.counts.started++
	if w.counts.started == 2 && w.observer != nil {
		w.observer.Resume()
	}
	w.enqueue(child)
}

// startThread runs the body of f as the root of a new worker. What stays on this
// worker is only a stand-in, which the scope joins and cancels.
func (f *Fiber) startThread() {
	thread := f.worker.run.newWorker(f.inherited(), f.worker.labels)
	thread.standIn = f
	f.worker.hasThreads.Store(true)
	root := &thread.root
	root.body = f.body
	root.givenName = f.givenName
	root.Bindings = f.Bindings
	extra := f.extras()
	extra.canceler = root.bodyCanceler()
	extra.thread = thread
	thread.start()
}

// reportToParent runs on the parent's worker, once w has ended.
func (w *Worker) reportToParent() {
	f, root := w.standIn, &w.root
	f.outcome = root.outcome
	f.failure = root.failure
	f.reason = root.reason
	f.extra.logged = root.extra.logged
	f.extra.failedIn = root.extra.failedIn
	f.extra.outOfTime = root.extra.outOfTime
	f.extra.thread = nil
	f.report()
}

// finish is the last thing that a fiber does.
func (f *Fiber) finish() {
	w := f.worker
	w.counts.ended++
	switch f.outcome {
	case panicked:
		w.counts.panicked++
	case canceled:
		w.counts.canceled++
	default:
	}
	if f == &w.root {
		w.stopped = true
		w.current = nil
		return
	}
	w.loop.ReadMail()
	f.report()
}

// report tells the scope of f, and whoever waits for f, that it has ended.
func (f *Fiber) report() {
	s := f.roster.scope
	if f.outcome == canceled && !f.daemon {
		s.childCanceled(f)
	}
	if g := f.roster.group; g != nil {
		g.memberEnded(f)
		return
	}
	parent := s.fiber.carrier
	awaited := parent.awaited == f && parent.parked
	if awaited {
		parent.awaited = nil
		parent.resume()
	}
	if f.extra != nil && f.extra.onEnd != nil {
		f.extra.onEnd(&f.worker.loop)
	}
	if f.failure != nil {
		s.childFailed(f, awaited)
		return
	}
	s.children.remove(f)
	f.forget()
}

// childCanceled cuts s short, unless the child alone was cancelled.
func (s *scope) childCanceled(child *Fiber) {
	outOfTime := child.extra != nil && child.extra.outOfTime
	if outOfTime {
		// The deadline is that of s or of a scope around it, which may not know yet.
		s.fiber.CatchUp()
		s.fiber.checkInheritedDeadline()
		if s.pendingReason() == nil {
			s.cancel(child.reason) // iter.Pull has let s outlast the scope of the deadline
		}
	}
	if outOfTime || s.stopReason != nil {
		s.progress = max(s.progress, cutShort)
	}
}

// forget retires a child that has left its roster, unless its handle has more to
// tell than that it succeeded.
func (f *Fiber) forget() {
	if r, w := f.record, f.worker; r.pooled && (r.anonymous || r.outcome == succeeded) && f.Retire() {
		*r = record{}
		w.records.Put(r)
	}
}

func (s *scope) childFailed(child *Fiber, awaited bool) {
	switch {
	case child.kind == Go:
		if !awaited && !s.interruptible() {
			child.logOutcome("brew: fiber failed while its scope could not be interrupted")
		}
		s.children.remove(child)
		reason := fault.Because(child.failure)
		s.cancel(reason)
		if s.stopReason == nil {
			s.cancelChildren(reason)
		}
		s.collect(child)
		child.forget()
	case child.kind == Brew && !s.keep(child):
		s.children.remove(child)
		if extra := s.extra; child.seq > extra.droppedSeq {
			extra.dropped = child.failure
			extra.droppedSeq = child.seq
		}
		child.logDropped("brew: fiber failed")
		child.forget()
	case !awaited && (child.kind == Brew || child.outcome == panicked):
		child.logOutcome("brew: fiber failed")
	}
}

// interruptible reports whether a cancel of s would take effect promptly.
func (s *scope) interruptible() bool {
	c := s.fiber.carrier
	if s.segment != c.scope.segment || c.patience != interruptible {
		return false
	}
	return s.phase == exiting || s.reason != nil && !c.parked || c.readStack().barrierTo(s) == 0
}

// keep reports whether s has room for the failure of a Brew child.
func (s *scope) keep(child *Fiber) bool {
	extra := s.extras()
	room := maxKeptFailures - extra.keptBrews
	if child.outcome == panicked {
		extra.keptBrewPanic = true
	}
	if room == 0 || room == 1 && !extra.keptBrewPanic {
		return false
	}
	extra.keptBrews++
	return true
}
