package shardstate

import (
	"maps"
	"slices"

	"github.com/brew/brew"
	"github.com/brew/brew/brewkit"
)

type (
	state struct {
		accounts map[string]*account
		profiles map[string]*profile
		files    map[string][]byte
		log      []string
		count    int
		loads    *brewkit.Flight[string, int]
	}
	account struct{ balance int }
	profile struct{ name string } // never changed once it is stored
	page    struct{ lines []string }
)

func (s *state) deposit(name string) {
	s.accounts[name].balance++
	s.log = append(s.log, name)
	p := &profile{}
	p.name = name
	s.profiles[name] = p
}

func copies(f *brew.Fiber, shard *brewkit.Shard[*state]) {
	brewkit.On(f, shard, func(_ *brew.Fiber, s *state) (account, error) { return *s.accounts["a"], nil })
	brewkit.On(f, shard, func(_ *brew.Fiber, s *state) (page, error) { return page{slices.Clone(s.log)}, nil })
	brewkit.On(f, shard, func(_ *brew.Fiber, s *state) ([]string, error) { return slices.Sorted(maps.Keys(s.accounts)), nil })
	brewkit.On(f, shard, func(_ *brew.Fiber, s *state) (*account, error) {
		own := *s.accounts["a"]
		return &own, nil
	})
}

func storedValues(f *brew.Fiber, shard *brewkit.Shard[*state]) {
	brewkit.On(f, shard, func(_ *brew.Fiber, s *state) (*profile, error) { return s.profiles["a"], nil })
	brewkit.On(f, shard, func(_ *brew.Fiber, s *state) ([]byte, error) { return s.files["a"], nil })
	brewkit.On(f, shard, func(_ *brew.Fiber, s *state) (*brewkit.Flight[string, int], error) { return s.loads, nil })
}

func handsOver(f *brew.Fiber, shard *brewkit.Shard[*state]) {
	brewkit.On(f, shard, func(_ *brew.Fiber, s *state) ([]string, error) {
		lines := s.log
		s.log = nil
		return lines, nil
	})
	brewkit.On(f, shard, func(_ *brew.Fiber, s *state) (*account, error) {
		closed := s.accounts["a"]
		delete(s.accounts, "a")
		return closed, nil
	})
}
