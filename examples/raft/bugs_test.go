package main

// Bugs that are planted in the node, to show that the simulation finds them.

import (
	"errors"
	"regexp"
	"strconv"
	"testing"

	"github.com/brew/brew"
	"github.com/brew/brew/brewtest"
)

var plantedBugs = []struct {
	name   string
	answer answerFunc
	faults []brewtest.Option
}{
	// A partition would expose this one too, but only a crash shows that the disk lacks the write.
	{"early answer", answerBeforeSaving, []brewtest.Option{brewtest.Crashes()}},
	{"stale read", readFromLeader, []brewtest.Option{brewtest.Crashes(), brewtest.Partitions()}},
	{"double write", forgetClient, []brewtest.Option{brewtest.Crashes(), brewtest.Partitions()}},
}

func TestPlantedBugs(t *testing.T) {
	for _, bug := range plantedBugs {
		t.Run(bug.name, func(t *testing.T) {
			main := func(f *brew.Fiber) error { return simulate(f, bug.answer) }
			found := brewtest.Search(t, main, append(bug.faults, brewtest.Schedules(2000))...)
			if found == nil {
				t.Fatal("2,000 schedules passed")
			}
			t.Logf("schedule %d failed: %s", found.Schedules, found.Trace)
			if errors.Is(found.Err, brewtest.ErrDiverged) || !errors.Is(found.Err, errNotLinearizable) {
				t.Fatal("want a history that is not linearizable")
			}
			if n := departures(t, found); n > 5 {
				t.Errorf("the schedule has %d departures, want at most 5", n)
			}
			again := brewtest.Search(t, main, brewtest.Replay(found.Token))
			if again.Err.Error() != found.Err.Error() {
				t.Errorf("the replay says: %v", again.Err)
			}
		})
	}
}

func departures(t *testing.T, found *brewtest.Failure) int {
	match := regexp.MustCompile(`(\d+) departures? from production order`).FindStringSubmatch(found.Trace)
	if match == nil {
		t.Fatal("the bug needs no departure, so it tests no search")
	}
	n, _ := strconv.Atoi(match[1]) // only digits match
	return n
}

// readFromLeader spares reads the trip through the log.
func readFromLeader(n *node, f *brew.Fiber, r request) (string, error) {
	if r.Command.Op == opGet && n.isLeader() {
		return n.store.apply(r), nil
	}
	return n.submit(f, r)
}

// forgetClient takes each connection for a new client, so the store cannot tell a retry.
func forgetClient(n *node, f *brew.Fiber, r request) (string, error) {
	r.Client = f.Rand().Uint64()
	return n.submit(f, r)
}

// answerBeforeSaving has a leader confirm a write as soon as it has proposed it. Later
// reads come behind it in the log, so all is well unless the entry is lost.
func answerBeforeSaving(n *node, f *brew.Fiber, r request) (string, error) {
	if r.Command.Op != opGet && n.isLeader() {
		return "", n.propose(proposal{Request: r})
	}
	return n.submit(f, r)
}
