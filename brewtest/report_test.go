package brewtest_test

import (
	"errors"
	"fmt"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/brew/brew"
	"github.com/brew/brew/brewtest"
	"github.com/brew/brew/internal/testkit"
)

// startCrowd starts n fibers that wait until they are cancelled.
func startCrowd(f *brew.Fiber, n int) {
	for i := range n {
		f.Brew(testkit.Forever, brew.Named(fmt.Sprint("idle-", i)), brew.Daemon())
	}
}

// failsInACrowd has one fiber fail, and then tears down many more than a trace keeps.
func failsInACrowd(f *brew.Fiber) error {
	startCrowd(f, 600)
	f.Go(brew.Bind(failAfter, 9*ms), brew.Named("culprit"))
	return nil
}

// failsLongAfterARace has ann and bob race at 3 s, amid fibers that are always busy.
// The audit notices at 7 s.
func failsLongAfterARace(f *brew.Fiber) error {
	work := brew.NewChan[int](0)
	for i := range 36 {
		f.Brew(func(f *brew.Fiber) error {
			for range work.All(f) {
				f.Yield()
			}
			return nil
		}, brew.Named(fmt.Sprint("clerk-", i)), brew.Daemon())
	}
	f.Brew(func(f *brew.Fiber) error {
		for f.Sleep(3*time.Second + 5*ms); ; f.Sleep(time.Second) {
			for i := range 100 {
				work.Send(f, i)
			}
		}
	}, brew.Named("feeder"), brew.Daemon())
	seats := 1
	customer := func(f *brew.Fiber, arrival time.Duration) error {
		f.Sleep(arrival)
		if seats > 0 {
			f.Sleep(9 * ms)
			seats--
		}
		return nil
	}
	f.Go(brew.Bind(customer, 3*time.Second), brew.Named("ann"))
	f.Go(brew.Bind(customer, 3*time.Second+10*ms), brew.Named("bob"))
	f.Go(func(f *brew.Fiber) error {
		f.Sleep(7 * time.Second)
		if seats < 0 {
			return errors.New("oversold")
		}
		return nil
	}, brew.Named("audit"))
	return nil
}

// deadlocksInACrowd has two fibers take two locks in opposite orders.
func deadlocksInACrowd(f *brew.Fiber) error {
	startCrowd(f, 600)
	var a, b brew.Mutex[int]
	takeBoth := func(first, second *brew.Mutex[int]) func(*brew.Fiber) error {
		return func(f *brew.Fiber) error {
			first.With(f, func(*int) {
				f.Sleep(ms)
				second.With(f, func(*int) {})
			})
			return nil
		}
	}
	f.Go(takeBoth(&a, &b), brew.Named("save"))
	f.Go(takeBoth(&b, &a), brew.Named("backup"))
	return nil
}

func TestReportShowsTheFailureAndNotTheTeardown(t *testing.T) {
	for name, test := range map[string]struct {
		main  func(*brew.Fiber) error
		fiber string
	}{
		"in a child": {failsInACrowd, "culprit"},
		"in the parent of the crowd": {func(f *brew.Fiber) error {
			startCrowd(f, 600)
			return failAfter(f, 9*ms)
		}, "main"},
		"by a panic": {func(f *brew.Fiber) error {
			startCrowd(f, 600)
			f.Go(func(f *brew.Fiber) error { panic(failAfter(f, 9*ms)) }, brew.Named("culprit"))
			return testkit.Forever(f)
		}, "culprit"},
		"the first of several": {func(f *brew.Fiber) error {
			startCrowd(f, 600)
			f.Brew(brew.Bind(failAfter, 9*ms), brew.Named("culprit"))
			f.Brew(func(f *brew.Fiber) error {
				f.Sleep(time.Second)
				return errors.New("as well")
			})
			return nil
		}, "culprit"},
		"by Goexit": {func(f *brew.Fiber) error {
			f.Go(func(f *brew.Fiber) error {
				startCrowd(f, 600)
				f.Sleep(9 * ms)
				runtime.Goexit()
				return nil
			}, brew.Named("culprit"))
			return nil
		}, "culprit"},
		"passed on, after others that were dealt with": {func(f *brew.Fiber) error {
			startCrowd(f, 600)
			_, _ = brew.Start(f, valueOf(brew.Bind(failAfter, ms)), brew.Named("forgiven")).Join(f)
			_, err := brew.Start(f, valueOf(func(f *brew.Fiber) error {
				_, err := brew.Start(f, valueOf(brew.Bind(failAfter, 8*ms)), brew.Named("culprit")).Join(f)
				return fmt.Errorf("passed on: %w", err)
			}), brew.Named("messenger")).Join(f)
			return err
		}, "culprit"},
		"before cleanups that fail too": {func(f *brew.Fiber) error {
			startCrowd(f, 600)
			f.Go(func(f *brew.Fiber) error {
				f.Finally(func(error) error { return errors.New("cannot close") })
				return testkit.Forever(f)
			}, brew.Named("victim"))
			f.Go(brew.Bind(failAfter, 9*ms), brew.Named("culprit"))
			return testkit.Forever(f)
		}, "culprit"},
	} {
		t.Run(name, func(t *testing.T) {
			report := mustFind(t, test.main).Trace
			mentions(t, report, "\n"+test.fiber+" failed at 9 ms.\n", "events left out")
			matches(t, report, `9 ms +`+test.fiber+` +resumes\n`)
			matches(t, report, test.fiber+` +(fails: |calls runtime.Goexit)`)
			if strings.Contains(report, "ends, cancelled") || strings.Count(report, "\n") > 45 {
				t.Errorf("the report is long, or shows teardown:\n%s", report)
			}
		})
	}
}

func failAfter(f *brew.Fiber, d time.Duration) error {
	f.Sleep(d)
	return errLate
}

func valueOf(fn func(*brew.Fiber) error) func(*brew.Fiber) (int, error) {
	return func(f *brew.Fiber) (int, error) { return 0, fn(f) }
}

func TestReportOfAFailedTestShowsTheStepsBeforeTheTeardown(t *testing.T) {
	if inChild() {
		brewtest.Run(t, func(f *brew.Fiber) error {
			startCrowd(f, 600)
			f.Sleep(9 * ms)
			t.Error("wrong")
			return nil
		})
		return
	}
	output, _ := runChild(t)
	matches(t, output, `9 ms +main +resumes\n`)
}

func TestDeadlockBeginsWithItsCycle(t *testing.T) {
	found := mustFind(t, deadlocksInACrowd)
	matches(t, found.Trace, `^brewtest: deadlock.*
cycle: backup -> save -> backup
  backup waits in Mutex.With at report_test.go:\d+, held by save
  save waits in Mutex.With at report_test.go:\d+, held by backup
other fibers:
  main waits in scope exit`)
	mentions(t, found.Trace, "\nbackup closed the cycle at 1 ms.\n")
}

func TestDeadlockWithoutACycleListsTheOddFiberBeforeTheCrowd(t *testing.T) {
	found := mustFind(t, func(f *brew.Fiber) error {
		startCrowd(f, 100)
		f.Go(func(f *brew.Fiber) error {
			brew.NewChan[int](0).Send(f, 1)
			return nil
		}, brew.Named("stranded"))
		return nil
	})
	matches(t, found.Err.Error(), `^.*\n  main waits .*\n  stranded waits in Chan.Send`)
}

func TestReportKeepsANameToOneLine(t *testing.T) {
	report := mustFind(t, func(f *brew.Fiber) error {
		f.Go(failsWhenLate, brew.Named("two\nlines\t\x1b[2J"))
		return nil
	}).Trace
	if strings.Contains(report, "two\n") || strings.ContainsAny(report, "\t\x1b") {
		t.Errorf("got %q", report)
	}
}
