package brew_test

// The watchdog does not run on virtual time, so these tests use the real clock.
// None depends on how soon anything happens.

import (
	"context"
	"log/slog"
	"regexp"
	"runtime"
	"runtime/metrics"
	"strconv"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/brew/brew"
	"github.com/brew/brew/internal/testkit"
)

const stallLimit = 20 * time.Millisecond

// A stallLog lets a fiber hold its worker until a warning has been logged.
type stallLog struct {
	records chan string
	written atomic.Bool
}

func (l *stallLog) Write(record []byte) (int, error) {
	l.records <- string(record)
	l.written.Store(true)
	return len(record), nil
}

func (l *stallLog) run(t *testing.T, main func(*brew.Fiber) error) {
	t.Helper()
	l.records = make(chan string, 100)
	logger := slog.New(slog.NewTextHandler(l, nil))
	testkit.NoError(t, brew.Run(t.Context(), main, brew.WithLogger(logger), brew.WithStallWarning(stallLimit)))
	for range len(l.records) {
		t.Errorf("unexpected record: %s", <-l.records)
	}
}

// holdUntilWarned blocks its worker until the next record, and returns that.
func (l *stallLog) holdUntilWarned() string {
	select {
	case record := <-l.records:
		return record
	case <-time.After(time.Minute):
		return "no warning"
	}
}

func wantStallWarning(t *testing.T, record, fiber, source string) {
	t.Helper()
	found := regexp.MustCompile(`level=WARN .*Blocking.*Thread.* fiber=(\S+) at="?(.+?):(\d+)`).FindStringSubmatch(record)
	if found == nil {
		t.Errorf("got %s", record)
		return
	}
	testkit.Equal(t, found[1], fiber)
	line, _ := strconv.Atoi(found[3])
	wantSourceLine(t, found[2], line, source)
}

func TestStallWarningNamesTheHolderOnce(t *testing.T) {
	// Each makes other work due on the worker of the fiber that it is given.
	victims := map[string]func(*brew.Fiber){
		"a ready fiber": func(f *brew.Fiber) { f.Brew(testkit.Forever, brew.Daemon()) },
		"a timer": func(f *brew.Fiber) {
			f.Brew(func(f *brew.Fiber) error {
				for {
					f.Sleep(time.Millisecond)
				}
			}, brew.Daemon())
			f.Yield()
		},
		"a post": func(f *brew.Fiber) {
			gate := new(brew.Gate)
			f.Brew(func(f *brew.Fiber) error {
				gate.Wait(f)
				return nil
			})
			f.Yield()
			gate.Open()
		},
	}
	for name, keepWaiting := range victims {
		t.Run(name, func(t *testing.T) {
			var log stallLog
			log.run(t, func(f *brew.Fiber) error {
				for range 2 {
					f.Sleep(2 * stallLimit) // the watchdog goes to rest
					_, _ = f.Go(func(f *brew.Fiber) error {
						keepWaiting(f)
						wantStallWarning(t, log.holdUntilWarned(), "hog", "select {")
						time.Sleep(2 * stallLimit)
						return nil
					}, brew.Named("hog")).Join(f)
				}
				testkit.Equal(t, brew.Stats().Workers[0].Stalls, 2)
				return nil
			})
		})
	}
}

func spinUntilWarned(_ *brew.Fiber, log *stallLog) error {
	for !log.written.Load() {
	}
	return nil
}

func TestStallWarningNamesAComputation(t *testing.T) {
	if runtime.GOARCH == "wasm" {
		t.Skip("nothing preempts a computation")
	}
	var log stallLog
	log.run(t, func(f *brew.Fiber) error {
		f.Brew(brew.Bind(spinUntilWarned, &log))
		f.Yield()
		wantStallWarning(t, <-log.records, "brew_test.spinUntilWarned", "log.written.Load()")
		return nil
	})
}

func TestNoStallWarningWhenNobodyIsKeptWaiting(t *testing.T) {
	hold := func() error {
		time.Sleep(4 * stallLimit)
		return nil
	}
	// Each runs as a child, whose parent waits for it.
	children := map[string]func(*brew.Fiber) error{
		"idle":  brew.Bind(napFor, 4*stallLimit),
		"alone": func(*brew.Fiber) error { return hold() },
		"past its own Timeout": func(f *brew.Fiber) error {
			return f.Timeout(stallLimit, hold)
		},
		"after a timer was stopped": func(f *brew.Fiber) error {
			_ = f.Timeout(2*stallLimit, func() error {
				return f.Blocking(func(context.Context) error { time.Sleep(time.Millisecond); return nil })
			})
			return hold()
		},
		"while asked for its counters": func(*brew.Fiber) error {
			go brew.Stats()
			return hold()
		},
		"beside a distant timer": func(f *brew.Fiber) error {
			f.Brew(napForAnHour, brew.Daemon())
			f.Yield()
			return hold()
		},
		"a cancelled Thread": func(f *brew.Fiber) error {
			f.Go(func(*brew.Fiber) error { return hold() }, brew.Thread())
			_ = f.Timeout(stallLimit, func() error {
				f.Go(func(*brew.Fiber) error { return hold() }, brew.Thread())
				return nil
			})
			return nil
		},
	}
	for name, child := range children {
		t.Run(name, func(t *testing.T) {
			var log stallLog
			log.run(t, func(f *brew.Fiber) error {
				f.Brew(child)
				return nil
			})
		})
	}
}

// Each tick is a goroutine, so the runtime counts them.
func TestStallWatchdogRestsWhileItsWorkerIsIdle(t *testing.T) {
	created := func() uint64 {
		sample := []metrics.Sample{{Name: "/sched/goroutines-created:goroutines"}}
		metrics.Read(sample)
		return sample[0].Value.Uint64()
	}
	runtime.GC() // starts the collector's own
	testkit.NoError(t, brew.Run(t.Context(), func(f *brew.Fiber) error {
		before := created()
		f.Sleep(200 * time.Millisecond)
		if n := created() - before; n > 50 {
			t.Errorf("%d goroutines were started in the time of 200 ticks", n)
		}
		return nil
	}, brew.WithStallWarning(time.Millisecond)))
}

func TestNoStallWarningWhenOffOrOnVirtualTime(t *testing.T) {
	stall := func(t *testing.T, limit time.Duration) {
		var log testkit.Log
		testkit.NoError(t, brew.Run(t.Context(), func(f *brew.Fiber) error {
			f.Brew(testkit.Forever, brew.Daemon())
			time.Sleep(4 * stallLimit)
			return nil
		}, log.Option(), brew.WithStallWarning(limit)))
		log.Want(t)
	}
	stall(t, 0)
	synctest.Test(t, func(t *testing.T) { stall(t, stallLimit) })
}
