package brewtest_test

// Crashes and partitions that the search chooses.

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/brew/brew"
	"github.com/brew/brew/brewnet"
	"github.com/brew/brew/brewtest"
	"github.com/brew/brew/internal/testkit"
)

// deposits has a client count up a balance, on a host that may answer before it stores.
func deposits(f *brew.Fiber, fixed bool) error {
	stored := 0 // the disk, which outlives a crash
	brewtest.NewHost(f, "db", serving(func(f *brew.Fiber, conn *brewnet.Conn) error {
		if !fixed {
			_ = saying("ok")(f, conn)
		}
		f.Sleep(5 * ms) // write to the disk
		stored++
		if fixed {
			return saying("ok")(f, conn)
		}
		return nil
	}))
	confirmed := 0
	for range 5 {
		answer, _ := brew.Timeout(f, time.Minute, func() (string, error) { return hear(f, "db:7") })
		if answer == "ok" {
			confirmed++
		}
	}
	brewtest.Calm(f)
	if _, err := hear(f, "db:7"); err != nil {
		return err
	}
	if stored <= confirmed {
		return fmt.Errorf("%d deposits were confirmed, and %d stored", confirmed+1, stored)
	}
	return nil
}

// splitBrain has a standby take over when the primary falls silent. The primary leads
// for as long as its connection is open.
func splitBrain(f *brew.Fiber) error {
	const beat = 100 * ms
	leads, tookOver := true, false
	brewtest.NewHost(f, "standby", func(f *brew.Fiber) error {
		conn := must(must(brewnet.Listen(f, "tcp", ":7")).Accept(f))
		for f.Timeout(2*time.Second, func() error { return readByte(f, conn) }) == nil {
			_, _ = conn.Write(f, []byte{0})
		}
		tookOver = true
		return nil
	})
	brewtest.NewHost(f, "primary", func(f *brew.Fiber) error {
		conn := must(brewnet.Dial(f, "tcp", "standby:7"))
		for leads {
			f.Sleep(beat)
			_, err := conn.Write(f, []byte{0})
			leads = err == nil && readByte(f, conn) == nil
		}
		return nil
	})
	for range 50 {
		f.Sleep(beat)
		if tookOver && leads {
			return errors.New("both hosts lead")
		}
	}
	return nil
}

var lostDeposit = bug{program: deposits}

func TestSearchCrashesHosts(t *testing.T) {
	brewtest.Explore(t, lostDeposit.broken)
	brewtest.Explore(t, lostDeposit.fixed, brewtest.Crashes(), plenty())
	for _, search := range []brewtest.Option{brewtest.Seed(1), brewtest.Seed(2), brewtest.Exhaustive(1)} {
		found := mustFind(t, lostDeposit.broken, brewtest.Crashes(), search)
		matches(t, found.Trace, `\n1 departure from production order:\n  1. db crashed at \d+ m?s, and came back 10 ms later\n`)
		testkit.Equal(t, mustFind(t, lostDeposit.broken, brewtest.Replay(found.Token)).Trace, found.Trace)
	}
}

func TestManualQuotesTheCrash(t *testing.T) {
	departure := matches(t, mustFind(t, lostDeposit.broken, brewtest.Crashes()).Trace, `1 departure.*\n.*\n`)[0]
	mentions(t, string(must(os.ReadFile("../docs/testing.md"))), departure)
}

func TestSearchPartitionsHosts(t *testing.T) {
	brewtest.Explore(t, splitBrain, brewtest.Schedules(20))
	found := mustFind(t, splitBrain, brewtest.Partitions())
	matches(t, found.Trace, `^both hosts lead\n(?s:.*)\n1 departure from production order:\n  1. a partition cut off \w+ at `)
	testkit.Equal(t, mustFind(t, splitBrain, brewtest.Replay(found.Token)).Trace, found.Trace)
}

func TestOutagesAreOnTheTimeline(t *testing.T) {
	mustFind(t, lostDeposit.broken, brewtest.Crashes())
	page := must(os.ReadFile(must(filepath.Glob(filepath.Join(t.ArtifactDir(), "*.html")))[0]))
	mentions(t, string(page), "db crashed at", "db comes back", "db/deposits")
}

func TestSearchMayCrashAllHostsAtOnce(t *testing.T) {
	found := mustFind(t, func(f *brew.Fiber) error {
		up := 0
		for _, name := range []string{"a", "b", "c"} {
			brewtest.NewHost(f, name, func(f *brew.Fiber) error {
				up++
				defer func() { up-- }()
				return testkit.Forever(f)
			})
		}
		for range 5 {
			if f.Sleep(100 * ms); up == 0 {
				return errors.New("all are down")
			}
		}
		return nil
	}, brewtest.Crashes())
	mentions(t, found.Trace, "1 departure", "a, b and c crashed at")
}

func TestCalmEndsEveryFault(t *testing.T) {
	brewtest.Explore(t, func(f *brew.Fiber) error {
		brewtest.NewHost(f, "a", serving(saying("a")))
		brewtest.NewHost(f, "b", serving(func(f *brew.Fiber, conn *brewnet.Conn) error {
			text, err := hear(f, "a:7")
			return errors.Join(err, saying(text)(f, conn))
		}))
		down := brewtest.NewHost(f, "down", serving(echo))
		down.Crash(f)
		ask := func() (string, error) { return hear(f, "b:7") }
		for range 3 {
			_, _ = brew.Timeout(f, time.Second, ask)
		}
		brewtest.Calm(f)
		for range 5 {
			wantEqual(f, must(brew.Timeout(f, time.Second, ask)), "a")
		}
		wantSilence(f, func() error { return dialOnly(f, "down:7") })
		return nil
	}, brewtest.Crashes(), brewtest.Partitions(), brewtest.Resets(), brewtest.RefusedDials(), plenty())
}

func TestHostsSurviveACancelAnywhere(t *testing.T) {
	brewtest.Explore(t, lostDeposit.fixed, brewtest.Crashes(), brewtest.CancelAnywhere(), brewtest.AnyOrder(), plenty())
}
