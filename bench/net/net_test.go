//go:build unix

package main

import (
	"os"
	"testing"
)

func TestMain(m *testing.M) {
	if !runAsChild() {
		os.Exit(m.Run())
	}
}

// The load checks every reply, so a trial that ends shows that the servers agree.
func TestEveryServerDoesTheWork(t *testing.T) {
	for _, work := range []string{echoWork, lookupWork, tlsWork, chatWork} {
		costs, err := trial{Work: work, Cores: 2, Conns: 4, Requests: 100}.run(1)
		if err != nil {
			t.Fatal(err)
		}
		for i, c := range costs {
			if len(c.cpu) != 1 {
				t.Errorf("%s: server %d has the timings %v", work, i, c.cpu)
			}
		}
	}
}
