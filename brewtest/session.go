package brewtest

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"sync"
	"testing"

	"github.com/brew/brew"
	"github.com/brew/brew/internal/fault"
	"github.com/brew/brew/internal/frames"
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
	remarks   []string // for the test's log, which only the test's goroutine can write well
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
		s.remark("replay the schedule that stopped the test with:\n  %s", s.command(s.tokenOf(r).String()))
	}
	s.plan.Watchdog = new(sim.Watchdog)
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

func (s *session) remark(format string, args ...any) {
	s.remarks = append(s.remarks, "brewtest: "+fmt.Sprintf(format, args...))
}

// find returns a bad schedule, or nil.
func (s *session) find() *finding {
	s.t.Helper()
	token, err := s.tokenToReplay()
	if err != nil {
		return &finding{Failure: Failure{Err: err, Trace: err.Error()}}
	}
	defer func() {
		s.t.Helper()
		for _, remark := range s.remarks {
			s.t.Log(remark)
		}
	}()
	var found *finding
	hung := s.plan.Watchdog.Watch(func() {
		if token != nil {
			found = s.replay(token)
		} else if bad := s.search(); bad != nil {
			found = s.explain(bad)
		}
	})
	if hung != nil {
		s.tried++
		return s.report(hung, hung.Err, "The schedule is still blocked, so it was not shrunk and its steps cannot be shown.")
	}
	return found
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
