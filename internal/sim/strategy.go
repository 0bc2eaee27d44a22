package sim

// The strategies that follow a given schedule. random.go has the one that searches.

import "slices"

// A Strategy makes the decisions of one run.
type Strategy interface {
	// choose returns a number below d.N.
	choose(d Decision, at *situation) int
}

// A script is the Strategy that makes the given departures and no others.
type script struct {
	choices map[place]int
	hasKind [kinds]bool // spares most decisions the look-up
}

type place struct {
	kind  Kind
	index int
}

// Follow returns the strategy that makes these departures, as far as they apply.
func Follow(departures []Departure) Strategy { return newScript(departures) }

func newScript(departures []Departure) *script {
	sc := &script{choices: make(map[place]int, len(departures))}
	for _, d := range departures {
		sc.choices[place{d.Kind, d.Index}] = d.Choice
		sc.hasKind[d.Kind] = true
	}
	return sc
}

func (sc *script) choose(d Decision, _ *situation) int {
	if !sc.hasKind[d.Kind] {
		return 0
	}
	return d.within(sc.choices[place{d.Kind, d.Index}])
}

// within returns choice, or 0 if d has no such choice.
func (d Decision) within(choice int) int {
	if choice < d.N {
		return choice
	}
	return 0
}

// pinned is a strategy that also makes wake-ups from plain goroutines land in the
// order that they did in an earlier run.
type pinned struct {
	Strategy
	arrivals *script
}

// Repeat returns the strategy that runs r again.
func Repeat(r *Result) Strategy {
	sc := newScript(r.Departures)
	return pinned{sc, sc}
}

// A timetable is a script that places outages by virtual time. To drop a departure
// moves the index of every later decision, but seldom its time by much.
type timetable struct {
	*script
	outages []Departure // that are still to come, in order
}

func newTimetable(departures []Departure) *timetable {
	outages := slices.DeleteFunc(slices.Clone(departures), func(d Departure) bool { return !d.Kind.isOutage() })
	return &timetable{newScript(departures), outages}
}

func (tt *timetable) choose(d Decision, at *situation) int {
	if !d.Kind.isOutage() {
		return tt.script.choose(d, at)
	}
	i := slices.IndexFunc(tt.outages, func(o Departure) bool { return o.Kind == d.Kind })
	if i < 0 || at.when.before(tt.outages[i].when) {
		return 0
	}
	choice := tt.outages[i].Choice
	tt.outages = slices.Delete(tt.outages, i, i+1)
	return d.within(choice)
}

// maxFromBytes is how many departures bytes can describe. So many always fit a token.
const maxFromBytes = 16

// A byteScript reads its departures from pairs of bytes. The first says how many
// decisions to pass over, and the second what to choose at the next one.
type byteScript struct {
	data     []byte
	passed   int // decisions since the latest pair
	departed int
}

// FromBytes returns the strategy that data describes.
func FromBytes(data []byte) Strategy { return &byteScript{data: data} }

func (b *byteScript) choose(d Decision, _ *situation) int {
	if len(b.data) < 2 || b.departed == maxFromBytes {
		return 0
	}
	if b.passed < distance(b.data[0]) {
		b.passed++
		return 0
	}
	choice := int(b.data[1]) % d.N
	b.data = b.data[2:]
	b.passed = 0
	if choice != 0 {
		b.departed++
	}
	return choice
}

// distance reads a byte as a number that is usually small. Most random bytes then land
// within a short run, and a few pairs still reach any decision of a long one.
func distance(b byte) int {
	scales := [16]int{1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 4, 4, 16, 16, 256, 4096}
	return int(b&15) * scales[b>>4]
}
