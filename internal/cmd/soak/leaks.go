package main

import (
	"fmt"
	"net"
	"os"
	"runtime"
	"slices"

	"go.uber.org/goleak"
)

// A resourceCount is what the process holds before a run.
type resourceCount struct {
	goroutines  goleak.Option
	descriptors int
}

func countResources() (resourceCount, error) {
	// Go opens its own poller on first use, and keeps it.
	l, err := net.Listen("tcp", loopback)
	if err != nil {
		return resourceCount{}, err
	}
	l.Close()
	return resourceCount{goleak.IgnoreCurrent(), countDescriptors()}, nil
}

func (c resourceCount) checkNothingLeft() error {
	if err := goleak.Find(c.goroutines); err != nil {
		return err
	}
	return expect("open descriptors", countDescriptors(), c.descriptors)
}

// countDescriptors gives 0 on a system that does not list them.
func countDescriptors() int {
	open, _ := os.ReadDir("/dev/fd")
	return len(open)
}

// memorySlack allows for batches in flight and for pools that fill slowly. It is
// two bytes for each of a million cancels.
const memorySlack = 2 << 20

// A memoryWatch holds samples of the live heap and stacks, in bytes.
type memoryWatch []uint64

func (w *memoryWatch) sample() {
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	*w = append(*w, stats.HeapAlloc+stats.StackInuse)
}

// levels returns the most memory in the first third of the run, and the least in
// the last: a leak raises the floor, while a burst does not.
func (w memoryWatch) levels() (early, late uint64) {
	if len(w) == 0 {
		return 0, 0
	}
	third := (len(w) + 2) / 3
	return slices.Max(w[:third]), slices.Min(w[len(w)-third:])
}

func (w memoryWatch) checkFlat() error {
	if early, late := w.levels(); late > early+memorySlack {
		return fmt.Errorf("memory grew from %d KB to %d KB", early>>10, late>>10)
	}
	return nil
}
