package brew_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/brew/brew"
	. "github.com/brew/brew/internal/fixture"
	"github.com/brew/brew/internal/testkit"
)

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
			RunPlaced(t, func(t *testing.T, f *brew.Fiber, placed brew.ChildOption, _ *testkit.Log) {
				group := GroupOf(f, placed, ResultAfter(3*Tick, 30, nil), ResultAfter(Tick, 10, ErrA), ResultAfter(2*Tick, 20, nil))
				for i, want := range []brew.Result[int]{{Value: 10, Err: ErrA, Index: 1}, {Value: 20, Index: 2}, {Value: 30}} {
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
		group := GroupOf(f, brew.ChildOption{}, ResultAfter(0, 1, nil))
		_, ok := group.TryNext()
		testkit.Equal(t, ok, false)
		testkit.Equal(t, group.Len(), 1)
	})
}

func TestPanicThatAGroupCallSawDoesNotEscalate(t *testing.T) {
	RunPlaced(t, func(t *testing.T, f *brew.Fiber, placed brew.ChildOption, _ *testkit.Log) {
		group := GroupOf(f, placed, Valued(PanicAfter(Tick, "first")), Valued(PanicAfter(2*Tick, "second")))
		result, _ := group.Next(f)
		testkit.IsPanic(t, result.Err, "first")
		testkit.IsPanic(t, group.NextEvent().Sync(f).Err, "second")
	})
}

func TestIndexStartsAfreshOnlyOnceTheGroupIsDrained(t *testing.T) {
	RunPlaced(t, func(t *testing.T, f *brew.Fiber, placed brew.ChildOption, _ *testkit.Log) {
		group := brew.NewGroup[int](f)
		var indexes []int
		start := func(d time.Duration) { group.Go(ResultAfter(d, 0, nil), placed) }
		collect := func() {
			result, _ := group.Next(f)
			indexes = append(indexes, result.Index)
		}
		start(Tick)
		start(2 * Tick)
		collect()
		start(2 * Tick)
		collect()
		collect()
		start(Tick)
		collect()
		start(Tick)
		group.CancelAll(f)
		start(Tick)
		collect()
		testkit.EqualSlices(t, indexes, []int{0, 1, 2, 0, 0})
	})
}

func TestWaitAllGivesTheRestInStartOrder(t *testing.T) {
	RunPlaced(t, func(t *testing.T, f *brew.Fiber, placed brew.ChildOption, _ *testkit.Log) {
		group := GroupOf(f, placed, ResultAfter(3*Tick, 1, nil), ResultAfter(Tick, 2, nil), ResultAfter(2*Tick, 3, nil))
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
	RunPlaced(t, func(t *testing.T, f *brew.Fiber, placed brew.ChildOption, log *testkit.Log) {
		var trace testkit.Trace
		group := GroupOf(f, placed,
			ResultAfter(3*Tick, 0, ErrA),
			ResultAfter(Tick, 0, ErrB),
			Valued(PanicAfter(2*Tick, "discarded")),
			Valued(Traced(&trace, "slowest", 4*Tick)))
		_, err := group.WaitAll(f)
		testkit.Equal(t, err, ErrA)
		testkit.Equal(t, group.Len(), 0)
		trace.Want(t, "slowest done")
		log.Want(t, "discarded")

		_, err = GroupOf(f, placed, Valued(PanicAfter(2*Tick, "given")), ResultAfter(Tick, 0, ErrB)).WaitAll(f)
		testkit.IsPanic(t, err, "given")
	})
}

func TestCanceledGroupWaitCollectsNothing(t *testing.T) {
	RunPlaced(t, func(t *testing.T, f *brew.Fiber, placed brew.ChildOption, _ *testkit.Log) {
		group := GroupOf(f, placed, ResultAfter(Tick, 1, nil), ResultAfter(4*Tick, 2, nil))
		_, err := brew.Timeout(f, 2*Tick, func() ([]int, error) { return group.WaitAll(f) })
		testkit.Equal(t, err, context.DeadlineExceeded)
		testkit.Equal(t, group.Len(), 2)
		values, err := group.WaitAll(f)
		testkit.NoError(t, err)
		testkit.EqualSlices(t, values, []int{1, 2})
	})
}

func TestPanicIsNotLateWhenTheWaitForItIsCanceled(t *testing.T) {
	RunPlaced(t, func(t *testing.T, f *brew.Fiber, placed brew.ChildOption, log *testkit.Log) {
		testkit.IsPanic(t, f.Contained(func() error {
			group := GroupOf(f, placed, Valued(PanicAfter(Tick, "boom")), Valued(testkit.Forever))
			_, _ = brew.Timeout(f, 2*Tick, func() ([]int, error) { return group.WaitAll(f) })
			f.Sleep(time.Hour)
			log.Want(t, "boom") // nobody has been waiting for it for an hour
			return ErrA
		}), "boom")
	})
}

func TestCancelAllCancelsNewestFirstJoinsAndDiscards(t *testing.T) {
	testkit.RunLogged(t, func(t *testing.T, f *brew.Fiber, log *testkit.Log) {
		var trace testkit.Trace
		group := GroupOf(f, brew.ChildOption{},
			Valued(Traced(&trace, "a", time.Hour)),
			Valued(Traced(&trace, "b", time.Hour)),
			Valued(Stubborn(2*Tick, ErrA)),
			ResultAfter(0, 0, ErrB),
			Valued(PanicAfter(0, "early")),
			func(f *brew.Fiber) (int, error) {
				return 0, f.Shield(func() error { return PanicAfter(Tick, "late")(f) })
			},
			Valued(Traced(&trace, "c", time.Hour)))
		f.Yield()
		log.Want(t, "early")
		elapsed := Stopwatch()
		group.CancelAll(f)
		testkit.Equal(t, elapsed(), 2*Tick)
		testkit.Equal(t, group.Len(), 0)
		trace.Want(t, "c canceled", "b canceled", "a canceled")
		log.Want(t, "late")
	})
}

func TestScopeExitEscalatesAGroupsFirstPanicInStartOrder(t *testing.T) {
	RunPlaced(t, func(t *testing.T, f *brew.Fiber, placed brew.ChildOption, log *testkit.Log) {
		err := f.Contained(func() error {
			GroupOf(f, placed, ResultAfter(0, 0, ErrA), Valued(PanicAfter(2*Tick, "first")), Valued(PanicAfter(Tick, "second")))
			f.Sleep(3 * Tick)
			return nil
		})
		p := testkit.PanicOf(t, err, "first")
		testkit.IsPanic(t, errors.Join(p.Suppressed...), "second")
		testkit.Is(t, errors.Join(p.Suppressed...), ErrA)
		log.Want(t, "second", "first")
	})
}

func TestReusedGroupKeepsItsPlaceInTheScope(t *testing.T) {
	RunPlaced(t, func(t *testing.T, f *brew.Fiber, placed brew.ChildOption, _ *testkit.Log) {
		var trace testkit.Trace
		testkit.NoError(t, f.Scope(func() error {
			f.Defer(trace.Step("older"))
			group := GroupOf(f, placed, ResultAfter(0, 0, nil))
			f.Defer(trace.Step("newer"))
			group.Next(f)
			return f.Scope(func() error { // the member does not join this scope
				group.Go(Valued(Traced(&trace, "member", Tick)), placed)
				return nil
			})
		}))
		trace.Want(t, "newer", "member done", "older")
	})
}

func TestGroupsDaemonServesTheOtherMembersToTheEnd(t *testing.T) {
	RunPlaced(t, func(t *testing.T, f *brew.Fiber, placed brew.ChildOption, _ *testkit.Log) {
		var trace testkit.Trace
		testkit.NoError(t, f.Scope(func() error {
			group := brew.NewGroup[int](f)
			group.Go(Valued(Traced(&trace, "older daemon", time.Hour)), brew.Daemon(), placed)
			group.Go(Valued(Traced(&trace, "member", Tick)), placed)
			group.Go(Valued(Traced(&trace, "newer daemon", time.Hour)), brew.Daemon(), placed)
			return nil
		}))
		trace.Want(t, "member done", "newer daemon canceled", "older daemon canceled")
	})
}

func TestChildrenAddedAfterTheCancelAreCanceledToo(t *testing.T) {
	RunPlaced(t, func(t *testing.T, f *brew.Fiber, placed brew.ChildOption, _ *testkit.Log) {
		elapsed := Stopwatch()
		testkit.Equal(t, f.Scope(func() error {
			group := brew.NewGroup[int](f)
			f.Defer(func() {
				group.Go(Valued(testkit.Forever), placed)
				group.Go(Valued(testkit.Forever), placed)
			})
			return ErrA
		}), ErrA)
		testkit.Is(t, WithCancelPending(f, func() error {
			testkit.Recovered(f.Yield)
			f.Brew(testkit.Forever, placed)
			return nil
		}), brew.ErrCanceled)
		testkit.Equal(t, elapsed(), 0)
	})
}

func TestMembersThatEndTogetherWakeTheirOwnerOnce(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		group := GroupOf(f, brew.ChildOption{}, ResultAfter(Tick, 1, nil), ResultAfter(Tick, 2, nil))
		for want := 1; want <= 2; want++ {
			result, _ := group.Next(f)
			testkit.Equal(t, result.Value, want)
		}
		elapsed := Stopwatch()
		f.Sleep(Tick)
		testkit.Equal(t, elapsed(), Tick)
	})
}
