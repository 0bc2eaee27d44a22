package brew_test

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/brew/brew"
	. "github.com/brew/brew/internal/fixture"
	"github.com/brew/brew/internal/testkit"
)

func TestRaceGivesTheFirstSuccessAndLeavesNothingRunning(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		var trace testkit.Trace
		elapsed := Stopwatch()
		v, err := brew.Race(f,
			ResultAfter(Tick, 1, ErrA),
			Valued(Traced(&trace, "slow", time.Hour)),
			ResultAfter(2*Tick, 3, nil),
			Valued(Stubborn(3*Tick, nil)),
			Valued(Stubborn(3*Tick, ErrB)))
		testkit.Equal(t, v, 3)
		testkit.NoError(t, err)
		testkit.Equal(t, elapsed(), 3*Tick)
		trace.Want(t, "slow canceled")
	})
}

func TestRaceCancelsTheRestAtTheInstantOfSuccess(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		ch := brew.NewChan[int](1)
		var gate brew.Gate
		f.Brew(func(f *brew.Fiber) error {
			gate.Wait(f) // runs just after the winner, ahead of the caller of Race
			ch.Send(f, 7)
			return nil
		})
		_, err := brew.Race(f,
			func(f *brew.Fiber) (int, error) {
				v, _ := ch.Recv(f)
				return v, nil
			},
			func(*brew.Fiber) (int, error) {
				gate.Open()
				return 1, nil
			})
		testkit.NoError(t, err)
		testkit.Equal(t, ch.Len(), 1)
	})
}

func TestRaceJoinsAllErrorsIfNoneSucceeds(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		v, err := brew.Race(f, ResultAfter(2*Tick, 1, ErrA), ResultAfter(Tick, 2, ErrB), ResultAfter(0, 3, ErrC))
		testkit.Equal(t, v, 0)
		testkit.Is(t, err, ErrA, ErrB, ErrC)
	})
}

func TestRacePassesAPanicOn(t *testing.T) {
	testkit.RunLogged(t, func(t *testing.T, f *brew.Fiber, log *testkit.Log) {
		late := func(value string) func(*brew.Fiber) (int, error) {
			return func(f *brew.Fiber) (int, error) {
				return 0, f.Shield(func() error { return PanicAfter(2*Tick, value)(f) })
			}
		}
		race := func(fns ...func(*brew.Fiber) (int, error)) error {
			raised, _ := testkit.Recovered(func() { _, _ = brew.Race(f, fns...) }).(error)
			return raised
		}
		testkit.IsPanic(t, race(Valued(testkit.Forever), Valued(PanicAfter(Tick, "boom"))), "boom")
		testkit.IsPanic(t, race(ResultAfter(Tick, 1, nil), late("loser")), "loser")
		log.Want(t)
		testkit.IsPanic(t, race(late("second"), Valued(PanicAfter(Tick, "first"))), "first")
		log.Want(t, "second")
	})
}

func TestRaceThatIsWonKeepsItsResultThroughALaterCancel(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		v, err := brew.Timeout(f, 2*Tick, func() (int, error) {
			return brew.Race(f, ResultAfter(Tick, 7, nil), Valued(Stubborn(3*Tick, nil)))
		})
		testkit.Equal(t, v, 7)
		testkit.NoError(t, err)
	})
}

func TestRaceWithDiscardsEachSuccessThatItDoesNotReturn(t *testing.T) {
	late := func(v int) func(*brew.Fiber) (int, error) { // it succeeds although it is cancelled
		return func(f *brew.Fiber) (int, error) { return v, Stubborn(2*Tick, nil)(f) }
	}
	cutShort := func(f *brew.Fiber) (int, error) { // it returns a value, but its scope ends cancelled
		f.Go(testkit.Forever)
		return ResultAfter(0, 5, nil)(f)
	}
	for name, c := range map[string]struct {
		first     func(*brew.Fiber) (int, error)
		limit     time.Duration
		want      int
		err       error
		discarded []int
	}{
		"won":       {ResultAfter(Tick, 1, nil), time.Hour, 1, nil, []int{2, 3, 5}},
		"won later": {ResultAfter(Tick, 1, ErrA), time.Hour, 2, nil, []int{3, 5}},
		"cancelled": {Valued(testkit.Forever), Tick, 0, context.DeadlineExceeded, []int{2, 3, 5}},
		"panicked":  {Valued(PanicAfter(Tick, ErrB)), time.Hour, 0, ErrB, []int{2, 3, 5}},
	} {
		t.Run(name, func(t *testing.T) {
			testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
				var discarded []int
				got, err := brew.Contained(f, func() (int, error) {
					return brew.Timeout(f, c.limit, func() (int, error) {
						return brew.RaceWith(f, func(v int) { discarded = append(discarded, v) }, c.first, late(2), late(3), cutShort)
					})
				})
				testkit.Equal(t, got, c.want)
				testkit.Is(t, err, c.err)
				slices.Sort(discarded)
				testkit.EqualSlices(t, discarded, c.discarded)
			})
		})
	}
}

func TestRaceTakesALosersOwnCancelErrorForNoFailure(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		loser := func(f *brew.Fiber) (int, error) { return 0, f.Blocking(FailWhenDone) }
		v, err := brew.Race(f, loser, ResultAfter(Tick, 7, nil))
		testkit.Equal(t, v, 7)
		testkit.NoError(t, err)
	})
}

func TestRaceWithKeepsItsWinnerIfDiscardParksUnderACancel(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		discarded := 0
		v, _ := brew.Timeout(f, Tick, func() (int, error) {
			return brew.RaceWith(f, func(v int) {
				f.Sleep(2 * Tick)
				discarded = v
			}, ResultAfter(0, 1, nil), ResultAfter(0, 2, nil))
		})
		testkit.Equal(t, v, 1)
		testkit.Equal(t, discarded, 2)
	})
}
