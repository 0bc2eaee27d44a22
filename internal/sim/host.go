package sim

// A host is a machine of the network, which runs one process after another. Package
// brewtest has the fiber that starts each process and waits for it.
//
// Every function here that takes a fiber follows a step or a park of that fiber, so
// it holds the baton.

import (
	"context"
	"log/slog"
	"slices"
	"sync/atomic"

	"github.com/brew/brew/internal/fault"
	"github.com/brew/brew/internal/memnet"
	"github.com/brew/brew/internal/sched"
)

// A Host is a simulated machine.
type Host struct {
	sim     *simulation
	name    string
	machine *memnet.Machine
	latest  *Process

	// Restart asks for a new process, and does not wait. It ends a crash of the schedule's.
	Restart func()
}

// A Process is one run of a host's main.
type Process struct {
	host    *Host
	sockets *memnet.Process // nil until it has begun
	root    *sched.Fiber

	starting    bool // dials wait for it, since it has not yet had to wait itself
	socketCalls int  // how many of its fibers are opening sockets
	running     bool // the schedule may crash it
	crashed     bool
	silent      atomic.Bool // crashed, for goroutines that log
	repair      func()      // not nil while the schedule owes it a restart
}

// of begins op, and returns the simulation that f is in.
func of(f *sched.Fiber, op string) *simulation {
	f.Enter(op)
	s, ok := f.Driver().(*simulation)
	if !ok {
		panic(fault.Misuse("%s was given a fiber of brew.Run; use it under brewtest's Run, Explore or Search", op))
	}
	return s
}

// NewHost adds a host, which is down until its first process begins.
func NewHost(f *sched.Fiber, name string) *Host {
	const op = "brewtest.NewHost"
	s := of(f, op)
	machine, err := s.net().AddMachine(name)
	if err != nil {
		panic(fault.Misuse("%s was given the name %q, %v", op, name, err))
	}
	h := &Host{sim: s, name: name, machine: machine}
	s.hosts = append(s.hosts, h)
	s.eventful = true
	return h
}

// Enter begins op, a call of f on h.
func (h *Host) Enter(f *sched.Fiber, op string) { h.check(of(f, op), op) }

func (h *Host) check(s *simulation, op string) {
	if h == nil || !slices.Contains(s.hosts, h) {
		panic(fault.Misuse("%s was given a host that is not running in this schedule; "+
			"make hosts with NewHost inside main, and use them within their scope", op))
	}
}

// Remove takes h off the network for good. Its last process has ended.
func (h *Host) Remove() {
	h.latest.repair = nil
	h.sim.hosts = slices.DeleteFunc(h.sim.hosts, func(other *Host) bool { return other == h })
	h.machine.Remove()
}

// NewProcess returns the process that is to follow the latest one.
func (h *Host) NewProcess() *Process {
	h.latest = &Process{host: h}
	return h.latest
}

// processKey finds a process among the values of a context.
type processKey struct{}

// processIn returns the process that a nested run belongs to, by its context.
func processIn(ctx context.Context) *Process {
	p, _ := ctx.Value(processKey{}).(*Process)
	return p
}

// Begin makes the worker of f, which is new, the first of p. It returns the context
// for main to run under.
func (p *Process) Begin(f *sched.Fiber) context.Context {
	s := p.host.sim
	s.enter(controlOf(f)).process = p
	p.root = f
	p.sockets = p.host.machine.Boot()
	p.starting = true
	p.running = true
	return context.WithValue(context.Background(), processKey{}, p)
}

func (p *Process) finishStarting() {
	if p.starting {
		p.starting = false
		p.sockets.AdmitDials()
	}
}

// Spare keeps the schedule from crashing p, whose main is ending.
func (p *Process) Spare(f *sched.Fiber) {
	p.host.sim.enter(controlOf(f))
	p.running = false
}

// End closes the sockets of p, whose fibers have all ended. If err is not nil, the
// run fails with it.
func (p *Process) End(err error) {
	if p.sockets != nil {
		p.finishStarting()
		p.sockets.Exit()
	}
	if s := p.host.sim; s.hostFailure == nil {
		s.hostFailure = err
	}
}

// Crashed reports whether p has crashed.
func (p *Process) Crashed() bool { return p.crashed }

// Crash crashes p, which has begun, at the request of f. The schedule will not restart it.
func (p *Process) Crash(f *sched.Fiber) {
	p.host.sim.announce(f, p.host.name+" crashes")
	p.crash()
	p.repair = nil
}

func (p *Process) crash() {
	if p.crashed || p.sockets == nil {
		return
	}
	p.crashed = true
	p.running = false
	p.starting = false
	p.sockets.Crash()
	p.silent.Store(true)

	// Plain goroutines end when their sockets close. That comes after the last kill, so
	// that no fiber wakes to see the error.
	alive := 1
	killed := func() {
		if alive--; alive == 0 {
			p.sockets.Exit()
		}
	}
	for _, w := range p.host.sim.workers {
		if w.process != p {
			continue
		}
		w.kill()
		if !w.blocked {
			alive++
			w.core.Task(killed).Land()
		}
	}
	killed()
}

// liveLogs is a handler that drops the records of crashed processes. In production
// the code that writes them would never have run.
type liveLogs struct{ slog.Handler }

func (l liveLogs) Enabled(ctx context.Context, level slog.Level) bool {
	p := processIn(ctx)
	return (p == nil || !p.silent.Load()) && l.Handler.Enabled(ctx, level)
}

func (l liveLogs) WithAttrs(attrs []slog.Attr) slog.Handler {
	return liveLogs{l.Handler.WithAttrs(attrs)}
}
func (l liveLogs) WithGroup(name string) slog.Handler { return liveLogs{l.Handler.WithGroup(name)} }

// hostOf returns the host that f runs on. It returns nil for the test's own fibers, and
// for the first fiber of a host, which has the host's name already.
func (s *simulation) hostOf(f *sched.Fiber) *Host {
	for _, w := range s.workers {
		if w.core == controlOf(f) && w.process != nil && w.process.root != f {
			return w.process.host
		}
	}
	return nil
}

// announce adds a change of the hosts or the network to the trace.
func (s *simulation) announce(f *sched.Fiber, text string) {
	if s.tracing() {
		s.tracer.add(Noted, f, text, "")
	}
}

// CutOff partitions the network, with these hosts on one side.
func CutOff(f *sched.Fiber, side []*Host) {
	const op = "brewtest.Partition"
	s := of(f, op)
	for _, h := range side {
		h.check(s, op)
	}
	if len(side) > 0 {
		s.announce(f, "cuts off "+hostNames(side))
		s.net().Cut(machinesOf(side))
	}
}

func machinesOf(hosts []*Host) []*memnet.Machine {
	machines := make([]*memnet.Machine, len(hosts))
	for i, h := range hosts {
		machines[i] = h.machine
	}
	return machines
}

// Heal ends every partition.
func Heal(f *sched.Fiber) { of(f, "brewtest.Heal").healAll() }

func (s *simulation) healAll() {
	if s.heal != nil {
		s.heal()
	}
	s.net().HealAll()
}

// Calm ends the outages of the schedule, and allows no more faults.
func Calm(f *sched.Fiber) {
	s := of(f, "brewtest.Calm")
	s.calm = true
	s.healAll()
	for _, h := range s.hosts {
		if repair := h.latest.repair; repair != nil {
			repair()
		}
	}
}
