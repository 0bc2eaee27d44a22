package sched

// A worker that one fiber holds cannot be asked anything, and its state cannot
// be read without a data race. Go's goroutine profile can be: it has the stack of
// every fiber, labelled with its worker and its name.

import (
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
		var text strings.Builder
		_ = pprof.Lookup("goroutine").WriteTo(&text, 1) // a Builder never fails
		profiles.latest = parseProfile(text.String())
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
	fibers := map[uint64][]Sighting{}
	var unexplained []uint64
	for _, id := range workers {
		if holder, ok := soleSample(byWorker[id], holding); ok {
			fibers[id] = []Sighting{holder}
		} else if holder, ok := soleSample(byWorker[id], maybeHolding); ok {
			fibers[id] = []Sighting{holder}
		} else {
			unexplained = append(unexplained, id)
		}
	}
	// A fiber that has called pprof.Do is known by elimination.
	if holder, ok := soleSample(byWorker[0], holding); ok && len(unexplained) == 1 {
		fibers[unexplained[0]] = []Sighting{holder}
	}
	for _, id := range workers {
		for _, s := range byWorker[id] {
			if s.kind == suspended {
				fibers[id] = append(fibers[id], s.sighting(Parked))
			}
		}
	}
	return fibers
}

// soleSample returns the one goroutine of a kind, unless there are more or none.
func soleSample(samples []sample, kind stackKind) (Sighting, bool) {
	ofKind := func(s sample) bool { return s.kind == kind }
	i := slices.IndexFunc(samples, ofKind)
	if i < 0 || samples[i].count > 1 || slices.ContainsFunc(samples[i+1:], ofKind) {
		return Sighting{}, false
	}
	return samples[i].sighting(Running), true
}

func (s sample) sighting(state State) Sighting {
	seen := Sighting{Parent: -1, Count: s.count, Name: s.name, State: state, Wait: s.site.Call}
	if s.site.File == "" && state == Parked {
		seen.Wait = "scope exit" // its function has returned
	}
	return seen.at(s.site)
}

// parseProfile reads the text form of the goroutine profile, in which each
// record begins:
//
//	3 @ 0x47c1ee 0x40d5a5
//	# labels: {"brew.worker":"1", "fiber":"ticker"}
func parseProfile(text string) (samples []sample) {
	stacks := map[string]sampledStack{}
	for line := range strings.Lines(text) {
		if labels, ok := strings.CutPrefix(line, "# labels: "); ok {
			samples[len(samples)-1].setLabels(labels)
			continue
		}
		number, addresses, _ := strings.Cut(line, " @")
		count, err := strconv.Atoi(number)
		if err != nil {
			continue
		}
		stack, known := stacks[addresses]
		if !known {
			stack = parseStack(addresses)
			stacks[addresses] = stack
		}
		samples = append(samples, sample{sampledStack: stack, count: count})
	}
	return samples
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
	frames := slices.Collect(Frames(pcs))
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
		case switched && (isUsers(frame) || strings.HasPrefix(name, scopeMethod)):
			return suspended
		case name == strandMain && foreign:
			return holding
		case name == strandMain, name == "runtime.goexit":
			return noFiber
		case name == workerNext, strings.HasPrefix(name, stackSwitch):
			switched = !foreign
		case isUsers(frame), strings.HasPrefix(name, "log/slog."): // a log can block between turns too
			foreign = true
		}
	}
	if foreign {
		return maybeHolding
	}
	return noFiber
}
