package brewtest_test

import (
	"context"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/brew/brew"
	"github.com/brew/brew/brewtest"
	"github.com/brew/brew/internal/testkit"
)

var thorough = flag.Bool("thorough", false, "try 10,000 schedules of each correct program, and compare with plain synctest")

// plenty is how many schedules a correct program is given.
func plenty() brewtest.Option {
	if *thorough {
		return brewtest.Schedules(10_000)
	}
	return brewtest.Schedules(200)
}

type bug struct {
	name       string
	program    func(f *brew.Fiber, fixed bool) error
	cause      string // part of it
	departures int    // the fewest that show the bug
}

func (b bug) broken(f *brew.Fiber) error { return b.program(f, false) }
func (b bug) fixed(f *brew.Fiber) error  { return b.program(f, true) }

var corpus = []bug{
	{"lost update", lostUpdate, "the balance is 10", 1},
	{"lock order", lockOrder, "cycle: ", 1},
	{"missed signal", missedSignal, "waits in Chan.Recv", 1},
	{"send after close", sendAfterClose, "closed", 1},
	{"reused node", reusedNode, "on the free list", 1},
	{"torn audit", tornAudit, "the audit found", 3},
	{"check then act", checkThenAct, "sold twice", 1},
	{"leaked permit", leakedPermit, "waits in Semaphore.Acquire", 1},
	{"stop over work", stopOverWork, "2 of 3 jobs", 1},
	{"stale reply", staleReply, "3 squared came back as 4", 1},
	{"double charge", doubleCharge, "charged 2 times", 1},
	{"stale cache", staleCache, "old price", 2},
	{"raced item", racedItem, "deadlock", 1},
	{"sleep for readiness", sleepForReadiness, "nil map", 1},
	{"stranded sender", strandedSender, "a goroutine in chan send at bugs_timing_test.go", 1},
	{"short read", shortRead, "unknown greeting", 1},
}

func eachBug(t *testing.T, test func(*testing.T, bug)) {
	for _, b := range corpus {
		t.Run(b.name, func(t *testing.T) { test(t, b) })
	}
}

func TestEveryBugIsFoundAndShrunk(t *testing.T) {
	eachBug(t, func(t *testing.T, b bug) {
		brewtest.Run(t, b.broken) // it hides in production order
		found := mustFind(t, b.broken)
		mentions(t, found.Err.Error(), b.cause)
		mentions(t, found.Trace, fmt.Sprintf("\n%d departure", b.departures))
		if fewer := brewtest.Search(t, b.broken, brewtest.Exhaustive(b.departures-1)); fewer != nil {
			t.Errorf("fewer departures will do:\n%s", fewer.Trace)
		}
		if len(found.Token) > 48 {
			t.Errorf("the token %s is long", found.Token)
		}
	})
}

func TestEveryFixPasses(t *testing.T) {
	eachBug(t, func(t *testing.T, b bug) { brewtest.Explore(t, b.fixed, plenty()) })
}

// The child searches one schedule only, so it fails only if it replays the token.
func TestEveryBugReplaysInAFreshProcess(t *testing.T) {
	eachBug(t, func(t *testing.T, b bug) {
		if inChild() {
			brewtest.Explore(t, b.broken, brewtest.Schedules(1))
			return
		}
		found := mustFind(t, b.broken)
		for _, procs := range []string{"1", "7"} {
			output, passed := runChild(t, "BREW_REPLAY="+found.Token, "GOMAXPROCS="+procs)
			testkit.Equal(t, passed, false)
			mentions(t, squeeze(output), squeeze(found.Trace))
		}
	})
}

// squeeze removes the indentation that package testing adds.
func squeeze(text string) string { return strings.Join(strings.Fields(text), " ") }

// TestAgainstSynctest prints the table in docs/testing.md.
func TestAgainstSynctest(t *testing.T) {
	if !*thorough {
		t.Skip("needs -thorough")
	}
	const seeds, plainTries, plainLimit = 101, 3, 10_000
	var table strings.Builder
	eachBug(t, func(t *testing.T, b bug) {
		var needed, plain []int
		for seed := range uint64(seeds) {
			needed = append(needed, mustFind(t, b.broken, brewtest.Seed(seed+1), brewtest.Schedules(plainLimit)).Schedules)
		}
		first := needed[0]
		for range plainTries {
			runs := 1
			for runs <= plainLimit && passesUnderSynctest(t, b.broken) {
				runs++
			}
			plain = append(plain, runs)
		}
		slices.Sort(needed)
		slices.Sort(plain)
		runs := fmt.Sprint(plain[plainTries/2])
		if plain[plainTries/2] > plainLimit {
			runs = "not in 10,000"
		} else if !passesUnderSynctest(t, b.fixed) {
			runs = "cannot run: sockets"
		}
		fmt.Fprintf(&table, "| %s | %d | %d | %d | %s |\n", b.name, first, needed[seeds/2], needed[seeds-1], runs)
	})
	fmt.Fprintf(os.Stdout, "| Bug | Default seed | Median of %d seeds | Worst seed | Plain synctest, median of %d |\n|---|--:|--:|--:|--:|\n%s", seeds, plainTries, &table)
}

func passesUnderSynctest(t *testing.T, main func(*brew.Fiber) error) (passed bool) {
	stuck := testkit.Recovered(func() {
		synctest.Test(t, func(*testing.T) {
			testkit.Recovered(func() { passed = brew.Run(context.Background(), main) == nil })
		})
	})
	return passed && stuck == nil
}
