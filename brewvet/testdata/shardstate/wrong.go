package shardstate

import (
	"iter"
	"maps"

	"github.com/brew/brew"
	"github.com/brew/brew/brewkit"
)

func leaks(f *brew.Fiber, shard *brewkit.Shard[*state], table *brewkit.Shard[map[string]int]) {
	brewkit.On(f, table, func(_ *brew.Fiber, m map[string]int) (map[string]int, error) {
		return m, nil // want `^shardstate: m is the shard's state, and leaves its worker here; return a copy, or do the work inside On$`
	})
	brewkit.On(f, shard, func(_ *brew.Fiber, s *state) (*account, error) {
		found, ok := s.accounts["a"]
		if !ok {
			return nil, nil
		}
		return found, nil // want `s.accounts\["a"\] is the shard's state`
	})
	brewkit.On(f, shard, func(_ *brew.Fiber, s *state) (page, error) {
		return page{lines: s.log[1:]}, nil // want `s.log is the shard's state`
	})
	brewkit.On(f, shard, func(_ *brew.Fiber, s *state) (iter.Seq[string], error) {
		return maps.Keys(s.accounts), nil // want `s.accounts is the shard's state`
	})
	var kept *state
	brewkit.On(f, shard, func(_ *brew.Fiber, s *state) (int, error) {
		kept = s // want `s is the shard's state`
		return 0, nil
	})
	kept.log = nil
	brewkit.On(f, shard, counter)
}

func counter(_ *brew.Fiber, s *state) (*int, error) {
	return &s.count, nil // want `&s.count is the shard's state`
}
