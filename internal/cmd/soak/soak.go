package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"runtime/pprof"
	"strings"
	"sync/atomic"
	"text/tabwriter"
	"time"

	"github.com/brew/brew"
)

// samples is how often a run looks at its memory and its progress.
const samples = 30

// A soak is one run of the workloads.
type soak struct {
	workloads []workload
	length    time.Duration
	patience  time.Duration
	out       io.Writer

	tallies []tally // one for each workload
	log     faultLog
	memory  memoryWatch
}

func (s *soak) run() error {
	before, err := countResources()
	if err != nil {
		return err
	}
	start := time.Now()
	s.tallies = make([]tally, len(s.workloads))
	for i := range s.tallies {
		s.tallies[i].deadline = start.Add(s.length)
	}
	ended := make(chan error, 1)
	go func() {
		logger := slog.New(slog.NewTextHandler(&s.log, &slog.HandlerOptions{Level: slog.LevelError}))
		ended <- brew.Run(context.Background(), s.startWorkloads, brew.WithLogger(logger))
	}()
	err = s.watch(ended)
	s.report(time.Since(start))
	if err != nil {
		return err
	}
	return errors.Join(s.checkLog(), s.memory.checkFlat(), before.checkNothingLeft())
}

func (s *soak) startWorkloads(f *brew.Fiber) error {
	for i, w := range s.workloads {
		f.Go(func(f *brew.Fiber) error {
			defer s.tallies[i].finished.Store(true)
			if err := f.Contained(func() error { return w.run(f, &s.tallies[i]) }); err != nil {
				return fmt.Errorf("%s: %w", w.name, err)
			}
			return nil
		}, brew.Thread(), brew.Named(w.name))
	}
	return nil
}

// watch returns the result of the run, or gives up on one that is stuck. It uses
// nothing of brew's, which may be what is stuck.
func (s *soak) watch(ended <-chan error) error {
	ticker := time.NewTicker(max(time.Millisecond, min(s.length/samples, s.patience/2)))
	defer ticker.Stop()
	progress := make([]progressWatch, len(s.workloads))
	var shutdown progressWatch
	for {
		select {
		case err := <-ended:
			return err
		case <-ticker.C:
		}
		running := 0
		for i := range s.tallies {
			if t := &s.tallies[i]; !t.finished.Load() {
				running++
				if progress[i].stuckFor(t.batches.Load()) > s.patience {
					return s.lostWakeUp(s.workloads[i].name)
				}
			}
		}
		switch {
		case running == len(s.tallies):
			s.memory.sample()
		case running == 0 && shutdown.stuckFor(0) > s.patience:
			return s.lostWakeUp("the end of the run")
		}
	}
}

func (s *soak) lostWakeUp(where string) error {
	var stacks strings.Builder
	err := pprof.Lookup("goroutine").WriteTo(&stacks, 1)
	return errors.Join(fmt.Errorf("lost wake-up: %s made no progress for %v\n%s", where, s.patience, &stacks), err)
}

// A progressWatch follows a counter.
type progressWatch struct {
	count int64
	since time.Time
}

func (p *progressWatch) stuckFor(count int64) time.Duration {
	if count != p.count || p.since.IsZero() {
		*p = progressWatch{count, time.Now()}
	}
	return time.Since(p.since)
}

func (s *soak) report(elapsed time.Duration) {
	table := tabwriter.NewWriter(s.out, 0, 0, 2, ' ', tabwriter.AlignRight)
	fmt.Fprintln(table, "workload\tbatches\toperations\tpanics\tcancels\t")
	row := func(name string, counts [4]int64) {
		fmt.Fprintf(table, "%s\t%d\t%d\t%d\t%d\t\n", name, counts[0], counts[1], counts[2], counts[3])
	}
	var total [4]int64
	for i := range s.tallies {
		t := &s.tallies[i]
		counts := [4]int64{t.batches.Load(), t.operations.Load(), t.panics.Load(), t.cancels.Load()}
		row(s.workloads[i].name, counts)
		for column, n := range counts {
			total[column] += n
		}
	}
	row("total", total)
	table.Flush()
	early, late := s.memory.levels()
	fmt.Fprintf(s.out, "ran for %v; live memory %d KB early, %d KB late\n", elapsed.Round(time.Millisecond), early>>10, late>>10)
}

// checkLog checks that each panic that had to be logged was, once, and that
// nothing else was.
func (s *soak) checkLog() error {
	if record := s.log.unexpected.Load(); record != nil {
		return fmt.Errorf("unexpected log record: %s", *record)
	}
	var due int64
	for i := range s.tallies {
		due += s.tallies[i].logsDue.Load()
	}
	return expect("logged panics", s.log.planted.Load(), due)
}

// A faultLog sorts log records, which slog writes one at a time.
type faultLog struct {
	planted    atomic.Int64
	unexpected atomic.Pointer[string] // the first
}

func (l *faultLog) Write(record []byte) (int, error) {
	if bytes.Contains(record, []byte(errPlanted.Error())) {
		l.planted.Add(1)
	} else {
		l.unexpected.CompareAndSwap(nil, new(string(record)))
	}
	return len(record), nil
}
