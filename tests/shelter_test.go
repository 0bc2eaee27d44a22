package tests

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/brew/brew"
	. "github.com/brew/brew/internal/fixture"
	"github.com/brew/brew/internal/testkit"
)

// shelters run fn where no outer cancel may interrupt it.
var shelters = map[string]func(f *brew.Fiber, fn func()){
	"Shield": func(f *brew.Fiber, fn func()) {
		_ = f.Shield(func() error {
			fn()
			return nil
		})
	},
	"Defer": func(f *brew.Fiber, fn func()) {
		_ = f.Scope(func() error {
			f.Defer(fn)
			return nil
		})
	},
	"Defer under a cancel": func(f *brew.Fiber, fn func()) {
		f.Defer(fn)
		_ = testkit.Forever(f)
	},
	"defer under a cancel": func(f *brew.Fiber, fn func()) {
		defer fn()
		_ = testkit.Forever(f)
	},
	"defer under a cancel from a nested scope": func(f *brew.Fiber, fn func()) {
		defer fn()
		_ = f.Scope(func() error { return testkit.Forever(f) })
	},
	"defer under a panic": func(f *brew.Fiber, fn func()) {
		testkit.Recovered(func() {
			defer fn()
			panic("boom")
		})
	},
}

func TestShelteredParkIsNotInterruptedAndTheCancelStaysPending(t *testing.T) {
	for name, shelter := range shelters {
		t.Run(name, func(t *testing.T) {
			RunPlaced(t, func(t *testing.T, f *brew.Fiber, placed brew.ChildOption, _ *testkit.Log) {
				var trace testkit.Trace
				err := CanceledAfter(f, Tick, func() error {
					shelter(f, func() {
						f.Sleep(2 * Tick)
						f.Yield()
						for range 2 * ReadyBudget {
							f.Sleep(0)
						}
						testkit.NoError(t, f.Scope(func() error {
							f.Brew(Traced(&trace, "child", Tick), placed)
							return nil
						}))
						testkit.NoError(t, f.Blocking(func(context.Context) error { return nil }))
						trace.Add("finished")
					})
					return testkit.Forever(f)
				})
				testkit.Is(t, err, brew.ErrCanceled, ErrWhy)
				trace.Want(t, "child done", "finished")
			})
		})
	}
}

func TestTimeoutWorksInAShelter(t *testing.T) {
	for name, shelter := range shelters {
		t.Run(name, func(t *testing.T) {
			testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
				finished := false
				err := CanceledAfter(f, Tick, func() error {
					shelter(f, func() {
						for range 2 { // the outer cancel comes during the first, or before both
							elapsed := Stopwatch()
							testkit.Equal(t, f.Timeout(2*Tick, func() error {
								return f.Scope(func() error { return testkit.Forever(f) })
							}), context.DeadlineExceeded)
							testkit.Equal(t, elapsed(), 2*Tick)
						}
						finished = true
					})
					return testkit.Forever(f)
				})
				testkit.Is(t, err, brew.ErrCanceled, ErrWhy)
				testkit.Equal(t, finished, true)
			})
		})
	}
}

func TestShelteredBlockingReturnsItsResult(t *testing.T) {
	for name, shelter := range shelters {
		var want error
		if strings.HasPrefix(name, "defer") {
			want = context.Canceled // a Go defer shelters the wait, but not the context
		}
		t.Run(name, func(t *testing.T) {
			testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
				result := ErrA
				_ = CanceledAfter(f, Tick, func() error {
					shelter(f, func() {
						result = f.Blocking(func(ctx context.Context) error {
							time.Sleep(2 * Tick)
							return ctx.Err()
						})
					})
					return nil
				})
				testkit.Is(t, result, want)
			})
		})
	}
}

func TestShelteredWaiterKeepsItsPlaceInLine(t *testing.T) {
	for _, name := range []string{"Shield", "Defer", "defer under a panic"} {
		t.Run(name, func(t *testing.T) {
			testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
				ch := brew.NewChan[int](0)
				var first, second int
				sheltered := f.Go(func(f *brew.Fiber) error {
					shelters[name](f, func() { first, _ = ch.Recv(f) })
					return nil
				})
				f.Go(func(f *brew.Fiber) error {
					second, _ = ch.Recv(f)
					return nil
				})
				testkit.Settle(f)
				sheltered.Cancel()
				testkit.Settle(f)
				ch.Send(f, 1)
				ch.Send(f, 2)
				testkit.Settle(f)
				testkit.EqualSlices(t, []int{first, second}, []int{1, 2})
			})
		})
	}
}

func TestGoDeferOnAnOrdinaryReturnCanBeInterrupted(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		elapsed := Stopwatch()
		testkit.Is(t, CanceledAfter(f, Tick, func() error {
			defer f.Sleep(time.Hour)
			return nil
		}), brew.ErrCanceled)
		testkit.Equal(t, elapsed(), Tick)
	})
}

func TestCancelerOfAShieldCancelsIt(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		testkit.Is(t, f.Shield(func() error { return AbruptExits["cancel"](f) }), brew.ErrCanceled, ErrWhy)
	})
}
