package brewtest_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/brew/brew"
	"github.com/brew/brew/brewtest"
	"github.com/brew/brew/internal/testkit"
)

func TestTokenCarriesItsOptions(t *testing.T) {
	main := story(threeChildren).tell(func(notes string) error {
		if notes == "cba" {
			return errLate
		}
		return nil
	})
	found := mustFind(t, main, brewtest.AnyOrder())
	mentions(t, found.Trace, "2 departures", "which was first in the run queue")
	again := mustFind(t, main, brewtest.Replay(found.Token))
	testkit.Equal(t, again.Trace, found.Trace)
	testkit.Equal(t, again.Schedules, 1)

	found = mustFind(t, main, brewtest.MaxSteps(3))
	again = mustFind(t, main, brewtest.Replay(found.Token))
	testkit.Is(t, again.Err, brewtest.ErrStepLimit)
	testkit.IsNot(t, again.Err, brewtest.ErrDiverged)
}

func TestChangedProgramDiverges(t *testing.T) {
	replay := brewtest.Replay(mustFind(t, failsWhenLate).Token)
	for name, main := range map[string]func(*brew.Fiber) error{
		"passes by the same steps": func(f *brew.Fiber) error {
			overslept(f)
			return nil
		},
		"passes by others": func(*brew.Fiber) error { return nil },
		"fails by others": func(f *brew.Fiber) error {
			f.Yield()
			return failsWhenLate(f)
		},
		"fails in another way": func(f *brew.Fiber) error { panic(failsWhenLate(f)) },
	} {
		t.Run(name, func(t *testing.T) { testkit.Is(t, mustFind(t, main, replay).Err, brewtest.ErrDiverged) })
	}
}

func TestFailureThatDoesNotRepeatIsStillReported(t *testing.T) {
	runs := 0
	found := mustFind(t, func(*brew.Fiber) error {
		if runs++; runs == 3 {
			return errLate
		}
		return nil
	})
	testkit.Is(t, found.Err, errLate, brewtest.ErrDiverged)
	mentions(t, found.Trace, "state kept between runs")
}

func TestEveryDamageToATokenIsNoticed(t *testing.T) {
	token := mustFind(t, failsWhenLate).Token
	refused := func(token, why string) {
		t.Helper()
		found := mustFind(t, func(*brew.Fiber) error { return errors.New("it ran") }, brewtest.Replay(token))
		mentions(t, found.Err.Error(), why)
		testkit.Equal(t, found.Schedules, 0)
	}
	refused("", "not a replay token")
	refused("nonsense", "not a replay token")
	refused(strings.Replace(token, "brew2", "brew3", 1), "version 3")
	refused(strings.Replace(token, "brew2", "brew1", 1), "damaged")
	refused(token+"a", "damaged")
	for i := len("brew2-"); i < len(token); i++ {
		refused(token[:i], "damaged")
		for _, c := range "az27!" {
			if damaged := token[:i] + string(c) + token[i+1:]; damaged != token {
				refused(damaged, "damaged")
			}
		}
	}
}

func TestTokenSurvivesBeingPasted(t *testing.T) {
	token := mustFind(t, failsWhenLate).Token
	for _, pasted := range []string{" " + token + "\r\n", `"` + token + `"`, strings.ToUpper(token), "BREW_REPLAY=" + token} {
		testkit.Equal(t, mustFind(t, failsWhenLate, brewtest.Replay(pasted)).Err, errLate)
	}
}

func TestVariableAppliesOnlyToTheTestThatItNames(t *testing.T) {
	t.Run("other", func(inner *testing.T) { t.Setenv("BREW_REPLAY", mustFind(inner, failsWhenLate).Token) })
	runs := 0
	brewtest.Explore(t, func(*brew.Fiber) error {
		runs++
		return nil
	})
	testkit.Equal(t, runs, 200)

	t.Setenv("BREW_REPLAY", "brew1-abc")
	mentions(t, mustFind(t, failsWhenLate).Err.Error(), "damaged", "BREW_REPLAY")
}

// Users keep tokens in their tests. If one of these stops replaying, the meaning of the
// format has changed, and it needs a new version.
func TestVersion2StillReplays(t *testing.T) {
	wantReplay(t, lostDeposit.broken, "brew2-ouclk4bvayw7wiaatmfqd7fm", "were confirmed")
	wantReplay(t, splitBrain, "brew2-5qg6jst5gk3z2qaavqhag7uq", "both hosts lead")
	wantReplay(t, bug{program: stopOverWork}.broken, "brew2-tmfnixbqvctucaaafeayvei", "2 of 3 jobs") // a busy worker
	wantReplay(t, mostlyLate, "brew2-avxed74uagd7zaaeaaaqgacqaaaaaaaaaaaaaaaaad5wc", "mostly late")  // a recipe
}
