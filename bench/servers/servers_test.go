//go:build linux

package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

func TestMain(m *testing.M) {
	if !runAsChild() {
		os.Exit(m.Run())
	}
}

// The load checks every reply, so a trial that ends shows that the servers agree.
func TestEveryServerDoesTheWork(t *testing.T) {
	trials := []trial{
		{Work: echoWork}, {Work: lookupWork}, {Work: tlsWork}, {Work: chatWork, Talkers: 4},
		{Work: helloWork}, {Work: gatherWork}, {Work: accountWork}, {Work: transferWork}, {Work: kvWork},
	}
	for _, small := range trials {
		t.Run(small.Work, func(t *testing.T) {
			t.Parallel()
			skipWithoutPeer(t, small.Work)
			small.Cores, small.Conns, small.Requests = 2, 4, 64
			costs, err := small.run(t.Context(), 1)
			if err != nil || len(costs) < 2 {
				t.Fatalf("got the costs %v and the error %v", costs, err)
			}
			for i, c := range costs {
				if len(c.cpu) != 1 || c.cpu[0] <= 0 {
					t.Errorf("server %d has the timings %v", i, c.cpu)
				}
			}
		})
	}
}

func skipWithoutPeer(t *testing.T, work string) {
	switch work {
	case kvWork:
		if _, err := exec.LookPath("redis-server"); err != nil {
			t.Skip("redis-server is not installed")
		}
	case accountWork, transferWork:
		if installed, _ := filepath.Glob(postgresPrograms); installed == nil {
			t.Skip("PostgreSQL is not installed")
		}
	}
}

func TestARatioAboveOneIsAWin(t *testing.T) {
	costs := []cost{
		{cpu: []float64{8, 6, 12}, rate: []float64{1, 1, 1}, idle: 900},
		{cpu: []float64{4, 4, 3}, rate: []float64{2, 2, 2}, idle: 300},
	}
	for want, m := range map[string]measure{
		"| a | b | CPU for a request | 8 µs | 4 µs | 2.00 | 1.50 to 4.00 | 1 |":                 cpuTime,
		"| a | b | Requests a second | 1.00 million | 2.00 million | 2.00 | 2.00 to 2.00 | 1 |": throughput,
		"| a | b | Memory for an idle connection | 900 B | 300 B | 3.00 |  | 1 |":               idleMemory,
	} {
		if got := (row{name: "a", peer: "b", server: 1, measure: m, target: 1}).format(costs); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}
