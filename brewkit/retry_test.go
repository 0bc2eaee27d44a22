package brewkit_test

import (
	"context"
	"fmt"
	"math"
	"testing"
	"time"

	"github.com/brew/brew"
	"github.com/brew/brew/brewkit"
	"github.com/brew/brew/internal/testkit"
)

func TestRetryPausesDoubleUpToMax(t *testing.T) {
	const s = time.Second
	for name, test := range map[string]struct {
		backoff brewkit.Backoff
		want    []time.Duration
	}{
		"zero value":       {brewkit.Backoff{}, []time.Duration{100 * ms, 200 * ms}},
		"one attempt":      {brewkit.Backoff{Attempts: 1}, nil},
		"capped":           {brewkit.Backoff{Attempts: 5, First: s, Max: 5 * s}, []time.Duration{s, 2 * s, 4 * s, 5 * s}},
		"default cap":      {brewkit.Backoff{Attempts: 4, First: 8 * s}, []time.Duration{8 * s, 10 * s, 10 * s}},
		"First beyond it":  {brewkit.Backoff{First: time.Hour}, []time.Duration{time.Hour, time.Hour}},
		"First beyond Max": {brewkit.Backoff{First: time.Hour, Max: s}, []time.Duration{s, s}},
		"tiny":             {brewkit.Backoff{First: 1}, []time.Duration{1, 2}},
	} {
		t.Run(name, func(t *testing.T) {
			testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
				got := pauses(t, f, test.backoff)
				testkit.Equal(t, len(got), len(test.want))
				for i, pause := range got {
					if pause < test.want[i]/2 || pause > test.want[i] {
						t.Errorf("pause %d is %v, want %v or up to a half less", i, pause, test.want[i])
					}
				}
			})
		})
	}
}

// pauses returns the times between the attempts of a Retry that always fails.
func pauses(t *testing.T, f *brew.Fiber, b brewkit.Backoff) (between []time.Duration) {
	var last time.Time
	_, err := brewkit.Retry(f, b, func() (int, error) {
		if !last.IsZero() {
			between = append(between, time.Since(last))
		}
		last = time.Now()
		return 0, errFirst
	})
	testkit.Equal(t, err, errFirst)
	testkit.Equal(t, time.Since(last), 0) // no pause follows the last attempt
	return between
}

func TestRetryKeepsItsJitterAndNeverOverflows(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		distinct := map[time.Duration]bool{}
		for _, pause := range pauses(t, f, brewkit.Backoff{Attempts: 200, First: time.Second, Max: time.Minute})[6:] {
			testkit.Equal(t, 30*time.Second <= pause && pause <= time.Minute, true)
			distinct[pause] = true
		}
		testkit.Equal(t, len(distinct) > 100, true)

		attempts := 0
		err := f.Timeout(200*365*24*time.Hour, func() error {
			_, err := brewkit.Retry(f, brewkit.Backoff{Attempts: math.MaxInt, First: 1<<62 + 1, Max: math.MaxInt64}, func() (int, error) {
				attempts++
				return 0, errFirst
			})
			return err
		})
		testkit.Is(t, err, context.DeadlineExceeded)
		testkit.Equal(t, attempts, 2)
	})
}

func TestRetryRepeatsOnlyWhatItShould(t *testing.T) {
	forever := func(f *brew.Fiber) (int, error) { return 0, testkit.Forever(f) }
	for name, test := range map[string]struct {
		attempt func(*brew.Fiber) (int, error)
		want    int
	}{
		"success":       {func(*brew.Fiber) (int, error) { return 1, nil }, 1},
		"error":         {func(*brew.Fiber) (int, error) { return 0, errFirst }, 3},
		"refused by If": {func(*brew.Fiber) (int, error) { return 0, errSecond }, 1},
		"inner timeout": {func(f *brew.Fiber) (int, error) {
			return brew.Timeout(f, ms, func() (int, error) { return forever(f) })
		}, 3},
		"outer timeout": {forever, 1},
		"outer timeout in Blocking": {func(f *brew.Fiber) (int, error) {
			return brew.Blocking(f, func(ctx context.Context) (int, error) {
				<-ctx.Done()
				return 0, errFirst
			})
		}, 1},
		"own cancel": {func(f *brew.Fiber) (int, error) {
			f.Canceler()(errFirst)
			return forever(f)
		}, 1},
		"child's error": {func(f *brew.Fiber) (int, error) {
			f.Go(func(*brew.Fiber) error { return errFirst })
			return forever(f)
		}, 3},
		"panic": {func(*brew.Fiber) (int, error) { panic("bug") }, 1},
		"returned panic": {func(f *brew.Fiber) (int, error) {
			return 0, fmt.Errorf("wrapped: %w", f.Contained(func() error { panic("bug") }))
		}, 1},
	} {
		t.Run(name, func(t *testing.T) {
			testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
				attempts := 0
				backoff := brewkit.Backoff{RetryIf: func(err error) bool { return err != errSecond }} //nolint:errorlint // it is not wrapped
				_ = f.Contained(func() error {
					return f.Timeout(time.Hour, func() error {
						_, err := brewkit.Retry(f, backoff, func() (int, error) {
							attempts++
							return test.attempt(f)
						})
						return err
					})
				})
				testkit.Equal(t, attempts, test.want)
			})
		})
	}
}

func TestRetryWorksInCleanup(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		inCleanup(f, func() { testkit.Equal(t, len(pauses(t, f, brewkit.Backoff{})), 2) })
	})
}

func TestRetryExplored(t *testing.T) {
	explore(t, func(f *brew.Fiber) error {
		open, attempts, succeeded, returned := 0, 0, false, false
		f.Defer(func() {
			must(f, open == 0 && succeeded == returned, "%d open; succeeded %v, returned %v", open, succeeded, returned)
		})
		v, err := brewkit.Retry(f, brewkit.Backoff{}, func() (int, error) {
			must(f, open == 0, "an attempt began before the last was cleaned up")
			open++
			f.Defer(func() {
				f.Sleep(ms)
				open--
			})
			f.Sleep(ms)
			if attempts++; attempts < 3 {
				return 0, errFirst
			}
			succeeded = true
			return 7, nil
		})
		returned = v == 7 && err == nil
		must(f, returned || f.Cause() != nil, "got %d, %v", v, err)
		return nil
	})
}
