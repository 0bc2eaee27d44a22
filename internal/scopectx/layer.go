package scopectx

import (
	"context"
	"reflect"
	"slices"
	"sync"
)

// A layer is a context that never ends. It has the values of one context, and
// falls back on the layer below for the rest.
//
// That context often derives from a scope's context, and so from an earlier layer.
// A look-up that finds nothing then reaches the earlier layer by both ways, which
// would double its cost at every level. So a layer that has grown costly remembers
// the keys that it has lately failed to find.
type layer struct {
	context.Context        // without its cancel
	below           *layer // may be nil
	cost            int    // how many layers a failed look-up visits
	missed          *misses
}

// maxCost is the cost from which a layer with two ways down remembers. Programs
// seldom reach it, so a context whose values change goes on working.
const maxCost = 64

// layerKey asks a context for the nearest layer that it derives from.
type layerKey struct{}

func newLayer(top context.Context, below *layer) *layer {
	l := &layer{Context: context.WithoutCancel(top), cost: 1}
	nearest, derived := top.Value(layerKey{}).(*layer)
	if derived {
		l.cost += nearest.cost
	}
	if below != nil && below != nearest {
		l.below = below
		l.cost += below.cost
		if derived && l.cost > maxCost {
			l.missed = new(misses)
			l.cost = 1
		}
	}
	return l
}

func (l *layer) Value(key any) any {
	if key == (layerKey{}) {
		return l
	}
	if l.missed != nil && l.missed.has(key) {
		return nil
	}
	v := l.Context.Value(key)
	if v == nil && l.below != nil {
		v = l.below.Value(key)
	}
	if v == nil && l.missed != nil {
		l.missed.add(key)
	}
	return v
}

// misses are the latest keys that a layer has failed to find.
type misses struct {
	mu   sync.Mutex
	keys [16]any
	next int
}

func (m *misses) has(key any) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Contains(m.keys[:], key)
}

func (m *misses) add(key any) {
	if !reflect.ValueOf(key).Comparable() {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.keys[m.next] = key
	m.next = (m.next + 1) % len(m.keys)
}
