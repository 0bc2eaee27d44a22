package sim

import "time"

// A Kind is a family of decisions. Each kind is numbered apart, so that a
// change to one leaves the places of the others alone. Tokens store the values.
type Kind uint8

// The kinds of decision. A token of version 1 has only those up to Arrival.
const (
	Order     Kind = iota // which actor goes next
	Lateness              // how late an arrival is: an index into delays
	Branch                // which ready branch of a choice wins
	RunQueue              // which fiber has the next turn, under AnyOrder
	Network               // what a healthy network does
	Fault                 // whether the network fails
	Cancel                // whether the root is cancelled now
	Arrival               // which of the wake-ups from plain goroutines came first
	Yield                 // whether a call that may park yields first
	Busy                  // whether a worker computes until something else happens
	Seed                  // which random numbers the fibers draw
	Crash                 // which hosts crash now, and for how long
	Partition             // which hosts are cut off now, and for how long
	kinds
)

func (k Kind) isOutage() bool { return k == Crash || k == Partition }

const (
	seeds      = 1 << 20
	triedSeeds = 8 // by a search that goes through the choices in turn
)

var delays = [...]time.Duration{0, time.Millisecond, 2 * time.Millisecond, 3 * time.Millisecond, 5 * time.Millisecond, 10 * time.Millisecond}

// A Decision is a point at which a run could go N ways.
type Decision struct {
	Kind  Kind
	Index int // among the decisions of its kind
	N     int
}

// ways is N for a search that goes through the choices in turn.
func (d Decision) ways() int {
	if d.Kind == Seed {
		return triedSeeds
	}
	return d.N
}

// A Departure is a decision that went another way than usual.
type Departure struct {
	Kind   Kind
	Index  int
	Choice int // at least 1

	when instant // of an outage, in the run that made it
}

// An instant places an outage in virtual time.
type instant struct {
	at  time.Duration
	nth int // how many chances of an outage came before it at that time
}

func (i instant) before(other instant) bool {
	return i.at < other.at || i.at == other.at && i.nth < other.nth
}

func sameDeparture(a, b Departure) bool {
	return a.Kind == b.Kind && a.Index == b.Index && a.Choice == b.Choice
}

// A situation is what a strategy may know of a decision, beside its place.
type situation struct {
	ids  []uint64 // for Order and RunQueue: identify the candidates for as long as they live
	when instant  // for an outage
	near int      // for Crash: the victim whose worker is taking the step, or -1
}

// decide makes a decision among n ways.
func (s *simulation) decide(kind Kind, n int) int {
	if n < 2 || s.dying {
		return 0
	}
	d := Decision{kind, s.result.counts[kind], n}
	return s.note(d, s.strategy.choose(d, &s.situation))
}

// decideAmong picks one of the candidates that have these IDs.
func (s *simulation) decideAmong(kind Kind, ids []uint64) int {
	s.situation.ids = ids
	return s.decide(kind, len(ids))
}

// observe records that of n things, the one at seen came first. Any other order
// might be impossible, so only a repeat of an earlier run may impose one.
func (s *simulation) observe(n, seen int) int {
	if n < 2 || s.dying {
		return seen
	}
	d := Decision{Arrival, s.result.counts[Arrival], n}
	if p, ok := s.strategy.(pinned); ok {
		seen = p.arrivals.choose(d, nil)
	}
	return s.note(d, seen)
}

func (s *simulation) note(d Decision, choice int) int {
	r := &s.result
	r.counts[d.Kind]++
	r.mix(uint64(d.N)<<8 | uint64(d.Kind))
	if choice != 0 {
		s.noteDeparture(d, choice)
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

func (s *simulation) noteDeparture(d Decision, choice int) {
	s.pulse.mu.Lock()
	s.result.Departures = append(s.result.Departures, Departure{d.Kind, d.Index, choice, s.situation.when})
	s.pulse.mu.Unlock()
}

// scramble is the output function of SplitMix64.
func scramble(x uint64) uint64 {
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}
