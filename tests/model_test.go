package tests

import (
	"context"
	"flag"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"github.com/brew/brew"
	. "github.com/brew/brew/internal/fixture"
	"github.com/brew/brew/internal/testkit"
)

// TestRandomProgramsKeepTheInvariants runs random programs of scopes, children,
// failures and cancels. Each cleanup must run once and in its turn, no child may
// outlive its scope, no failure may be lost or logged twice, and each item that
// is sent or produced must be received or discarded once. No context may outlive its
// deadline, and no Finally may hear of a success that did not happen.
//
// For a long run on other programs:
//
//	go test ./tests -run RandomPrograms -rapid.checks=500000 -rapid.seed=0
func TestRandomProgramsKeepTheInvariants(t *testing.T) {
	modelDefaultFlags(t, map[string]string{"rapid.seed": "1", "rapid.checks": "1500", "rapid.nofailfile": "true"})
	rapid.Check(t, func(rt *rapid.T) {
		grammar := modelGrammar{depth: rapid.IntRange(1, 4).Draw(rt, "depth"), goexit: modelUniform(rt, 8) == 7}
		program := grammar.block().Draw(rt, "program")
		capacity := rapid.IntRange(0, 2).Draw(rt, "capacity")
		deadline := time.Duration(modelUniform(rt, 16)+1) * Tick
		rt.Logf("the program:\n%s", modelListing(program, ""))

		var broken []string
		synctest.Test(t, func(*testing.T) { broken = modelRun(program, capacity, deadline) })
		if len(broken) > 0 {
			rt.Fatal(strings.Join(broken, "\n"))
		}
	})
}

// modelDefaultFlags sets, for one test, the flags that the command line left alone.
func modelDefaultFlags(t *testing.T, defaults map[string]string) {
	flag.Visit(func(given *flag.Flag) { delete(defaults, given.Name) })
	for name, value := range defaults {
		setting := flag.Lookup(name).Value
		before := setting.String()
		testkit.NoError(t, setting.Set(value))
		t.Cleanup(func() { testkit.NoError(t, setting.Set(before)) })
	}
}

// modelRun runs program, cancelling it at the deadline, and returns the
// invariants that were broken.
func modelRun(program []modelStep, capacity int, deadline time.Duration) []string {
	world := &modelWorld{ch: brew.NewChan[int](capacity), goChan: make(chan int, capacity), permits: brew.NewSemaphore(2)}
	root := &modelEntry{op: "Run"}
	main := modelFrame{modelWorld: world}.body(root, modelStep{exposed: true}, program)
	ctx, stop := context.WithTimeout(context.Background(), deadline)
	defer stop()

	var caller sync.WaitGroup // a Goexit ends the goroutine that calls Run
	caller.Go(func() {
		raised, _ := testkit.Recovered(func() { world.see(brew.Run(ctx, main, brew.WithLogger(slog.New(world)))) }).(error)
		world.see(raised)
	})
	caller.Wait()
	time.Sleep(time.Hour) // for abandoned functions

	world.checkSettled(root)
	for item, ok := world.ch.TryRecv(); ok; item, ok = world.ch.TryRecv() {
		world.received(item)
	}
	for range len(world.goChan) {
		world.received(<-world.goChan)
	}
	return world.balance()
}
