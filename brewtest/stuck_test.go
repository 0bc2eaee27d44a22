package brewtest_test

// A search ends, and says why, whatever the program does.

import (
	"context"
	"errors"
	"net"
	"os"
	"sync"
	"testing"
	"time"

	"github.com/brew/brew"
	"github.com/brew/brew/brewtest"
	"github.com/brew/brew/internal/testkit"
)

// Each case takes ten real seconds, and leaves goroutines behind. So they run at once,
// in a process of their own.
func TestStoppedClockFailsTheSchedule(t *testing.T) {
	t.Parallel()
	if !inChild() {
		output, _ := runChild(t)
		mentions(t, output, "the virtual clock has stopped", "1. main's 9 ms sleep at ", "Replay it with")
		matches(t, output, `in IO wait at stuck_test.go:\d+, calling net.\(\*TCPListener\).Accept`)
		matches(t, output, `in sync.Mutex.Lock at stuck_test.go:\d+, calling sync.\(\*Mutex\).Lock`)
		matches(t, output, `in chan receive at stuck_test.go:\d+\n`)
		return
	}
	outside := make(chan bool)
	lateToken := mustFind(t, failsWhenLate).Token
	var searches sync.WaitGroup
	searches.Go(func() {
		brewtest.Explore(t, func(f *brew.Fiber) error {
			return f.Blocking(func(context.Context) error {
				_, err := must(net.Listen("tcp", "127.0.0.1:0")).Accept()
				return err
			})
		})
	})
	searches.Go(func() {
		brewtest.Explore(t, func(f *brew.Fiber) error {
			var mu sync.Mutex
			for range 2 {
				start(f, func(f *brew.Fiber) {
					mu.Lock()
					defer mu.Unlock()
					f.Sleep(ms)
				})
			}
			return nil
		})
	})
	searches.Go(func() {
		brewtest.Explore(t, func(f *brew.Fiber) error {
			if overslept(f) {
				<-outside
			}
			return nil
		}, brewtest.Replay(lateToken))
	})
	searches.Wait()
}

// besideATicker runs main, while a daemon keeps the clock going.
func besideATicker(main func(*brew.Fiber) error) func(*brew.Fiber) error {
	return func(f *brew.Fiber) error {
		f.Go(ticksForEver, brew.Daemon())
		return main(f)
	}
}

// deadlocked has a fiber wait for a child that needs its lock.
func deadlocked(f *brew.Fiber, opts ...brew.ChildOption) (err error) {
	lock := brew.NewMutex(0)
	lock.With(f, func(*int) {
		_, err = brew.Start(f, func(f *brew.Fiber) (int, error) { return read(f, lock), nil }, opts...).Join(f)
	})
	return err
}

func TestCycleIsADeadlockBesideATicker(t *testing.T) {
	testkit.EachPlacement(t, func(t *testing.T, placed brew.ChildOption) {
		main := besideATicker(func(f *brew.Fiber) error {
			if overslept(f) {
				return deadlocked(f, placed, brew.Named("helper"))
			}
			return nil
		})
		for _, limit := range []int{500, 1_000_000} {
			found := mustFind(t, main, brewtest.MaxSteps(limit))
			testkit.Is(t, found.Err, brewtest.ErrDeadlock)
			mentions(t, found.Trace, "cycle: main -> helper -> main", "1 departure")
			testkit.Equal(t, mustFind(t, main, brewtest.Replay(found.Token)).Trace, found.Trace)
		}
	})
}

func TestCycleThatWillBeBrokenIsNoDeadlock(t *testing.T) {
	brewtest.Run(t, besideATicker(func(f *brew.Fiber) error {
		want(f, f.Timeout(3*time.Hour, func() error { return deadlocked(f) }), context.DeadlineExceeded)

		// One member of the group is in a cycle with its parent, and the other frees it.
		lock, group := brew.NewMutex(0), brew.NewGroup[int](f)
		lock.With(f, func(*int) {
			group.Go(func(f *brew.Fiber) (int, error) { return read(f, lock), nil })
			group.Go(func(f *brew.Fiber) (int, error) {
				f.Sleep(3 * time.Hour)
				return 0, nil
			})
			group.Next(f)
		})
		return nil
	}))
}

// mostlyLate fails only with more departures than a token could list.
func mostlyLate(f *brew.Fiber) error {
	const sleeps = 80
	late := 0
	for range sleeps {
		if overslept(f) {
			late++
		}
	}
	if late > sleeps/2 {
		return errors.New("mostly late")
	}
	return nil
}

func TestTokenStaysShortHoweverManyDepartures(t *testing.T) {
	wantShortToken(t, mostlyLate)
}

func wantShortToken(t *testing.T, main func(*brew.Fiber) error) {
	t.Helper()
	found := mustFind(t, main)
	if len(found.Token) >= 200 {
		t.Errorf("the token has %d characters", len(found.Token))
	}
	testkit.Equal(t, mustFind(t, main, brewtest.Replay(found.Token)).Trace, found.Trace)
}

func TestTokenStaysShortHoweverManyWakeUps(t *testing.T) {
	wantShortToken(t, func(f *brew.Fiber) error {
		gates := waiters(f, func(string) {}, make([]string, 100)...)
		f.Sleep(time.Second)
		go func() {
			for i := range gates {
				gates[len(gates)-1-i].Open()
			}
		}()
		gates[0].Wait(f)
		return errLate
	})
}

func TestReportWarnsWhenGoroutinesRace(t *testing.T) {
	runs := 0
	found := mustFind(t, func(f *brew.Fiber) error {
		// This stands for the winner of a race, which would make the test flaky.
		if must(brew.Blocking(f, func(context.Context) (bool, error) { runs++; return runs%4 == 0, nil })) {
			f.Yield()
		}
		return errLate
	})
	mentions(t, found.Trace, "a replay cannot be exact: 5 of 20 replays diverged")
}

// The manual quotes this message, and says what to do about it.
func TestGoChannelSharedBetweenSchedulesEndsTheProcess(t *testing.T) {
	if inChild() {
		shared := sync.OnceValue(func() chan int { return make(chan int, 10) })
		brewtest.Explore(t, func(*brew.Fiber) error {
			shared() <- 1
			return nil
		}, brewtest.Schedules(2))
		return
	}
	output, _ := childCommand(t, testBinary, "-test.run=^"+t.Name()+"$").CombinedOutput()
	const message = "fatal error: send on synctest channel from outside bubble"
	mentions(t, string(output), message)
	mentions(t, string(must(os.ReadFile("../docs/testing.md"))), message)
}
