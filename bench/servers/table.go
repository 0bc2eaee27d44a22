//go:build linux

package main

import (
	"context"
	"fmt"
	"io"
	"regexp"
	"runtime"
	"slices"
)

// A row compares one server of a trial with the first, which is the peer.
type row struct {
	name, peer string
	trial      trial
	server     int
	measure    measure
	target     float64 // for the peer's cost over brew's; 0 if there is none
}

func wholeServers() []row {
	const (
		writers    = "a channel, a writer goroutine and `bufio` for each"
		goroutines = "a goroutine for each connection"
	)
	cores := runtime.NumCPU()
	smallRoom := trial{Work: chatWork, Cores: cores, Conns: 60, Talkers: 60, Requests: 360_000}
	largeRoom := trial{Work: chatWork, Cores: cores, Conns: 1000, Talkers: 1000, Requests: 1_000_000}
	quietRoom := trial{Work: chatWork, Cores: cores, Conns: 1000, Talkers: 8, Requests: 1}
	secure := trial{Work: tlsWork, Cores: cores, Conns: 1000, Requests: 10_000}
	hello := trial{Work: helloWork, Cores: cores, Conns: 64, Requests: 8000}
	gather := trial{Work: gatherWork, Cores: cores, Conns: 64, Requests: 1500}
	account := trial{Work: accountWork, Cores: cores, Conns: 16, Requests: 2000}
	transfer := trial{Work: transferWork, Cores: cores, Conns: 16, Requests: 400}
	kv := trial{Work: kvWork, Cores: cores, Conns: 50, Requests: 320_000}
	return []row{
		{"Chat, 60 members, all talking", writers, smallRoom, 1, cpuTime, 2},
		{"Chat, 1,000 members, all talking", writers, largeRoom, 1, cpuTime, 2},
		{"TLS echo", goroutines, secure, 1, cpuTime, 1.05},
		{"A trivial handler through a `Bridge`", "`net/http`", hello, 1, cpuTime, 0.85},
		{"A trivial handler through `Handle`", "`net/http`", hello, 2, cpuTime, 0.85},
		{"Two backend calls under a timeout, through a `Bridge`", "`net/http`, errgroup", gather, 1, cpuTime, 0.95},
		{"Two backend calls under a timeout, through `Handle`", "`net/http`, errgroup", gather, 2, cpuTime, 0.95},
		{"`examples/backend` on PostgreSQL, reading an account", "its twin", account, 1, cpuTime, 0.95},
		{"`examples/backend` on PostgreSQL, making a transfer", "its twin", transfer, 1, cpuTime, 0.95},
		{"`examples/kv` under `redis-benchmark -P 16`", "redis-server", kv, 1, throughput, 1},
		{"`examples/kv` under `redis-benchmark -P 16`", "redis-server", kv, 1, cpuTime, 0},
		{"Chat, an idle member", writers, quietRoom, 1, idleMemory, 1},
		{"TLS echo, an idle connection", goroutines, secure, 1, idleMemory, 1},
		{"TLS echo, an idle connection with `WhenReadable`", goroutines, secure, 2, idleMemory, 1},
	}
}

func printWholeServers(ctx context.Context, out io.Writer, only *regexp.Regexp, rounds int) error {
	rows := slices.DeleteFunc(wholeServers(), func(r row) bool { return !only.MatchString(r.name) })
	if len(rows) == 0 {
		return fmt.Errorf("no row has a name that matches -run %q", only)
	}
	fmt.Fprintln(out, "\nA ratio above 1 is a win for brew. The range is that of the rounds. In a chat, each delivery is a request.")
	fmt.Fprintln(out, "\n| Server | Peer | Measure | The peer's | brew's | Ratio | Range | Target |")
	fmt.Fprintln(out, "|---|---|---|--:|--:|--:|--:|--:|")
	found := map[trial][]cost{}
	for _, r := range rows {
		if found[r.trial] == nil {
			costs, err := r.trial.run(ctx, rounds)
			if err != nil {
				return fmt.Errorf("%s: %w", r.name, err)
			}
			found[r.trial] = costs
		}
		fmt.Fprintln(out, r.format(found[r.trial]))
	}
	return nil
}

func (r row) format(costs []cost) string {
	m, peer, own := r.measure, costs[0], costs[r.server]
	gains := ratios(m.samples(peer), m.samples(own))
	if m.moreIsBetter {
		gains = ratios(m.samples(own), m.samples(peer))
	}
	spread, target := "", ""
	if len(gains) > 1 {
		spread = fmt.Sprintf("%.2f to %.2f", slices.Min(gains), slices.Max(gains))
	}
	if r.target != 0 {
		target = fmt.Sprint(r.target)
	}
	return fmt.Sprintf("| %s | %s | %s | %s | %s | %.2f | %s | %s |",
		r.name, r.peer, m.name, m.show(peer), m.show(own), median(gains), spread, target)
}
