package sim

// A token may hold a [Recipe] in place of its departures. So any change to the
// numbers that this file draws needs a new version of tokens.

import "math/rand/v2"

const (
	// reshuffleEvery is how many decisions a set of priorities lasts. Production
	// is fair, so an actor must not be passed over for ever.
	reshuffleEvery = 512
	// maxSetbacks is about how often one schedule may slow a timer or the network.
	maxSetbacks = 64
)

// maxDepartures limits some kinds, in a run that goes on for longer than the earlier
// ones did. A program must get the chance to finish.
var maxDepartures = [kinds]int{Lateness: 2 * maxSetbacks, Network: 2 * maxSetbacks, Fault: 16, Busy: 4, Crash: 6, Partition: 6}

// A random is a Strategy of one of three styles, which take turns:
//
//   - sparse makes a few departures anywhere, and finds shallow bugs in a form
//     that is short already;
//   - PCT (Burckhardt and others, "A randomized scheduler with probabilistic
//     guarantees of finding bugs") runs whoever has the highest priority, and
//     lowers that at a few places, which holds one actor back for a long time;
//   - uniform decides everything by chance.
//
// Where hosts may fail, half of the schedules vary nothing but faults and random
// numbers. Their failures are short already, and a large system is slow to shrink.
type random struct {
	recipe   Recipe
	rng      stream
	side     stream         // for Yield and the kinds after it, which leaves the styles alone
	rates    [kinds]float64 // the chance of a departure; 1 stands for uniform
	made     [kinds]int     // departures
	cancelAt int

	ranked  bool
	salt    uint64
	changes []place
	lowered map[uint64]uint64
}

type stream struct {
	rand.Rand
	source rand.PCG
}

func (s *stream) seed(high, low uint64) {
	s.source.Seed(high, low)
	s.Rand = *rand.New(&s.source)
}

// A Recipe is all that a random schedule is made from.
type Recipe struct {
	seed   uint64
	number int        // of the schedule in its search
	counts [kinds]int // how many decisions to expect
}

// Random returns the strategy for schedule n of a search. It aims by the number
// of decisions in the earlier runs.
func Random(seed uint64, n int, earlier ...*Result) Strategy {
	recipe := Recipe{seed: seed, number: n}
	for kind := range kinds {
		for _, r := range earlier {
			recipe.counts[kind] = max(recipe.counts[kind], r.counts[kind])
		}
	}
	return recipe.Strategy()
}

// Strategy returns the strategy for one run of the schedule.
func (recipe Recipe) Strategy() Strategy {
	r := &random{recipe: recipe}
	r.rng.seed(recipe.seed, uint64(recipe.number))
	r.side.seed(^recipe.seed, uint64(recipe.number))
	counts := recipe.counts
	hasOutages := counts[Crash]+counts[Partition] > 0
	for kind := range kinds {
		counts[kind] = max(1, counts[kind])
	}

	few := float64(1 + r.rng.IntN(3))
	if !hasOutages || r.side.IntN(2) == 0 {
		r.setStyle(counts, few)
	}
	r.rates[Fault] = min(0.25, few/2/float64(counts[Fault]))
	r.rates[Seed] = 1
	for _, kind := range []Kind{Crash, Partition} {
		r.rates[kind] = min(0.25, float64(r.side.IntN(4))/float64(counts[kind]))
	}
	r.cancelAt = r.rng.IntN(counts[Cancel] + counts[Cancel]/8 + 1)
	return r
}

// setStyle sets the rates of what a healthy system varies.
func (r *random) setStyle(counts [kinds]int, few float64) {
	total := 0
	for kind := range Fault {
		total += counts[kind] - 1
	}
	style := r.recipe.number % 4
	for kind := range Fault {
		switch style {
		case 1:
			r.rates[kind] = min(0.5, few/float64(max(1, total)))
		case 3:
			r.rates[kind] = 1
		default:
			r.rates[kind] = min(0.5, float64(r.rng.IntN(4))/float64(counts[kind]))
		}
	}
	if style%2 == 0 {
		r.rank(counts)
	}
	for _, kind := range []Kind{Lateness, Network} {
		r.rates[kind] = min(r.rates[kind], 0.75, maxSetbacks/float64(counts[kind]))
	}
	for _, kind := range []Kind{Yield, Busy} {
		expected := [...]float64{0, 0, 1, 3}[r.side.IntN(4)]
		r.rates[kind] = min(0.5, expected/float64(counts[kind]))
	}
}

// rank makes r a PCT strategy, for bugs that need up to four things in order.
func (r *random) rank(counts [kinds]int) {
	r.ranked = true
	r.rates[Branch] = 1
	r.salt = r.rng.Uint64()
	for range r.rng.IntN(4) {
		for _, kind := range []Kind{Order, RunQueue} {
			r.changes = append(r.changes, place{kind, r.rng.IntN(counts[kind])})
		}
	}
}

func (r *random) choose(d Decision, at *situation) int {
	rng := &r.rng
	if d.Kind >= Yield {
		if r.rates[d.Kind] == 0 {
			return 0
		}
		rng = &r.side
	}
	switch rate, limit := r.rates[d.Kind], maxDepartures[d.Kind]; {
	case d.Kind == Cancel && d.Index == r.cancelAt:
		return 1
	case r.ranked && (d.Kind == Order || d.Kind == RunQueue):
		return r.chooseByRank(d, at.ids)
	case rate == 1:
		return rng.IntN(d.N)
	case limit > 0 && r.made[d.Kind] == limit, rng.Float64() >= rate:
		return 0
	}
	r.made[d.Kind]++
	if d.Kind == Crash && at.near >= 0 && rng.IntN(2) == 0 {
		// A host is most likely to lose something in the midst of its work.
		return outageChoice(at.near, rng.IntN(len(outageLengths)))
	}
	return 1 + rng.IntN(d.N-1)
}

func (r *random) chooseByRank(d Decision, ids []uint64) int {
	if d.Index%reshuffleEvery == reshuffleEvery-1 {
		r.salt = r.rng.Uint64()
		r.lowered = nil
	}
	for _, change := range r.changes {
		if change == (place{d.Kind, d.Index}) {
			r.lower(r.key(d.Kind, ids[r.highest(d.Kind, ids)]))
		}
	}
	return r.highest(d.Kind, ids)
}

func (r *random) key(kind Kind, id uint64) uint64 { return id<<3 | uint64(kind) }

// lower puts key below all that have their first priority.
func (r *random) lower(key uint64) {
	if r.lowered == nil {
		r.lowered = map[uint64]uint64{}
	}
	r.lowered[key] = r.rng.Uint64() >> 1
}

func (r *random) highest(kind Kind, ids []uint64) int {
	best, bestPriority := 0, uint64(0)
	for i, id := range ids {
		key := r.key(kind, id)
		priority, ok := r.lowered[key]
		if !ok {
			priority = scramble(r.salt+key) | 1<<63
		}
		if priority > bestPriority {
			best, bestPriority = i, priority
		}
	}
	return best
}
