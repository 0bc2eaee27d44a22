//go:build linux

package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"time"
)

// patience ends a trial that hangs. It leaves time to build the examples from scratch.
const patience = 5 * time.Minute

// A trial puts the servers that can do one work under the same load.
type trial struct {
	Work     string
	Cores    int
	Conns    int
	Talkers  int    // how many members of a chat room send
	Requests int    // in a burst, and at least one for each connection
	Upstream string // the URL that the handlers of gatherWork call
}

// cost is what a trial found for one server.
type cost struct {
	cpu  []float64 // microseconds for a request, in each round
	rate []float64 // millions of requests a second, in each round
	idle float64   // bytes for a connection that has been used and now waits
}

// A measure is one part of a cost.
type measure struct {
	name, format string
	samples      func(cost) []float64
	moreIsBetter bool
}

var (
	cpuTime    = measure{"CPU for a request", "%.3g µs", func(c cost) []float64 { return c.cpu }, false}
	throughput = measure{"Requests a second", "%.2f million", func(c cost) []float64 { return c.rate }, true}
	idleMemory = measure{"Memory for an idle connection", "%.0f B", func(c cost) []float64 { return []float64{c.idle} }, false}
)

func (m measure) show(c cost) string { return fmt.Sprintf(m.format, median(m.samples(c))) }

// An entrant is a server with its load.
type entrant struct {
	server *process
	burst  func() (requests float64, took time.Duration, err error)
	grown  func() (bytes float64, err error) // since before the load came; nil if the server cannot tell
}

// run returns the cost of each server, the peer's first.
func (t trial) run(ctx context.Context, rounds int) (costs []cost, err error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	defer func() { err = cmp.Or(ctx.Err(), err) }()
	dir, err := os.MkdirTemp("", "servers")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	g := &processGroup{ctx: ctx, dir: dir}
	defer g.stop()

	entrants, err := t.start(g)
	if err != nil {
		return nil, err
	}
	return t.compare(entrants, rounds)
}

func (t trial) start(g *processGroup) ([]entrant, error) {
	switch t.Work {
	case kvWork:
		return t.startStores(g)
	case accountWork, transferWork:
		return t.startBackends(g)
	case gatherWork:
		_, port, err := g.startServer(trial{Work: helloWork, Cores: 1}, 0)
		if err != nil {
			return nil, err
		}
		t.Upstream = "http://" + loopback(port)
	}
	entrants := make([]entrant, len(serversOf(t.Work)))
	for i := range entrants {
		server, port, err := g.startServer(t, i)
		if err != nil {
			return nil, err
		}
		empty, err := server.ask(askMemory)
		if err != nil {
			return nil, err
		}
		if entrants[i], err = g.startLoad(t, server, port); err != nil {
			return nil, err
		}
		entrants[i].grown = func() (float64, error) {
			held, err := server.ask(askMemory)
			return held - empty, err
		}
	}
	return entrants, nil
}

func (t trial) compare(entrants []entrant, rounds int) ([]cost, error) {
	for _, e := range entrants {
		if _, _, err := e.burst(); err != nil { // to open the connections, and warm them
			return nil, err
		}
	}
	costs := make([]cost, len(entrants))
	for round := range rounds {
		for place := range entrants {
			i := (round + place) % len(entrants)
			if err := entrants[i].timeBurst(&costs[i]); err != nil {
				return nil, err
			}
		}
	}
	for i, e := range entrants {
		if e.grown == nil {
			continue
		}
		bytes, err := e.grown()
		if err != nil {
			return nil, err
		}
		costs[i].idle = bytes / float64(t.Conns)
	}
	return costs, nil
}

// timeBurst adds one round's samples to c.
func (e entrant) timeBurst(c *cost) error {
	before, err := e.server.cpuUsed()
	if err != nil {
		return err
	}
	requests, took, err := e.burst()
	if err != nil {
		return err
	}
	after, err := e.server.cpuUsed()
	c.cpu = append(c.cpu, (after-before).Seconds()*1e6/requests)
	c.rate = append(c.rate, requests/took.Seconds()/1e6)
	return err
}
