package sched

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
	scope          *Scope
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

// appendChildren appends the children and group members of f's scopes.
func (f *Fiber) appendChildren(fibers []*Fiber) []*Fiber {
	if f.strand == nil {
		return fibers
	}
	for s := &f.strand.body; s != nil && s.fiber != nil; s = s.inner {
		fibers = s.children.appendTo(fibers)
		for _, step := range s.steps {
			if step.group != nil {
				fibers = step.group.members.appendTo(fibers)
			}
		}
	}
	return fibers
}

// Spawn starts a child, to which nobody keeps a handle, in f's innermost scope.
// The caller has called Enter.
func (f *Fiber) Spawn(body Body, opts Options) {
	f.strand.scope.spawn(body, f.params, opts)
}

func (s *Scope) spawn(body Body, params *Binding, opts Options) *Fiber {
	child := s.fiber.worker.newFiber()
	s.start(&s.children, child, nil, body, params, opts)
	child.anonymous = true
	return child
}

// start makes the zero Fiber child a child of s, listed in the roster in. Its
// state goes in the zero Record room, or if that is nil in a pooled one.
func (s *Scope) start(in *roster, child *Fiber, room *Record, body Body, params *Binding, opts Options) {
	w := s.fiber.worker
	if room == nil {
		room = w.records.Get()
		room.plain = true
	}
	child.record = room
	child.worker = w
	child.body = body
	child.params = params
	child.roster = in
	child.seq = w.nextSeq()
	child.kind = opts.Kind
	child.daemon = opts.Daemon
	in.add(child)
	if opts.Name != "" {
		child.extras().name = opts.Name
	}
	if opts.Thread {
		child.startThread()
		return
	}
	w.counts.started++
	w.enqueue(child)
}

// startThread runs the body of f as the root of a new worker. What stays on
// this worker is only a stand-in, which the scope joins and cancels.
func (f *Fiber) startThread() {
	thread := f.worker.run.newWorker(f.roster.scope.environment(), f.worker.labels)
	thread.parent = f
	root := &thread.root
	root.body = f.body
	root.params = f.params
	extra := f.extras()
	root.extras().name = extra.name
	extra.remote = root.remote()
	extra.thread = thread
	thread.start()
}

// reportToParent runs on the parent's worker, once w has ended.
func (w *Worker) reportToParent() {
	f := w.parent
	f.state = w.root.state
	f.err = w.root.err
	f.extra.logged = w.root.extra.logged
	f.extra.thread = nil
	f.report()
}

// finish is the last thing that a fiber does.
func (f *Fiber) finish() {
	w := f.worker
	w.counts.ended++
	switch f.state {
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
	w.ReadMail()
	f.report()
}

// report tells the scope of f, and whoever waits for f, that it has ended.
func (f *Fiber) report() {
	s := f.roster.scope
	if f.state == canceled && !f.daemon && s.stopCause != nil {
		s.cutShort = true
	}
	if g := f.roster.group; g != nil {
		g.memberEnded(f)
		return
	}
	parent := s.fiber.strand
	awaited := parent.awaited == f && parent.parked
	if awaited {
		parent.awaited = nil
		parent.resume()
	}
	if f.extra != nil && f.extra.onEnd != nil {
		f.extra.onEnd(f.worker)
	}
	if f.hasFailed() {
		s.childFailed(f, awaited)
		return
	}
	s.children.remove(f)
	f.forget()
}

// forget retires a child that has left its roster, unless its handle has more to
// tell than that it succeeded.
func (f *Fiber) forget() {
	if r, w := f.record, f.worker; r.plain && (r.anonymous || r.state == succeeded) && f.Retire() {
		*r = record{}
		w.records.Put(r)
	}
}

func (s *Scope) childFailed(child *Fiber, awaited bool) {
	switch {
	case child.kind == Go:
		if !awaited && !s.interruptible() {
			child.logOutcome("brew: fiber failed while its scope could not be interrupted")
		}
		s.children.remove(child)
		s.cancel(child.err)
		if s.stopCause == nil {
			s.cancelChildren(child.err)
		}
		s.collect(child)
		child.forget()
	case child.kind == Brew && !s.keep(child):
		s.children.remove(child)
		child.logDropped("brew: fiber failed")
		child.forget()
	case !awaited && (child.kind == Brew || child.state == panicked):
		child.logOutcome("brew: fiber failed")
	}
}

// interruptible reports whether a cancel of s would take effect promptly.
func (s *Scope) interruptible() bool {
	st := s.fiber.strand
	if s.segment != st.scope.segment || st.blocking || st.deaf && st.parked {
		return false
	}
	return s.exiting || s.cause != nil && !st.parked || st.floor() <= s.depth
}

// keep reports whether s has room for the failure of a Brew child.
func (s *Scope) keep(child *Fiber) bool {
	extra := s.extras()
	room := maxKeptFailures - extra.keptBrews
	if child.state == panicked {
		extra.keptBrewPanic = true
	}
	if room == 0 || room == 1 && !extra.keptBrewPanic {
		return false
	}
	extra.keptBrews++
	return true
}
