package brewtest

import (
	"context"
	"fmt"

	"github.com/brew/brew"
	"github.com/brew/brew/internal/fault"
	"github.com/brew/brew/internal/sched"
	"github.com/brew/brew/internal/sim"
)

// A Host is a simulated machine, with its own worker and its own ports. Any fiber of
// the schedule may use it, until the scope that made it has ended.
type Host struct {
	core   *sim.Host
	name   string
	main   func(*brew.Fiber) error
	latest *life
}

// A life is one run of a host's main. The lives of a host form a list, which its
// supervisor works through.
type life struct {
	process      *sim.Process
	begun, ended brew.Gate
	next         *life
	hasNext      brew.Gate
}

// NewHost starts main on a new host, and does not wait for it. Others dial the host by
// its name, as in "db:5432". A dial waits for a host that is starting, until main first
// waits for something other than a Listen.
//
// When the current scope of f exits, main is cancelled as a [brew.Daemon] would be. An
// error or a panic of main fails the schedule. Once main has ended, the sockets that it
// left open are closed.
//
// Each restart calls main again. So main builds the state that a crash should lose, and
// the test keeps what should survive, such as a fake disk, outside main.
func NewHost(f *brew.Fiber, name string, main func(*brew.Fiber) error) *Host {
	fault.NeedFunc("brewtest.NewHost", main != nil)
	h := &Host{core: sim.NewHost((*sched.Fiber)(f), name), name: name, main: main}
	h.core.Restart = h.addLife
	h.latest = &life{process: h.core.NewProcess()}
	f.Go(brew.Bind(h.supervise, h.latest), brew.Daemon(), brew.Named("host "+name))
	return h
}

// Name returns the name by which h is dialled.
func (h *Host) Name() string { return h.name }

// Crash cuts h off from the network, and then ends its fibers, shielded or not. It
// returns when they have ended. The host stays down until [Host.Restart].
//
// Peers hear nothing until the host is back, and then their connections are reset.
// The host's cleanups do run, each until it would park. Nothing that they send reaches
// the network, and their errors do not count.
func (h *Host) Crash(f *brew.Fiber) { h.crash(f, "Host.Crash").ended.Wait(f) }

// Restart crashes h if it is up, and runs its main afresh. It returns once main has begun.
func (h *Host) Restart(f *brew.Fiber) {
	h.crash(f, "Host.Restart")
	h.addLife()
	h.latest.begun.Wait(f)
}

// crash crashes the latest life, and returns it.
func (h *Host) crash(f *brew.Fiber, op string) *life {
	h.unwrap().Enter((*sched.Fiber)(f), op)
	for !h.latest.begun.IsOpen() {
		h.latest.begun.Wait(f)
	}
	h.latest.process.Crash((*sched.Fiber)(f))
	return h.latest
}

func (h *Host) unwrap() *sim.Host {
	if h == nil {
		return nil
	}
	return h.core
}

func (h *Host) addLife() {
	last := h.latest
	h.latest = &life{process: h.core.NewProcess()}
	last.next = h.latest
	last.hasNext.Open()
}

// supervise runs l and the lives after it, until it is cancelled or one fails.
func (h *Host) supervise(f *brew.Fiber, l *life) error {
	f.Defer(func() {
		h.core.Remove()
		for ; l != nil; l = l.next {
			l.begun.Open()
			l.ended.Open()
		}
	})
	for ; ; l = l.next {
		if err := f.Scope(func() error { return h.run(f, l) }); err != nil {
			return err
		}
		l.hasNext.Wait(f)
	}
}

func (h *Host) run(f *brew.Fiber, l *life) error {
	child := brew.Start(f, func(f *brew.Fiber) (struct{}, error) {
		ctx := l.process.Begin((*sched.Fiber)(f))
		defer l.process.Spare((*sched.Fiber)(f))
		return struct{}{}, f.WithContext(ctx, func() error {
			l.begun.Open()
			return h.main(f)
		})
	}, brew.Thread(), brew.Named(h.name))

	// A cleanup sees the host's end through, even if the supervisor is cancelled.
	f.Finally(func(error) error {
		l.process.Spare((*sched.Fiber)(f))
		_, err := child.Join(f)
		if err == nil || l.process.Crashed() || f.Cause() != nil && fault.SaysOnly(err, context.Canceled, f.Cause()) {
			err = nil
		} else {
			err = fmt.Errorf("host %s: %w", h.name, err)
		}
		l.process.End(err)
		l.ended.Open()
		return err
	})
	child.Done().Sync(f)
	return nil
}

// Partition cuts the given hosts off from all other hosts, until [Heal]. They still
// reach one another, and the test's own fibers reach every host. A second call adds a
// second cut.
//
// Across a partition, stream data is held until the healing, datagrams are lost, and
// dials hang.
func Partition(f *brew.Fiber, side ...*Host) {
	hosts := make([]*sim.Host, len(side))
	for i, h := range side {
		hosts[i] = h.unwrap()
	}
	sim.CutOff((*sched.Fiber)(f), hosts)
}

// Heal ends every partition, whether the test or the search has made it.
func Heal(f *brew.Fiber) { sim.Heal((*sched.Fiber)(f)) }

// Calm ends the faults of the schedule, so that the test can check that the system
// recovers. It heals every partition and restarts the hosts that the search has crashed.
// From then on the search injects no fault. A host that the test has crashed stays down.
func Calm(f *brew.Fiber) { sim.Calm((*sched.Fiber)(f)) }
