package sim

import (
	"cmp"
	"slices"
	"testing"
	"time"
)

// Shrinking stops after maxShrinkRuns or shrinkTime. A large program has few runs in
// that time, so it may go on until minShrinkRuns or longShrinkTime.
const (
	maxShrinkRuns  = 2000
	minShrinkRuns  = 200
	shrinkTime     = 5 * time.Second
	longShrinkTime = 30 * time.Second

	// Each run that leaks does so for good.
	maxLeakyRuns = 50
)

// A shrinker looks for a simpler schedule that fails in the same way as best.
type shrinker struct {
	t       *testing.T
	plan    Plan
	best    *Result
	runs    int
	maxRuns int
	began   time.Time
}

// Shrink returns a run that fails as bad did, with as few departures as it can
// find.
func Shrink(t *testing.T, plan Plan, bad *Result) *Result {
	sh := &shrinker{t: t, plan: plan, best: bad, maxRuns: maxShrinkRuns, began: time.Now()}
	if bad.verdict() == leaked {
		sh.maxRuns = maxLeakyRuns
	}
	sh.dropKinds()
	sh.dropDepartures()
	sh.searchNearProduction()
	sh.lessenChoices()
	if !sh.best.Token(0, plan.Rules).fits() {
		return bad // its recipe makes a short token
	}
	return sh.best
}

func (sh *shrinker) exhausted() bool {
	limit := shrinkTime
	if sh.runs < minShrinkRuns && sh.best.verdict() != overran {
		limit = longShrinkTime
	}
	return sh.runs >= sh.maxRuns || time.Since(sh.began) > limit
}

// compareSimplicity orders runs by their departures. A busy worker makes a harder story
// than a late timer, so it loses a tie.
func compareSimplicity(a, b *Result) int {
	return cmp.Or(cmp.Compare(len(a.Deliberate()), len(b.Deliberate())), cmp.Compare(spellsOf(a), spellsOf(b)))
}

func spellsOf(r *Result) int {
	return len(slices.DeleteFunc(r.Deliberate(), func(d Departure) bool { return d.Kind != Busy }))
}

// consider makes r the best run if it fails alike and is as simple.
func (sh *shrinker) consider(r *Result) bool {
	sh.runs++
	better := r.verdict() == sh.best.verdict() && compareSimplicity(r, sh.best) <= 0
	if better {
		sh.best = r
	}
	return better
}

func (sh *shrinker) try(departures []Departure) bool {
	succeeds := func(strategy Strategy) bool { return !sh.exhausted() && sh.consider(Run(sh.t, &sh.plan, strategy)) }
	tt := newTimetable(departures)
	return len(tt.outages) > 0 && succeeds(tt) || succeeds(tt.script)
}

// dropKinds leaves out all but the faults and the seed, and then each kind in turn.
func (sh *shrinker) dropKinds() {
	drop := func(unwanted func(Kind) bool) {
		all := sh.best.Deliberate()
		if rest := slices.DeleteFunc(slices.Clone(all), func(d Departure) bool { return unwanted(d.Kind) }); len(rest) < len(all) {
			sh.try(rest)
		}
	}
	drop(func(k Kind) bool { return !k.isOutage() && k != Fault && k != Cancel && k != Seed })
	for kind := range kinds {
		drop(func(k Kind) bool { return k == kind })
	}
}

// dropDepartures leaves out ever smaller runs of departures, latest first.
func (sh *shrinker) dropDepartures() {
	for size := len(sh.best.Deliberate()); size > 0 && !sh.exhausted(); {
		dropped := false
		for end := len(sh.best.Deliberate()); end > 0 && !sh.exhausted(); end -= size {
			departures := sh.best.Deliberate()
			end = min(end, len(departures))
			if end > 0 && sh.try(slices.Delete(departures, max(0, end-size), end)) {
				dropped = true
			}
		}
		if size > 1 || !dropped {
			size /= 2
		}
	}
}

// searchNearProduction tries all schedules that may be simpler. Dropping alone
// gets stuck, since each departure moves the places of the later ones.
func (sh *shrinker) searchNearProduction() {
	decisions := 0
	for _, count := range sh.best.counts {
		decisions += count
	}
	if decisions > sh.maxRuns {
		return // it could not even try each of them once
	}
	stopAt := sh.maxRuns - (sh.maxRuns-sh.runs)/10
	for bound := 1; bound < len(sh.best.Deliberate())+min(1, spellsOf(sh.best)) && !sh.exhausted(); bound++ {
		for r := range Enumerate(sh.t, sh.plan, bound, new(Coverage)) {
			if sh.consider(r) && spellsOf(r) == 0 || sh.runs >= stopAt || sh.exhausted() {
				return
			}
		}
	}
}

// lessenChoices makes each departure as slight as it can be.
func (sh *shrinker) lessenChoices() {
	for i := 0; i < len(sh.best.Deliberate()) && !sh.exhausted(); i++ {
		departures := sh.best.Deliberate()
		was, slightest := departures[i].Choice, 1
		switch kind := departures[i].Kind; {
		case kind == Seed:
			continue // no seed is slighter than another
		case kind.isOutage():
			victims, _ := outageOf(was)
			slightest = outageChoice(victims, 0)
		}
		for choice := slightest; choice < was; choice++ {
			departures[i].Choice = choice
			if sh.try(departures) {
				break
			}
		}
	}
}
