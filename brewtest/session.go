package brewtest

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"sync"
	"testing"
	"time"

	"github.com/brew/brew"
	"github.com/brew/brew/internal/fault"
	"github.com/brew/brew/internal/frames"
	"github.com/brew/brew/internal/phrase"
	"github.com/brew/brew/internal/sched"
	"github.com/brew/brew/internal/sim"
)

const replayVariable = "BREW_REPLAY"

var errTestFailed = errors.New("the test failed, as its own messages say")

// A session is one call of Run, Explore or Search.
type session struct {
	config
	t         *testing.T
	subject   uint32 // names this call in a token
	hadFailed bool   // t had, before this call
	tried     int
}

// A finding is a failure, and what its reports are made from.
type finding struct {
	Failure
	run  *sim.Result // traced; nil if nothing could be run
	note string
}

func newSession(t *testing.T, main func(*brew.Fiber) error, opts []Option) *session {
	fault.NeedFunc("brewtest", main != nil)
	if frames.Bubble() != "" {
		panic(fault.Misuse("brewtest was called inside a synctest bubble; call it from the test itself, since each schedule gets its own"))
	}
	s := &session{t: t, subject: nextSubject(t), hadFailed: t.Failed()}
	s.seed = 1
	s.plan.Run = func(configure func(*sched.Config)) error { return brew.Run(context.Background(), main, configure) }
	s.plan.Aborted = func(r *sim.Result) {
		t.Logf("brewtest: replay the schedule that stopped the test with:\n  %s", s.command(s.tokenOf(r)))
	}
	s.plan.MaxSteps = sim.DefaultMaxSteps
	for _, opt := range opts {
		fault.NeedFunc("brewtest, as an option,", opt != nil)
		opt(&s.config)
	}
	t.Context().Done() // or else the first bubble to ask would own the channel
	return s
}

// calls counts the sessions of each running test.
var calls = struct {
	sync.Mutex
	of map[*testing.T]int
}{of: map[*testing.T]int{}}

func nextSubject(t *testing.T) uint32 {
	calls.Lock()
	defer calls.Unlock()
	if calls.of[t] == 0 {
		t.Cleanup(func() {
			calls.Lock()
			defer calls.Unlock()
			delete(calls.of, t)
		})
	}
	calls.of[t]++
	return crc32.ChecksumIEEE(fmt.Appendf(nil, "%s %d", t.Name(), calls.of[t]))
}

// find returns a bad schedule, or nil.
func (s *session) find() *finding {
	s.t.Helper()
	token, err := s.tokenToReplay()
	switch {
	case err != nil:
		return &finding{Failure: Failure{Err: err, Trace: err.Error()}}
	case token != nil:
		return s.replay(token)
	}
	search := s.sample
	if s.exhaustive {
		search = s.enumerate
	}
	if bad := search(); bad != nil {
		return s.explain(bad)
	}
	return nil
}

func (s *session) tokenToReplay() (*sim.Token, error) {
	s.t.Helper()
	if s.token != nil {
		token, err := sim.ParseToken(*s.token)
		return &token, err
	}
	text := os.Getenv(replayVariable)
	if text == "" {
		return nil, nil
	}
	token, err := sim.ParseToken(text)
	if err != nil {
		return nil, fmt.Errorf("%w (it is in %s)", err, replayVariable)
	}
	if token.Subject != s.subject {
		s.t.Logf("brewtest: %s is for another test or call, so this one runs as usual", replayVariable)
		return nil, nil
	}
	return &token, nil
}

// judge counts a run, and reports whether it was bad.
func (s *session) judge(r *sim.Result) bool {
	if r.Goexit && s.t.Skipped() {
		s.t.SkipNow()
	}
	s.tried++
	return r.Err != nil || s.newlyFailed()
}

func (s *session) newlyFailed() bool { return !s.hadFailed && s.t.Failed() }

func (s *session) traced() *sim.Plan {
	plan := s.plan
	plan.Traced = true
	return &plan
}

// sample tries production order and then random schedules, until one is bad.
func (s *session) sample() *sim.Result {
	limit := s.schedules
	if limit == 0 {
		limit = defaultSchedules
	}
	first := sim.Run(s.t, s.traced(), sim.Follow(nil))
	r := first
	for !s.judge(r) {
		if s.tried == limit {
			return nil
		}
		r = sim.Run(s.t, &s.plan, sim.Random(s.seed, s.tried, first, r))
	}
	return r
}

// enumerate tries every schedule within the bound, until one is bad.
func (s *session) enumerate() *sim.Result {
	s.t.Helper()
	var coverage sim.Coverage
	shortfall := ""
	deadline, timed := s.t.Deadline()
	deadline = deadline.Add(-time.Until(deadline) / 10)
	for r := range sim.Enumerate(s.t, s.plan, s.bound, &coverage) {
		if s.judge(r) {
			return r
		}
		if s.tried == s.schedules {
			shortfall = "Schedules allows no more"
			break
		}
		if timed && time.Now().After(deadline) {
			shortfall = "the test's -timeout is near"
			break
		}
	}
	if coverage.Unstable {
		shortfall = "the program does not repeat itself under one schedule"
	}
	within := phrase.Count(s.bound, "departure")
	switch passed := phrase.Count(s.tried, "schedule"); {
	case coverage.Cut || coverage.Unstable:
		s.t.Logf("brewtest: incomplete: %s passed, but not every one within %s was tried, because %s", passed, within, shortfall)
	case coverage.Deeper:
		s.t.Logf("brewtest: complete: covered every schedule within %s (%s); some with more remain", within, passed)
	default:
		s.t.Logf("brewtest: complete: covered every schedule that the program has (%s)", passed)
	}
	return nil
}

// explain shrinks a bad run, and runs it again to trace it.
func (s *session) explain(bad *sim.Result) *finding {
	if bad.Trace != nil {
		return s.report(bad, s.causeOf(bad), "")
	}
	note := ""
	if s.newlyFailed() || bad.Goexit {
		note = "A test can fail only once, so the schedule was not shrunk, and its messages appear twice. " +
			"Return an error or call brewtest.Errorf for a shorter report."
	} else {
		bad = sim.Shrink(s.t, s.plan, bad)
	}
	again := sim.Run(s.t, s.traced(), sim.Repeat(bad.Departures))
	if again.Fingerprint() == bad.Fingerprint() {
		return s.report(again, s.causeOf(again), note)
	}
	bad.Trace = again.Trace
	return s.report(bad, fmt.Errorf("%w\n%w: %s", s.causeOf(bad), ErrDiverged, unrepeatable),
		"The steps shown are those of the second run.")
}

const (
	usualSuspects = "look for state kept between runs, map order, random numbers, or plain goroutines that race"
	unrepeatable  = "under the same schedule the program did something else; " + usualSuspects
)

func (s *session) causeOf(r *sim.Result) error {
	if s.newlyFailed() && (r.Err == nil || errors.Is(r.Err, sim.ErrGoexit)) {
		return errTestFailed
	}
	return r.Err
}

func (s *session) replay(token *sim.Token) *finding {
	s.plan.Rules = token.Rules
	r := sim.Run(s.t, s.traced(), sim.Repeat(token.Departures))
	s.judge(r)
	const advice = "if the program has changed, as by a fix, drop the token; otherwise " + usualSuspects
	cause := s.causeOf(r)
	switch {
	case cause == nil:
		cause = fmt.Errorf("%w: the schedule no longer fails; %s", ErrDiverged, advice)
	case r.Fingerprint() != token.Fingerprint:
		cause = fmt.Errorf("%w: the program took other steps than before; %s\nthis time: %w", ErrDiverged, advice, cause)
	}
	found := &finding{Failure: Failure{Err: cause, Token: token.String(), Schedules: 1}, run: r}
	found.Trace = s.describe(found)
	return found
}

func (s *session) report(r *sim.Result, cause error, note string) *finding {
	found := &finding{Failure: Failure{Err: cause, Token: s.tokenOf(r), Schedules: s.tried}, run: r, note: note}
	found.Trace = s.describe(found)
	return found
}

func (s *session) tokenOf(r *sim.Result) string {
	return sim.Token{Subject: s.subject, Fingerprint: r.Fingerprint(), Rules: s.plan.Rules, Departures: r.Departures}.String()
}

// complain fails the test if there is a finding.
func (s *session) complain(found *finding) {
	s.t.Helper()
	if found == nil {
		return
	}
	if found.run == nil {
		s.t.Error(found.Err)
		return
	}
	text := fmt.Sprintf("schedule %d failed: %s\n%s", found.Schedules, found.Trace, s.writeTimeline(found))
	if p, ok := errors.AsType[*brew.PanicError](found.Err); ok {
		text += "\n\n" + string(p.Stack)
	}
	s.t.Error(text)
	if found.run.Goexit {
		s.t.FailNow()
	}
}
