package tests

// These tests are about ordinary Go code that a cancel meets.

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/brew/brew"
	"github.com/brew/brew/inbox"
	. "github.com/brew/brew/internal/fixture"
	"github.com/brew/brew/internal/testkit"
)

func TestDeferThatDecidesByTheErrorNeverCommitsAfterACancel(t *testing.T) {
	waits := map[string]func(*brew.Fiber) error{
		"Blocking": func(f *brew.Fiber) error { return f.Blocking(FailWhenDone) },
		"a park":   testkit.Forever,
		"a child":  func(f *brew.Fiber) error { return f.Scope(func() error { f.Go(testkit.Forever); return nil }) },
	}
	around := map[string]func(f *brew.Fiber, fn func() error) error{
		"nothing": func(_ *brew.Fiber, fn func() error) error { return fn() },
		"Scope":   (*brew.Fiber).Scope,
		"Timeout": func(f *brew.Fiber, fn func() error) error { return f.Timeout(time.Hour, fn) },
	}
	for waitName, wait := range waits {
		for aroundName, around := range around {
			t.Run(waitName+", committing in "+aroundName, func(t *testing.T) {
				testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
					committed := false
					commit := func(ctx context.Context) error {
						committed = ctx.Err() == nil
						return ctx.Err()
					}
					testkit.Is(t, f.Timeout(Tick, func() (err error) {
						defer func() {
							if err == nil {
								err = around(f, func() error { return f.Blocking(commit) })
							}
						}()
						return wait(f)
					}), context.DeadlineExceeded)
					testkit.Equal(t, committed, false)
				})
			})
		}
	}
}

func TestDeferredBlockingErasesNoReturnedError(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		testkit.Is(t, WithCancelPending(f, func() error {
			defer f.Blocking(FailWhenDone) //nolint:errcheck // a rollback
			return ErrA
		}), ErrA)
	})
}

func TestCallInADeferThatACancelRunsStillCompletes(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		calls := inbox.NewCalls[int, int](1, inbox.DropNewest)
		defer calls.Close()
		f.Go(func(f *brew.Fiber) error { return calls.Serve(f, 1, SleepTicks) })
		got := 0
		_ = f.Timeout(Tick, func() error {
			defer func() { got, _ = calls.Do(f, 3) }()
			return testkit.Forever(f)
		})
		testkit.Equal(t, got, 30)
	})
}

func TestDeferredScopeThatIgnoresACancelErasesNoReturnedError(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		testkit.Is(t, WithCancelPending(f, func() error {
			defer f.Timeout(Tick, func() error { //nolint:errcheck // a rollback
				_ = f.Blocking(FailWhenDone)
				return nil
			})
			return ErrA
		}), ErrA)
	})
}

func TestSemaphoreAdmitsNoWorkAfterADeadline(t *testing.T) {
	for name, deadline := range deadlines {
		t.Run(name, func(t *testing.T) {
			testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
				slots, started := brew.NewSemaphore(99), 0
				testkit.Is(t, deadline(f, 5*Tick/2, func() error {
					for {
						slots.Acquire(f)
						started++
						time.Sleep(Tick) // holds the worker
					}
				}), context.DeadlineExceeded)
				testkit.Equal(t, started, 3)
			})
		})
	}
}

func TestSemaphoreAdmitsNoWorkAfterAFailure(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		slots, started := brew.NewSemaphore(3), 0
		testkit.Equal(t, f.Scope(func() error {
			for range 100 {
				f.Go(func(f *brew.Fiber) error {
					slots.Acquire(f)
					defer slots.Release()
					started++
					return ErrA
				})
			}
			return nil
		}), ErrA)
		testkit.Equal(t, started, 1)
	})
}

func TestDoublePanicEndsOnlyItsHandler(t *testing.T) {
	panicTwice := func(f *brew.Fiber) error {
		return f.Contained(func() error {
			f.Defer(func() { panic("second") })
			panic("first")
		})
	}
	inChild := func(opts ...brew.ChildOption) func(*brew.Fiber) error {
		return func(f *brew.Fiber) error {
			f.Brew(panicTwice, opts...)
			return testkit.Forever(f)
		}
	}
	for name, handle := range map[string]func(*brew.Fiber) error{
		"itself": panicTwice, "a child": inChild(), "a thread": inChild(brew.Thread()),
	} {
		t.Run(name, func(t *testing.T) {
			testkit.RunLogged(t, func(t *testing.T, f *brew.Fiber, log *testkit.Log) {
				calls := inbox.NewCalls[bool, int](2, inbox.DropNewest)
				defer calls.Close()
				f.Go(func(f *brew.Fiber) error {
					return calls.Serve(f, 2, func(f *brew.Fiber, faulty bool) (int, error) {
						if faulty {
							return 0, handle(f)
						}
						return SleepTicks(f, 1)
					})
				})
				innocent := calls.Call(t.Context(), false)
				_, err := calls.Do(f, true)
				testkit.Is(t, err, brew.ErrDoublePanic)
				v, _ := innocent.Wait(f)
				testkit.Equal(t, v, 10)
				records := log.Take()
				if len(records) != 1 || !strings.Contains(records[0], "first") || !strings.Contains(records[0], "second") {
					t.Errorf("want one record with both panics, got %q", records)
				}
			})
		})
	}
}

type requestID struct{}

// An idLog records the request ID in the context of each record.
type idLog struct {
	slog.Handler
	mu  sync.Mutex
	ids []any
}

func (l *idLog) Enabled(_ context.Context, level slog.Level) bool { return level > slog.LevelDebug }

func (l *idLog) Handle(ctx context.Context, _ slog.Record) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.ids = append(l.ids, ctx.Value(requestID{}))
	return ctx.Err()
}

func TestLogRecordsCarryTheValuesOfTheFibersContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		log := new(idLog)
		withID := func(id int) context.Context { return context.WithValue(t.Context(), requestID{}, id) }
		failIn := func(f *brew.Fiber, opts ...brew.ChildOption) {
			f.Brew(ReturnAfter(0, errors.New("lost")), opts...)
			f.Sleep(Tick)
		}
		_ = brew.Run(withID(1), func(f *brew.Fiber) error {
			failIn(f)
			_ = f.WithContext(withID(2), func() error {
				failIn(f, brew.Thread())
				return nil
			})
			f.Brew(func(f *brew.Fiber) error { return f.WithContext(withID(4), func() error { return ErrA }) })
			f.Yield()
			calls := inbox.NewCalls[int, int](1, inbox.DropNewest)
			calls.Call(withID(3), 0)
			calls.Close()
			return calls.Serve(f, 1, func(*brew.Fiber, int) (int, error) { panic("boom") })
		}, brew.WithLogger(slog.New(log)))
		testkit.EqualSlices(t, log.ids, []any{1, 2, 4, 3})
	})
}
