package brew_test

import (
	"testing"
	"time"

	"github.com/brew/brew"
	"github.com/brew/brew/internal/testkit"
)

func TestStatsCountTheFibersOfEachWorker(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		_, _ = brew.Start(f, func(*brew.Fiber) (int, error) { panic("boom") }).Join(f)
		for range 2 {
			f.Go(testkit.Forever).Cancel()
		}
		f.Brew(testkit.Forever, brew.Named("shard"), brew.Thread(), brew.Daemon())
		testkit.Settle(f)
		for range 3 {
			f.Brew(testkit.Forever, brew.Daemon())
		}

		stats := brew.Stats()
		first, shard := stats.Workers[0], stats.Workers[1]
		testkit.Equal(t, first.Counters, brew.Counters{Live: 4, Queued: 3, Started: 7, Panicked: 1, Canceled: 2})
		testkit.Equal(t, shard, brew.WorkerStats{ID: shard.ID, Name: "shard", Parent: first.ID, Counters: brew.Counters{Live: 1, Started: 1}})
		testkit.Equal(t, stats.Total, brew.Counters{Live: 5, Queued: 3, Started: 8, Panicked: 1, Canceled: 2})
	})
}

func TestStatsTotalKeepsWorkersThatHaveEnded(t *testing.T) {
	before := brew.Stats().Total
	testkit.NoError(t, brew.Run(t.Context(), func(f *brew.Fiber) error {
		f.Go(testkit.Forever, brew.Thread()).Cancel()
		return nil
	}))
	after := brew.Stats()
	testkit.Equal(t, len(after.Workers), 0)
	testkit.Equal(t, after.Total.Started-before.Started, 2)
	testkit.Equal(t, after.Total.Canceled-before.Canceled, 1)
}

func TestStatsWaitOnlyOnceForAHeldWorker(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		f.Brew(func(f *brew.Fiber) error {
			time.Sleep(time.Minute)
			return testkit.Forever(f)
		}, brew.Thread(), brew.Daemon())
		testkit.Settle(f)
		for _, wait := range []time.Duration{250 * time.Millisecond, 0, 0} {
			began := time.Now()
			testkit.Equal(t, brew.Stats().Workers[1].Held, true)
			testkit.Equal(t, time.Since(began), wait)
			f.Sleep(time.Second)
		}
		f.Sleep(time.Minute)
		testkit.Equal(t, brew.Stats().Workers[1].Held, false)
	})
}
