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

func TestEarlyAnswer(t *testing.T) { findBug(t, answerBeforeSaving, brewtest.Partitions()) }
func TestStaleRead(t *testing.T)   { findBug(t, readFromLeader, brewtest.Partitions()) }
func TestDoubleWrite(t *testing.T) { findBug(t, forgetClient, brewtest.Partitions()) }

// Without a partition, the leader must crash in the 5 ms that its disk takes.
func TestEarlyAnswerByCrashAlone(t *testing.T) {
	if !*thorough {
		t.Skip("needs -thorough")
	}
	findBug(t, answerBeforeSaving)
}

// findBug checks that a search with crashes finds the bug in answer, shrinks it and replays it.
func findBug(t *testing.T, answer answerFunc, more ...brewtest.Option) {
	main := func(f *brew.Fiber) error { return simulate(f, answer) }
	found := brewtest.Search(t, main, append(more, brewtest.Crashes(), brewtest.Schedules(2000))...)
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
	if again := brewtest.Search(t, main, brewtest.Replay(found.Token)); again.Err.Error() != found.Err.Error() {
		t.Errorf("the replay says: %v", again.Err)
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
