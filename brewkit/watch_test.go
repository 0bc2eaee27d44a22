package brewkit_test

import (
	"runtime"
	"testing"
	"time"
	"weak"

	"github.com/brew/brew"
	"github.com/brew/brew/brewkit"
	"github.com/brew/brew/internal/testkit"
)

func atLeast(n int) func(int) bool { return func(v int) bool { return v >= n } }

type waitFunc = func(*brew.Fiber, *brewkit.Watch[int], func(int) bool) int

// eachWait runs test with Wait, and with When.
func eachWait(t *testing.T, test func(*testing.T, *brew.Fiber, waitFunc)) {
	for name, wait := range map[string]waitFunc{
		"Wait": func(f *brew.Fiber, w *brewkit.Watch[int], cond func(int) bool) int { return w.Wait(f, cond) },
		"When": func(f *brew.Fiber, w *brewkit.Watch[int], cond func(int) bool) int { return w.When(cond).Sync(f) },
	} {
		t.Run(name, func(t *testing.T) {
			testkit.Run(t, func(t *testing.T, f *brew.Fiber) { test(t, f, wait) })
		})
	}
}

func TestWatchSeesAValueThatIsReplacedAtOnce(t *testing.T) {
	eachWait(t, func(t *testing.T, f *brew.Fiber, wait waitFunc) {
		var w brewkit.Watch[int]
		letsOthersRun(t, f, func() { testkit.Equal(t, wait(f, &w, atLeast(0)), 0) })
		go func() {
			time.Sleep(ms)
			for _, v := range []int{1, 5, 6, 2} {
				w.Set(v)
			}
		}()
		testkit.Equal(t, wait(f, &w, atLeast(5)), 5)
		testkit.Settle(f)
		testkit.Equal(t, w.Get(), 2)
	})
}

func TestWatchGivesThePanicOfAConditionToItsWaiter(t *testing.T) {
	eachWait(t, func(t *testing.T, f *brew.Fiber, wait waitFunc) {
		w := brewkit.NewWatch(0)
		f.Go(func(*brew.Fiber) error {
			w.Set(1)
			return nil
		})
		faulty := func(v int) bool {
			if v == 1 && w.Get() == 1 {
				panic("bug")
			}
			return false
		}
		for range 2 { // after a wait, and at once
			testkit.Equal(t, testkit.Recovered(func() { wait(f, w, faulty) }), "bug")
		}
		w.Set(2)
		testkit.Equal(t, wait(f, w, atLeast(2)), 2)
	})
}

func TestWatchEventIsReusable(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		w := brewkit.NewWatch(0)
		high := w.When(atLeast(5))
		for _, v := range []int{1, 7, 2, 9} {
			w.Set(v)
			got, ok := high.Poll()
			testkit.Equal(t, ok && got == v, v >= 5)
		}
		w.Set(0)
		time.AfterFunc(ms, func() { w.Set(8) })
		got, err := brew.Blocking(f, high.SyncContext)
		testkit.NoError(t, err)
		testkit.Equal(t, got, 8)
	})
}

func TestWatchForgetsSyncsThatHaveLeft(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		w := brewkit.NewWatch(0)
		for _, leave := range []func(brew.Event[int]){
			func(e brew.Event[int]) { e.Poll() },
			func(e brew.Event[int]) { f.Select(e.Into(nil), brew.After(ms).Into(nil)) },
			func(e brew.Event[int]) { _, _ = brew.Timeout(f, ms, func() (int, error) { return e.Sync(f), nil }) },
		} {
			captured := new([64]int)
			kept := weak.Make(captured)
			leave(w.When(func(v int) bool { return v > captured[0] }))
			for range 10 {
				leave(w.When(atLeast(1)))
			}
			runtime.GC()
			testkit.Equal(t, kept.Value(), nil)
		}
		runtime.KeepAlive(w)
	})
}

func TestWatchExplored(t *testing.T) {
	explore(t, func(f *brew.Fiber) error {
		var w brewkit.Watch[int]
		f.Go(func(f *brew.Fiber) error {
			for last := 0; last < 3; {
				v := w.Wait(f, func(v int) bool { return v != last })
				must(f, v > last, "%d came after %d", v, last)
				last = v
			}
			return nil
		}, brew.Thread())
		f.Go(func(f *brew.Fiber) error {
			v := 0
			for v == 0 {
				f.Select(w.When(atLeast(2)).Into(&v), brew.After(ms).Into(nil))
			}
			must(f, v >= 2, "got %d", v)
			return nil
		}, brew.Thread())
		for v := range 4 {
			w.Set(v)
			f.Sleep(ms)
		}
		return nil
	})
}
