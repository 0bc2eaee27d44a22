package sim

import (
	"fmt"
	"log/slog"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/brew/brew/internal/frames"
	"github.com/brew/brew/internal/sched"
)

// keptEvents is how many events a trace keeps, and how many departures and logs.
const keptEvents = 1000

// A Trace is the story of a run, up to its failure.
type Trace struct {
	Events     []Event // the last ones
	Dropped    int     // how many came before those
	Departures []Event // the first ones
	Logs       []string
}

// A Lane stands for a fiber.
type Lane struct {
	Name   string // unique in the run
	Worker int
	Number int // in order of appearance
}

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
)

// An Event is one thing that happened.
type Event struct {
	Kind EventKind
	At   time.Duration
	Lane *Lane
	Text string
	Site string // may be empty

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
	trace  Trace
	lanes  map[*sched.Fiber]*Lane
	names  map[string]int // how many fibers have had each
	timers map[sched.Timer]words

	departures int

	logMu sync.Mutex // guards trace.Logs
}

func newTracer(s *simulation) *tracer {
	return &tracer{s: s, lanes: map[*sched.Fiber]*Lane{}, names: map[string]int{}, timers: map[sched.Timer]words{}}
}

func (tr *tracer) finish() *Trace {
	tr.logMu.Lock()
	defer tr.logMu.Unlock()
	tr.keepLast()
	trace := tr.trace
	return &trace
}

func (tr *tracer) keepLast() {
	if excess := len(tr.trace.Events) - keptEvents; excess > 0 {
		tr.trace.Events = append(tr.trace.Events[:0], tr.trace.Events[excess:]...)
		tr.trace.Dropped += excess
	}
}

func (tr *tracer) add(kind EventKind, f *sched.Fiber, text, site string) Event {
	if len(tr.trace.Events) == 2*keptEvents {
		tr.keepLast()
	}
	e := Event{Kind: kind, At: tr.s.now, Lane: tr.lane(f), Text: text, Site: site}
	if kind == Departed {
		tr.departures++
		e.Number = tr.departures
	}
	tr.trace.Events = append(tr.trace.Events, e)
	return e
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
	if status := f.Status(); status.State == sched.Unstarted {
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
	switch {
	case f == nil:
	case !f.Ended():
		tr.parked(f)
	case endedCanceled(f.Status()):
		tr.add(Ended, f, "ends, cancelled", "")
	case f.Err() != nil:
		tr.add(Failed, f, "fails: "+firstLine(f.Err()), "")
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
	site := callerSite()
	events := tr.trace.Events
	if last := events[len(events)-1]; last.Kind == Stepped && last.Lane == tr.lane(f) && last.Site == site {
		tr.trace.Events = events[:len(events)-1]
	}
	tr.add(Parked, f, "waits in "+status.Wait, site)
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
	if len(w.trace.Logs) < keptEvents {
		w.trace.Logs = append(w.trace.Logs, strings.TrimSuffix(string(record), "\n"))
	}
	return len(record), nil
}

// ErrorText is the text of err without the stacks of panics, which have addresses.
func ErrorText(err error) string { return frames.WithoutTracebacks(fmt.Sprint(err)) }

func firstLine(err error) string {
	line, _, _ := strings.Cut(fmt.Sprint(err), "\n")
	return line
}
