package brewkit_test

import (
	"errors"
	"testing"
	"time"

	"github.com/brew/brew"
	"github.com/brew/brew/brewkit"
	"github.com/brew/brew/internal/testkit"
)

func TestHedgeStartsEachInItsTime(t *testing.T) {
	type replica struct {
		takes time.Duration
		err   error
	}
	slow := replica{takes: time.Hour}
	for name, test := range map[string]struct {
		delay    time.Duration
		replicas []replica
		starts   []time.Duration
		winner   int
	}{
		"quick":         {10, []replica{{9, nil}, slow}, []time.Duration{0}, 0},
		"slow":          {10, []replica{slow, slow, {1, nil}, slow}, []time.Duration{0, 10, 20}, 2},
		"first wins":    {10, []replica{{15, nil}, slow, slow}, []time.Duration{0, 10}, 0},
		"fails":         {10, []replica{{3, errFirst}, slow, {1, nil}}, []time.Duration{0, 3, 13}, 2},
		"older fails":   {10, []replica{{12, errFirst}, slow, {1, nil}, slow}, []time.Duration{0, 10, 12}, 2},
		"two fail":      {10, []replica{{12, errFirst}, {2, errFirst}, slow, {1, nil}}, []time.Duration{0, 10, 12, 12}, 3},
		"no delay":      {0, []replica{slow, slow, {1, nil}}, []time.Duration{0, 0, 0}, 2},
		"negative":      {-1, []replica{slow, {1, nil}}, []time.Duration{0, 0}, 1},
		"wins at once":  {0, []replica{{0, nil}, slow}, []time.Duration{0}, 0},
		"only on error": {1<<63 - 1, []replica{{50, errFirst}, {1, nil}}, []time.Duration{0, 50}, 1},
	} {
		t.Run(name, func(t *testing.T) {
			testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
				began := time.Now()
				var starts []time.Duration
				var fns []func(*brew.Fiber) (int, error)
				for i, r := range test.replicas {
					fns = append(fns, func(f *brew.Fiber) (int, error) {
						starts = append(starts, time.Since(began))
						f.Sleep(r.takes)
						return i, r.err
					})
				}
				winner, err := brewkit.Hedge(f, test.delay, nil, fns...)
				testkit.NoError(t, err)
				testkit.Equal(t, winner, test.winner)
				testkit.EqualSlices(t, starts, test.starts)
			})
		})
	}
}

func TestHedgeFailures(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		childFails := func(f *brew.Fiber) (int, error) {
			f.Go(func(*brew.Fiber) error { return errFirst })
			return 1, nil
		}
		cancelsItself := func(f *brew.Fiber) (int, error) {
			f.Canceler()(nil)
			return 0, testkit.Forever(f)
		}
		fails := func(*brew.Fiber) (int, error) { return 0, errSecond }
		takes(t, 0, func() {
			_, err := brewkit.Hedge(f, time.Hour, nil, childFails, cancelsItself, fails)
			testkit.Is(t, err, errFirst, errSecond)
		})
	})
}

func TestHedgePassesAPanicOnAndStartsNoMore(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		_, err := brew.Contained(f, func() (int, error) {
			return brewkit.Hedge(f, time.Hour, nil,
				func(*brew.Fiber) (int, error) { panic("bug") },
				func(*brew.Fiber) (int, error) {
					t.Error("a function began after a panic")
					return 0, nil
				})
		})
		testkit.IsPanic(t, err, "bug")
	})
}

func TestHedgeExplored(t *testing.T) {
	explore(t, func(f *brew.Fiber) error {
		open := map[string]int{}
		f.Defer(func() {
			for name, n := range open {
				must(f, n == 0, "%s is open %d times", name, n)
			}
		})
		dial := func(name string, takes time.Duration) func(*brew.Fiber) (string, error) {
			return func(f *brew.Fiber) (string, error) {
				return name, f.Shield(func() error { // succeeds even if it has lost
					f.Sleep(takes)
					open[name]++
					return nil
				})
			}
		}
		refused := func(*brew.Fiber) (string, error) { return "", errors.New("refused") }
		hangUp := func(name string) { open[name]-- }
		ctx := f.Context()
		// A refusal that comes together with the cancel is returned beside it.
		_ = f.Shield(func() error {
			return f.WithContext(ctx, func() error {
				name, err := brewkit.Hedge(f, 5*ms, hangUp, dial("a", 12*ms), refused, dial("b", 7*ms), dial("c", ms))
				must(f, err == nil || ctx.Err() != nil, "no success: %v", err)
				hangUp(name)
				return err
			})
		})
		return nil
	})
}
