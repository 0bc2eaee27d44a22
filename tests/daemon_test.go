package tests

import (
	"maps"
	"testing"

	"github.com/brew/brew"
	. "github.com/brew/brew/internal/fixture"
	"github.com/brew/brew/internal/testkit"
)

func TestDaemonIsCanceledOnlyWhenTheWalkReachesIt(t *testing.T) {
	exits := maps.Clone(AbruptExits)
	exits["nil"] = ReturnAfter(0, nil)
	for name, leave := range exits {
		t.Run(name, func(t *testing.T) {
			RunPlaced(t, func(t *testing.T, f *brew.Fiber, placed brew.ChildOption, _ *testkit.Log) {
				var trace testkit.Trace
				service := brew.NewChan[string](0)
				err := f.Contained(func() error {
					f.Defer(trace.Step("older cleanup"))
					f.Go(func(f *brew.Fiber) error {
						defer trace.Add("daemon canceled")
						for request := range service.All(f) {
							trace.Add(request)
						}
						return nil
					}, brew.Daemon(), placed)
					f.Defer(func() {
						service.Send(f, "served the cleanup")
						f.Sleep(Tick)
					})
					f.Brew(func(f *brew.Fiber) error {
						f.Defer(func() {
							f.Sleep(Tick)
							service.Send(f, "served the child")
						})
						return nil
					}, placed)
					return leave(f)
				})
				testkit.Equal(t, err == nil, name == "nil")
				trace.Want(t, "served the child", "served the cleanup", "daemon canceled", "older cleanup")
			})
		})
	}
}

func TestWaitingForADaemonNeverChangesTheResult(t *testing.T) {
	RunPlaced(t, func(t *testing.T, f *brew.Fiber, placed brew.ChildOption, _ *testkit.Log) {
		slowToStop := func(f *brew.Fiber) error {
			f.Defer(func() { f.Sleep(2 * Tick) })
			return testkit.Forever(f)
		}
		for _, result := range []error{nil, ErrA} {
			elapsed := Stopwatch()
			testkit.Equal(t, f.Timeout(Tick, func() error {
				f.Brew(slowToStop, brew.Daemon(), placed)
				return result
			}), result)
			testkit.Equal(t, elapsed(), 2*Tick)

			testkit.Equal(t, CanceledAfter(f, Tick, func() error {
				return f.Scope(func() error {
					brew.NewGroup[int](f).Go(Valued(slowToStop), brew.Daemon(), placed)
					return result
				})
			}), result)
		}
	})
}

func TestDaemonThatFailsIsNotSilent(t *testing.T) {
	RunPlaced(t, func(t *testing.T, f *brew.Fiber, placed brew.ChildOption, log *testkit.Log) {
		testkit.Equal(t, f.Scope(func() error {
			f.Go(ReturnAfter(Tick, ErrA), brew.Daemon(), placed)
			return testkit.Forever(f)
		}), ErrA)
		testkit.Equal(t, f.Scope(func() error {
			f.Brew(ReturnAfter(Tick, ErrB), brew.Daemon(), placed)
			return ReturnAfter(2*Tick, nil)(f)
		}), ErrB)
		log.Want(t, "failure B")
	})
}
