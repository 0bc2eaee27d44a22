package brewkit_test

import (
	"context"
	"math"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/time/rate"

	"github.com/brew/brew"
	"github.com/brew/brew/brewkit"
	"github.com/brew/brew/internal/testkit"
)

func TestThrottleKeepsTheRate(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		l := rate.NewLimiter(1, 2)
		takes(t, 0, func() { testkit.NoError(t, brewkit.Throttle(f, l, 2)) })
		takes(t, 0, func() { testkit.NoError(t, brewkit.Throttle(f, l, 0)) })
		takes(t, 2*time.Second, func() { testkit.NoError(t, brewkit.Throttle(f, l, 2)) })
		inCleanup(f, func() { testkit.NoError(t, brewkit.Throttle(f, l, 1)) })

		unlimited := rate.NewLimiter(rate.Inf, 0)
		letsOthersRun(t, f, func() { testkit.NoError(t, brewkit.Throttle(f, unlimited, 5)) })
	})
}

func TestThrottleRefusesWhatCanNeverCome(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		spent := rate.NewLimiter(0, 1)
		spent.Allow()
		for _, l := range []*rate.Limiter{rate.NewLimiter(1, 0), spent, new(rate.Limiter)} {
			if err := brewkit.Throttle(f, l, 1); err == nil || !strings.Contains(err.Error(), "never") {
				t.Errorf("got %v", err)
			}
			testkit.Equal(t, l.Tokens(), 0)
		}
	})
}

func TestThrottleTakesNothingIfCancelled(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		l := rate.NewLimiter(1, 1)
		canceled(t, f, func() { _ = brewkit.Throttle(f, l, 1) })
		testkit.Equal(t, l.Allow(), true)

		_ = f.Scope(func() error {
			for range 10 {
				f.Go(func(f *brew.Fiber) error { return brewkit.Throttle(f, l, 1) })
			}
			f.Yield()
			testkit.Equal(t, l.Tokens(), -10)
			return errFirst
		})
		testkit.Equal(t, l.Tokens(), 0)
	})
}

// Ten times as many callers come as the limiter allows, each with a timeout.
func TestThrottleKeepsItsRateUnderOverload(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		l := rate.NewLimiter(10, 1)
		admitted := 0
		testkit.NoError(t, f.Scope(func() error {
			for range 1000 {
				f.Sleep(10 * ms)
				f.Go(func(f *brew.Fiber) error {
					if err := f.Timeout(time.Second, func() error { return brewkit.Throttle(f, l, 1) }); err != nil {
						testkit.Is(t, err, context.DeadlineExceeded)
					} else {
						admitted++
					}
					return nil
				})
			}
			return nil
		}))
		if admitted < 100 || admitted > 111 {
			t.Errorf("%d were admitted in 11 s, at 10 a second", admitted)
		}
	})
}

func TestThrottleExplored(t *testing.T) {
	explore(t, func(f *brew.Fiber) error {
		began := time.Now()
		l := rate.NewLimiter(1, 1)
		var admitted atomic.Int64
		f.Defer(func() {
			// A token stays taken only if a later caller has reserved behind it.
			lost := 1 + time.Since(began).Seconds() - float64(admitted.Load()) - l.Tokens()
			must(f, math.Round(lost) <= 1, "%v tokens are lost", lost)
		})
		for _, placed := range []brew.ChildOption{{}, {}, brew.Thread()} {
			f.Go(func(f *brew.Fiber) error {
				err := brewkit.Throttle(f, l, 1)
				n := admitted.Add(1)
				must(f, time.Since(began) >= time.Duration(n-1)*time.Second, "caller %d came early", n)
				return err
			}, placed)
		}
		return nil
	})
}
