package brewtest

import (
	"log/slog"

	"github.com/brew/brew/internal/fault"
	"github.com/brew/brew/internal/sim"
)

const defaultSchedules = 200

// An Option configures [Run], [Explore] or [Search].
type Option func(*config)

type config struct {
	plan       sim.Plan
	schedules  int // 0 if not given
	seed       uint64
	token      *string
	bytes      *[]byte
	exhaustive bool
	bound      int
}

// Schedules sets how many schedules to try. The default is 200. With [Exhaustive], the
// default is as many as there are.
func Schedules(n int) Option {
	fault.NeedAtLeast("Schedules", "number", n, 1)
	return func(c *config) { c.schedules = n }
}

// Seed sets which schedules are tried. The default is 1.
func Seed(seed uint64) Option { return func(c *config) { c.seed = seed } }

// MaxSteps sets after how many steps a schedule fails with [ErrStepLimit]. Each
// call that takes a fiber is a step, and so is each turn. The default is 1,000,000.
func MaxSteps(n int) Option {
	fault.NeedAtLeast("MaxSteps", "limit", n, 1)
	return func(c *config) { c.plan.MaxSteps = n }
}

// Replay runs only the schedule of a token. The token includes the options that the
// schedule depends on. If the program does not fail just as it did before, the failure
// is [ErrDiverged]. A token of version 1 may take other steps, as long as it still
// fails. A damaged token is a failure too.
//
// To set the environment variable BREW_REPLAY to a token has the same effect, on the
// one call that made the token.
func Replay(token string) Option { return func(c *config) { c.token = &token } }

// AnyOrder also shuffles each worker's run queue, which in production is first
// in, first out. A failure then shows that the program relies on that order.
func AnyOrder() Option { return func(c *config) { c.plan.AnyOrder = true } }

// Exhaustive replaces the random search. It tries every schedule that has at most so
// many departures from production order, and logs whether it covered them all. The
// number of schedules grows about as the steps to the power of the departures.
func Exhaustive(departures int) Option {
	fault.NeedAtLeast("Exhaustive", "number of departures", departures, 0)
	return func(c *config) {
		c.exhaustive = true
		c.bound = departures
	}
}

// CancelAnywhere lets a schedule cancel main at any one step, to show that cleanup is
// right wherever a cancel lands. It is then no failure for main to end cancelled, so
// check the cleanup with [Errorf]. With Exhaustive(1), the search tries every step.
func CancelAnywhere() Option { return func(c *config) { c.plan.Cancel = true } }

// Resets lets a schedule reset a connection of the in-memory network.
func Resets() Option { return func(c *config) { c.plan.Faults.Resets = true } }

// Stalls lets a schedule hold a connection's data up for seconds or minutes. It also
// lets a datagram be lost, or arrive twice.
func Stalls() Option { return func(c *config) { c.plan.Faults.Stalls = true } }

// RefusedDials lets a schedule refuse a dial, though somebody is listening.
func RefusedDials() Option { return func(c *config) { c.plan.Faults.Refusals = true } }

// Crashes lets a schedule crash hosts, one at a time or all at once. A host that the
// schedule has crashed restarts after 10 ms to 30 s, or at [Calm].
func Crashes() Option { return func(c *config) { c.plan.Crashes = true } }

// Partitions lets a schedule cut some hosts off from the others. The partition heals
// after 10 ms to 30 s, or at [Calm].
func Partitions() Option { return func(c *config) { c.plan.Partitions = true } }

// FromBytes runs only the schedule that data describes, so that go test -fuzz can steer
// the search by coverage. Any bytes are a valid schedule, and no bytes are production
// order. Other options still say what a schedule may do.
//
//	func FuzzCheckout(f *testing.F) {
//		f.Fuzz(func(t *testing.T, data []byte) {
//			brewtest.Explore(t, checkout, brewtest.FromBytes(data))
//		})
//	}
func FromBytes(data []byte) Option { return func(c *config) { c.bytes = &data } }

// Logger sets where brew logs, in every schedule. Without it, [Run] logs to
// [slog.Default], and a search shows only the records of the schedule that failed.
func Logger(logger *slog.Logger) Option { return func(c *config) { c.plan.Logger = logger } }
