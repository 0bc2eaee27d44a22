package sched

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

// PoolOf returns w's pool of T.
func PoolOf[T any](w *Worker) *Pool[T] {
	for i, pool := range w.pools {
		if p, ok := pool.(*Pool[T]); ok {
			if i > 0 { // let the busy ones rise to the front
				w.pools[i-1], w.pools[i] = pool, w.pools[i-1]
			}
			return p
		}
	}
	p := new(Pool[T])
	w.pools = append(w.pools, p)
	return p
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
