package sim

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/brew/brew/internal/fault"
	"github.com/brew/brew/internal/frames"
	"github.com/brew/brew/internal/memnet"
	"github.com/brew/brew/internal/sched"
)

// The errors that package brewtest exports and documents.
var (
	ErrDeadlock  = errors.New("brewtest: deadlock")
	ErrStepLimit = errors.New("brewtest: step limit reached")
	ErrLeak      = errors.New("brewtest: goroutines left behind")
	ErrHang      = errors.New("brewtest: the virtual clock has stopped")
)

// ErrGoexit ends a run in which a fiber called runtime.Goexit, as t.Fatal does.
var ErrGoexit = fault.ErrGoexit

var errInjected = errors.New("brewtest: cancelled by CancelAnywhere")

// maxReserved is how many stacks a run makes ahead.
const maxReserved = 64

// Rules say which decisions a run has, and when it is given up.
type Rules struct {
	MaxSteps   int
	AnyOrder   bool
	Cancel     bool // the root may be cancelled at any step
	Faults     memnet.Faults
	Crashes    bool
	Partitions bool
	// BusyAnywhere lets a worker be busy though no timer of a fiber is near. The
	// simulation cannot see Go's own timers, so a program that has short ones needs it.
	BusyAnywhere bool
	// Version1 leaves out whatever a token of version 1 knows nothing of.
	Version1 bool
}

// A Plan is a program, and how to run it.
type Plan struct {
	Rules
	Run    func(configure func(*sched.Config)) error // calls brew.Run
	Logger *slog.Logger                              // nil means that log records go only to the trace
	Traced bool
	// Aborted is called if synctest stops the test, as it does on a data race.
	Aborted func(*Result)

	Watchdog *Watchdog

	listOpen bool // fill in Result.open

	// What the latest run has taught, which affects only speed.
	uncrowded bool // it had no plain goroutines
	stacks    int  // of its first worker
}

// A Result is what came of one run.
type Result struct {
	Err        error
	Departures []Departure // in the order made
	Trace      *Trace      // if the plan asked for one
	Goexit     bool        // a fiber called runtime.Goexit
	// Outsiders says that plain goroutines took part, in an order that is Go's own.
	Outsiders bool
	// Libraries says that plain goroutines used the network.
	Libraries bool
	// ShortGoTimers says that one of Go's own timers woke a fiber soon after a step.
	ShortGoTimers bool

	workers int        // how many were started
	recipe  *Recipe    // of the strategy, if that was a random one
	counts  [kinds]int // of decisions
	open    []Decision // those after the last departure
	digest  uint64     // of the operations and decisions, in order
}

func (r *Result) mix(x uint64) { r.digest = (r.digest ^ x) * 0x100000001b3 }

// Fingerprint sums up what the run did and how it ended.
func (r *Result) Fingerprint() uint32 { return uint32(scramble(r.digest + uint64(r.verdict()))) }

// A verdict is the way in which a run ended.
type verdict uint8

const (
	passed verdict = iota
	failed
	panicked
	deadlocked
	overran
	leaked
	hung
)

func (r *Result) verdict() verdict {
	isPanic := fault.AnyNode(r.Err, fault.IsPanic)
	switch {
	case r.Err == nil:
		return passed
	case errors.Is(r.Err, ErrHang):
		return hung
	case errors.Is(r.Err, ErrDeadlock):
		return deadlocked
	case errors.Is(r.Err, ErrStepLimit):
		return overran
	case errors.Is(r.Err, ErrLeak):
		return leaked
	case isPanic:
		return panicked
	}
	return failed
}

// A simulation is one run in progress.
type simulation struct {
	plan      *Plan
	strategy  Strategy
	situation situation // of the decision in hand
	pulse     pulse
	result    Result
	tracer    *tracer // nil unless the plan is traced

	holder  atomic.Pointer[worker] // of the baton; nil while it changes hands
	first   *worker
	workers []*worker // the live ones, oldest first
	line    []*actor
	streak  int // how often in a row the front of the line has passed others over
	lastID  uint64
	ids     []uint64 // scratch

	outside   outside
	late      []*actor       // arrivals that are not yet in line
	delayedAt int            // the step at which the last of those was made late
	wakes     *actor         // stands in line for queued, if that is not empty
	queued    []sched.Letter // from plain goroutines, in order
	behind    []sched.Letter // kept back until queued is empty
	network   *network       // nil until it is used

	hosts       []*Host
	hostFailure error    // the first
	repairs     []*actor // end the outages that the schedule has made
	heal        func()   // ends the partition that the schedule has made, if there is one
	running     []*Host  // scratch
	calm        bool     // there are to be no more faults

	cycle cycleWatch
	seed  int // of the random numbers

	epoch     time.Time
	now       time.Duration
	steps     int
	movedAt   int           // the step at which the clock last moved
	owed      time.Duration // by which spells have put timers off
	timer     *time.Timer   // for the conductor to sleep on
	headcount headcount

	eventful bool  // there has been a timer, a host or the like; until then a step is only a step
	canceled bool  // the root has been, by the schedule
	halt     error // why the run must be taken down
	dying    bool  // it is being taken down
	ending   atomic.Pointer[ending]
}

// An ending is how brew.Run ended.
type ending struct {
	err    error
	goexit bool
}

// Run runs the plan once, with the decisions of strategy.
func Run(t *testing.T, plan *Plan, strategy Strategy) *Result {
	s := &simulation{plan: plan, strategy: strategy, eventful: plan.Cancel || plan.BusyAnywhere}
	if r, ok := strategy.(*random); ok {
		s.result.recipe = &r.recipe
	}
	// To allocate on a fiber would make its stack grow.
	s.result.Departures = make([]Departure, 0, 4)
	s.headcount.begin(plan.uncrowded && !plan.Traced)
	plan.Watchdog.guard(s, func() { s.inBubble(t) })
	plan.uncrowded = s.headcount.end()
	plan.stacks = min(s.first.stacks, maxReserved)
	if s.tracer != nil {
		s.result.Trace = s.tracer.finish()
	}
	return &s.result
}

func (s *simulation) inBubble(t *testing.T) {
	conducted, returned := false, false
	defer func() {
		switch {
		case returned || !conducted:
		case recover() == nil:
			s.plan.Aborted(&s.result)
		case s.result.Err != nil:
		case s.plan.Traced:
			// All that synctest can panic about by now is goroutines that remain.
			s.result.Err = leakError(s.pulse.bubble)
		default:
			s.result.Err = ErrLeak
		}
	}()
	synctest.Test(t, func(*testing.T) {
		if s.plan.Traced {
			s.tracer = newTracer(s)
		}
		s.conduct()
		conducted = true
	})
	returned = true
}

// conduct starts the program, and keeps it going until it has ended.
func (s *simulation) conduct() {
	s.epoch = time.Now()
	s.outside.bell = make(chan struct{}, 1)
	s.headcount.account(1)
	go s.runMain()

	for s.advance() {
	}
	sched.SetDriver(s.pulse.bubble, nil)
	if end := s.ending.Load(); end != nil {
		s.conclude(end)
		s.network.drain()
	}
}

// advance waits until all is blocked, and has one thing happen. It reports false
// once the run is over.
func (s *simulation) advance() bool {
	synctest.Wait()
	ended := s.ending.Load() != nil
	if ended && !s.outside.hasWorkers() {
		return false
	}
	s.headcount.take()
	s.gather()
	switch {
	case s.halt != nil && !s.dying:
		s.takeDown()
	case len(s.line) > 0:
		s.pick().hand()
	case ended && !s.network.wasUsed():
		return false // a nested run has been left behind
	case s.hasLastingCycle():
		s.halt = errCycle
	case s.idle():
	case s.dying:
		return false // something that is not a fiber will never end
	default:
		s.halt = ErrDeadlock
	}
	return true
}

func (s *simulation) runMain() {
	s.pulse.setBubble(frames.Bubble()) // here, where the stack to read is shortest
	if !s.plan.Version1 {
		sched.SetDriver(s.pulse.bubble, s)
	}
	end := &ending{goexit: true}
	defer func() {
		if v := recover(); v != nil {
			end = &ending{err: v.(error)} // brew.Run panics with nothing else
		}
		s.ending.Store(end)
	}()
	end.err = s.plan.Run(func(c *sched.Config) { s.Join(c) })
	end.goexit = false
}

// logger returns the logger for a run that has asked for own, which may be nil.
func (s *simulation) logger(own *slog.Logger) *slog.Logger {
	logger := cmp.Or(own, s.plan.Logger, discard)
	switch {
	case s.tracer != nil:
		return slog.New(liveLogs{slog.NewMultiHandler(logger.Handler(), s.tracer.logHandler())})
	case logger == discard:
		return discard
	}
	return slog.New(liveLogs{logger.Handler()})
}

var discard = slog.New(slog.DiscardHandler)

func (s *simulation) conclude(end *ending) {
	// net/http and gRPC jitter their pauses with math/rand, which seldom changes the steps.
	if s.result.Libraries = s.network.wasUsed(); !s.result.Libraries {
		s.result.mix(uint64(s.now))
	}
	s.result.Goexit = end.goexit
	switch {
	case s.dying:
	case end.goexit:
		s.fail(ErrGoexit)
	case s.canceled && endedCanceled(s.first.core.Root().Status()) && errors.Is(end.err, errInjected):
	default:
		s.fail(end.err)
	}
	s.fail(s.hostFailure) // in case the test has swallowed it
}

// fail records err as the run's failure, unless it has one.
func (s *simulation) fail(err error) {
	if s.result.Err == nil {
		s.result.Err = err
	}
}

// Fail makes err the failure of the run that f is in, unless it has one. It
// reports false if f is not being simulated.
func Fail(f *sched.Fiber, err error) bool {
	s, ok := f.Driver().(*simulation)
	if !ok {
		return false
	}
	if p := s.enter(controlOf(f)).process; p != nil && p.crashed {
		return true // in production this code would never have run
	}
	if s.tracing() {
		s.tracer.add(Failed, f, "reports: "+firstLine(err), callerSite())
	}
	s.fail(err)
	return true
}

// takeDown explains why the run cannot go on, and then has every fiber end.
func (s *simulation) takeDown() {
	stuck := s.survey()
	s.fail(s.hostFailure)
	switch overran := errors.Is(s.halt, ErrStepLimit); {
	case errors.Is(s.halt, errCycle), overran && !s.plan.Version1 && len(s.stuckInCycles()) > 0:
		s.fail(fmt.Errorf("%w\n%s", errCycle, stuck))
	case overran:
		s.fail(fmt.Errorf("%w after %d steps: if the program needs more, raise MaxSteps; "+
			"a loop that never waits stops the virtual clock\n%s", s.halt, s.plan.MaxSteps, stuck))
	default:
		s.fail(fmt.Errorf("%w: nothing is left to wake any fiber\n%s", s.halt, stuck))
	}
	s.dying = true
	s.steps = 0
	s.line = slices.Concat(s.line, s.late)
	s.late = nil
	s.repairs = nil
	for _, w := range s.workers {
		s.enable(w)
	}
}

// tracing reports whether to add to the trace, which ends at the failure.
func (s *simulation) tracing() bool { return s.tracer != nil && s.result.Err == nil }
