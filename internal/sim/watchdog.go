package sim

// A bubble's clock stops while a goroutine waits for real I/O or a sync.Mutex, and
// nothing inside the bubble can notice. So a search runs on a goroutine of its own,
// and the test's goroutine watches it in real time.

import (
	"fmt"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/brew/brew/internal/frames"
)

// How many real seconds a run may go without a step.
const (
	maxBlockedSeconds   = 10
	maxComputingSeconds = 60
)

// A pulse is the part of a simulation that the watchdog reads.
type pulse struct {
	beats atomic.Uint64 // steps

	mu     sync.Mutex // also guards changes to the result's Departures
	bubble string
	told   []*Event // copies of the first departures, if the run is traced
}

func (p *pulse) setBubble(bubble string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.bubble = bubble
}

func (p *pulse) tell(departure *Event) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.told) < followedDepartures {
		p.told = append(p.told, &Event{Kind: Departed, At: departure.At, Text: departure.Text, Number: departure.Number})
	}
}

// A Watchdog gives up on a run that has stopped taking steps.
type Watchdog struct {
	current atomic.Pointer[simulation]
}

// guard calls run, which runs s. It never returns if the watchdog has given up on s.
func (d *Watchdog) guard(s *simulation, run func()) {
	d.current.Store(s)
	run()
	if !d.current.CompareAndSwap(s, nil) {
		runtime.Goexit()
	}
}

// Watch calls search, whose plans have this watchdog, and returns nil once that has
// returned. If a run hangs, Watch returns its result instead, and leaves its goroutines
// behind. A panic or a runtime.Goexit of search continues in the caller.
func (d *Watchdog) Watch(search func()) (hung *Result) {
	ended := make(chan func(), 1)
	go func() {
		passOn := runtime.Goexit
		defer func() {
			if v := recover(); v != nil {
				passOn = func() { panic(v) }
			}
			ended <- passOn
		}()
		search()
		passOn = func() {}
	}()

	// It counts ticks, so that time in a debugger or a suspended process does not count.
	ticker := time.NewTicker(time.Second)
	defer ticker.Stop()
	var watched *simulation
	var beats uint64
	for silence := 0; ; silence++ {
		select {
		case passOn := <-ended:
			passOn()
			return nil
		case <-ticker.C:
		}
		s := d.current.Load()
		switch {
		case s == nil:
		case s != watched || s.pulse.beats.Load() != beats:
			watched, beats, silence = s, s.pulse.beats.Load(), 0
		case silence >= maxBlockedSeconds:
			if hung := s.diagnose(silence); hung != nil && d.current.CompareAndSwap(s, nil) {
				return hung
			}
		}
	}
}

// diagnose returns the result of a run that has been silent for so many seconds, or
// nil if it is to be given longer.
func (s *simulation) diagnose(silence int) *Result {
	s.pulse.mu.Lock()
	defer s.pulse.mu.Unlock()
	var blocked, computing []string
	for _, g := range frames.InBubble(s.pulse.bubble) {
		switch {
		case g.Durable:
		case g.State == "running" || g.State == "runnable":
			computing = append(computing, describeGoroutine(g))
		case g.Call == "":
			blocked = append(blocked, describeGoroutine(g))
		default:
			blocked = append(blocked, describeGoroutine(g)+", calling "+g.Call)
		}
	}
	if (len(computing) > 0 || len(blocked) == 0) && silence < maxComputingSeconds {
		return nil
	}
	lines := slices.Concat(blocked, computing)
	slices.Sort(lines)
	err := fmt.Errorf("%w: no fiber has taken a step for %d real seconds. Real I/O, a sync.Mutex and a channel made outside "+
		"the schedule all stop the clock, and so does an endless loop; use brewnet's sockets, a brew.Mutex or a fake\n%s",
		ErrHang, silence, list(lines))
	return &Result{
		Err:        err,
		Departures: slices.Clone(s.result.Departures),
		Trace:      &Trace{Departures: slices.Clone(s.pulse.told)},
		recipe:     s.result.recipe,
	}
}
