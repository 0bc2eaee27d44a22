// Package brewtest runs a brew program, unchanged, under schedules that it
// chooses, to find the rare one that fails and to run that one again at will.
//
//	func TestCheckout(t *testing.T) {
//		brewtest.Explore(t, func(f *brew.Fiber) error {
//			return checkout(f, newCart())
//		})
//	}
//
// Time is virtual, as in [testing/synctest], and brewnet uses a network in
// memory. By default only what production leaves open is varied:
//
//   - how late timers fire, up to 10 ms;
//   - when a Blocking function starts, and when wake-ups from outside land;
//   - how the workers of Thread children interleave;
//   - which ready branch of a choice wins;
//   - the network's latency, and the sizes of its reads.
//
// A schedule is bad if main returns an error or panics, if [Errorf] is called or
// the test newly fails, on a deadlock, at the step limit, or if goroutines are
// left behind. Since main runs many times, it must build all of its own state.
//
// Plain memory accesses, the order of maps, and plain goroutines that race one
// another are not varied, and a program that depends on them may not replay.
//
// The functions here may be used by parallel tests, but not inside a synctest
// bubble: each schedule gets its own.
package brewtest

import (
	"errors"
	"fmt"
	"log/slog"
	"testing"

	"github.com/brew/brew"
	"github.com/brew/brew/internal/fault"
	"github.com/brew/brew/internal/sched"
	"github.com/brew/brew/internal/sim"
)

var (
	// ErrDeadlock is the failure of a schedule in which nothing woke for a
	// virtual year. Its text names each fiber and what it waits for.
	ErrDeadlock = sim.ErrDeadlock
	// ErrStepLimit is the failure of a schedule that passed [MaxSteps].
	ErrStepLimit = sim.ErrStepLimit
	// ErrLeak is the failure of a schedule that left goroutines behind.
	ErrLeak = sim.ErrLeak
	// ErrHang is the failure of a schedule in which real I/O or a sync.Mutex stopped
	// the virtual clock for ten real seconds. Its text names the call.
	ErrHang = sim.ErrHang
	// ErrDiverged is the failure of a replay in which the program did not do what
	// it did when the token was made.
	ErrDiverged = errors.New("brewtest: the replay diverged")
)

// A Failure is a bad schedule.
type Failure struct {
	// Err is the cause: the error of main or of [Errorf], a [*brew.PanicError],
	// or an error that matches one of this package's.
	Err error
	// Token makes [Replay] or BREW_REPLAY run the schedule again.
	Token string
	// Schedules is how many were tried, up to the first bad one.
	Schedules int
	// Trace is the report: the cause, the departures from production order, the
	// last steps, and the command that replays them.
	Trace string
}

// Run runs main once, in production order: no timer is late, and a worker goes on
// until it has to wait. It fails t if that schedule is bad. Options that set how
// to search have no effect.
func Run(t *testing.T, main func(*brew.Fiber) error, opts ...Option) {
	t.Helper()
	s := newSession(t, main, append([]Option{Logger(slog.Default())}, opts...))
	s.schedules = 1
	s.exhaustive = false
	s.complain(s.find())
}

// Explore runs main under many schedules, the first in production order, and
// fails t on the first bad one. It shrinks that schedule to the fewest departures
// from production order that it can find, reports it, and writes a timeline into
// [testing.T.ArtifactDir].
//
// The test goes on afterwards, unless a fiber has called t.Fatal or t.Skip.
func Explore(t *testing.T, main func(*brew.Fiber) error, opts ...Option) {
	t.Helper()
	s := newSession(t, main, opts)
	s.complain(s.find())
}

// Search is [Explore], but returns the bad schedule instead of failing t. It
// returns nil if it finds none.
func Search(t *testing.T, main func(*brew.Fiber) error, opts ...Option) *Failure {
	t.Helper()
	s := newSession(t, main, opts)
	found := s.find()
	if found == nil {
		return nil
	}
	s.writeTimeline(found)
	return &found.Failure
}

// Errorf makes the schedule that f is in a bad one, and lets f go on. Unlike
// t.Errorf it leaves the test itself alone, so that the schedule can be shrunk.
// Use it where there is no error to return, as in a cleanup. The first call counts.
func Errorf(f *brew.Fiber, format string, args ...any) {
	core := (*sched.Fiber)(f)
	core.Enter("brewtest.Errorf")
	if !sim.Fail(core, fmt.Errorf(format, args...)) {
		panic(fault.Misuse("brewtest.Errorf was given a fiber of brew.Run; use it under brewtest's Run, Explore or Search"))
	}
}
