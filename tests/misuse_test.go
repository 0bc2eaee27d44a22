package tests

import (
	"context"
	"testing"
	"time"

	"github.com/brew/brew"
	"github.com/brew/brew/inbox"
	. "github.com/brew/brew/internal/fixture"
	"github.com/brew/brew/internal/testkit"
)

// fiberCalls are the calls that take a fiber, by the name that their misuse gives.
var fiberCalls = map[string]func(*brew.Fiber){
	"Yield":       (*brew.Fiber).Yield,
	"Sleep":       func(f *brew.Fiber) { f.Sleep(Tick) },
	"Defer":       func(f *brew.Fiber) { f.Defer(func() {}) },
	"Context":     func(f *brew.Fiber) { f.Context() },
	"Canceler":    func(f *brew.Fiber) { f.Canceler() },
	"Cause":       func(f *brew.Fiber) { _ = f.Cause() },
	"Spawner":     func(f *brew.Fiber) { f.Spawner() },
	"Brew":        func(f *brew.Fiber) { f.Brew(testkit.Forever) },
	"Go":          func(f *brew.Fiber) { f.Go(testkit.Forever) },
	"Start":       func(f *brew.Fiber) { brew.Start(f, Valued(testkit.Forever)) },
	"NewGroup":    func(f *brew.Fiber) { brew.NewGroup[int](f) },
	"Scope":       func(f *brew.Fiber) { _ = f.Scope(Succeed) },
	"Shield":      func(f *brew.Fiber) { _ = f.Shield(Succeed) },
	"Contained":   func(f *brew.Fiber) { _ = f.Contained(Succeed) },
	"Timeout":     func(f *brew.Fiber) { _ = f.Timeout(Tick, Succeed) },
	"WithContext": func(f *brew.Fiber) { _ = f.WithContext(context.Background(), Succeed) },
	"Graceful":    func(f *brew.Fiber) { _ = f.Graceful(Tick, func() {}, Succeed) },
	"Blocking":    func(f *brew.Fiber) { _ = f.Blocking(context.Context.Err) },
	"Param.Get":   func(f *brew.Fiber) { brew.NewParam(0).Get(f) },
	"Param.With":  func(f *brew.Fiber) { _ = brew.NewParam(0).With(f, 1, Succeed) },
	"Race":        func(f *brew.Fiber) { _, _ = brew.Race(f, Valued(testkit.Forever)) },
	"Map":         func(f *brew.Fiber) { _, _ = brew.Map(f, 1, []int{1}, SleepTicks) },
	"MapChan":     func(f *brew.Fiber) { _ = brew.MapChan(f, 1, ClosedChanOf(1), brew.NewChan[int](1), SleepTicks) },
	"Gate.Wait":   func(f *brew.Fiber) { new(brew.Gate).Wait(f) },
	"Chan.Send":   func(f *brew.Fiber) { brew.NewChan[int](1).Send(f, 1) },
	"Chan.Recv":   func(f *brew.Fiber) { ClosedChanOf(1).Recv(f) },
	"Mutex.With":  func(f *brew.Fiber) { brew.NewMutex(0).With(f, func(*int) {}) },
	"Select":      func(f *brew.Fiber) { f.Select() },
}

func TestFiberThatIsNotRunningIsRefused(t *testing.T) {
	for name, call := range fiberCalls {
		t.Run(name, func(t *testing.T) {
			var root *brew.Fiber
			refused := func(other *brew.Fiber) {
				t.Helper()
				testkit.Misuse(t, name+" was given a *Fiber that is not the running one", func() { call(other) })
			}
			testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
				root = f
				var ended *brew.Fiber
				_, err := f.Go(func(child *brew.Fiber) error {
					ended = child
					refused(f)
					return ReturnAfter(Tick, nil)(child)
				}).Join(f)
				testkit.NoError(t, err)
				refused(ended)
				refused(nil)
				refused(new(brew.Fiber))

				testkit.NoError(t, f.Blocking(func(context.Context) error {
					refused(f)
					return nil
				}))
				time.AfterFunc(Tick, func() { refused(f) })
				f.Go(func(thread *brew.Fiber) error {
					thread.Sleep(Tick)
					refused(f)
					return nil
				}, brew.Thread())
				f.Sleep(2 * Tick)
			})
			refused(root)
		})
	}
}

// handleCalls make a handle on the fiber given, and return a use of it.
var handleCalls = map[string]func(*brew.Fiber) func(*brew.Fiber){
	"Child.Join":      childCall(func(f *brew.Fiber, c *brew.Child[int]) { _, _ = c.Join(f) }),
	"Child.Cancel":    childCall(func(_ *brew.Fiber, c *brew.Child[int]) { c.Cancel() }),
	"Child.Done":      childCall(func(_ *brew.Fiber, c *brew.Child[int]) { c.Done() }),
	"Child.Canceler":  childCall(func(_ *brew.Fiber, c *brew.Child[int]) { c.Canceler() }),
	"Group.Go":        groupCall(func(_ *brew.Fiber, g *brew.Group[int]) { g.Go(Valued(testkit.Forever)) }),
	"Group.Next":      groupCall(func(f *brew.Fiber, g *brew.Group[int]) { g.Next(f) }),
	"Group.TryNext":   groupCall(func(_ *brew.Fiber, g *brew.Group[int]) { g.TryNext() }),
	"Group.WaitAll":   groupCall(func(f *brew.Fiber, g *brew.Group[int]) { _, _ = g.WaitAll(f) }),
	"Group.CancelAll": groupCall(func(f *brew.Fiber, g *brew.Group[int]) { g.CancelAll(f) }),
	"Group.Len":       groupCall(func(_ *brew.Fiber, g *brew.Group[int]) { g.Len() }),
	"Group.NextEvent": func(f *brew.Fiber) func(*brew.Fiber) {
		next := brew.NewGroup[int](f).NextEvent()
		return func(f *brew.Fiber) { next.Sync(f) }
	},
}

func childCall(use func(*brew.Fiber, *brew.Child[int])) func(*brew.Fiber) func(*brew.Fiber) {
	return func(f *brew.Fiber) func(*brew.Fiber) {
		child := brew.Start(f, ResultAfter(2*Tick, 0, nil))
		return func(f *brew.Fiber) { use(f, child) }
	}
}

func groupCall(use func(*brew.Fiber, *brew.Group[int])) func(*brew.Fiber) func(*brew.Fiber) {
	return func(f *brew.Fiber) func(*brew.Fiber) {
		group := GroupOf(f, brew.ChildOption{}, ResultAfter(2*Tick, 0, nil))
		return func(f *brew.Fiber) { use(f, group) }
	}
}

func TestHandleIsRefusedOnAnotherFiberAndAfterItsScope(t *testing.T) {
	for name, makeHandle := range handleCalls {
		t.Run(name, func(t *testing.T) {
			RunPlaced(t, func(t *testing.T, f *brew.Fiber, placed brew.ChildOption, _ *testkit.Log) {
				var use func(*brew.Fiber)
				testkit.NoError(t, f.Scope(func() error {
					use = makeHandle(f)
					f.Go(func(f *brew.Fiber) error {
						f.Sleep(Tick)
						testkit.Misuse(t, name+" was called by a fiber that does not own it", func() { use(f) })
						return nil
					}, placed)
					return nil
				}))
				stale := func() error {
					testkit.Misuse(t, name+" was called after its scope", func() { use(f) })
					return nil
				}
				_ = stale()
				_ = f.Scope(stale)
			})
		})
	}
}

func TestZeroHandleIsRefused(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		testkit.Misuse(t, "Start", func() { _, _ = new(brew.Child[int]).Join(f) })
		testkit.Misuse(t, "NewGroup", func() { new(brew.Group[int]).Next(f) })
		testkit.Misuse(t, "Spawner", func() { _, _ = new(brew.Spawner).Go(f, testkit.Forever) })
	})
}

func TestSpawnerIsRefusedOnAnotherWorker(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		spawner := f.Spawner()
		f.Go(func(f *brew.Fiber) error {
			testkit.Misuse(t, "another worker", func() { _, _ = spawner.Go(f, testkit.Forever) })
			return nil
		}, brew.Thread())
	})
}

func TestMutexLockedTwiceByOneFiberIsRefused(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		mu := brew.NewMutex(0)
		mu.With(f, func(*int) {
			testkit.Misuse(t, "holds it", func() { mu.With(f, func(*int) {}) })
		})
		mu.With(f, func(*int) {})
	})
}

func TestBadArgumentIsRefusedAndTheFiberCarriesOn(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		var noContext context.Context
		idle := ReturnAfter(0, nil)
		ch := brew.NewChan[int](0)
		refusals := map[string][]func(){
			"nil function": {
				func() { _ = brew.Run(t.Context(), nil) },
				func() { _ = brew.Run(t.Context(), idle, nil) },
				func() { f.Brew(nil) },
				func() { f.Go(nil) },
				func() { brew.Start[int](f, nil) },
				func() { brew.Bind(nil, 0) },
				func() { brew.BindValue[int, int](nil, 0) },
				func() { f.Defer(nil) },
				func() { _ = f.Scope(nil) },
				func() { _ = f.Shield(nil) },
				func() { _ = f.Contained(nil) },
				func() { _, _ = brew.Contained[int](f, nil) },
				func() { _ = f.Timeout(Tick, nil) },
				func() { _, _ = brew.Timeout[int](f, Tick, nil) },
				func() { _ = f.WithContext(t.Context(), nil) },
				func() { _ = f.Graceful(Tick, nil, Succeed) },
				func() { _ = f.Graceful(Tick, func() {}, nil) },
				func() { _ = f.Blocking(nil) },
				func() { _, _ = brew.Blocking[int](f, nil) },
				func() { _, _ = f.Spawner().Go(f, nil) },
				func() { _, _ = f.Spawner().Brew(f, nil) },
				func() { brew.NewGroup[int](f).Go(nil) },
				func() { _ = brew.NewParam(0).With(f, 1, nil) },
				func() { _, _ = brew.Race(f, Valued(testkit.Forever), nil) },
				func() { _, _ = brew.Map[int, int](f, 1, nil, nil) },
				func() { _ = brew.MapChan(f, 1, ch, ch, nil) },
			},
			"nil context": {
				func() { _ = brew.Run(noContext, idle) },
				func() { _ = f.WithContext(noContext, Succeed) },
			},
			"limit": {
				func() { _, _ = brew.Map(f, 0, nil, SleepTicks) },
				func() { _ = brew.MapChan(f, -1, ch, ch, SleepTicks) },
				func() { brew.WithStallWarning(-Tick) },
			},
			"capacity": {
				func() { brew.NewChan[int](-1) },
				func() { inbox.New[int](0, inbox.DropNewest) },
			},
			"policy":    {func() { inbox.New[int](1, 0) }},
			"functions": {func() { _, _ = brew.Race[int](f) }},
			"Daemon":    {func() { _, _ = brew.Map(f, 1, nil, SleepTicks, brew.Daemon()) }},
		}
		for mention, calls := range refusals {
			for _, call := range calls {
				testkit.Misuse(t, mention, call)
			}
		}
		testkit.Equal(t, f.Timeout(Tick, func() error { return testkit.Forever(f) }), context.DeadlineExceeded)
	})
}
