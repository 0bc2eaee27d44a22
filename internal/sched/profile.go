package sched

// A worker that one fiber holds cannot be asked anything, and its state cannot
// be read without a data race. Go's goroutine profile can be: it has the stack of
// every fiber, labelled with its worker and its name.

import (
	"bytes"
	"runtime"
	"runtime/pprof"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
)

// The functions by which a stack is classified, or how their names begin.
var (
	strandMain  = modulePath + "/internal/sched.(*strand).main"
	workerNext  = modulePath + "/internal/sched.(*Worker).next"
	scopeMethod = modulePath + "/internal/sched.(*Scope)."
	stackSwitch = modulePath + "/internal/coro."
)

// A stackKind is what a stack shows of the goroutine that has it.
type stackKind uint8

const (
	noFiber      stackKind = iota // a plain goroutine, or an idle strand
	suspended                     // a fiber that is parked or in the run queue
	holding                       // a fiber that has its worker
	maybeHolding                  // too deep for the profile to show whose it is
)

type sampledStack struct {
	kind stackKind
	site *Site
}

// A sample is the goroutines that share a stack and labels.
type sample struct {
	sampledStack
	count  int
	worker uint64 // 0 if the fiber has replaced its labels
	name   string
}

// profiles lets all who are waiting share the next profile, which is costly.
var profiles struct {
	begun   atomic.Uint64
	mu      sync.Mutex
	waiting atomic.Int64
	latest  []sample
}

// freshSamples returns a profile that was begun after the call.
func freshSamples() []sample {
	profiles.waiting.Add(1)
	stale := profiles.begun.Load()
	profiles.mu.Lock()
	defer profiles.mu.Unlock()
	if profiles.begun.CompareAndSwap(stale, stale+1) {
		parser := profileParser{stacks: map[string]sampledStack{}}
		_ = pprof.Lookup("goroutine").WriteTo(&parser, 1) // only a write could fail
		profiles.latest = parser.samples
	}
	samples := profiles.latest
	if profiles.waiting.Add(-1) == 0 {
		profiles.latest = nil
	}
	return samples
}

// profileFibers returns the fibers that have stacks on each of these workers.
// The holder, if it can be told, comes first and is Running; the rest are Parked.
func profileFibers(workers []uint64) map[uint64][]Sighting {
	byWorker := map[uint64][]sample{}
	for _, s := range freshSamples() {
		byWorker[s.worker] = append(byWorker[s.worker], s)
	}
	unlabelled := ofKind(byWorker[0], holding)
	fibers := map[uint64][]Sighting{}
	for _, id := range workers {
		if holder, ok := findHolder(byWorker[id], unlabelled); ok {
			fibers[id] = []Sighting{holder}
		}
		for _, s := range byWorker[id] {
			if s.kind == suspended {
				fibers[id] = append(fibers[id], s.sighting(Parked))
			}
		}
	}
	return fibers
}

// findHolder picks out the holder from a worker's samples, or by elimination from
// those whose fibers have called pprof.Do. Where there is a choice of lines it
// names none, rather than one that may be innocent.
func findHolder(labelled, unlabelled []sample) (holder Sighting, ok bool) {
	for _, suspects := range [][]sample{
		ofKind(labelled, holding),
		ofKind(labelled, maybeHolding),
		unlabelled,
	} {
		if len(suspects) > 0 {
			holder = suspects[0].sighting(Running)
			holder.Count = 1
			elsewhere := func(s sample) bool { return s.site.File != holder.File || s.site.Line != holder.Line }
			return holder, !slices.ContainsFunc(suspects, elsewhere)
		}
	}
	return holder, false
}

func ofKind(samples []sample, kind stackKind) (matching []sample) {
	for _, s := range samples {
		if s.kind == kind {
			matching = append(matching, s)
		}
	}
	return matching
}

func (s sample) sighting(state State) Sighting {
	seen := Sighting{Parent: -1, Count: s.count, Name: s.name, State: state, Wait: s.site.Call}
	if s.site.File == "" && state == Parked {
		seen.Wait = "scope exit" // its function has returned
	}
	return seen.at(s.site)
}

// A profileParser is written the text form of the goroutine profile, which can
// be far larger than its samples. Each record begins:
//
//	3 @ 0x47c1ee 0x40d5a5
//	# labels: {"brew.worker":"1", "fiber":"ticker"}
type profileParser struct {
	line    []byte // so far
	stacks  map[string]sampledStack
	samples []sample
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
	p.samples = append(p.samples, sample{sampledStack: stack, count: count})
}

func (s *sample) setLabels(text string) {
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
		case workerLabel:
			s.worker, _ = strconv.ParseUint(quoted[1], 10, 64)
		case fiberLabel:
			s.name = quoted[1]
		}
	}
}

func parseStack(addresses string) sampledStack {
	var pcs []uintptr
	for address := range strings.FieldsSeq(addresses) {
		pc, _ := strconv.ParseUint(address, 0, 64)
		pcs = append(pcs, uintptr(pc))
	}
	frames := slices.Collect(framesOf(pcs))
	return sampledStack{classify(frames), newSite(0, frames)}
}

// classify reads a stack from its innermost frame.
func classify(frames []runtime.Frame) stackKind {
	var (
		foreign  bool // it is running something other than the scheduler
		switched bool // it has ended its turn
	)
	for _, frame := range frames {
		switch name := frame.Function; {
		case switched && (IsApplication(frame) || strings.HasPrefix(name, scopeMethod)):
			return suspended
		case name == strandMain && foreign:
			return holding
		case name == strandMain, name == "runtime.goexit":
			return noFiber
		case name == workerNext, strings.HasPrefix(name, stackSwitch):
			switched = !foreign
		case IsApplication(frame), strings.HasPrefix(name, "log/slog."): // a log can block between turns too
			foreign = true
		}
	}
	if foreign {
		return maybeHolding
	}
	return noFiber
}
