package brew_test

import (
	"testing"
	"time"

	"github.com/brew/brew"
	. "github.com/brew/brew/internal/fixture"
	"github.com/brew/brew/internal/testkit"
)

func TestSpawnedChildOutlivesTheFiberThatStartedIt(t *testing.T) {
	RunPlaced(t, func(t *testing.T, f *brew.Fiber, placed brew.ChildOption, _ *testkit.Log) {
		var trace testkit.Trace
		testkit.NoError(t, f.Scope(func() error {
			spawner := f.Spawner()
			_, err := f.Go(func(f *brew.Fiber) error {
				_, err := spawner.Brew(f, Traced(&trace, "spawned", Tick), placed)
				return err
			}).Join(f)
			trace.Add("starter ended")
			return err
		}))
		trace.Want(t, "starter ended", "spawned done")
	})
}

func TestNormalExitJoinsASpawnedNewcomerNext(t *testing.T) {
	RunPlaced(t, func(t *testing.T, f *brew.Fiber, placed brew.ChildOption, _ *testkit.Log) {
		var trace testkit.Trace
		testkit.NoError(t, f.Scope(func() error {
			spawner := f.Spawner()
			f.Defer(trace.Step("older cleanup"))
			f.Defer(func() {
				_, err := spawner.Brew(f, Traced(&trace, "from the cleanup", Tick), placed)
				testkit.NoError(t, err)
			})
			f.Defer(trace.Step("cleanup"))
			f.Brew(func(f *brew.Fiber) error {
				f.Sleep(Tick)
				_, err := spawner.Go(f, Traced(&trace, "from the child", Tick), placed)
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
			_, err := spawner.Go(f, Noting(&trace, "go"))
			testkit.Is(t, err, brew.ErrClosed)
			_, err = spawner.Brew(f, Noting(&trace, "brew"))
			testkit.Is(t, err, brew.ErrClosed)
		}
		for _, leave := range AbruptExits {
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
	RunPlaced(t, func(t *testing.T, f *brew.Fiber, placed brew.ChildOption, log *testkit.Log) {
		var trace testkit.Trace
		elapsed := Stopwatch()
		err := f.Scope(func() error {
			spawner := f.Spawner()
			cancel, _ := spawner.Go(f, Traced(&trace, "spawned", time.Hour), placed)
			cancel(ErrWhy)
			_, _ = spawner.Brew(f, ReturnAfter(Tick, ErrA), placed)
			_, _ = spawner.Go(f, ReturnAfter(2*Tick, ErrB), placed)
			return testkit.Forever(f)
		})
		testkit.Is(t, err, ErrA, ErrB)
		testkit.Equal(t, elapsed(), 2*Tick)
		trace.Want(t, "spawned canceled")
		log.Want(t, "failure A")
	})
}

func TestSpawnerKnowsItsWorker(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		spawner := f.Spawner()
		for want, placed := range map[bool]brew.ChildOption{true: {}, false: brew.Thread()} {
			f.Go(func(f *brew.Fiber) error {
				testkit.Equal(t, spawner.SameWorker(f), want)
				return nil
			}, placed)
		}
	})
}
