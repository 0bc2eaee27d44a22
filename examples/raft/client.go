package main

import (
	"encoding/json"
	"errors"

	"github.com/brew/brew"
	"github.com/brew/brew/brewnet"
)

// A client sends commands to a cluster, one at a time.
type client struct {
	addresses []string
	id        uint64
	commands  uint64 // how many it has begun
}

func newClient(f *brew.Fiber, addresses []string) *client {
	return &client{addresses: addresses, id: f.Rand().Uint64()}
}

// do asks one node after another, until one answers or f is cancelled.
func (c *client) do(f *brew.Fiber, cmd command) (string, error) {
	if err := cmd.validate(); err != nil {
		return "", err
	}
	c.commands++
	r := request{Client: c.id, Number: c.commands, Command: cmd}
	for i := f.Rand().IntN(len(c.addresses)); ; i = (i + 1) % len(c.addresses) {
		value, err := brew.Timeout(f, networkTimeout, func() (string, error) { return ask(f, c.addresses[i], r) })
		if err == nil {
			return value, nil
		}
		f.Sleep(retryPause)
	}
}

func ask(f *brew.Fiber, address string, r request) (string, error) {
	conn, err := brewnet.Dial(f, "tcp", address)
	if err != nil {
		return "", err
	}
	defer conn.Close()
	if err := json.NewEncoder(conn.Stream(f)).Encode(r); err != nil {
		return "", err
	}
	var in reply
	if err := json.NewDecoder(conn.Stream(f)).Decode(&in); err != nil {
		return "", err
	}
	if in.Error != "" {
		return "", errors.New(in.Error)
	}
	return in.Value, nil
}
