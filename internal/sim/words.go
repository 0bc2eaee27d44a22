package sim

// Departures in words. These stay out of line: their locals would otherwise
// enlarge the frames of every step, and each fiber's stack would have to grow.

import (
	"fmt"
	"time"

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

func (tr *tracer) canceled(w *worker) {
	tr.depart(nil, "main was cancelled just before %s", tr.describe(&w.actor).noun)
}

func (tr *tracer) describeJob(w *worker) words {
	return words{w.doing.fiber, "the function of " + w.doing.String(), "started"}
}

func (tr *tracer) armed(w *worker, t sched.Timer) {
	noun, verb := "timer", "fired"
	if t.IsDeadline {
		noun = "timeout"
	} else if w.doing.op == "Sleep" {
		noun, verb = "sleep", "woke"
	}
	noun = fmt.Sprintf("%s's %s %s%s", tr.name(w.doing.fiber), phrase.Duration(t.Due-tr.s.now), noun, at(w.doing.site))
	tr.timers[t] = words{w.doing.fiber, noun, verb}
}

func (tr *tracer) depart(f *sched.Fiber, format string, args ...any) {
	tr.add(Departed, f, fmt.Sprintf(format, args...), "")
	tr.events.departed()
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
