package brewkit_test

import (
	"errors"
	"testing"
	"time"

	"github.com/brew/brew"
	"github.com/brew/brew/brewtest"
	"github.com/brew/brew/internal/testkit"
)

func TestMain(m *testing.M) { testkit.Main(m) }

const ms = time.Millisecond

var (
	errFirst  = errors.New("first")
	errSecond = errors.New("second")
)

// explore runs main under random schedules, with and without a cancel, and then
// with a cancel at each of its steps in turn.
func explore(t *testing.T, main func(*brew.Fiber) error) {
	t.Helper()
	brewtest.Explore(t, main, brewtest.Schedules(100), brewtest.AnyOrder())
	brewtest.Explore(t, main, brewtest.Schedules(100), brewtest.CancelAnywhere())
	brewtest.Explore(t, main, brewtest.Exhaustive(1), brewtest.CancelAnywhere())
}

// must fails the schedule unless ok.
func must(f *brew.Fiber, ok bool, format string, args ...any) {
	if !ok {
		brewtest.Errorf(f, format, args...)
	}
}

// takes checks how much virtual time fn takes.
func takes(t *testing.T, want time.Duration, fn func()) {
	t.Helper()
	began := time.Now()
	fn()
	testkit.Equal(t, time.Since(began), want)
}

// canceled calls fn in a scope that has been cancelled, and checks that it unwinds.
func canceled(t *testing.T, f *brew.Fiber, fn func()) {
	t.Helper()
	testkit.Is(t, f.Scope(func() error {
		f.Canceler()(nil)
		fn()
		t.Error("the call returned, though a cancel was pending")
		return nil
	}), brew.ErrCanceled)
}

// inCleanup calls fn twice while a cancel unwinds: in a Go defer, and in a Defer.
func inCleanup(f *brew.Fiber, fn func()) {
	_ = f.Timeout(ms, func() error {
		f.Defer(fn)
		defer fn()
		return testkit.Forever(f)
	})
}

// letsOthersRun checks that a loop of op, which never needs to park, gives the
// worker's other fibers a turn.
func letsOthersRun(t *testing.T, f *brew.Fiber, op func()) {
	t.Helper()
	ran := false
	f.Go(func(*brew.Fiber) error {
		ran = true
		return nil
	})
	for range 1000 {
		op()
	}
	testkit.Equal(t, ran, true)
}
