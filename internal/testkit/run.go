// Package testkit holds what the tests of brew's packages share: a run on
// virtual time, a captured log, and a few assertions.
package testkit

import (
	"context"
	"testing"
	"testing/synctest"

	"github.com/brew/brew"
)

// Run runs main as a root fiber on virtual time. The test fails if the run
// returns an error, logs anything, deadlocks or leaves a goroutine blocked.
func Run(t *testing.T, main func(t *testing.T, f *brew.Fiber)) {
	t.Helper()
	RunLogged(t, func(t *testing.T, f *brew.Fiber, _ *Log) { main(t, f) })
}

// RunLogged is [Run] for a test that expects log records. The test fails if any
// is left that it did not take with [Log.Want] or [Log.Take].
func RunLogged(t *testing.T, main func(t *testing.T, f *brew.Fiber, log *Log)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		log := new(Log)
		err := brew.Run(context.Background(), func(f *brew.Fiber) error {
			main(t, f, log)
			return nil
		}, log.Option())
		if err != nil {
			t.Errorf("Run returned %v", err)
		}
		log.Want(t)
	})
}

// Forever parks f until it is cancelled. It can be a child's body.
func Forever(f *brew.Fiber) error {
	new(brew.Gate).Wait(f)
	return nil
}

// Settle returns once every other fiber and goroutine of the test is waiting.
// It takes one nanosecond of virtual time.
func Settle(f *brew.Fiber) { f.Sleep(1) }

// EachPlacement runs test twice: with an option that leaves a child on its
// parent's worker, and with [brew.Thread].
func EachPlacement(t *testing.T, test func(t *testing.T, placed brew.ChildOption)) {
	t.Helper()
	t.Run("same worker", func(t *testing.T) { test(t, brew.ChildOption{}) })
	t.Run("thread", func(t *testing.T) { test(t, brew.Thread()) })
}
