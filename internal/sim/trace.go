package sim

import (
	"errors"
	"fmt"
	"log/slog"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/brew/brew/internal/frames"
	"github.com/brew/brew/internal/loop"
	"github.com/brew/brew/internal/sched"
)

// keptLogs is how many log records a trace keeps.
const keptLogs = 1000

// A Trace is the story of a run, up to its failure.
type Trace struct {
	Total      int      // how many events the run had
	Events     []*Event // those that were kept, in order
	Departures []*Event // all of them, or the first [keptDepartures]
	Lanes      []*Lane  // of Events; those that matter most come first
	Logs       []string

	// Failure is the event in which the failure arose, or the wait that closed a cycle.
	// If no fiber is known to have failed, it is the last event before any teardown.
	Failure *Event
	// Onset is where the failing fiber began to unwind. It differs from Failure if the
	// fiber then had to wait for its children or its cleanup.
	Onset *Event
}

// A Lane stands for a fiber.
type Lane struct {
	Name   string // unique in the run
	Worker int
	Number int // in order of appearance
	Events int // how many it has had
	Role   Role

	history
}

// A Role is a fiber's part in a failure.
type Role uint8

// The roles, from the least important.
const (
	Bystander Role = iota
	Departing      // a departure concerns it
	Failing        // the failure arose in it, or it is in the cycle of a deadlock
)

// An EventKind says what an event is.
type EventKind uint8

// The kinds of event.
const (
	Began    EventKind = iota // a turn
	Stepped                   // into an operation
	Parked                    // in an operation
	Ended                     // a fiber
	Failed                    // as Ended, with an error or a panic
	Departed                  // from production order
	Noted                     // a host or the network has changed
)

// An Event is one thing that happened.
type Event struct {
	Kind EventKind
	At   time.Duration
	Lane *Lane
	Text string
	Site string // may be empty

	Index  int // among all the events of the run, from 0
	InLane int // among those of its fiber, from 0
	Number int // of a departure, from 1
}

// An operation is one that a fiber has begun.
type operation struct {
	fiber    *sched.Fiber
	lane     *Lane
	op, site string
}

func (o operation) String() string { return o.lane.Name + "'s " + o.op + at(o.site) }

func at(site string) string {
	if site == "" {
		return ""
	}
	return " at " + site
}

// A tracer writes the trace of a simulation.
type tracer struct {
	s      *simulation
	events keeper
	lanes  map[*sched.Fiber]*Lane
	names  map[string]int // how many fibers have had each
	timers map[*loop.Timer]words
	exited bool // a fiber has called runtime.Goexit

	logMu sync.Mutex
	logs  []string
}

func newTracer(s *simulation) *tracer {
	return &tracer{
		s:      s,
		events: keeper{kept: map[*Event]bool{}},
		lanes:  map[*sched.Fiber]*Lane{},
		names:  map[string]int{},
		timers: map[*loop.Timer]words{},
	}
}

func (tr *tracer) finish() *Trace {
	trace := tr.events.finish(tr.s.result.Err)
	tr.logMu.Lock()
	defer tr.logMu.Unlock()
	trace.Logs = tr.logs
	return trace
}

func (tr *tracer) add(kind EventKind, f *sched.Fiber, text, site string) {
	tr.events.add(&Event{Kind: kind, At: tr.s.now, Lane: tr.lane(f), Text: text, Site: site})
}

func (tr *tracer) name(f *sched.Fiber) string { return tr.lane(f).Name }

func (tr *tracer) lane(f *sched.Fiber) *Lane {
	if f == nil {
		f = tr.s.first.core.Root()
	}
	if lane, ok := tr.lanes[f]; ok {
		return lane
	}
	status := f.Status()
	name := status.Name
	if f == tr.s.first.core.Root() {
		name = "main"
	} else if name == "" {
		name = frames.FuncName(status.Entry)
		name = name[strings.Index(name, ".")+1:] // without its package
	}
	if host := tr.s.hostOf(f); host != nil {
		name = host.name + "/" + name
	}
	tr.names[name]++
	if n := tr.names[name]; n > 1 {
		name += "#" + strconv.Itoa(n)
	}
	lane := &Lane{Name: name, Worker: controlOf(f).Index(), Number: len(tr.lanes)}
	tr.lanes[f] = lane
	return lane
}

// approach notes that f is about to begin op, if the schedule lets it.
func (tr *tracer) approach(w *worker, f *sched.Fiber, op string) {
	w.doing = operation{f, tr.lane(f), op, callerSite()}
}

//go:noinline
func (tr *tracer) step(w *worker) { tr.add(Stepped, w.doing.fiber, w.doing.op, w.doing.site) }

func (tr *tracer) beginTurn(w *worker) {
	f := w.core.Head()
	w.turn = f
	if w.doing.fiber != f {
		w.doing = operation{fiber: f, lane: tr.lane(f), op: "turn"}
	}
	status := f.Status()
	tr.lane(f).canceled = status.Cause != nil
	if status.State == sched.Unstarted {
		tr.add(Began, f, "starts", "")
	} else if status.Cause != nil {
		tr.add(Began, f, "resumes, cancelled", "")
	} else {
		tr.add(Began, f, "resumes", "")
	}
}

func (tr *tracer) endTurn(w *worker) {
	f := w.turn
	w.turn = nil
	// The first fiber to have this cause is the one that made the call.
	if f != nil && !tr.exited && errors.Is(f.Status().Cause, ErrGoexit) {
		tr.exited = true
		tr.add(Failed, f, "calls runtime.Goexit, as t.Fatal does", "")
	}
	switch {
	case f == nil:
	case !f.Ended():
		tr.parked(f)
	case endedCanceled(f.Status()):
		tr.add(Ended, f, "ends, cancelled", "")
	case f.Err() != nil:
		tr.add(Failed, f, "fails: "+firstLine(f.Err()), "")
		tr.events.failures[len(tr.events.failures)-1].err = f.Err()
	default:
		tr.add(Ended, f, "ends", "")
	}
}

func endedCanceled(status sched.Status) bool {
	return status.State == sched.Ended && status.Cause != nil
}

// parked notes what f waits for, in place of the step that led to it.
func (tr *tracer) parked(f *sched.Fiber) {
	status := f.Status()
	if status.State != sched.Parked {
		return
	}
	lane := tr.lane(f)
	site := callerSite()
	if last := tr.events.latest(); last.Kind == Stepped && last.Lane == lane && last.Site == site {
		last.Kind = Parked
		last.Text = "waits in " + status.Wait
	} else {
		tr.add(Parked, f, "waits in "+status.Wait, site)
	}
	if !status.Cleaning {
		lane.exit = nil
	} else if lane.exit == nil {
		lane.exit = tr.events.now()
	}
}

// logHandler returns a handler that adds to the trace's logs.
func (tr *tracer) logHandler() slog.Handler {
	// Times are virtual and stacks have addresses; neither belongs in a trace.
	omit := func(_ []string, a slog.Attr) slog.Attr {
		if a.Key == slog.TimeKey || a.Key == "stack" {
			return slog.Attr{}
		}
		if err, ok := a.Value.Any().(error); ok {
			return slog.String(a.Key, ErrorText(err))
		}
		return a
	}
	return slog.NewTextHandler((*logWriter)(tr), &slog.HandlerOptions{ReplaceAttr: omit})
}

// logWriter relies on slog's handlers making one Write for each record.
type logWriter tracer

func (w *logWriter) Write(record []byte) (int, error) {
	w.logMu.Lock()
	defer w.logMu.Unlock()
	if len(w.logs) < keptLogs {
		w.logs = append(w.logs, strings.TrimSuffix(string(record), "\n"))
	}
	return len(record), nil
}

// ErrorText is the text of err without the stacks of panics, which have addresses.
func ErrorText(err error) string { return frames.WithoutTracebacks(fmt.Sprint(err)) }

func firstLine(err error) string {
	line, _, _ := strings.Cut(fmt.Sprint(err), "\n")
	return line
}
