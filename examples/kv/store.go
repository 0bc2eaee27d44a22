package main

import (
	"math"
	"time"

	"github.com/brew/brew"
)

// A store is shared by the fibers of one worker. They switch only in calls that
// take a fiber, so every command is atomic.
type store struct {
	values      map[string]string
	expiries    map[string]int64 // in Unix milliseconds
	lists       map[string]*list
	subscribers map[string]map[*client]bool // by channel
}

// A list is a channel, so that a pop is an event which BLPOP can choose from.
type list struct {
	items   *brew.Chan[string]
	holders int // an empty list is kept only while somebody holds it
}

func newStore() *store {
	return &store{
		values:      map[string]string{},
		expiries:    map[string]int64{},
		lists:       map[string]*list{},
		subscribers: map[string]map[*client]bool{},
	}
}

func (s *store) get(key string) (value string, found bool) {
	if expiry, ok := s.expiries[key]; ok && time.Now().UnixMilli() >= expiry {
		s.removeString(key)
	}
	value, found = s.values[key]
	return value, found
}

func (s *store) isString(key string) bool {
	_, found := s.get(key)
	return found
}

func (s *store) isList(key string) bool { return s.lists[key] != nil && s.lists[key].items.Len() > 0 }

func (s *store) removeString(key string) {
	delete(s.values, key)
	delete(s.expiries, key)
}

func (s *store) removeList(key string) {
	if s.isList(key) {
		items := s.hold(key)
		for items.Len() > 0 {
			items.TryRecv()
		}
		s.release(key)
	}
}

// hold returns the list at key, and keeps it there until release.
func (s *store) hold(key string) *brew.Chan[string] {
	if s.lists[key] == nil {
		s.lists[key] = &list{items: brew.NewChan[string](math.MaxInt32)}
	}
	s.lists[key].holders++
	return s.lists[key].items
}

func (s *store) release(key string) {
	l := s.lists[key]
	if l.holders--; l.holders == 0 && l.items.Len() == 0 {
		delete(s.lists, key)
	}
}

// sweep frees expired keys that nobody asks for, a random sample at a time.
func (s *store) sweep(f *brew.Fiber) error {
	for {
		f.Sleep(100 * time.Millisecond)
		sample := 10_000
		for key := range s.expiries {
			s.get(key)
			if sample--; sample == 0 {
				break
			}
		}
	}
}
