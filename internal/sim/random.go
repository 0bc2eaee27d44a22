package sim

import "math/rand/v2"

const (
	// reshuffleEvery is how many decisions a set of priorities lasts. Production
	// is fair, so an actor must not be passed over for ever.
	reshuffleEvery = 512
	// maxSetbacks is about how often one schedule may slow a timer or the network.
	maxSetbacks = 64
)

// A random is a Strategy of one of three styles, which take turns:
//
//   - sparse makes a few departures anywhere, and finds shallow bugs in a form
//     that is short already;
//   - PCT (Burckhardt and others, "A randomized scheduler with probabilistic
//     guarantees of finding bugs") runs whoever has the highest priority, and
//     lowers that at a few places, which holds one actor back for a long time;
//   - uniform decides everything by chance.
type random struct {
	source   rand.PCG
	rng      rand.Rand
	rates    [kinds]float64 // the chance of a departure; 1 stands for uniform
	cancelAt int

	ranked  bool
	salt    uint64
	changes []place
	lowered map[uint64]uint64
}

// Random returns the strategy for schedule n of a search. It aims by the number
// of decisions in the earlier runs.
func Random(seed uint64, n int, earlier ...*Result) Strategy {
	var counts [kinds]int
	total := 0
	for kind := range kinds {
		counts[kind] = 1
		for _, r := range earlier {
			counts[kind] = max(counts[kind], r.counts[kind])
		}
		if kind < Fault {
			total += counts[kind] - 1
		}
	}
	r := new(random)
	r.source.Seed(seed, uint64(n))
	r.rng = *rand.New(&r.source)
	few := float64(1 + r.rng.IntN(3))
	for kind := range Fault {
		switch n % 4 {
		case 1:
			r.rates[kind] = min(0.5, few/float64(max(1, total)))
		case 3:
			r.rates[kind] = 1
		default:
			r.rates[kind] = min(0.5, float64(r.rng.IntN(4))/float64(counts[kind]))
		}
	}
	if n%2 == 0 {
		r.rank(counts)
	}
	for _, kind := range []Kind{Lateness, Network} {
		r.rates[kind] = min(r.rates[kind], 0.75, maxSetbacks/float64(counts[kind]))
	}
	r.rates[Fault] = min(0.25, few/2/float64(counts[Fault]))
	r.cancelAt = r.rng.IntN(counts[Cancel] + counts[Cancel]/8 + 1)
	return r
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

func (r *random) choose(d Decision, ids []uint64) int {
	switch rate := r.rates[d.Kind]; {
	case d.Kind == Cancel && d.Index == r.cancelAt:
		return 1
	case r.ranked && ids != nil:
		return r.chooseByRank(d, ids)
	case rate == 1:
		return r.rng.IntN(d.N)
	case r.rng.Float64() < rate:
		return 1 + r.rng.IntN(d.N-1)
	}
	return 0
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
