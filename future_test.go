package brew_test

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/brew/brew"
	. "github.com/brew/brew/internal/fixture"
	"github.com/brew/brew/internal/testkit"
)

// futureWaits returns every way to wait for p.
func futureWaits(p *brew.Future[int]) []func(*brew.Fiber) brew.Result[int] {
	result := func(v int, err error) brew.Result[int] { return brew.Result[int]{Value: v, Err: err} }
	return []func(*brew.Fiber) brew.Result[int]{
		p.Event().Sync,
		func(f *brew.Fiber) brew.Result[int] { return result(p.Wait(f)) },
		func(f *brew.Fiber) brew.Result[int] { return result(brew.Blocking(f, p.WaitContext)) },
		func(f *brew.Fiber) brew.Result[int] {
			return result(brew.Blocking(f, func(ctx context.Context) (int, error) {
				select {
				case <-p.Done():
				case <-ctx.Done():
				}
				return p.WaitContext(ctx)
			}))
		},
	}
}

func TestEveryWaiterOfAFutureGetsItsFirstResolution(t *testing.T) {
	testkit.EachPlacement(t, func(t *testing.T, placed brew.ChildOption) {
		testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
			p, resolve := brew.NewFuture[int]()
			var waiters []*brew.Child[brew.Result[int]]
			for _, wait := range futureWaits(p) {
				testkit.CancelAndJoin(t, f, testkit.Waiting(f, wait, placed)) // takes nothing from the others
				waiters = append(waiters, testkit.Waiting(f, wait, placed))
			}
			testkit.Equal(t, resolve(1, ErrA), true)
			testkit.Equal(t, resolve(2, nil), false)
			for _, waiter := range waiters {
				testkit.Joined(t, f, waiter, brew.Result[int]{Value: 1, Err: ErrA})
			}
		})
	})
}

func TestAResolvedFutureAnswersLateWaiters(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		p, resolve := brew.NewFuture[int]()
		resolve(1, nil)
		for _, wait := range futureWaits(p) {
			testkit.Equal(t, wait(f), brew.Result[int]{Value: 1})
		}
	})
}

func TestFutureWaitContextGivesTheContextsErrorOnlyWhilePending(t *testing.T) {
	p, resolve := brew.NewFuture[int]()
	ctx, cancel := context.WithTimeout(t.Context(), time.Nanosecond)
	defer cancel()
	_, err := p.WaitContext(ctx)
	testkit.Is(t, err, context.DeadlineExceeded)
	testkit.NotReady(t, p.Event())

	resolve(1, nil)
	v, err := p.WaitContext(ctx)
	testkit.NoError(t, err)
	testkit.Equal(t, v, 1)
}

func TestOneOfManyRacingResolutionsWinsAndAllSeeIt(t *testing.T) {
	for range 300 {
		p, resolve := brew.NewFuture[int]()
		p.Done()
		var (
			racers sync.WaitGroup
			wins   atomic.Int32
		)
		for i := range 4 {
			racers.Go(func() {
				won := resolve(i, nil)
				if won {
					wins.Add(1)
				}
				result, ok := p.Event().Poll()
				testkit.Equal(t, ok, true)
				testkit.Equal(t, result.Value == i, won)
				select {
				case <-p.Done():
				default:
					t.Error("Done is not closed on a resolved future")
				}
			})
		}
		racers.Wait()
		testkit.Equal(t, wins.Load(), 1)
	}
}

func TestFutureWaitOrCancel(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		future, resolve := brew.NewFuture[int]()
		err := f.Timeout(1, func() error {
			for range 200 { // more calls than a fiber may make without a yield
				_, ok := future.WaitOrCancel(f)
				testkit.Equal(t, ok, false)
			}
			testkit.NoError(t, f.Shield(func() error {
				go resolve(7, brew.ErrClosed)
				result, ok := future.WaitOrCancel(f)
				testkit.Equal(t, ok, true)
				testkit.Equal(t, result, brew.Result[int]{Value: 7, Err: brew.ErrClosed})
				return nil
			}))
			_, ok := future.WaitOrCancel(f) // a result wins over the cancel
			testkit.Equal(t, ok, true)
			return testkit.Forever(f)
		})
		testkit.Is(t, err, context.DeadlineExceeded)
	})
}
