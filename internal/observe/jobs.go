package observe

// The function of a Blocking call runs on a goroutine of its own, whose stack only Go's
// goroutine profile can show. The profile does not say whose call a goroutine serves.
// It has the labels that the goroutine inherited, and so this file matches goroutines to
// fibers by worker, name and function.

import (
	"cmp"
	"slices"

	"github.com/brew/brew/internal/frames"
)

// maxPlaces is how many alternatives a fiber lists for where its function is.
const maxPlaces = 8

// A jobKey stands for the calls that the profile cannot tell apart.
type jobKey struct {
	worker uint64
	name   string
	entry  uintptr
}

// A caller is a fiber that waits for its function.
type caller struct {
	*Node
	parent int // an index among the fibers of its worker
}

// locateJobs sets OffWorker for each caller.
func locateJobs(jobs map[jobKey][]caller, profile []frames.Sample) {
	type sampleKey struct {
		worker         uint64
		name, function string
	}
	samples := map[sampleKey][]frames.Sample{}
	for _, s := range doing(profile, frames.InJob) {
		for _, function := range s.JobNames() {
			key := sampleKey{s.Worker, s.Name, function}
			samples[key] = append(samples[key], s)
		}
	}
	sites := newSiteNumbers()
	starts := map[uintptr][]*frames.Site{}
	for key, callers := range jobs {
		found := samples[sampleKey{key.worker, key.name, frames.JobName(key.entry)}]
		slices.SortFunc(found, func(a, b frames.Sample) int {
			return cmp.Or(cmp.Compare(a.Site.File, b.Site.File), cmp.Compare(a.Site.Line, b.Site.Line),
				cmp.Compare(sites.of(a.Site), sites.of(b.Site)))
		})
		if dealOut(found, callers, sites) {
			continue
		}
		var places []*frames.Site
		for _, s := range found {
			places = append(places, s.Site)
		}
		places = slices.CompactFunc(places, func(a, b *frames.Site) bool { return sites.of(a) == sites.of(b) })
		if len(places) == 0 || len(places) > maxPlaces {
			if starts[key.entry] == nil {
				starts[key.entry] = []*frames.Site{frames.Stack{}.Site(key.entry)}
			}
			places = starts[key.entry]
		}
		for _, c := range callers {
			c.OffWorker = places
		}
	}
}

// dealOut gives each caller one goroutine, if nothing else tells the callers apart.
// It then makes no difference which caller gets which.
func dealOut(samples []frames.Sample, callers []caller, sites siteNumbers) bool {
	goroutines := 0
	for _, s := range samples {
		goroutines += s.Count
	}
	standsOut := func(c caller) bool {
		return c.parent != callers[0].parent || len(c.Children) > 0 || sites.factsOf(c.Node) != sites.factsOf(callers[0].Node)
	}
	if goroutines != len(callers) || slices.ContainsFunc(callers, standsOut) {
		return false
	}
	for _, s := range samples {
		place := []*frames.Site{s.Site}
		for _, c := range callers[:s.Count] {
			c.OffWorker = place
		}
		callers = callers[s.Count:]
	}
	return true
}
