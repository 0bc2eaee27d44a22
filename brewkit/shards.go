package brewkit

import (
	"fmt"
	"hash/fnv"
	"math/bits"
	"runtime"
	"sync/atomic"

	"github.com/brew/brew"
	"github.com/brew/brew/inbox"
)

// Shards splits state among workers, so that it needs no lock and still uses
// every core. Reach a shard's state with [On] or [OnContext].
type Shards[S any] struct{ shards []*Shard[S] }

// A Shard is a worker that owns one S.
type Shard[S any] struct {
	index int
	calls *inbox.Calls[task[S], struct{}]

	// The shard's worker sets these before NewShards returns.
	state   S
	spawner *brew.Spawner // tells whether a caller is on that worker
	closed  bool          // only that worker reads it
}

// NewShards starts n shards, or one for each core ([runtime.GOMAXPROCS]) if n is
// 0, and parks until all are open. Each calls open on its own worker, in parallel
// with the others, in a scope that lasts as long as the shard: so the cleanups and
// daemons that open adds last that long too.
//
// The shards belong to the innermost scope of f, as daemons. When it ends, the
// calls under way are cancelled, and then the scope of each shard ends by a cancel.
//
// If an open returns an error, NewShards stops every shard and returns the error.
// A panic in open, or the later failure of a shard's Go child, fails the scope of f.
func NewShards[S any](f *brew.Fiber, n int, open func(f *brew.Fiber, index int) (S, error)) (*Shards[S], error) {
	needFunc("NewShards", open != nil)
	if n < 0 {
		panic(misuse("NewShards was asked for %d shards; pass a positive number, or 0 for one on each core", n))
	}
	if n == 0 {
		n = runtime.GOMAXPROCS(0)
	}
	s := &Shards[S]{shards: make([]*Shard[S], n)}
	for i := range n {
		s.shards[i] = &Shard[S]{index: i, calls: inbox.NewCalls[task[S], struct{}](unlimited, inbox.DropNewest)}
	}

	started, report := brew.NewFuture[struct{}]()
	f.Go(func(f *brew.Fiber) error {
		err := s.run(f, open, func() { report(struct{}{}, nil) })
		if report(struct{}{}, err) {
			return nil // NewShards returns the error
		}
		return err
	}, brew.Named("brewkit.Shards"), brew.Daemon())
	if _, err := started.Wait(f); err != nil {
		return nil, err
	}
	return s, nil
}

// run runs the shards until it is cancelled or one fails. The shard that is the
// last to open calls allOpen.
func (s *Shards[S]) run(f *brew.Fiber, open func(*brew.Fiber, int) (S, error), allOpen func()) error {
	var opened atomic.Int64
	return f.Scope(func() error {
		for i, shard := range s.shards {
			f.Go(func(f *brew.Fiber) (err error) {
				defer shard.close()
				shard.spawner = f.Spawner()
				if shard.state, err = open(f, i); err != nil {
					return fmt.Errorf("opening shard %d: %w", i, err)
				}
				if opened.Add(1) == int64(len(s.shards)) {
					allOpen()
				}
				return shard.calls.Serve(f, unlimited, shard.handle)
			}, brew.Named(fmt.Sprint("shard ", i)), brew.Thread())
		}
		return nil
	})
}

func (s *Shard[S]) handle(f *brew.Fiber, t task[S]) (struct{}, error) {
	return struct{}{}, t.run(f, s.state)
}

func (s *Shard[S]) close() {
	s.closed = true
	s.calls.Abort()
}

// For returns the shard that owns key. Given the same number of shards, a key has
// the same index in every process.
func (s *Shards[S]) For(key string) *Shard[S] {
	hash := fnv.New64a()
	_, _ = hash.Write([]byte(key)) // never fails
	// The index comes from the high bits, which in FNV hardly depend on the last
	// bytes. Fibonacci hashing's multiplier spreads the low bits into them.
	const spread = 0x9e3779b97f4a7c15
	index, _ := bits.Mul64(hash.Sum64()*spread, uint64(s.Len()))
	return s.shards[index]
}

// At returns the shard with an index from 0 to Len()-1.
func (s *Shards[S]) At(index int) *Shard[S] {
	if index < 0 || index >= s.Len() {
		panic(misuse("Shards.At was given the index %d; pass one from 0 to %d", index, s.Len()-1))
	}
	return s.shards[index]
}

// Len returns the number of shards.
func (s *Shards[S]) Len() int {
	if s == nil || s.shards == nil {
		panic(misuse("a zero Shards was used; make one with NewShards"))
	}
	return len(s.shards)
}

// Index returns the shard's place among its [Shards].
func (s *Shard[S]) Index() int { return s.index }
