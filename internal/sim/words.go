package sim

// Departures in words. These stay out of line: their locals would otherwise
// enlarge the frames of every step, and each fiber's stack would have to grow.

import (
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/brew/brew/internal/loop"
	"github.com/brew/brew/internal/phrase"
	"github.com/brew/brew/internal/sched"
)

// words describe an actor.
type words struct {
	fiber      *sched.Fiber // that it concerns; may be nil
	noun, verb string
}

func (tr *tracer) overtook(chosen, usual *actor) {
	first := tr.describe(chosen)
	second := tr.describe(usual)
	tr.depart(first.fiber, "%s came before %s", first.noun, second.noun)
	tr.events.involve(tr.lane(second.fiber))
}

func (tr *tracer) delayed(a *actor, delay time.Duration) {
	tr.depart(a.words.fiber, "%s %s %s late", a.words.noun, a.words.verb, phrase.Duration(delay))
}

func (tr *tracer) jumpedQueue(f, head *sched.Fiber) {
	tr.depart(f, "%s ran ahead of %s, which was first in the run queue", tr.name(f), tr.name(head))
	tr.events.involve(tr.lane(head))
}

func (tr *tracer) chose(w *worker, branch, n int) {
	tr.depart(w.doing.fiber, "%s took the %s of its %d ready branches", w.doing, phrase.Ordinal(branch+1), n)
}

func (tr *tracer) yielded(w *worker) {
	tr.depart(w.doing.fiber, "%s yielded first, as any call that may park can", w.doing)
}

func (tr *tracer) seeded(w *worker, seed int) {
	tr.depart(w.doing.fiber, "Rand gave other random numbers (seed %d)", seed)
}

// beganSpell returns a function to call when the spell is over.
func (tr *tracer) beganSpell(w *worker) (ended func()) {
	next, began := tr.describe(&w.actor), tr.s.now
	e := tr.depart(next.fiber, "the worker was busy before %s", next.noun)
	return func() {
		e.Text = fmt.Sprintf("the worker was busy for %s before %s", phrase.Duration(tr.s.now-began), next.noun)
	}
}

// beganOutage notes a crash or a partition, and returns a function to call when it is
// over. It is told as "<start> at 1 s, and <end> 3 s later".
func (tr *tracer) beganOutage(f *sched.Fiber, start, end string) (ended func()) {
	began := tr.s.now
	start += " at " + phrase.Duration(began)
	e := tr.depart(f, "%s, for the rest of the run", start)
	return sync.OnceFunc(func() {
		if tr.s.tracing() {
			e.Text = fmt.Sprintf("%s, and %s %s later", start, end, phrase.Duration(tr.s.now-began))
		}
	})
}

// hostNames lists hosts as in prose.
func hostNames(hosts []*Host) string {
	names := make([]string, len(hosts))
	for i, h := range hosts {
		names[i] = h.name
	}
	last := len(names) - 1
	if last == 0 {
		return names[0]
	}
	return strings.Join(names[:last], ", ") + " and " + names[last]
}

func (tr *tracer) canceled(w *worker) {
	tr.depart(nil, "main was cancelled just before %s", tr.describe(&w.actor).noun)
}

func (tr *tracer) describeJob(w *worker) words {
	return words{w.doing.fiber, "the function of " + w.doing.String(), "started"}
}

func (tr *tracer) armed(w *worker, t *loop.Timer, isDeadline bool) {
	noun, verb := "timer", "fired"
	if isDeadline {
		noun = "timeout"
	} else if w.doing.op == "Sleep" {
		noun, verb = "sleep", "woke"
	}
	noun = fmt.Sprintf("%s's %s %s%s", tr.name(w.doing.fiber), phrase.Duration(t.Due()-tr.s.now), noun, at(w.doing.site))
	tr.timers[t] = words{w.doing.fiber, noun, verb}
}

func (tr *tracer) depart(f *sched.Fiber, format string, args ...any) *Event {
	tr.add(Departed, f, fmt.Sprintf(format, args...), "")
	tr.events.departed()
	e := tr.events.latest()
	tr.s.pulse.tell(e)
	return e
}

func (tr *tracer) describe(a *actor) words {
	switch w := a.worker; {
	case w == nil:
		return a.words
	case w.turn != nil:
		return words{fiber: w.doing.fiber, noun: w.doing.String()}
	case w.core.Head() != nil:
		return words{fiber: w.core.Head(), noun: tr.name(w.core.Head()) + "'s turn"}
	default:
		return words{fiber: w.core.Root(), noun: "the next turn on " + tr.name(w.core.Root()) + "'s worker"}
	}
}

func (tr *tracer) describeMail(l sched.Letter) words {
	if f := l.JobOf; f != nil {
		return words{fiber: f, noun: "the return of " + tr.name(f) + "'s Blocking function"}
	}
	return words{l.To.Root(), "the end of a context on " + tr.name(l.To.Root()) + "'s worker", "was noticed"}
}
