package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"sync"
	"time"

	"github.com/brew/brew"
	"github.com/brew/brew/inbox"
)

const crowd, smallCrowd = 1_000_000, 300_000

// probeVariable names the probe that a child process is to run. Go never frees
// the record of a goroutine, so each probe needs a process of its own.
const probeVariable = "BREW_BENCH_PROBE"

// A crowdProbe parks a crowd, and returns the memory in use while it waits, or once it
// has ended.
type crowdProbe struct {
	size    int
	measure func(size int) uint64
}

var probes = map[string]crowdProbe{
	"fibers in Sleep":     {crowd, parkFibers(sleepOnFiber, false)},
	"fibers in Recv":      {crowd, parkFibers(recvOnFiber, false)},
	"fibers in Blocking":  {smallCrowd, parkFibers(blockOnFiber, false)},
	"fibers ended":        {crowd, parkFibers(sleepOnFiber, true)},
	"fewer fibers ended":  {smallCrowd, parkFibers(sleepOnFiber, true)},
	"goroutines in Sleep": {crowd, parkGoroutines(func(ctx context.Context) { recv(ctx, time.After(time.Hour)) })},
	"goroutines in Recv":  {crowd, parkGoroutines(func(ctx context.Context) { recv(ctx, silentGoChan) })},
}

var (
	silentChan   = brew.NewChan[int](0)
	silentGoChan = make(chan int)
)

func memoryChecks() []check {
	parkedIn := func(wait string) check {
		return check{"Memory: a million fibers in `" + wait + "`, over as many goroutines with a context each", 1.15, func() float64 {
			return probe("fibers in "+wait) / probe("goroutines in "+wait)
		}}
	}
	return []check{
		parkedIn("Sleep"),
		parkedIn("Recv"),
		{"Memory: bytes left for each of a million fibers that have ended", 800, func() float64 { return probe("fibers ended") }},
		{"Memory: bytes left for each of 300,000 fibers that have ended", 800, func() float64 { return probe("fewer fibers ended") }},
		{"Memory: bytes of a `Blocking` call in flight, with its fiber", 7040, func() float64 { return probe("fibers in Blocking") }},
		{"Memory: bytes of an empty inbox with room for a billion", 1024, func() float64 {
			before := memoryInUse()
			boxes := make([]*inbox.Inbox[large], 10_000)
			for i := range boxes {
				boxes[i] = inbox.New[large](1e9, inbox.DropNewest)
			}
			defer runtime.KeepAlive(boxes)
			return float64(memoryInUse()-before) / float64(len(boxes))
		}},
	}
}

// probe returns the bytes for each of the crowd, measured in a child process.
func probe(name string) float64 {
	self, err := os.Executable()
	must(err)
	cmd := exec.Command(self)
	cmd.Env = append(os.Environ(), probeVariable+"="+name)
	cmd.Stderr = os.Stderr
	out, err := cmd.Output()
	must(err)
	bytes, err := strconv.ParseFloat(string(out), 64)
	must(err)
	if *verbose {
		fmt.Fprintf(os.Stderr, "  %s: %.0f bytes each\n", name, bytes)
	}
	return bytes
}

// runProbe is the child's side. It reports whether this process is one.
func runProbe() bool {
	p, ok := probes[os.Getenv(probeVariable)]
	if ok {
		before := memoryInUse()
		fmt.Print(float64(p.measure(p.size)-before) / float64(p.size))
	}
	return ok
}

func memoryInUse() uint64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return stats.HeapAlloc + stats.StackInuse
}

func sleepOnFiber(f *brew.Fiber) error {
	f.Sleep(time.Hour)
	return nil
}

func recvOnFiber(f *brew.Fiber) error {
	silentChan.Recv(f)
	return nil
}

func blockOnFiber(f *brew.Fiber) error {
	return f.Blocking(func(ctx context.Context) error {
		<-ctx.Done()
		return nil
	})
}

func parkFibers(wait func(*brew.Fiber) error, afterwards bool) func(int) uint64 {
	return func(size int) (inUse uint64) {
		onFiber(func(f *brew.Fiber, _ int) {
			must(f.Scope(func() error {
				for range size {
					f.Brew(wait, brew.Daemon())
				}
				f.Yield()
				inUse = memoryInUse()
				return nil
			}))
			if afterwards {
				runtime.GC() // the first collection only unlinks the stacks
				inUse = memoryInUse()
			}
		}).run(0)
		return inUse
	}
}

func parkGoroutines(wait func(context.Context)) func(int) uint64 {
	return func(size int) uint64 {
		parent, cancel := context.WithCancel(context.Background())
		defer cancel()
		var started sync.WaitGroup
		started.Add(size)
		for range size {
			ctx, cancel := context.WithCancel(parent)
			go func() {
				defer cancel()
				started.Done()
				wait(ctx)
			}()
		}
		started.Wait()
		return memoryInUse()
	}
}
