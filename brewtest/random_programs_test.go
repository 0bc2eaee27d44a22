package brewtest_test

// Random programs run many times under brew.Run, and the search must reach every
// outcome that is seen there.

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/brew/brew"
	"github.com/brew/brew/brewnet"
	"github.com/brew/brew/brewtest"
	"github.com/brew/brew/internal/testkit"
)

// A world is what the fibers of a random program share.
type world struct {
	counter brew.Mutex[int]
	queue   *brew.Chan[int]
	signal  *brew.Chan[int]
	gate    brew.Gate
}

const moment = 50 * time.Microsecond

// A move is one call, and returns what it saw. Each touches the world at most once, and
// straight after a call that takes the fiber, since workers change over only there.
type move struct {
	name string
	do   func(f *brew.Fiber, w *world) any
}

var moves = []move{
	{"count", func(f *brew.Fiber, w *world) (n any) {
		w.counter.With(f, func(held *int) {
			*held++
			n = *held
		})
		return n
	}},
	{"send", func(f *brew.Fiber, w *world) any {
		return f.Select(w.queue.SendEvent(1).Into(nil), brew.After(moment).Into(nil))
	}},
	{"receive", func(f *brew.Fiber, w *world) any {
		return f.Timeout(moment, func() error {
			w.queue.Recv(f)
			return nil
		}) == nil
	}},
	{"signal", func(f *brew.Fiber, w *world) any {
		f.Sleep(moment)
		return w.signal.TrySend(1)
	}},
	{"await", func(f *brew.Fiber, w *world) any {
		return f.Select(w.signal.RecvEvent().Into(nil), w.gate.Opened().Into(nil), brew.After(2*moment).Into(nil))
	}},
	{"open", func(f *brew.Fiber, w *world) any {
		f.Yield()
		w.gate.Open()
		return nil
	}},
	{"peek in Blocking", func(f *brew.Fiber, w *world) any {
		return must(brew.Blocking(f, func(context.Context) (bool, error) { return w.gate.IsOpen(), nil }))
	}},
	{"listen", func(f *brew.Fiber, w *world) any {
		defer must(brewnet.Listen(f, "tcp", "127.0.0.1:0")).Close()
		return w.queue.Len()
	}},
	{"long turn", func(f *brew.Fiber, w *world) any {
		for range 130 {
			f.Sleep(0)
		}
		return w.gate.IsOpen()
	}},
}

// A part is what one fiber of a random program does.
type part struct {
	moves    []move
	onThread bool
}

type randomProgram []part

func newRandomProgram(rng *rand.Rand) randomProgram {
	program := make(randomProgram, 2+rng.IntN(2))
	for i := range program {
		program[i].onThread = rng.IntN(2) == 0
		for range 2 {
			program[i].moves = append(program[i].moves, moves[rng.IntN(len(moves))])
		}
	}
	return program
}

func (p randomProgram) String() (text string) {
	for _, part := range p {
		text += fmt.Sprintf("\n  Thread: %v, %s, %s", part.onThread, part.moves[0].name, part.moves[1].name)
	}
	return text
}

// outcome runs the program, and returns what each fiber saw.
func (p randomProgram) outcome(f *brew.Fiber) string {
	w := &world{queue: brew.NewChan[int](1), signal: brew.NewChan[int](0)}
	seen := make([]string, len(p))
	_ = f.Scope(func() error {
		for i, part := range p {
			var placed brew.ChildOption
			if part.onThread {
				placed = brew.Thread()
			}
			start(f, func(f *brew.Fiber) {
				for _, m := range part.moves {
					seen[i] += fmt.Sprint(" ", m.do(f, w))
				}
			}, placed)
		}
		return nil
	})
	return strings.Join(seen, ";")
}

// realOutcomes runs the program under brew.Run, beside goroutines that disturb it.
func (p randomProgram) realOutcomes(t *testing.T, runs int) map[string]bool {
	var mu sync.Mutex
	outcomes := map[string]bool{}
	var runners sync.WaitGroup
	for range 4 {
		runners.Go(func() {
			for range runs / 4 {
				testkit.NoError(t, brew.Run(t.Context(), func(f *brew.Fiber) error {
					began := time.Now()
					outcome := p.outcome(f)
					mu.Lock()
					defer mu.Unlock()
					if time.Since(began) < 10*ms { // the search holds no worker up for longer
						outcomes[outcome] = true
					}
					return nil
				}))
			}
		})
	}
	runners.Wait()
	return outcomes
}

func TestSearchReachesWhatProductionDoes(t *testing.T) {
	programs, runs := 12, 100
	if *thorough {
		programs, runs = 150, 1000
	}
	errReached := errors.New("every outcome has been reached")
	for seed := range uint64(programs) {
		p := newRandomProgram(rand.New(rand.NewPCG(seed, 0)))
		missing, schedules := p.realOutcomes(t, runs), 0
		total := len(missing)
		brewtest.Search(t, func(f *brew.Fiber) error {
			if len(missing) == 0 {
				return errReached
			}
			schedules++
			delete(missing, p.outcome(f))
			return nil
		}, brewtest.Schedules(100_000))
		t.Logf("program %d: %d outcomes took %d schedules", seed, total, schedules)
		if len(missing) > 0 {
			t.Errorf("the search never reached %v in program %d:%v", missing, seed, p)
		}
	}
}
