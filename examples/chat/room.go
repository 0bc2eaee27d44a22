package main

import (
	"encoding/json"

	"github.com/gobwas/ws"
	"golang.org/x/time/rate"

	"github.com/brew/brew"
)

// A server is shared by the fibers of one worker. Nothing in this file parks, so no
// other fiber sees a room half changed, and all members get events in the same order.
type server struct {
	rooms map[string]room
	pace  rate.Limit // of each member's messages
}

type room map[*member]struct{}

// An event is what the members of a room receive.
type event struct {
	Kind string `json:"kind"` // "joined", "said" or "left"
	Name string `json:"name"`
	Text string `json:"text,omitempty"`
}

func newServer(pace rate.Limit) *server { return &server{rooms: map[string]room{}, pace: pace} }

func (s *server) join(f *brew.Fiber, m *member) room {
	if s.rooms[m.room] == nil {
		s.rooms[m.room] = room{}
	}
	r := s.rooms[m.room]
	r[m] = struct{}{}
	r.broadcast(f, event{Kind: "joined", Name: m.name})
	return r
}

func (s *server) leave(f *brew.Fiber, m *member) {
	r := s.rooms[m.room]
	delete(r, m)
	switch {
	case len(r) == 0:
		delete(s.rooms, m.room)
	case f.Cause() == nil: // when the server stops, everybody leaves
		r.broadcast(f, event{Kind: "left", Name: m.name})
	}
}

// broadcast encodes e once, and posts it to every member.
func (r room) broadcast(f *brew.Fiber, e event) {
	text, _ := json.Marshal(e) // strings always encode
	frame := ws.MustCompileFrame(ws.NewTextFrame(text))
	for m := range r {
		m.post(f, frame)
	}
}
