package brewtest

// From a bad run to a finding: shrinking it, repeating it, and replaying its token.

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/brew/brew/internal/sim"
)

const (
	usualSuspects = "look for state kept between runs, map order, random numbers that are not f.Rand's, or plain goroutines that race"
	unrepeatable  = "under the same schedule the program did something else; " + usualSuspects
)

// A token is tried out at most so often, and for so long, before it is printed.
const (
	maxRehearsals    = 20
	maxRehearsalTime = 2 * time.Second
)

// explain shrinks a bad run, and runs it again to trace it.
func (s *session) explain(bad *sim.Result) *finding {
	repeatable := !s.newlyFailed() && !bad.Goexit
	var notes []string
	if bad.Trace == nil {
		if repeatable {
			bad = sim.Shrink(s.t, s.plan, bad)
		} else {
			notes = append(notes, "A test can fail only once, so the schedule was not shrunk, and its messages appear twice. "+
				"Return an error or call brewtest.Errorf for a shorter report.")
		}
		again := sim.Run(s.t, s.traced(), sim.Repeat(bad))
		bad.Trace = again.Trace
		if again.Fingerprint() != bad.Fingerprint() {
			return s.report(bad, fmt.Errorf("%w\n%w: %s", s.causeOf(bad), ErrDiverged, unrepeatable),
				"The token may not replay this failure. The steps shown are those of the second run.")
		}
		bad.Err = again.Err // a traced run says more
	}
	if repeatable && (bad.Outsiders || bad.Libraries) && s.schedules != 1 && !errors.Is(bad.Err, ErrLeak) {
		if diverged, replays := s.rehearse(s.tokenOf(bad)); diverged > 0 {
			notes = append(notes, fmt.Sprintf("Plain goroutines race one another in this schedule, so a replay cannot be exact: "+
				"%d of %d replays diverged. If yours does, run it again.", diverged, replays))
		} else if bad.Libraries {
			notes = append(notes, fmt.Sprintf("Plain goroutines used the network, and a rare race among them can change a replay. "+
				"Trial replays that were exact: %d of %d.", replays, replays))
		}
	}
	return s.report(bad, s.causeOf(bad), strings.Join(notes, "\n"))
}

// rehearse replays a token several times, and counts the replays that diverge.
func (s *session) rehearse(token sim.Token) (diverged, replays int) {
	for began := time.Now(); replays < maxRehearsals && time.Since(began) < maxRehearsalTime; replays++ {
		if sim.Run(s.t, &s.plan, token.Strategy()).Fingerprint() != token.Fingerprint {
			diverged++
		}
	}
	return diverged, replays
}

func (s *session) causeOf(r *sim.Result) error {
	if s.newlyFailed() && (r.Err == nil || errors.Is(r.Err, sim.ErrGoexit)) {
		return errTestFailed
	}
	return r.Err
}

func (s *session) replay(token *sim.Token) *finding {
	s.plan.Rules = token.Rules
	r := sim.Run(s.t, s.traced(), token.Strategy())
	s.judge(r)
	const advice = "if the program has changed, as by a fix, drop the token; otherwise " + usualSuspects
	cause, note := s.causeOf(r), ""
	// Some calls take other steps than they did under version 1, with no change to the program.
	old := token.Rules.Version1
	switch {
	case cause == nil:
		if old {
			if found := s.findAgain(); found != nil {
				return found
			}
		}
		cause = fmt.Errorf("%w: the schedule no longer fails; %s", ErrDiverged, advice)
	case r.Fingerprint() == token.Fingerprint:
	case old:
		note = "The steps differ from those of the earlier release that made this token, but its schedule still fails."
	default:
		cause = fmt.Errorf("%w: the program took other steps than before; %s\nthis time: %w", ErrDiverged, advice, cause)
	}
	found := &finding{Failure: Failure{Err: cause, Token: token.String(), Schedules: 1}, run: r, note: note}
	found.Trace = s.describe(found)
	return found
}

// findAgain searches under the options of a token of version 1 whose schedule now passes.
func (s *session) findAgain() *finding {
	s.plan.Version1 = false
	s.tried = 0
	bad := s.sample()
	if bad == nil {
		return nil
	}
	found := s.explain(bad)
	found.Err = fmt.Errorf("%w: the schedule of this token from an earlier release now passes, but another fails; "+
		"keep the new token in its place\nthis time: %w", ErrDiverged, found.Err)
	found.Trace = s.describe(found)
	return found
}

func (s *session) report(r *sim.Result, cause error, note string) *finding {
	found := &finding{Failure: Failure{Err: cause, Token: s.tokenOf(r).String(), Schedules: s.tried}, run: r, note: note}
	found.Trace = s.describe(found)
	return found
}

func (s *session) tokenOf(r *sim.Result) sim.Token { return r.Token(s.subject, s.plan.Rules) }
