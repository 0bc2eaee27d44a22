// Package sim measures brewtest: schedules a second beside testing/synctest, and
// memory over a long search. Both need a *testing.T, so they are tests that run
// only when asked:
//
//	go test ./sim -v -measure
package sim

import (
	"flag"
	"fmt"
	"os"
	"runtime"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/brew/brew"
	"github.com/brew/brew/brewtest"
)

var measure = flag.Bool("measure", false, "take the measurements, which need a quiet machine")

// Each program has ten fibers or goroutines that make ten calls each.
const (
	members = 10
	steps   = 10
)

// A pair is a brew program and its twin in plain Go.
type pair struct {
	name  string
	brew  func(*brew.Fiber) error
	plain func(*testing.T)
	opts  []brewtest.Option
}

var pairs = []pair{
	{"channel ring", fiberRing(brew.ChildOption{}), goroutineRing, nil},
	{"channel ring, AnyOrder", fiberRing(brew.ChildOption{}), goroutineRing, []brewtest.Option{brewtest.AnyOrder()}},
	{"channel ring, a worker each", fiberRing(brew.Thread()), goroutineRing, nil},
	{"fan-in", fibersFanIn, goroutinesFanIn, nil},
	{"select", selectingFibers, selectingGoroutines, nil},
	{"sleeps", sleepingFibers, sleepingGoroutines, nil},
}

// fiberRing passes a count round a ring; a send and a receive are a call each.
func fiberRing(placed brew.ChildOption) func(*brew.Fiber) error {
	return func(f *brew.Fiber) error {
		var links [members]*brew.Chan[int]
		for i := range links {
			links[i] = brew.NewChan[int](1)
		}
		for i := range members {
			f.Brew(func(f *brew.Fiber) error {
				for range steps / 2 {
					n, _ := links[i].Recv(f)
					links[(i+1)%members].Send(f, n+1)
				}
				return nil
			}, placed)
		}
		links[0].Send(f, 0)
		return nil
	}
}

func goroutineRing(*testing.T) {
	var links [members]chan int
	for i := range links {
		links[i] = make(chan int, 1)
	}
	var wg sync.WaitGroup
	for i := range members {
		wg.Go(func() {
			for range steps / 2 {
				links[(i+1)%members] <- <-links[i] + 1
			}
		})
	}
	links[0] <- 0
	wg.Wait()
}

// fibersFanIn has every fiber send to main over one unbuffered channel.
func fibersFanIn(f *brew.Fiber) error {
	results := brew.NewChan[int](0)
	for range members {
		f.Brew(func(f *brew.Fiber) error {
			for n := range steps {
				results.Send(f, n)
			}
			return nil
		})
	}
	for range members * steps {
		results.Recv(f)
	}
	return nil
}

func goroutinesFanIn(*testing.T) {
	results := make(chan int)
	for range members {
		go func() {
			for n := range steps {
				results <- n
			}
		}()
	}
	for range members * steps {
		<-results
	}
}

// selectingFibers has five fibers send, and five receive, on either of two channels.
func selectingFibers(f *brew.Fiber) error {
	a, b := brew.NewChan[int](0), brew.NewChan[int](0)
	for i := range members {
		f.Brew(func(f *brew.Fiber) error {
			for n := range steps {
				if i%2 == 0 {
					f.Select(a.SendEvent(n).Into(nil), b.SendEvent(n).Into(nil))
				} else {
					f.Select(a.RecvEvent().Into(nil), b.RecvEvent().Into(nil))
				}
			}
			return nil
		})
	}
	return nil
}

func selectingGoroutines(*testing.T) {
	a, b := make(chan int), make(chan int)
	var wg sync.WaitGroup
	for i := range members {
		wg.Go(func() {
			for n := range steps {
				if i%2 == 0 {
					select {
					case a <- n:
					case b <- n:
					}
				} else {
					select {
					case <-a:
					case <-b:
					}
				}
			}
		})
	}
	wg.Wait()
}

func nap(member int) time.Duration { return time.Duration(member+1) * time.Millisecond }

func sleepingFibers(f *brew.Fiber) error {
	for i := range members {
		f.Brew(func(f *brew.Fiber) error {
			for range steps {
				f.Sleep(nap(i))
			}
			return nil
		})
	}
	return nil
}

func sleepingGoroutines(*testing.T) {
	var wg sync.WaitGroup
	for i := range members {
		wg.Go(func() {
			for range steps {
				time.Sleep(nap(i))
			}
		})
	}
	wg.Wait()
}

func eachPair(t *testing.T, test func(*testing.T, pair)) {
	if !*measure {
		t.Skip("needs -measure")
	}
	for _, p := range pairs {
		t.Run(p.name, func(t *testing.T) { test(t, p) })
	}
}

func (p pair) explore(t *testing.T, schedules int) {
	brewtest.Explore(t, p.brew, append(p.opts, brewtest.Schedules(schedules))...)
}

func TestSpeed(t *testing.T) {
	const rounds, runs = 9, 1000
	perSecond := func(do func()) float64 {
		began := time.Now()
		do()
		return runs / time.Since(began).Seconds()
	}
	eachPair(t, func(t *testing.T, p pair) {
		var ours, theirs []float64
		for range rounds {
			ours = append(ours, perSecond(func() { p.explore(t, runs) }))
			theirs = append(theirs, perSecond(func() {
				for range runs {
					synctest.Test(t, p.plain)
				}
			}))
		}
		slices.Sort(ours)
		slices.Sort(theirs)
		fmt.Printf("| %s | %.0f | %.0f | %.2f |\n", p.name, ours[rounds/2], theirs[rounds/2], ours[rounds/2]/theirs[rounds/2])
	})
}

// TestMemory looks at the process from inside one search, early and at its end,
// and then after as many runs of the twin.
func TestMemory(t *testing.T) {
	const early, late = 1000, 10_000
	eachPair(t, func(t *testing.T, p pair) {
		var readings []string
		main, runs := p.brew, 0
		count := func() {
			if runs++; runs%late == early || runs%late == 0 {
				readings = append(readings, footprint())
			}
		}
		p.brew = func(f *brew.Fiber) error {
			count()
			return main(f)
		}
		p.explore(t, late)
		for range late {
			count()
			synctest.Test(t, p.plain)
		}
		fmt.Printf("| %s | %s | %s |\n| its twin | %s | %s |\n", p.name, readings[0], readings[1], readings[2], readings[3])
	})
}

// footprint includes the resident size, since Go's figures leave out what the
// race detector holds.
func footprint() string {
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	text := fmt.Sprintf("heap %d KB, %d goroutines", stats.HeapAlloc>>10, runtime.NumGoroutine())
	var size, resident int
	if statm, err := os.ReadFile("/proc/self/statm"); err == nil {
		if _, err := fmt.Sscan(string(statm), &size, &resident); err == nil {
			text += fmt.Sprintf(", resident %d MB", resident*os.Getpagesize()>>20)
		}
	}
	return text
}
