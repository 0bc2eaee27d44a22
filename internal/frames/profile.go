package frames

// This file reads Go's goroutine profile. The profile has the stack of every fiber,
// labelled with its worker and its name, and needs no help from that worker.

import (
	"bytes"
	"path"
	"runtime"
	"runtime/pprof"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
)

// The profiler labels that a fiber's stack carries.
const (
	WorkerLabel = "brew.worker"
	FiberLabel  = "fiber"
)

// An Activity is what a stack shows of the goroutine that has it.
type Activity uint8

// The activities.
const (
	NoFiber      Activity = iota // a plain goroutine, or an idle stack
	Waiting                      // a fiber that is parked or in the run queue
	Holding                      // a fiber that has its worker
	MaybeHolding                 // too deep for the profile to show whose it is
	InJob                        // a goroutine that runs a function for a fiber
)

// A Sample is the goroutines that share a stack and labels.
type Sample struct {
	Activity Activity
	Site     *Site
	Count    int
	Worker   uint64 // 0 if the fiber has replaced its labels
	Name     string
	Blocked  bool   // it waits in the runtime or in a system call, and is not computing
	Job      string // if InJob: the full name of the function
}

// profiles lets all who are waiting share the next profile, which is costly.
var profiles struct {
	begun   atomic.Uint64
	mu      sync.Mutex
	waiting atomic.Int64
	latest  []Sample
}

// Profile returns a goroutine profile that was begun after the call.
func Profile() []Sample {
	profiles.waiting.Add(1)
	stale := profiles.begun.Load()
	profiles.mu.Lock()
	defer profiles.mu.Unlock()
	if profiles.begun.CompareAndSwap(stale, stale+1) {
		parser := profileParser{stacks: map[string]Sample{}}
		_ = pprof.Lookup("goroutine").WriteTo(&parser, 1) // only a write could fail
		profiles.latest = parser.samples
	}
	samples := profiles.latest
	if profiles.waiting.Add(-1) == 0 {
		profiles.latest = nil
	}
	return samples
}

// A profileParser is written the text form of the goroutine profile, which can
// be far larger than its samples. Each record begins:
//
//	3 @ 0x47c1ee 0x40d5a5
//	# labels: {"brew.worker":"1", "fiber":"ticker"}
type profileParser struct {
	line    []byte // so far
	stacks  map[string]Sample
	samples []Sample
}

func (p *profileParser) Write(text []byte) (int, error) {
	for part := range bytes.Lines(text) {
		p.line = append(p.line, part...)
		if part[len(part)-1] == '\n' {
			p.parseLine()
			p.line = p.line[:0]
		}
	}
	return len(text), nil
}

func (p *profileParser) parseLine() {
	if labels, ok := bytes.CutPrefix(p.line, []byte("# labels: ")); ok {
		p.samples[len(p.samples)-1].setLabels(string(labels))
		return
	}
	number, addresses, ok := bytes.Cut(p.line, []byte(" @"))
	if !ok {
		return
	}
	count, err := strconv.Atoi(string(number))
	if err != nil {
		return // a frame, with " @" in its file's name
	}
	stack, known := p.stacks[string(addresses)]
	if !known {
		stack = parseStack(string(addresses))
		p.stacks[string(addresses)] = stack
	}
	stack.Count = count
	p.samples = append(p.samples, stack)
}

func (s *Sample) setLabels(text string) {
	var quoted []string // keys and values in turn
	for start := strings.IndexByte(text, '"'); start >= 0; start = strings.IndexByte(text, '"') {
		literal, err := strconv.QuotedPrefix(text[start:])
		if err != nil {
			return
		}
		unquoted, _ := strconv.Unquote(literal)
		quoted = append(quoted, unquoted)
		text = text[start+len(literal):]
	}
	for ; len(quoted) >= 2; quoted = quoted[2:] {
		switch quoted[0] {
		case WorkerLabel:
			s.Worker, _ = strconv.ParseUint(quoted[1], 10, 64)
		case FiberLabel:
			s.Name = quoted[1]
		}
	}
}

func parseStack(addresses string) Sample {
	var pcs Stack
	for address := range strings.FieldsSeq(addresses) {
		pc, _ := strconv.ParseUint(address, 0, 64)
		pcs = append(pcs, uintptr(pc))
	}
	frames := slices.Collect(pcs.frames())
	sample := Sample{Activity: classify(frames), Site: newSite(0, frames), Blocked: isBlocked(frames)}
	if sample.Activity == InJob {
		for _, frame := range frames {
			if isUserFrame(frame) {
				sample.Job = frame.Function
			}
		}
	}
	return sample
}

// isBlocked looks at the frames inside the application's innermost one.
func isBlocked(frames []runtime.Frame) (blocked bool) {
	for _, frame := range frames {
		switch name := frame.Function; {
		case isApplication(frame):
			return blocked
		case strings.HasPrefix(name, "runtime.gc"):
			return false // a computation must sometimes wait for the collector
		case name == "runtime.gopark", strings.HasPrefix(name, "syscall."):
			blocked = true
		}
	}
	return blocked
}

// JobNames returns the names under which [JobName] may know the function of a sample.
func (s *Sample) JobNames() []string { return []string{s.Job, path.Ext(s.Job)} }

// JobName returns the name by which to look for the function at an address. A method
// value goes by the method alone, since it may be that of an interface.
func JobName(entry uintptr) string {
	name := frameAt(entry).Function
	if method, ok := strings.CutSuffix(name, "-fm"); ok {
		return path.Ext(method)
	}
	return name
}

// classify reads a stack from its innermost frame.
func classify(frames []runtime.Frame) Activity {
	var (
		foreign  bool // it is running something other than the scheduler
		switched bool // it has ended its turn
	)
	for _, frame := range frames {
		switch name := frame.Function; {
		case switched && (isApplication(frame) || strings.HasPrefix(name, schedPrefix+"(*scope).")):
			return Waiting
		case name == jobRun:
			return InJob
		case name == carrierMain && foreign:
			return Holding
		case name == carrierMain, name == "runtime.goexit":
			return NoFiber
		case roles[name] == scheduling, strings.HasPrefix(name, modulePath+"/internal/coro."):
			switched = !foreign
		case isApplication(frame), strings.HasPrefix(name, "log/slog."): // a log can block between turns too
			foreign = true
		}
	}
	if foreign {
		return MaybeHolding
	}
	return NoFiber
}
