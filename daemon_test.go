package brew_test

import (
	"maps"
	"testing"

	"github.com/brew/brew"
	"github.com/brew/brew/internal/testkit"
)

func TestDaemonIsCanceledOnlyWhenTheWalkReachesIt(t *testing.T) {
	exits := maps.Clone(abruptExits)
	exits["nil"] = returnAfter(0, nil)
	for name, leave := range exits {
		t.Run(name, func(t *testing.T) {
			runPlaced(t, func(t *testing.T, f *brew.Fiber, placed brew.ChildOption, _ *testkit.Log) {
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
						f.Sleep(tick)
					})
					f.Brew(func(f *brew.Fiber) error {
						f.Defer(func() {
							f.Sleep(tick)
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
	runPlaced(t, func(t *testing.T, f *brew.Fiber, placed brew.ChildOption, _ *testkit.Log) {
		slowToStop := func(f *brew.Fiber) error {
			f.Defer(func() { f.Sleep(2 * tick) })
			return testkit.Forever(f)
		}
		for _, result := range []error{nil, errA} {
			elapsed := stopwatch()
			testkit.Equal(t, f.Timeout(tick, func() error {
				f.Brew(slowToStop, brew.Daemon(), placed)
				return result
			}), result)
			testkit.Equal(t, elapsed(), 2*tick)

			testkit.Equal(t, canceledAfter(f, tick, func() error {
				return f.Scope(func() error {
					brew.NewGroup[int](f).Go(valued(slowToStop), brew.Daemon(), placed)
					return result
				})
			}), result)
		}
	})
}

func TestDaemonThatFailsIsNotSilent(t *testing.T) {
	runPlaced(t, func(t *testing.T, f *brew.Fiber, placed brew.ChildOption, log *testkit.Log) {
		testkit.Equal(t, f.Scope(func() error {
			f.Go(returnAfter(tick, errA), brew.Daemon(), placed)
			return testkit.Forever(f)
		}), errA)
		testkit.Equal(t, f.Scope(func() error {
			f.Brew(returnAfter(tick, errB), brew.Daemon(), placed)
			return returnAfter(2*tick, nil)(f)
		}), errB)
		log.Want(t, "failure B")
	})
}
