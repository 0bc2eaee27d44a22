package main

import (
	"io"
	"net"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/brew/brew"
	"github.com/brew/brew/internal/testkit"
)

func TestMain(m *testing.M) { testkit.Main(m) }

func TestAShortSoakFindsNoFault(t *testing.T) {
	s := soak{workloads: workloads, length: time.Second, patience: time.Minute, out: t.Output()}
	testkit.NoError(t, s.run())
	var panics, cancels int64
	for i, w := range workloads {
		if s.tallies[i].operations.Load() == 0 {
			t.Errorf("%s did nothing", w.name)
		}
		panics += s.tallies[i].panics.Load()
		cancels += s.tallies[i].cancels.Load()
	}
	if panics == 0 || cancels == 0 {
		t.Errorf("%d panics and %d cancels", panics, cancels)
	}
}

func wantFault(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want a fault that mentions %q", err, text)
	}
}

func TestEachKindOfFaultIsReported(t *testing.T) {
	account := func(items ...int) func(*testing.T, *brew.Fiber, *tally) error {
		return func(*testing.T, *brew.Fiber, *tally) error {
			fates := make(ledger, 2)
			for _, item := range items {
				fates.record(item)
			}
			return fates.balance()
		}
	}
	for text, faulty := range map[string]func(*testing.T, *brew.Fiber, *tally) error{
		"accounted for 0 times": account(0),
		"accounted for 2 times": account(0, 1, 1),
		"lost wake-up": func(t *testing.T, f *brew.Fiber, _ *tally) error {
			return brew.ContextDone(t.Context()).Sync(f)
		},
		"logged panics": func(_ *testing.T, _ *brew.Fiber, tally *tally) error {
			tally.logsDue.Add(1)
			return nil
		},
		"unexpected log record": func(_ *testing.T, f *brew.Fiber, _ *tally) error {
			_ = f.Scope(func() error {
				f.Brew(func(*brew.Fiber) error { return io.EOF })
				f.Yield()
				return nil
			})
			return nil
		},
		"unexpected goroutines": func(t *testing.T, _ *brew.Fiber, _ *tally) error {
			go func() { <-t.Context().Done() }()
			return nil
		},
	} {
		t.Run(text, func(t *testing.T) {
			run := func(f *brew.Fiber, tally *tally) error { return faulty(t, f, tally) }
			s := soak{workloads: []workload{{"faulty", run}}, length: time.Second, patience: time.Minute, out: io.Discard}
			if text == "lost wake-up" {
				s.patience = 10 * time.Millisecond
			}
			wantFault(t, s.run(), text)
		})
	}
}

func TestADescriptorThatIsLeftIsReported(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows does not list descriptors")
	}
	before, err := countResources()
	testkit.NoError(t, err)
	l, err := net.Listen("tcp", loopback)
	if err != nil {
		t.Fatal(err)
	}
	defer l.Close()
	wantFault(t, before.checkNothingLeft(), "open descriptors")
}

func TestMemoryThatGrowsIsReportedAndABurstIsNot(t *testing.T) {
	var (
		growing memoryWatch
		kept    [][]byte
	)
	for range 3 {
		kept = append(kept, make([]byte, memorySlack))
		growing.sample()
	}
	runtime.KeepAlive(kept)
	wantFault(t, growing.checkFlat(), "memory grew")

	bursting := memoryWatch{1, 1, 1, 1, 9 * memorySlack, 1}
	testkit.NoError(t, bursting.checkFlat())
}
