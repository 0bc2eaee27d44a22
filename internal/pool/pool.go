// Package pool keeps spare values for one worker, without locks.
package pool

import "sync"

const batchSize = 127 // with its count, a batch fills a size class

// A Pool keeps one worker's spare values of type T. It holds on to one batch;
// the garbage collector may take the rest.
type Pool[T any] struct {
	batch   *batch[T]
	empty   *batch[T]
	full    sync.Pool
	spilled int // batches put in full and not taken out
}

type batch[T any] struct {
	len   int
	items [batchSize]*T
}

// A Set has a [Pool], or any other single value, for each type. The zero value is
// ready for use.
type Set struct {
	values []any // pointers, each of a different type
}

// Of returns the pool of T in a set.
func Of[T any](set *Set) *Pool[T] { return Single[Pool[T]](set) }

// Single returns the one T of a set, which is zero at first.
func Single[T any](set *Set) *T {
	for i, value := range set.values {
		if v, ok := value.(*T); ok {
			if i > 0 { // let the busy ones rise to the front
				set.values[i-1], set.values[i] = value, set.values[i-1]
			}
			return v
		}
	}
	v := new(T)
	set.values = append(set.values, v)
	return v
}

// Get returns a value that was put, or else a new one.
func (p *Pool[T]) Get() *T {
	b := p.batch
	if b == nil || b.len == 0 {
		if b = p.refill(); b == nil {
			return new(T)
		}
	}
	b.len--
	v := b.items[b.len]
	b.items[b.len] = nil
	return v
}

func (p *Pool[T]) refill() *batch[T] {
	if p.spilled == 0 {
		return nil
	}
	b, ok := p.full.Get().(*batch[T])
	if !ok {
		p.spilled = 0
		return nil
	}
	p.spilled--
	p.empty = p.batch
	p.batch = b
	return b
}

// Put keeps v, which the caller has zeroed.
func (p *Pool[T]) Put(v *T) {
	if p.batch == nil || p.batch.len == batchSize {
		p.spill()
	}
	b := p.batch
	b.items[b.len] = v
	b.len++
}

func (p *Pool[T]) spill() {
	if p.batch != nil {
		p.full.Put(p.batch)
		p.spilled++
	}
	p.batch, p.empty = p.empty, nil
	if p.batch == nil {
		p.batch = new(batch[T])
	}
}
