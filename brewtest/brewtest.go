// Package brewtest runs a brew program, unchanged, under schedules that it chooses.
// It finds the rare schedule that fails, and runs that one again at will.
//
//	func TestCheckout(t *testing.T) {
//		brewtest.Explore(t, func(f *brew.Fiber) error {
//			return checkout(f, newCart())
//		})
//	}
//
// The function runs once for each schedule, so it must build all of its own state.
// Time is virtual, as in [testing/synctest], and brewnet uses a network in memory.
//
// # What is varied
//
// By default the search varies only what production leaves open:
//
//   - how late timers fire, and how long a worker is busy, up to 10 ms;
//   - whether a call that may park yields first;
//   - when a Blocking function starts, and when wake-ups from outside land;
//   - how the workers of Thread children interleave;
//   - which ready branch of a choice wins;
//   - the numbers that [brew.Fiber.Rand] gives;
//   - the network's latency, and the sizes of its reads.
//
// A departure is one of these decisions that goes another way than production
// usually does. Options add faults. [Resets], [Stalls] and [RefusedDials] let the
// network fail. [Crashes] and [Partitions] strike the hosts that [NewHost] makes.
//
// The search does not vary plain memory accesses, the order of maps, or plain
// goroutines that race one another. A program that depends on them may not replay.
//
// # Bad schedules
//
// A schedule is bad if main returns an error or panics, if [Errorf] is called, or if
// the test newly fails. It is also bad on [ErrDeadlock], [ErrStepLimit], [ErrLeak] or
// [ErrHang].
//
// # Bubbles
//
// Each schedule gets a synctest bubble of its own. So parallel tests may use this
// package, but a test that is already in a bubble may not. A Go channel belongs to the
// schedule that made it. If another schedule uses that channel, Go ends the process.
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
	// ErrDeadlock is the failure of a schedule in which nothing woke for a virtual
	// year, or in which some fibers waited for one another while others went on. Its
	// text names each fiber and what it waits for.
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
	// Err is the cause. It is the error of main, of a host or of [Errorf], a
	// [*brew.PanicError], or an error that matches one of this package's.
	Err error
	// Token makes [Replay] or BREW_REPLAY run the schedule again.
	Token string
	// Schedules is how many were tried, up to the first bad one.
	Schedules int
	// Trace is the report: the cause, the departures from production order, the
	// last steps, and the command that replays them.
	Trace string
}

// Run runs main once, in production order, and fails t if that schedule is bad. In
// production order no timer is late, no fault happens, and a worker goes on until it
// has to wait. [Schedules], [Seed] and [Exhaustive] have no effect on Run.
func Run(t *testing.T, main func(*brew.Fiber) error, opts ...Option) {
	t.Helper()
	s := newSession(t, main, append([]Option{Logger(slog.Default())}, opts...))
	s.schedules = 1
	s.exhaustive = false
	s.complain(s.find())
}

// Explore runs main under many schedules, and fails t on the first bad one. The first
// schedule is production order.
//
// Explore shrinks a bad schedule to the fewest departures that it can find. It then
// reports the schedule with a command that replays it, and writes a timeline into
// [testing.T.ArtifactDir]. The test goes on afterwards, unless a fiber has called
// t.Fatal or t.Skip.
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

// Errorf makes the schedule that f is in a bad one, and lets f go on. Use it where
// there is no error to return, as in a cleanup. Unlike t.Errorf it leaves the test
// itself alone, so the schedule can still be shrunk.
//
// Only the first call in a schedule counts. A call from a crashed host does not.
func Errorf(f *brew.Fiber, format string, args ...any) {
	core := (*sched.Fiber)(f)
	core.Enter("brewtest.Errorf")
	if !sim.Fail(core, fmt.Errorf(format, args...)) {
		panic(fault.Misuse("brewtest.Errorf was given a fiber of brew.Run; use it under brewtest's Run, Explore or Search"))
	}
}
