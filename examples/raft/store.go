package main

import (
	"fmt"
	"unicode/utf8"
)

const (
	maxCommandSize = 64 << 10               // of a key and a value together
	maxRequestSize = 6*maxCommandSize + 256 // as JSON, which may spend six bytes on one
)

type operation string

const (
	opGet    operation = "get"
	opPut    operation = "put"
	opAppend operation = "append"
)

// A command is what a user asks of the store.
type command struct {
	Op         operation
	Key, Value string
}

func (c command) validate() error {
	switch size := len(c.Key) + len(c.Value); {
	case c.Op != opGet && c.Op != opPut && c.Op != opAppend:
		return fmt.Errorf("%q is not get, put or append", c.Op)
	case size > maxCommandSize:
		return fmt.Errorf("the key and value have %d bytes, and the limit is %d", size, maxCommandSize)
	case !utf8.ValidString(c.Key) || !utf8.ValidString(c.Value):
		return fmt.Errorf("the key %q or its value is not UTF-8", c.Key)
	}
	return nil
}

// A request is a command that can be sent again. Each client numbers its commands
// from 1, and has one under way at a time.
type request struct {
	Client, Number uint64
	Command        command
}

// A store is the state that every node builds from the log.
type store struct {
	values    map[string]string
	lastWrite map[uint64]uint64 // the number of each client's latest write
}

func newStore() *store {
	return &store{values: map[string]string{}, lastWrite: map[uint64]uint64{}}
}

// apply carries out a request, and returns the value if it is a get. A client that
// hears nothing sends its write again, so the log may hold that twice.
func (s *store) apply(r request) string {
	c := r.Command
	if c.Op == opGet {
		return s.values[c.Key]
	}
	if r.Number <= s.lastWrite[r.Client] {
		return ""
	}
	s.lastWrite[r.Client] = r.Number
	if c.Op == opAppend {
		s.values[c.Key] += c.Value
	} else {
		s.values[c.Key] = c.Value
	}
	return ""
}
