package sim

import (
	"iter"
	"slices"
	"testing"
)

// Deliberate returns the departures that the schedule chose, leaving out those
// that only record what plain goroutines did.
func (r *Result) Deliberate() []Departure { return deliberate(r.Departures) }

func deliberate(departures []Departure) []Departure {
	return slices.DeleteFunc(slices.Clone(departures), func(d Departure) bool { return d.Kind == Arrival })
}

// Coverage is what an enumeration has found out about the schedules.
type Coverage struct {
	Cut      bool // some within the bound remained when the caller stopped
	Deeper   bool // some have more departures than the bound
	Unstable bool // the program did not repeat itself, so some may have been missed

	// What an enumeration cannot go through:
	Random    bool // the program draws random numbers
	Outsiders bool // plain goroutines take part
	Workers   bool // there are several, and they could race between two steps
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
			coverage.Random = coverage.Random || r.counts[Seed] > 0
			coverage.Outsiders = coverage.Outsiders || r.Outsiders
			coverage.Workers = coverage.Workers || r.workers > 1
			switch {
			case !slices.EqualFunc(r.Deliberate(), prefix, sameDeparture):
				coverage.Unstable = true
				return true
			case len(prefix) == bound:
				coverage.Deeper = coverage.Deeper || len(r.open) > 0
				return true
			}
			for _, d := range r.open {
				for choice := 1; choice < d.ways(); choice++ {
					if !visit(append(prefix, Departure{Kind: d.Kind, Index: d.Index, Choice: choice})) {
						return false
					}
				}
			}
			return true
		}
		visit(nil)
	}
}
