package sim

import (
	"iter"
	"slices"
	"testing"
	"time"
)

// A failing schedule is shrunk for at most so many runs, and so long.
const (
	maxShrinkRuns = 2000
	maxShrinkTime = 5 * time.Second
	// Each run that leaks does so for good.
	maxLeakyRuns = 50
)

// Deliberate returns the departures that the schedule chose, leaving out those
// that only record what plain goroutines did.
func (r *Result) Deliberate() []Departure {
	return slices.DeleteFunc(slices.Clone(r.Departures), func(d Departure) bool { return d.Kind == Arrival })
}

// Coverage is what an enumeration has found out about the schedules.
type Coverage struct {
	Cut      bool // some within the bound remained when the caller stopped
	Deeper   bool // some have more departures than the bound
	Unstable bool // the program did not repeat itself, so some may have been missed
}

// Enumerate runs every schedule that has at most bound departures, depth first.
func Enumerate(t *testing.T, plan Plan, bound int, coverage *Coverage) iter.Seq[*Result] {
	plan.listOpen = true
	return func(yield func(*Result) bool) {
		wanted := true
		var visit func(prefix []Departure) bool
		visit = func(prefix []Departure) bool {
			if !wanted {
				coverage.Cut = true
				return false
			}
			r := Run(t, &plan, Follow(prefix))
			wanted = yield(r)
			switch {
			case !slices.Equal(r.Deliberate(), prefix):
				coverage.Unstable = true
				return true
			case len(prefix) == bound:
				coverage.Deeper = coverage.Deeper || len(r.open) > 0
				return true
			}
			for _, d := range r.open {
				for choice := 1; choice < d.N; choice++ {
					if !visit(append(prefix, Departure{d.Kind, d.Index, choice})) {
						return false
					}
				}
			}
			return true
		}
		visit(nil)
	}
}

// A shrinker looks for a simpler schedule that fails in the same way as best.
type shrinker struct {
	t        *testing.T
	plan     Plan
	best     *Result
	runsLeft int
	deadline time.Time
}

// Shrink returns a run that fails as bad did, with as few departures as it can
// find.
func Shrink(t *testing.T, plan Plan, bad *Result) *Result {
	sh := &shrinker{t: t, plan: plan, best: bad, runsLeft: maxShrinkRuns, deadline: time.Now().Add(maxShrinkTime)}
	if bad.verdict() == leaked {
		sh.runsLeft = maxLeakyRuns
	}
	sh.dropDepartures()
	sh.searchNearProduction()
	sh.lessenChoices()
	return sh.best
}

func (sh *shrinker) exhausted() bool { return sh.runsLeft <= 0 || time.Now().After(sh.deadline) }

// consider makes r the best run if it fails alike and is no longer.
func (sh *shrinker) consider(r *Result) bool {
	sh.runsLeft--
	better := r.verdict() == sh.best.verdict() && len(r.Deliberate()) <= len(sh.best.Deliberate())
	if better {
		sh.best = r
	}
	return better
}

func (sh *shrinker) try(departures []Departure) bool {
	return !sh.exhausted() && sh.consider(Run(sh.t, &sh.plan, Follow(departures)))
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

// searchNearProduction tries all schedules with fewer departures. Dropping alone
// gets stuck, since each departure moves the places of the later ones.
func (sh *shrinker) searchNearProduction() {
	reserve := sh.runsLeft / 10
	for bound := 1; bound < len(sh.best.Deliberate()) && !sh.exhausted(); bound++ {
		for r := range Enumerate(sh.t, sh.plan, bound, new(Coverage)) {
			if sh.consider(r) || sh.runsLeft <= reserve || sh.exhausted() {
				return
			}
		}
	}
}

// lessenChoices makes each departure as slight as it can be.
func (sh *shrinker) lessenChoices() {
	for i := 0; i < len(sh.best.Deliberate()) && !sh.exhausted(); i++ {
		departures := sh.best.Deliberate()
		for choice, was := 1, departures[i].Choice; choice < was; choice++ {
			departures[i].Choice = choice
			if sh.try(departures) {
				break
			}
		}
	}
}
