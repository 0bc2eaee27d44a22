package brewkit_test

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/brew/brew"
	"github.com/brew/brew/brewkit"
	"github.com/brew/brew/internal/testkit"
)

// counters returns n shards that each own a number.
func counters(t *testing.T, f *brew.Fiber, n int) *brewkit.Shards[*int] {
	shards, err := brewkit.NewShards(f, n, func(*brew.Fiber, int) (*int, error) { return new(int), nil })
	testkit.NoError(t, err)
	return shards
}

func increment(_ *brew.Fiber, n *int) (int, error) {
	*n++
	return *n, nil
}

func TestShardsSpreadKeysEvenlyAndAlwaysAlike(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		testkit.Equal(t, counters(t, f, 0).Len(), runtime.GOMAXPROCS(0))
		for _, n := range []int{1, 2, 7, 16} {
			shards := counters(t, f, n)
			for _, keyOf := range []func(int) string{strconv.Itoa, func(i int) string { return fmt.Sprintf("user:%d:%[1]d", 2*i) }} {
				counts := make([]int, n)
				for i := range 500 * n {
					counts[shards.For(keyOf(i)).Index()]++
				}
				for _, count := range counts {
					if count < 400 || count > 600 {
						t.Errorf("keys like %q fall %v", keyOf(1), counts)
					}
				}
			}
		}
		// Programs may keep a file for each shard, so these must never change.
		shards := counters(t, f, 16)
		for key, index := range map[string]int{"": 15, "ann": 6, "bob": 9, "café": 7} {
			testkit.Equal(t, shards.For(key), shards.At(index))
		}
	})
}

func TestShardsOpenInParallelAndLastAsLongAsTheScope(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		var shards *brewkit.Shards[*int]
		var closed atomic.Int32
		testkit.NoError(t, f.Scope(func() (err error) {
			takes(t, time.Second, func() {
				shards, err = brewkit.NewShards(f, 3, func(f *brew.Fiber, _ int) (*int, error) {
					time.Sleep(time.Second) // holds the worker
					ticks := 0
					f.Defer(func() {
						_, err := brewkit.On(f, shards.At(0), increment)
						testkit.Equal(t, err == nil || errors.Is(err, brew.ErrClosed), true)
						closed.Add(1)
					})
					f.Go(func(f *brew.Fiber) error {
						for ; ; ticks++ {
							f.Sleep(2 * ms)
						}
					}, brew.Daemon())
					return &ticks, nil
				})
			})
			f.Defer(func() {
				n, err := brewkit.On(f, shards.At(2), increment)
				testkit.NoError(t, err)
				testkit.Equal(t, n, 5+1)
				testkit.Equal(t, closed.Load(), 0)
			})
			f.Sleep(11 * ms)
			return err
		}))
		testkit.Equal(t, closed.Load(), 3)
		_, err := brewkit.On(f, shards.At(0), increment)
		testkit.Is(t, err, brew.ErrClosed)
		_, err = brewkit.OnContext(t.Context(), shards.At(0), increment)
		testkit.Is(t, err, brew.ErrClosed)
	})
}

func TestShardsStopWhenOneFails(t *testing.T) {
	for name, test := range map[string]struct {
		fail     func(*brew.Fiber) error
		returned bool // whether NewShards returns the failure, rather than its scope
	}{
		"error in open": {func(*brew.Fiber) error { return errFirst }, true},
		"panic in open": {func(*brew.Fiber) error { panic(errFirst) }, false},
		"daemon fails": {func(f *brew.Fiber) error {
			f.Go(func(f *brew.Fiber) error {
				f.Sleep(time.Hour)
				return errFirst
			}, brew.Daemon())
			return nil
		}, false},
	} {
		t.Run(name, func(t *testing.T) {
			testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
				var closed atomic.Int32
				err := f.Contained(func() error {
					_, err := brewkit.NewShards(f, 3, func(f *brew.Fiber, index int) (int, error) {
						f.Defer(func() { closed.Add(1) })
						f.Sleep(time.Duration(index) * ms)
						if index == 1 {
							return 0, test.fail(f)
						}
						return 0, nil
					})
					if err == nil {
						return testkit.Forever(f)
					}
					testkit.Is(t, err, errFirst)
					testkit.Equal(t, closed.Load(), 3)
					return nil
				})
				testkit.Equal(t, errors.Is(err, errFirst), !test.returned)
				testkit.Equal(t, closed.Load(), 3)
			})
		})
	}
}

// In real time, for the race detector.
func TestShardStateNeedsNoLock(t *testing.T) {
	testkit.NoError(t, brew.Run(t.Context(), func(f *brew.Fiber) error {
		shards := counters(t, f, 2)
		both := func(f *brew.Fiber, n *int) (int, error) {
			*n++
			return brewkit.On(f, shards.At(0), increment)
		}
		_, err := brew.Map(f, 4, make([]int, 2000), func(f *brew.Fiber, _ int) (int, error) {
			if _, err := brewkit.On(f, shards.At(0), both); err != nil {
				return 0, err
			}
			return brew.Blocking(f, func(ctx context.Context) (int, error) { return brewkit.OnContext(ctx, shards.At(1), both) })
		}, brew.Thread())
		n, _ := brewkit.On(f, shards.At(0), increment)
		testkit.Equal(t, n, 3*2000+1)
		return err
	}))
}

// Units move between two shards in both directions, and a caller outlives them.
func TestShardsExplored(t *testing.T) {
	explore(t, func(f *brew.Fiber) error {
		var open, running atomic.Int32
		f.Defer(func() { must(f, open.Load() == 0 && running.Load() == 0, "something has outlived the shards") })
		outer := f.Spawner()
		return f.Scope(func() error {
			shards, err := brewkit.NewShards(f, 2, func(f *brew.Fiber, _ int) (*int, error) {
				open.Add(1)
				f.Defer(func() { open.Add(-1) })
				return new(int), nil
			})
			if err != nil {
				return err
			}
			slowly := func(f *brew.Fiber, _ *int) (int, error) {
				running.Add(1)
				defer running.Add(-1)
				f.Sleep(ms)
				return 0, nil
			}
			_, _ = outer.Go(f, func(f *brew.Fiber) error {
				_, err := brewkit.On(f, shards.At(1), slowly)
				must(f, err == nil || errors.Is(err, brew.ErrClosed), "got %v", err)
				return nil
			})

			f.Defer(func() {
				sum := 0
				for i := range shards.Len() {
					_, err := brewkit.On(f, shards.At(i), func(_ *brew.Fiber, n *int) (int, error) {
						sum += *n
						return 0, nil
					})
					must(f, err == nil, "in cleanup, got %v", err)
				}
				must(f, sum == 0, "%d units were made, so a success was not returned", sum)
			})
			for _, route := range [][2]int{{0, 1}, {1, 0}, {0, 0}} {
				f.Go(func(f *brew.Fiber) error {
					_, err := brewkit.On(f, shards.At(route[0]), func(f *brew.Fiber, from *int) (int, error) {
						_, err := brewkit.On(f, shards.At(route[1]), increment)
						if err == nil {
							*from--
						}
						return 0, err
					})
					return err
				})
			}
			return nil
		})
	})
}
