package sim

import "time"

// A Kind is a family of decisions. Each kind is numbered apart, so that a
// change to one leaves the places of the others alone. Tokens store the values.
type Kind uint8

// The kinds of decision.
const (
	Order    Kind = iota // which actor goes next
	Lateness             // how late an arrival is: an index into delays
	Branch               // which ready branch of a choice wins
	RunQueue             // which fiber has the next turn, under AnyOrder
	Network              // what a healthy network does
	Fault                // whether the network fails
	Cancel               // whether the root is cancelled now
	Arrival              // which of the wake-ups from plain goroutines came first
	kinds
)

var delays = [...]time.Duration{0, time.Millisecond, 2 * time.Millisecond, 3 * time.Millisecond, 5 * time.Millisecond, 10 * time.Millisecond}

// A Decision is a point at which a run could go N ways.
type Decision struct {
	Kind  Kind
	Index int // among the decisions of its kind
	N     int
}

// A Departure is a decision that went another way than usual.
type Departure struct {
	Kind   Kind
	Index  int
	Choice int // at least 1
}

// A Strategy makes the decisions of one run.
type Strategy interface {
	// choose returns a number below d.N. For Order and RunQueue, ids identify
	// the candidates for as long as they live.
	choose(d Decision, ids []uint64) int
}

// A script is the Strategy that makes the given departures and no others.
type script struct {
	choices map[place]int
	pinned  bool // it dictates the Arrival decisions too
}

type place struct {
	kind  Kind
	index int
}

// Follow returns the strategy that makes these departures, as far as they apply.
func Follow(departures []Departure) Strategy { return newScript(departures, false) }

// Repeat is [Follow] for the departures of an earlier run, which also makes
// wake-ups from plain goroutines land in the order that they did then.
func Repeat(departures []Departure) Strategy { return newScript(departures, true) }

func newScript(departures []Departure, pinned bool) *script {
	sc := &script{choices: make(map[place]int, len(departures)), pinned: pinned}
	for _, d := range departures {
		sc.choices[place{d.Kind, d.Index}] = d.Choice
	}
	return sc
}

func (sc *script) choose(d Decision, _ []uint64) int {
	if choice := sc.choices[place{d.Kind, d.Index}]; choice < d.N {
		return choice
	}
	return 0
}

// decide makes a decision among n ways.
func (s *simulation) decide(kind Kind, n int, ids []uint64) int {
	if n < 2 || s.dying {
		return 0
	}
	d := Decision{kind, s.result.counts[kind], n}
	return s.note(d, s.strategy.choose(d, ids))
}

// observe records that of n things, the one at seen came first. Any other order
// might be impossible, so only a repeat of an earlier run may impose one.
func (s *simulation) observe(n, seen int) int {
	if sc, ok := s.strategy.(*script); ok && sc.pinned {
		return s.decide(Arrival, n, nil)
	}
	if n < 2 || s.dying {
		return seen
	}
	return s.note(Decision{Arrival, s.result.counts[Arrival], n}, seen)
}

func (s *simulation) note(d Decision, choice int) int {
	r := &s.result
	r.counts[d.Kind]++
	r.mix(uint64(d.N)<<8 | uint64(d.Kind))
	if choice != 0 {
		r.Departures = append(r.Departures, Departure{d.Kind, d.Index, choice})
	}
	switch {
	case !s.plan.listOpen || d.Kind == Arrival:
	case choice != 0:
		r.open = r.open[:0]
	default:
		r.open = append(r.open, d)
	}
	return choice
}

// scramble is the output function of SplitMix64.
func scramble(x uint64) uint64 {
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}
