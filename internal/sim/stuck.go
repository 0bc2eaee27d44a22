package sim

// Reports of what did not end: fibers that are stuck, and leaked goroutines.

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"
	"testing/synctest"

	"github.com/brew/brew/internal/frames"
	"github.com/brew/brew/internal/phrase"
	"github.com/brew/brew/internal/sched"
)

// maxListed is how many lines a list of fibers or goroutines may have.
const maxListed = 50

// A survey is what every live fiber is doing.
type survey struct {
	names    *tracer
	held     []string // a line for each worker that plain Go code blocks
	doing    map[*sched.Fiber]string
	fibers   []*sched.Fiber
	waitsFor map[*sched.Fiber][]*sched.Fiber
	threads  map[*sched.Fiber]*sched.Fiber // the root that each stand-in stands for
}

// survey describes every live fiber. A cycle of waits comes first, if there is one.
func (s *simulation) survey() string {
	v := &survey{names: s.tracer, doing: map[*sched.Fiber]string{}, waitsFor: map[*sched.Fiber][]*sched.Fiber{}}
	if v.names == nil {
		v.names = newTracer(s)
	}
	v.threads = map[*sched.Fiber]*sched.Fiber{}
	for _, w := range s.workers {
		v.threads[w.core.StandIn()] = w.core.Root()
	}
	for _, w := range s.workers {
		if w.blocked {
			v.held = append(v.held, v.blocked(w))
			continue
		}
		w.inspect = func() { v.visit(w.core) } // only a worker can read its stacks
		w.hand()
		synctest.Wait()
	}
	return v.summary()
}

func (v *survey) summary() string {
	cycle := v.cycle()
	if cycle == nil {
		return list(append(v.held, v.lines(v.rarestFirst())...))
	}
	members := cycle[1:]
	text := "cycle: " + v.join(cycle[:min(len(cycle), maxListed)], " -> ")
	if len(cycle) > maxListed {
		text += " -> …"
	}
	text += "\n" + list(v.lines(cycle[:len(members)]))
	for _, f := range members {
		delete(v.doing, f)
		if v.names.s.tracing() {
			v.names.events.cycle = append(v.names.events.cycle, v.names.lane(f))
		}
	}
	if others := append(v.held, v.lines(v.rarestFirst())...); len(others) > 0 {
		text += "\nother fibers:\n" + list(others)
	}
	return text
}

// rarestFirst orders the fibers in doing, so that a crowd of idle ones cannot push
// the odd one off the list.
func (v *survey) rarestFirst() []*sched.Fiber {
	alike := map[string]int{}
	for _, text := range v.doing {
		alike[text]++
	}
	fibers := slices.DeleteFunc(slices.Clone(v.fibers), func(f *sched.Fiber) bool { return v.doing[f] == "" })
	slices.SortStableFunc(fibers, func(a, b *sched.Fiber) int { return cmp.Compare(alike[v.doing[a]], alike[v.doing[b]]) })
	return fibers
}

func (v *survey) lines(fibers []*sched.Fiber) []string {
	lines := make([]string, len(fibers))
	for i, f := range fibers {
		lines[i] = phrase.Line(v.names.name(f)) + " " + v.doing[f]
	}
	return lines
}

func (v *survey) blocked(w *worker) string {
	if w.turn == nil {
		return fmt.Sprintf("a fiber on the worker of %s is blocked in plain Go code", v.names.name(w.core.Root()))
	}
	return fmt.Sprintf("%s is blocked in plain Go code, after %s, and holds up its whole worker; use Blocking for that",
		v.names.name(w.turn), w.doing)
}

func (v *survey) visit(w *sched.Control) {
	for status := range (*sched.Worker)(w).Statuses() {
		if status.State == sched.OnThread {
			continue
		}
		f := status.Fiber
		for _, other := range status.WaitsFor {
			v.waitsFor[f] = append(v.waitsFor[f], cmp.Or(v.threads[other], other))
		}
		v.fibers = append(v.fibers, f)
		v.names.lane(f) // names are numbered in this order
		v.doing[f] = v.describe(status)
	}
}

func (v *survey) describe(status sched.Status) string {
	site := at(userSite(status.Stack))
	if status.State != sched.Parked {
		return "is running" + site
	}
	text := "waits in " + status.Wait + site
	switch others := v.waitsFor[status.Fiber]; {
	case len(others) == 0:
	case status.OnLock:
		text += ", held by " + v.join(others, ", ")
	case len(others) > 3:
		text += fmt.Sprintf(" for %s and %d more", v.join(others[:3], ", "), len(others)-3)
	default:
		text += " for " + v.join(others, ", ")
	}
	if status.Cause != nil {
		text += " (cancelled, but shielded or cleaning up)"
	}
	return text
}

func (v *survey) join(fibers []*sched.Fiber, separator string) string {
	names := make([]string, len(fibers))
	for i, f := range fibers {
		names[i] = phrase.Line(v.names.name(f))
	}
	return strings.Join(names, separator)
}

// cycle returns fibers that each wait for the next, the first of them repeated
// at the end, or nil.
func (v *survey) cycle() []*sched.Fiber {
	seen := map[*sched.Fiber]bool{}
	var search func(path []*sched.Fiber, next []*sched.Fiber) []*sched.Fiber
	search = func(path []*sched.Fiber, next []*sched.Fiber) []*sched.Fiber {
		for _, f := range next {
			if !seen[f] {
				seen[f] = true
				if cycle := search(append(path, f), v.waitsFor[f]); cycle != nil {
					return cycle
				}
			} else if i := slices.Index(path, f); i >= 0 {
				return append(path[i:], f)
			}
		}
		return nil
	}
	return search(nil, v.fibers)
}

func list(lines []string) string {
	if extra := len(lines) - maxListed; extra > 0 {
		lines = append(lines[:maxListed], fmt.Sprintf("and %d more", extra))
	}
	return "  " + strings.Join(lines, "\n  ")
}

// leakError describes the goroutines that remain in a bubble.
func leakError(bubble string) error {
	var lines []string
	for _, g := range frames.InBubble(bubble) {
		line := describeGoroutine(g)
		if g.Creator != "" {
			line += ", started at " + path.Base(g.Creator)
		}
		lines = append(lines, line)
	}
	slices.Sort(lines)
	return fmt.Errorf("%w: main ended while these were blocked; stop them, and wait for them\n%s", ErrLeak, list(lines))
}

func describeGoroutine(g frames.Goroutine) string {
	if g.Site == "" {
		return "a goroutine in " + g.State
	}
	return "a goroutine in " + g.State + at(path.Base(g.Site))
}
