package brewkit_test

import (
	"context"
	"sync/atomic"
	"testing"
	"time"

	"github.com/brew/brew"
	"github.com/brew/brew/brewkit"
	"github.com/brew/brew/internal/testkit"
)

type lockCall = func(*brew.Fiber, func(*int))

// hold starts a child that keeps a lock for d, and checks when it gets it.
func hold(t *testing.T, f *brew.Fiber, lock lockCall, d, wantAfter time.Duration, opts ...brew.ChildOption) *brew.Child[struct{}] {
	t.Helper()
	began := time.Now()
	child := f.Go(func(f *brew.Fiber) error {
		lock(f, func(*int) {
			testkit.Equal(t, time.Since(began).Round(ms), wantAfter)
			f.Sleep(d)
		})
		return nil
	}, opts...)
	testkit.Settle(f)
	return child
}

func TestRWMutexServesInOrder(t *testing.T) {
	testkit.EachPlacement(t, func(t *testing.T, placed brew.ChildOption) {
		testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
			var m brewkit.RWMutex[int]
			hold(t, f, m.Read, 10*ms, 0, placed)
			hold(t, f, m.Read, 20*ms, 0, placed)
			hold(t, f, m.Write, 10*ms, 20*ms, placed)
			hold(t, f, m.Read, 10*ms, 30*ms, placed)
			hold(t, f, m.Read, 10*ms, 30*ms, placed)
			hold(t, f, m.Write, 10*ms, 40*ms, placed)
			hold(t, f, m.Write, 10*ms, 50*ms, placed)
			hold(t, f, m.Read, 10*ms, 60*ms, placed)
		})
	})
}

func TestRWMutexLetsReadersInWhenAWaitingWriterIsCancelled(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		var m brewkit.RWMutex[int]
		hold(t, f, m.Read, 50*ms, 0)
		writer := hold(t, f, m.Write, 0, -1)
		hold(t, f, m.Read, 10*ms, 5*ms)
		hold(t, f, m.Write, 0, 50*ms)
		f.Sleep(5 * ms)
		writer.Cancel()
	})
}

func TestRWMutexIsPoisonedOnlyByAPanicInWrite(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		m := brewkit.NewRWMutex(7)
		testkit.Equal(t, testkit.Recovered(func() { m.Read(f, func(*int) { panic("bug") }) }), "bug")
		testkit.Is(t, f.Timeout(ms, func() error {
			m.Write(f, func(*int) { f.Sleep(time.Hour) })
			return nil
		}), context.DeadlineExceeded)
		m.Read(f, func(v *int) { testkit.Equal(t, *v, 7) })

		wantPoisoned := func(f *brew.Fiber, lock lockCall) error {
			testkit.Panics(t, brew.ErrPoisoned, func() { lock(f, func(*int) {}) })
			return nil
		}
		f.Go(brew.Bind(wantPoisoned, m.Read))
		f.Go(brew.Bind(wantPoisoned, m.Write))
		testkit.IsPanic(t, f.Contained(func() error {
			m.Write(f, func(*int) {
				f.Sleep(ms)
				panic("bug")
			})
			return nil
		}), "bug")
		for range 2 {
			_ = wantPoisoned(f, m.Read)
			_ = wantPoisoned(f, m.Write)
		}
	})
}

func TestRWMutexNeverWaitsForItsOwnFiber(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		var m brewkit.RWMutex[int]
		nothing := func(*int) {}
		m.Read(f, func(*int) {
			hold(t, f, m.Write, 0, 5*ms)
			m.Read(f, nothing)
			testkit.Misuse(t, "RWMutex.Write", func() { m.Write(f, nothing) })
			f.Sleep(5 * ms)
		})
		m.Write(f, func(*int) {
			testkit.Misuse(t, "RWMutex.Read", func() { m.Read(f, nothing) })
			testkit.Misuse(t, "RWMutex.Write", func() { m.Write(f, nothing) })
		})
		letsOthersRun(t, f, func() { m.Read(f, nothing) })
		letsOthersRun(t, f, func() { m.Write(f, nothing) })
	})
}

func TestRWMutexExplored(t *testing.T) {
	explore(t, func(f *brew.Fiber) error {
		var m brewkit.RWMutex[int]
		var readers, writers, writes atomic.Int32
		f.Defer(func() {
			m.Write(f, func(v *int) { must(f, *v == int(writes.Load()), "a write was lost") })
			m.Read(f, func(*int) {})
		})
		read := func(f *brew.Fiber) {
			m.Read(f, func(*int) {
				readers.Add(1)
				defer readers.Add(-1)
				f.Sleep(ms)
				must(f, writers.Load() == 0, "a reader is beside a writer")
			})
		}
		write := func(f *brew.Fiber) {
			m.Write(f, func(v *int) {
				must(f, writers.Add(1) == 1 && readers.Load() == 0, "a writer is not alone")
				defer writers.Add(-1)
				old := *v
				f.Sleep(ms)
				*v = old + 1
				writes.Add(1)
			})
		}
		for i, placed := range []brew.ChildOption{{}, brew.Thread(), {}, brew.Thread()} {
			f.Go(func(f *brew.Fiber) error {
				read(f)
				_ = f.Timeout(time.Duration(2*i+1)*ms, func() error {
					write(f)
					return nil
				})
				read(f)
				return nil
			}, placed)
		}
		return nil
	})
}
