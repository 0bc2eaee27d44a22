package main

import (
	"context"
	"hash/maphash"
	"sync"

	"golang.org/x/sync/singleflight"

	"github.com/brew/brew/examples/backend/bank"
)

// A cacheShard knows the currencies of some accounts.
type cacheShard struct {
	mu         sync.RWMutex
	currencies map[string]string
	loads      singleflight.Group
}

func (s *service) load(ctx context.Context, shard *cacheShard, id string) (string, error) {
	// The load is shared, so it must outlast the request that began it.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), bank.MaxTimeout)
	defer cancel()
	a, err := traced(ctx, s.Tracer, "load", func(ctx context.Context) (bank.Account, error) { return s.Store.Account(ctx, id) })
	if err == nil {
		shard.mu.Lock()
		defer shard.mu.Unlock()
		if shard.currencies == nil || len(shard.currencies) >= bank.ShardSize {
			shard.currencies = map[string]string{}
		}
		shard.currencies[id] = a.Currency
	}
	return a.Currency, err
}

// currency returns the currency of an account. Requests that miss share one load.
func (s *service) currency(ctx context.Context, id string) (string, error) {
	return traced(ctx, s.Tracer, "cache", func(ctx context.Context) (string, error) {
		shard := &s.cache[maphash.String(s.seed, id)%uint64(len(s.cache))]
		shard.mu.RLock()
		currency, ok := shard.currencies[id]
		shard.mu.RUnlock()
		if ok {
			return currency, nil
		}
		select {
		case result := <-shard.loads.DoChan(id, func() (any, error) { return s.load(ctx, shard, id) }):
			return result.Val.(string), result.Err
		case <-ctx.Done():
			return "", ctx.Err()
		}
	})
}
