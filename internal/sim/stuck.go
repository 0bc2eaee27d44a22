package sim

// Reports of what did not end: fibers that are stuck, and leaked goroutines.

import (
	"fmt"
	"path"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing/synctest"

	"github.com/brew/brew/internal/sched"
)

// maxListed is how many lines a list of fibers or goroutines may have.
const maxListed = 50

// A survey is what every live fiber is doing.
type survey struct {
	names    *tracer
	lines    []string
	fibers   []*sched.Fiber
	waitsFor map[*sched.Fiber][]*sched.Fiber
}

// survey describes every live fiber, and a cycle of waits if there is one.
func (s *simulation) survey() string {
	v := &survey{names: s.tracer, waitsFor: map[*sched.Fiber][]*sched.Fiber{}}
	if v.names == nil {
		v.names = newTracer(s)
	}
	for _, w := range s.workers {
		if w.blocked {
			v.lines = append(v.lines, v.blocked(w))
			continue
		}
		w.errand = func() { v.visit(w.core.Root()) } // only a worker can read its stacks
		w.hand()
		synctest.Wait()
	}
	text := list(v.lines)
	if cycle := v.cycle(); cycle != nil {
		text += "\ncycle: " + v.join(cycle, " -> ")
	}
	return text
}

func (v *survey) blocked(w *worker) string {
	if w.turn == nil {
		return fmt.Sprintf("a fiber on the worker of %s is blocked in plain Go code", v.names.name(w.core.Root()))
	}
	return fmt.Sprintf("%s is blocked in plain Go code, after %s, and holds up its whole worker; use Blocking for that",
		v.names.name(w.turn), w.doing)
}

func (v *survey) visit(root *sched.Fiber) {
	for pending := []*sched.Fiber{root}; len(pending) > 0; pending = pending[1:] {
		f := pending[0]
		status := f.Status()
		if status.State == sched.OnThread {
			continue
		}
		pending = append(pending, f.Children()...)
		for _, other := range status.WaitsFor {
			v.waitsFor[f] = append(v.waitsFor[f], other.Runner())
		}
		v.fibers = append(v.fibers, f)
		v.lines = append(v.lines, v.names.name(f)+" "+v.describe(f, status))
	}
}

func (v *survey) describe(f *sched.Fiber, status sched.Status) string {
	site := at(userSite(f.Callers()))
	if status.State != sched.Parked {
		return "is running" + site
	}
	text := "waits in " + status.Wait + site
	switch others := v.waitsFor[f]; {
	case len(others) == 0:
	case f.WaitsForLock():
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
		names[i] = v.names.name(f)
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

var (
	goroutineHeader = regexp.MustCompile(`^goroutine \d+.* \[(.*?)(?: \(durable\))?, (?:.*, )?synctest bubble (\d+)\b`)
	stackFrame      = regexp.MustCompile(`(?m)^(created by )?(\S+?)(?:\([^()]*\)| in goroutine \d+)?\n\t(.*:\d+)`)
)

// leakError describes the goroutines that remain in a bubble, if that is known.
func leakError(bubble string) error {
	if bubble == "" {
		return ErrLeak
	}
	dump := make([]byte, 1<<16)
	n := runtime.Stack(dump, true)
	for n == len(dump) {
		dump = make([]byte, 4*n)
		n = runtime.Stack(dump, true)
	}
	var lines []string
	for stack := range strings.SplitSeq(string(dump[:n]), "\n\n") {
		if header := goroutineHeader.FindStringSubmatch(stack); header != nil && header[2] == bubble {
			lines = append(lines, describeGoroutine(header[1], stack))
		}
	}
	slices.Sort(lines)
	return fmt.Errorf("%w: main ended while these were blocked; stop them, and wait for them\n%s", ErrLeak, list(lines))
}

func describeGoroutine(state, stack string) string {
	var site, origin string
	for _, match := range stackFrame.FindAllStringSubmatch(stack, -1) {
		function, position := match[2], path.Base(match[3])
		switch {
		case match[1] != "":
			origin = ", started at " + position
		case site == "" && sched.IsApplication(runtime.Frame{Function: function, File: match[3][:strings.LastIndex(match[3], ":")]}):
			site = position
		}
	}
	return "a goroutine in " + state + at(site) + origin
}
