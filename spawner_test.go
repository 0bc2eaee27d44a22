package brew_test

import (
	"testing"
	"time"

	"github.com/brew/brew"
	"github.com/brew/brew/internal/testkit"
)

func TestSpawnedChildOutlivesTheFiberThatStartedIt(t *testing.T) {
	runPlaced(t, func(t *testing.T, f *brew.Fiber, placed brew.ChildOption, _ *testkit.Log) {
		var trace testkit.Trace
		testkit.NoError(t, f.Scope(func() error {
			spawner := f.Spawner()
			_, err := f.Go(func(f *brew.Fiber) error {
				_, err := spawner.Brew(f, traced(&trace, "spawned", tick), placed)
				return err
			}).Join(f)
			trace.Add("starter ended")
			return err
		}))
		trace.Want(t, "starter ended", "spawned done")
	})
}

func TestNormalExitJoinsASpawnedNewcomerNext(t *testing.T) {
	runPlaced(t, func(t *testing.T, f *brew.Fiber, placed brew.ChildOption, _ *testkit.Log) {
		var trace testkit.Trace
		testkit.NoError(t, f.Scope(func() error {
			spawner := f.Spawner()
			f.Defer(trace.Step("older cleanup"))
			f.Defer(func() {
				_, err := spawner.Brew(f, traced(&trace, "from the cleanup", tick), placed)
				testkit.NoError(t, err)
			})
			f.Defer(trace.Step("cleanup"))
			f.Brew(func(f *brew.Fiber) error {
				f.Sleep(tick)
				_, err := spawner.Go(f, traced(&trace, "from the child", tick), placed)
				return err
			})
			return nil
		}))
		trace.Want(t, "from the child done", "cleanup", "from the cleanup done", "older cleanup")
	})
}

func TestSpawnerIsClosedOnceItsScopeHasCanceledItsChildrenOrEnded(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		var trace testkit.Trace
		var spawner *brew.Spawner
		refused := func() {
			_, err := spawner.Go(f, noting(&trace, "go"))
			testkit.Is(t, err, brew.ErrClosed)
			_, err = spawner.Brew(f, noting(&trace, "brew"))
			testkit.Is(t, err, brew.ErrClosed)
		}
		for _, leave := range abruptExits {
			_ = f.Contained(func() error {
				spawner = f.Spawner()
				f.Defer(refused)
				return leave(f)
			})
		}
		_ = f.Scope(func() error {
			spawner = f.Spawner()
			return nil
		})
		refused()
		_ = f.Scope(func() error {
			refused() // in a new scope, which is in the same place
			return nil
		})
		trace.Want(t)
	})
}

func TestSpawnedChildrenFailAndAreCanceledLikeAnyOther(t *testing.T) {
	runPlaced(t, func(t *testing.T, f *brew.Fiber, placed brew.ChildOption, log *testkit.Log) {
		var trace testkit.Trace
		elapsed := stopwatch()
		err := f.Scope(func() error {
			spawner := f.Spawner()
			cancel, _ := spawner.Go(f, traced(&trace, "spawned", time.Hour), placed)
			cancel(errWhy)
			_, _ = spawner.Brew(f, returnAfter(tick, errA), placed)
			_, _ = spawner.Go(f, returnAfter(2*tick, errB), placed)
			return testkit.Forever(f)
		})
		testkit.Is(t, err, errA, errB)
		testkit.Equal(t, elapsed(), 2*tick)
		trace.Want(t, "spawned canceled")
		log.Want(t, "failure A")
	})
}
