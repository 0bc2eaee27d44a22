package main

import (
	"flag"
	"fmt"
	"log/slog"
	"slices"
	"testing"
	"time"

	"github.com/brew/brew"
	"github.com/brew/brew/brewtest"
)

var thorough = flag.Bool("thorough", false, "try many more schedules")

var simulatedAddresses = []string{"node1:7100", "node2:7100", "node3:7100"}

const (
	commandsEach = 6
	faultyTime   = 10 * time.Second // after which the faults end
	recoveryTime = 30 * time.Second // in which the cluster must then answer everybody
)

func TestCluster(t *testing.T) {
	schedules := 100
	if *thorough {
		schedules = 2000
	}
	var simulated time.Duration
	began := time.Now()
	brewtest.Explore(t, func(f *brew.Fiber) error {
		defer func(began time.Time) { simulated += time.Since(began) }(time.Now())
		return simulate(f, (*node).submit)
	}, brewtest.Crashes(), brewtest.Partitions(), brewtest.Schedules(schedules))
	t.Logf("simulated %.0f s in %.1f s", simulated.Seconds(), time.Since(began).Seconds())
}

// simulate runs three hosts and three clients, and checks what the clients saw.
func simulate(f *brew.Fiber, answer answerFunc) error {
	var h history
	err := f.Timeout(faultyTime+recoveryTime, func() error {
		for id := 1; id <= len(simulatedAddresses); id++ {
			disk := new(fakeDisk) // outside the host's main, so it survives a crash
			brewtest.NewHost(f, fmt.Sprint("node", id), func(f *brew.Fiber) error {
				n, err := newNode(f, simulatedAddresses, id, disk, slog.New(slog.DiscardHandler))
				if err != nil {
					return err
				}
				return n.run(f, answer)
			})
		}
		f.Go(func(f *brew.Fiber) error {
			f.Sleep(faultyTime)
			brewtest.Calm(f)
			return nil
		}, brew.Daemon(), brew.Named("calm"))
		f.Go(func(f *brew.Fiber) error {
			for _, name := range []string{"ann", "bob", "cy"} {
				f.Go(func(f *brew.Fiber) error { return useStore(f, name, &h) }, brew.Named(name))
			}
			return nil
		}, brew.Thread(), brew.Named("clients"))
		return nil
	})
	if err != nil {
		return err
	}
	return h.check(f)
}

// useStore writes and reads one key in turn. It ends with a read, which would show a
// write that was lost or doubled.
func useStore(f *brew.Fiber, name string, h *history) error {
	c := newClient(f, simulatedAddresses)
	f.Sleep(electionTicks * tickInterval) // nobody leads before then
	for i := range commandsEach {
		f.Sleep(time.Duration(f.Rand().IntN(1500)) * time.Millisecond)
		cmd := command{Op: opGet, Key: "k"}
		if i%2 == 0 {
			cmd = command{Op: opAppend, Key: "k", Value: fmt.Sprint(name[:1], i/2+1)}
		}
		if err := h.record(name, cmd, func() (string, error) { return c.do(f, cmd) }); err != nil {
			return err
		}
	}
	return nil
}

// A fakeDisk takes a while to save, and a crash in that time loses the record.
type fakeDisk struct{ saved record }

func (d *fakeDisk) load(*brew.Fiber) (record, error) {
	return record{d.saved.state, slices.Clone(d.saved.entries)}, nil
}

func (d *fakeDisk) save(f *brew.Fiber, r record) error {
	f.Sleep(5 * time.Millisecond)
	if r.state != nil {
		d.saved.state = r.state
	}
	if len(r.entries) > 0 {
		d.saved.entries = append(d.saved.entries[:r.entries[0].GetIndex()-1], r.entries...)
	}
	return nil
}
