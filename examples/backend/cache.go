package main

import (
	"github.com/brew/brew"
	"github.com/brew/brew/brewkit"
	"github.com/brew/brew/examples/backend/bank"
)

// A cacheShard knows the currencies of some accounts. Only its worker touches it.
type cacheShard struct {
	currencies map[string]string
	loads      *brewkit.Flight[string, bank.Account]
}

func (s *service) openShard(f *brew.Fiber, _ int) (*cacheShard, error) {
	shard := &cacheShard{currencies: map[string]string{}}
	shard.loads = brewkit.NewFlight(f, func(f *brew.Fiber, id string) (bank.Account, error) {
		a, err := brew.Timeout(f, bank.MaxTimeout, func() (bank.Account, error) {
			return traced(f, s.Tracer, "load", brew.BindValue(s.account, id))
		})
		if err == nil {
			if len(shard.currencies) >= bank.ShardSize {
				clear(shard.currencies)
			}
			shard.currencies[id] = a.Currency
		}
		return a, err
	})
	return shard, nil
}

// currency returns the currency of an account. Requests that miss share one load.
func (s *service) currency(f *brew.Fiber, id string) (string, error) {
	return traced(f, s.Tracer, "cache", func(f *brew.Fiber) (string, error) {
		return brewkit.On(f, s.cache.For(id), func(f *brew.Fiber, shard *cacheShard) (string, error) {
			if currency, ok := shard.currencies[id]; ok {
				return currency, nil
			}
			a, err := shard.loads.Get(f, id)
			return a.Currency, err
		})
	})
}
