// Package metrics exports brew's counters to Prometheus. It is a module of its
// own, so that brew does not depend on Prometheus; copy it and adapt the names.
package metrics

import (
	"strconv"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/brew/brew"
	"github.com/brew/brew/inbox"
)

// A series is one number of a set of counters, S.
type series[S any] struct {
	name, help string
	kind       prometheus.ValueType
	read       func(S) float64
}

const (
	gauge   = prometheus.GaugeValue
	counter = prometheus.CounterValue
)

var fiberSeries = []series[brew.Counters]{
	{"fibers_live", "Fibers started and not ended.", gauge, func(c brew.Counters) float64 { return float64(c.Live) }},
	{"fibers_queued", "Fibers waiting for a turn.", gauge, func(c brew.Counters) float64 { return float64(c.Queued) }},
	{"fibers_started_total", "Fibers started.", counter, func(c brew.Counters) float64 { return float64(c.Started) }},
	{"fibers_panicked_total", "Fibers ended by a panic.", counter, func(c brew.Counters) float64 { return float64(c.Panicked) }},
	{"fibers_canceled_total", "Fibers ended by a cancel.", counter, func(c brew.Counters) float64 { return float64(c.Canceled) }},
	{"stalls_total", "Stall warnings.", counter, func(c brew.Counters) float64 { return float64(c.Stalls) }},
}

var inboxSeries = []series[inbox.Stats]{
	{"length", "Items queued.", gauge, func(s inbox.Stats) float64 { return float64(s.Len) }},
	{"capacity", "The most items that it holds.", gauge, func(s inbox.Stats) float64 { return float64(s.Cap) }},
	{"accepted_total", "Items let in.", counter, func(s inbox.Stats) float64 { return float64(s.Accepted) }},
	{"dropped_total", "Items evicted, or refused for want of room.", counter, func(s inbox.Stats) float64 { return float64(s.Dropped) }},
}

// Totals collects the sums over all workers, as brew_*.
func Totals() prometheus.Collector {
	return prometheus.CollectorFunc(func(out chan<- prometheus.Metric) {
		emit(out, "brew_", fiberSeries, brew.Stats().Total, nil)
	})
}

// Workers collects the counters of each live worker, as brew_worker_*. Every
// worker makes new series, so leave it out where Threads are short-lived.
func Workers() prometheus.Collector {
	return unchecked(func(out chan<- prometheus.Metric) {
		for _, w := range brew.Stats().Workers {
			labels := prometheus.Labels{"worker": strconv.FormatUint(w.ID, 10), "root": w.Name}
			emit(out, "brew_worker_", fiberSeries, w.Counters, labels)
		}
	})
}

// Inbox collects what the Stats method of an Inbox or of Calls gives, as
// brew_inbox_*.
func Inbox(name string, stats func() inbox.Stats) prometheus.Collector {
	return prometheus.CollectorFunc(func(out chan<- prometheus.Metric) {
		emit(out, "brew_inbox_", inboxSeries, stats(), prometheus.Labels{"inbox": name})
	})
}

func emit[S any](out chan<- prometheus.Metric, prefix string, all []series[S], from S, labels prometheus.Labels) {
	for _, s := range all {
		desc := prometheus.NewDesc(prefix+s.name, s.help, nil, labels)
		metric, err := prometheus.NewConstMetric(desc, s.kind, s.read(from))
		if err != nil {
			metric = prometheus.NewInvalidMetric(desc, err)
		}
		out <- metric
	}
}

// unchecked is a collector whose series are not known when it is registered.
type unchecked func(chan<- prometheus.Metric)

func (unchecked) Describe(chan<- *prometheus.Desc)       {}
func (c unchecked) Collect(out chan<- prometheus.Metric) { c(out) }
