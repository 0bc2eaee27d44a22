package main

import "testing"

// Every way checks its own result, so running each shows that the contests are
// still fair.
func TestEveryWayDoesItsWork(t *testing.T) {
	for _, c := range allContests() {
		if c.batch > 10_000 {
			continue // the same code runs in a smaller contest, or is too slow under -race
		}
		if len(c.peers) == 0 {
			t.Errorf("%s has no peer", c.name)
		}
		for _, w := range append(c.peers, c.brew) {
			w.run(2 * c.batch)
		}
	}
}
