package brew_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/brew/brew"
	"github.com/brew/brew/internal/testkit"
)

// groupOf returns a group with a member for each body.
func groupOf(f *brew.Fiber, placed brew.ChildOption, bodies ...func(*brew.Fiber) (int, error)) *brew.Group[int] {
	group := brew.NewGroup[int](f)
	for _, body := range bodies {
		group.Go(body, placed)
	}
	return group
}

func TestGroupGivesResultsInCompletionOrder(t *testing.T) {
	collectors := map[string]func(*brew.Fiber, *brew.Group[int]) (brew.Result[int], bool){
		"Next": func(f *brew.Fiber, g *brew.Group[int]) (brew.Result[int], bool) { return g.Next(f) },
		"TryNext": func(f *brew.Fiber, g *brew.Group[int]) (brew.Result[int], bool) {
			f.Sleep(time.Hour)
			return g.TryNext()
		},
		"NextEvent": func(f *brew.Fiber, g *brew.Group[int]) (r brew.Result[int], ok bool) {
			winner := f.Select(g.NextEvent().Into(&r), brew.After(time.Hour).Into(nil))
			return r, winner == 0
		},
	}
	for name, next := range collectors {
		t.Run(name, func(t *testing.T) {
			runPlaced(t, func(t *testing.T, f *brew.Fiber, placed brew.ChildOption, _ *testkit.Log) {
				group := groupOf(f, placed, resultAfter(3*tick, 30, nil), resultAfter(tick, 10, errA), resultAfter(2*tick, 20, nil))
				for i, want := range []brew.Result[int]{{Value: 10, Err: errA, Index: 1}, {Value: 20, Index: 2}, {Value: 30}} {
					testkit.Equal(t, group.Len(), 3-i)
					got, ok := next(f, group)
					testkit.Equal(t, got, want)
					testkit.Equal(t, ok, true)
				}
				_, ok := next(f, group)
				testkit.Equal(t, ok, false)
				testkit.Equal(t, group.Len(), 0)
			})
		})
	}
}

func TestTryNextDoesNotWait(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		group := groupOf(f, brew.ChildOption{}, resultAfter(0, 1, nil))
		_, ok := group.TryNext()
		testkit.Equal(t, ok, false)
		testkit.Equal(t, group.Len(), 1)
	})
}

func TestPanicThatAGroupCallSawDoesNotEscalate(t *testing.T) {
	runPlaced(t, func(t *testing.T, f *brew.Fiber, placed brew.ChildOption, _ *testkit.Log) {
		group := groupOf(f, placed, valued(panicAfter(tick, "first")), valued(panicAfter(2*tick, "second")))
		result, _ := group.Next(f)
		testkit.IsPanic(t, result.Err, "first")
		testkit.IsPanic(t, group.NextEvent().Sync(f).Err, "second")
	})
}

func TestIndexStartsAfreshOnlyOnceTheGroupIsDrained(t *testing.T) {
	runPlaced(t, func(t *testing.T, f *brew.Fiber, placed brew.ChildOption, _ *testkit.Log) {
		group := brew.NewGroup[int](f)
		var indexes []int
		start := func(d time.Duration) { group.Go(resultAfter(d, 0, nil), placed) }
		collect := func() {
			result, _ := group.Next(f)
			indexes = append(indexes, result.Index)
		}
		start(tick)
		start(2 * tick)
		collect()
		start(2 * tick)
		collect()
		collect()
		start(tick)
		collect()
		start(tick)
		group.CancelAll(f)
		start(tick)
		collect()
		testkit.EqualSlices(t, indexes, []int{0, 1, 2, 0, 0})
	})
}

func TestWaitAllGivesTheRestInStartOrder(t *testing.T) {
	runPlaced(t, func(t *testing.T, f *brew.Fiber, placed brew.ChildOption, _ *testkit.Log) {
		group := groupOf(f, placed, resultAfter(3*tick, 1, nil), resultAfter(tick, 2, nil), resultAfter(2*tick, 3, nil))
		group.Next(f)
		values, err := group.WaitAll(f)
		testkit.NoError(t, err)
		testkit.EqualSlices(t, values, []int{1, 3})

		values, err = group.WaitAll(f)
		testkit.NoError(t, err)
		testkit.Equal(t, len(values), 0)
	})
}

func TestWaitAllCancelsNoneAndGivesTheFirstFailureInStartOrder(t *testing.T) {
	runPlaced(t, func(t *testing.T, f *brew.Fiber, placed brew.ChildOption, log *testkit.Log) {
		var trace testkit.Trace
		group := groupOf(f, placed,
			resultAfter(3*tick, 0, errA),
			resultAfter(tick, 0, errB),
			valued(panicAfter(2*tick, "discarded")),
			valued(traced(&trace, "slowest", 4*tick)))
		_, err := group.WaitAll(f)
		testkit.Equal(t, err, errA)
		testkit.Equal(t, group.Len(), 0)
		trace.Want(t, "slowest done")
		log.Want(t, "discarded")

		_, err = groupOf(f, placed, valued(panicAfter(2*tick, "given")), resultAfter(tick, 0, errB)).WaitAll(f)
		testkit.IsPanic(t, err, "given")
	})
}

func TestCanceledGroupWaitCollectsNothing(t *testing.T) {
	runPlaced(t, func(t *testing.T, f *brew.Fiber, placed brew.ChildOption, _ *testkit.Log) {
		group := groupOf(f, placed, resultAfter(tick, 1, nil), resultAfter(4*tick, 2, nil))
		_, err := brew.Timeout(f, 2*tick, func() ([]int, error) { return group.WaitAll(f) })
		testkit.Equal(t, err, context.DeadlineExceeded)
		testkit.Equal(t, group.Len(), 2)
		values, err := group.WaitAll(f)
		testkit.NoError(t, err)
		testkit.EqualSlices(t, values, []int{1, 2})
	})
}

func TestPanicIsNotLateWhenTheWaitForItIsCanceled(t *testing.T) {
	runPlaced(t, func(t *testing.T, f *brew.Fiber, placed brew.ChildOption, log *testkit.Log) {
		testkit.IsPanic(t, f.Contained(func() error {
			group := groupOf(f, placed, valued(panicAfter(tick, "boom")), valued(testkit.Forever))
			_, _ = brew.Timeout(f, 2*tick, func() ([]int, error) { return group.WaitAll(f) })
			f.Sleep(time.Hour)
			log.Want(t, "boom") // nobody has been waiting for it for an hour
			return errA
		}), "boom")
	})
}

func TestCancelAllCancelsNewestFirstJoinsAndDiscards(t *testing.T) {
	testkit.RunLogged(t, func(t *testing.T, f *brew.Fiber, log *testkit.Log) {
		var trace testkit.Trace
		group := groupOf(f, brew.ChildOption{},
			valued(traced(&trace, "a", time.Hour)),
			valued(traced(&trace, "b", time.Hour)),
			valued(stubborn(2*tick, errA)),
			resultAfter(0, 0, errB),
			valued(panicAfter(0, "early")),
			func(f *brew.Fiber) (int, error) {
				return 0, f.Shield(func() error { return panicAfter(tick, "late")(f) })
			},
			valued(traced(&trace, "c", time.Hour)))
		f.Yield()
		log.Want(t, "early")
		elapsed := stopwatch()
		group.CancelAll(f)
		testkit.Equal(t, elapsed(), 2*tick)
		testkit.Equal(t, group.Len(), 0)
		trace.Want(t, "c canceled", "b canceled", "a canceled")
		log.Want(t, "late")
	})
}

func TestScopeExitEscalatesAGroupsFirstPanicInStartOrder(t *testing.T) {
	runPlaced(t, func(t *testing.T, f *brew.Fiber, placed brew.ChildOption, log *testkit.Log) {
		err := f.Contained(func() error {
			groupOf(f, placed, resultAfter(0, 0, errA), valued(panicAfter(2*tick, "first")), valued(panicAfter(tick, "second")))
			f.Sleep(3 * tick)
			return nil
		})
		p := testkit.PanicOf(t, err, "first")
		testkit.IsPanic(t, errors.Join(p.Suppressed...), "second")
		testkit.Is(t, errors.Join(p.Suppressed...), errA)
		log.Want(t, "second", "first")
	})
}

func TestReusedGroupKeepsItsPlaceInTheScope(t *testing.T) {
	runPlaced(t, func(t *testing.T, f *brew.Fiber, placed brew.ChildOption, _ *testkit.Log) {
		var trace testkit.Trace
		testkit.NoError(t, f.Scope(func() error {
			f.Defer(trace.Step("older"))
			group := groupOf(f, placed, resultAfter(0, 0, nil))
			f.Defer(trace.Step("newer"))
			group.Next(f)
			return f.Scope(func() error { // the member does not join this scope
				group.Go(valued(traced(&trace, "member", tick)), placed)
				return nil
			})
		}))
		trace.Want(t, "newer", "member done", "older")
	})
}

func TestGroupsDaemonServesTheOtherMembersToTheEnd(t *testing.T) {
	runPlaced(t, func(t *testing.T, f *brew.Fiber, placed brew.ChildOption, _ *testkit.Log) {
		var trace testkit.Trace
		testkit.NoError(t, f.Scope(func() error {
			group := brew.NewGroup[int](f)
			group.Go(valued(traced(&trace, "older daemon", time.Hour)), brew.Daemon(), placed)
			group.Go(valued(traced(&trace, "member", tick)), placed)
			group.Go(valued(traced(&trace, "newer daemon", time.Hour)), brew.Daemon(), placed)
			return nil
		}))
		trace.Want(t, "member done", "newer daemon canceled", "older daemon canceled")
	})
}

func TestChildrenAddedAfterTheCancelAreCanceledToo(t *testing.T) {
	runPlaced(t, func(t *testing.T, f *brew.Fiber, placed brew.ChildOption, _ *testkit.Log) {
		elapsed := stopwatch()
		testkit.Equal(t, f.Scope(func() error {
			group := brew.NewGroup[int](f)
			f.Defer(func() {
				group.Go(valued(testkit.Forever), placed)
				group.Go(valued(testkit.Forever), placed)
			})
			return errA
		}), errA)
		testkit.Is(t, withCancelPending(f, func() error {
			testkit.Recovered(f.Yield)
			f.Brew(testkit.Forever, placed)
			return nil
		}), brew.ErrCanceled)
		testkit.Equal(t, elapsed(), 0)
	})
}

func TestMembersThatEndTogetherWakeTheirOwnerOnce(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		group := groupOf(f, brew.ChildOption{}, resultAfter(tick, 1, nil), resultAfter(tick, 2, nil))
		for want := 1; want <= 2; want++ {
			result, _ := group.Next(f)
			testkit.Equal(t, result.Value, want)
		}
		elapsed := stopwatch()
		f.Sleep(tick)
		testkit.Equal(t, elapsed(), tick)
	})
}
