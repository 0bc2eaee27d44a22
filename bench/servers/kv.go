//go:build linux

package main

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"os"
	"strconv"
	"time"
)

// startStores starts redis-server and examples/kv.
func (t trial) startStores(g *processGroup) ([]entrant, error) {
	// redis-server cannot choose a port. If another program takes this one first, it fails.
	probe, err := listenOnNet()
	if err != nil {
		return nil, err
	}
	redisPort := portOf(probe.Addr())
	probe.Close()
	command := g.command("redis-server", "--bind", "127.0.0.1", "--port", strconv.Itoa(redisPort), "--dir", g.dir, "--save", "")
	redis, _, err := g.startUntil(command, "Ready to accept connections")
	if err != nil {
		return nil, fmt.Errorf("starting Debian's redis-server: %w", err)
	}
	kv, kvPort, err := g.startExample("examples/kv", os.Stderr)
	return []entrant{
		{server: redis, burst: t.redisBenchmark(g, redisPort)},
		{server: kv, burst: t.redisBenchmark(g, kvPort)},
	}, err
}

// redisBenchmark returns a burst of SETs and then as many GETs. It fails on a reply
// that is an error.
func (t trial) redisBenchmark(g *processGroup, port int) func() (float64, time.Duration, error) {
	return func() (requests float64, took time.Duration, err error) {
		each := max(1, t.Requests/2)
		command := g.command("redis-benchmark", "-h", "127.0.0.1", "-p", strconv.Itoa(port), "--csv",
			"-P", "16", "-t", "set,get", "-c", strconv.Itoa(t.Conns), "-n", strconv.Itoa(each))
		var warnings bytes.Buffer // kv has no CONFIG, which is worth one
		command.Stderr = &warnings
		report, err := command.Output()
		if err != nil {
			return 0, 0, fmt.Errorf("redis-benchmark: %w\n%s", err, &warnings)
		}
		records, err := csv.NewReader(bytes.NewReader(report)).ReadAll()
		if err != nil || len(records) != 3 {
			return 0, 0, fmt.Errorf("redis-benchmark did not give a heading and two results:\n%s", report)
		}
		for _, record := range records[1:] {
			perSecond, err := strconv.ParseFloat(record[1], 64)
			if err != nil {
				return 0, 0, err
			}
			requests += float64(each)
			took += time.Duration(float64(each) / perSecond * float64(time.Second))
		}
		return requests, took, nil
	}
}
