package brew_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"runtime/pprof"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/brew/brew"
	"github.com/brew/brew/internal/testkit"
)

// entryNamed returns the only entry of a tree that has a name.
func entryNamed(t *testing.T, tree *brew.Tree, name string) *brew.FiberInfo {
	t.Helper()
	var found []*brew.FiberInfo
	for _, info := range tree.All() {
		if info.Name == name && info.State != brew.FiberHeld {
			found = append(found, info)
		}
	}
	if len(found) != 1 {
		t.Errorf("%d entries are named %q in\n%s", len(found), name, tree)
		return new(brew.FiberInfo)
	}
	return found[0]
}

// wantSourceLine checks that a line of a file, as a snapshot names it, has a text.
func wantSourceLine(t *testing.T, file string, line int, text string) {
	t.Helper()
	source, err := os.ReadFile(file[strings.LastIndex(file, "/")+1:])
	if err != nil {
		t.Errorf("want a line with %q: %v", text, err)
	} else if got := strings.Split(string(source), "\n")[line-1]; !strings.Contains(got, text) {
		t.Errorf("%s:%d is %q, want a line with %q", file, line, got, text)
	}
}

func treeOutline(tree *brew.Tree) (lines []string) {
	for depth, info := range tree.All() {
		lines = append(lines, fmt.Sprintf("%s%d %s", strings.Repeat(".", depth), info.Count, info.Name))
	}
	return lines[1:] // the root's name is the test's
}

func napForAnHour(f *brew.Fiber) error {
	f.Sleep(time.Hour)
	return nil
}

func napFor(f *brew.Fiber, d time.Duration) error {
	f.Sleep(d)
	return nil
}

func TestSnapshotSaysWhatEachFiberWaitsForAndWhere(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		jobs := brew.NewChan[int](0)
		var lock brew.Mutex[int]
		start := func(name string, fn func(*brew.Fiber), opts ...brew.ChildOption) {
			f.Brew(func(f *brew.Fiber) error {
				fn(f)
				return nil
			}, append(opts, brew.Named(name), brew.Daemon())...)
		}
		start("receiver", func(f *brew.Fiber) { jobs.Recv(f) })
		start("chooser", func(f *brew.Fiber) { f.Select(jobs.RecvEvent().Into(nil), brew.After(time.Hour).Into(nil)) })
		start("owner", func(f *brew.Fiber) { lock.With(f, func(*int) { f.Sleep(time.Hour) }) })
		start("caller", func(f *brew.Fiber) { _ = f.Blocking(func(ctx context.Context) error { <-ctx.Done(); return nil }) })
		start("parent", func(f *brew.Fiber) { f.Brew(napForAnHour) })
		testkit.Settle(f)
		start("near", func(f *brew.Fiber) { lock.With(f, func(*int) {}) })
		start("far", func(f *brew.Fiber) { lock.With(f, func(*int) {}) }, brew.Thread())
		testkit.Settle(f)
		f.Brew(napForAnHour, brew.Named("new"), brew.Daemon())

		tree := brew.Snapshot()
		for _, want := range []struct {
			name                 string
			state                brew.FiberState
			wait, heldBy, source string
		}{
			{"receiver", brew.FiberParked, "Chan.Recv", "", "jobs.Recv(f)"},
			{"chooser", brew.FiberParked, "Select(Chan.Recv", "", "f.Select("},
			{"caller", brew.FiberParked, "Blocking", "", "f.Blocking("},
			{"near", brew.FiberParked, "Mutex.With", "owner", `"near"`},
			{"far", brew.FiberParked, "Mutex.With", "owner", `"far"`},
			{"parent", brew.FiberParked, "scope exit", "", "f.Brew(func(f *brew.Fiber) error {"},
			{"brew_test.napForAnHour", brew.FiberParked, "Sleep", "", "f.Sleep(time.Hour)"},
			{"new", brew.FiberUnstarted, "", "", "func napForAnHour"},
		} {
			info := entryNamed(t, tree, want.name)
			if info.State != want.state || !strings.HasPrefix(info.Wait, want.wait) || info.HeldBy != want.heldBy {
				t.Errorf("got %+v, want %+v", info, want)
			}
			wantSourceLine(t, info.File, info.Line, want.source)
		}
		root := tree.Roots[0]
		testkit.Equal(t, root.State, brew.FiberRunning)
		wantSourceLine(t, root.File, root.Line, "tree := brew.Snapshot()")
	})
}

func TestSnapshotNamesABoundFiberByItsFunction(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		f.Brew(brew.Bind(napFor, time.Hour), brew.Daemon())
		testkit.Settle(f)
		testkit.EqualSlices(t, treeOutline(brew.Snapshot()), []string{".1 brew_test.napFor"})
	})
}

func TestSnapshotShowsCancelsAndCleanups(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		shielded := f.Go(func(f *brew.Fiber) error {
			return f.Shield(func() error { return napForAnHour(f) })
		}, brew.Named("shielded"))
		cleaning := f.Go(func(f *brew.Fiber) error {
			f.Defer(func() { f.Sleep(time.Minute) })
			return testkit.Forever(f)
		}, brew.Named("cleaning"))
		testkit.Settle(f)
		shielded.Canceler()(errors.New("shutting down"))
		cleaning.Cancel()
		testkit.Settle(f)

		tree := brew.Snapshot()
		info := entryNamed(t, tree, "shielded")
		testkit.Equal(t, fmt.Sprint(info.Canceled, info.Cleaning, " ", info.Cause), "true false shutting down")
		info = entryNamed(t, tree, "cleaning")
		testkit.Equal(t, info.Canceled && info.Cleaning, true)
		wantSourceLine(t, info.File, info.Line, "f.Sleep(time.Minute)")
	})
}

func TestSnapshotFoldsAlikeSiblingsAndTheirChildren(t *testing.T) {
	testkit.EachPlacement(t, func(t *testing.T, placed brew.ChildOption) {
		testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
			for i := range 20 {
				f.Brew(func(f *brew.Fiber) error {
					f.Brew(napForAnHour, brew.Named("reader"))
					if i%4 == 0 {
						brew.NewGroup[int](f).Go(func(f *brew.Fiber) (int, error) { return 0, testkit.Forever(f) }, brew.Named("writer"))
					}
					return testkit.Forever(f)
				}, brew.Named("conn"), brew.Daemon(), placed)
			}
			testkit.Settle(f)

			tree := brew.Snapshot()
			testkit.EqualSlices(t, treeOutline(tree), []string{".20 conn", "..20 reader", "..5 writer"})
			conn := entryNamed(t, tree, "conn")
			testkit.Equal(t, conn.Daemon, true)
			testkit.Equal(t, conn.Root, placed == brew.Thread())
			testkit.Equal(t, len(conn.Workers), max(1, len(tree.Workers)-1))
		})
	})
}

func TestSnapshotKeepsAFewNamesApartAndFoldsMany(t *testing.T) {
	for names, lines := range map[int]int{8: 8, 9: 1, 1000: 1} {
		testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
			var want []string
			for i := range names {
				want = append(want, fmt.Sprint("conn-", i))
				f.Brew(napForAnHour, brew.Named(want[i]), brew.Daemon())
			}
			testkit.Settle(f)

			var got []string
			children := brew.Snapshot().Roots[0].Children
			for _, info := range children {
				got = append(append(got, info.Name), info.OtherNames...)
			}
			testkit.Equal(t, len(children), lines)
			testkit.EqualSlices(t, got, want)
		})
	}
}

func TestSnapshotFoldsABushyTreeOfNames(t *testing.T) {
	var branch func(*brew.Fiber, string) error
	branch = func(f *brew.Fiber, name string) error {
		for i := 0; i < 4 && len(name) < 5; i++ {
			child := fmt.Sprint(name, i)
			f.Brew(brew.Bind(branch, child), brew.Named(child))
		}
		return testkit.Forever(f)
	}
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		f.Brew(brew.Bind(branch, ""), brew.Named("top"), brew.Daemon())
		testkit.Settle(f)
		testkit.EqualSlices(t, treeOutline(brew.Snapshot()),
			[]string{".1 top", "..4 0", "...16 00", "....64 000", ".....256 0000", "......1024 00000"})
	})
}

func TestSnapshotWorksFromAnywhereWithoutWaiting(t *testing.T) {
	callers := map[string]func(f *brew.Fiber, look func()){
		"fiber":   func(_ *brew.Fiber, look func()) { look() },
		"cleanup": func(f *brew.Fiber, look func()) { _ = f.Scope(func() error { f.Defer(look); return nil }) },
		"goroutine": func(f *brew.Fiber, look func()) {
			_ = f.Blocking(func(context.Context) error { look(); return nil })
		},
		"relabelled fiber": func(f *brew.Fiber, look func()) {
			pprof.Do(f.Context(), pprof.Labels("tenant", "a"), func(context.Context) { look() })
		},
		"deep stack": func(_ *brew.Fiber, look func()) { callAtDepth(500, look) },
		"three workers at once": func(f *brew.Fiber, look func()) {
			_, _ = brew.Map(f, 3, make([]int, 3), func(f *brew.Fiber, _ int) (int, error) {
				f.Sleep(time.Second)
				for range 20 {
					look()
				}
				return 0, nil
			}, brew.Thread())
		},
	}
	for name, caller := range callers {
		t.Run(name, func(t *testing.T) {
			testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
				f.Brew(napForAnHour, brew.Named("near"), brew.Daemon())
				f.Brew(napForAnHour, brew.Named("far"), brew.Daemon(), brew.Thread())
				testkit.Settle(f)
				caller(f, func() {
					began := time.Now()
					tree := brew.Snapshot()
					testkit.Equal(t, time.Since(began), 0)
					testkit.Equal(t, entryNamed(t, tree, "near").State, brew.FiberParked)
					testkit.Equal(t, entryNamed(t, tree, "far").State, brew.FiberParked)
				})
			})
		})
	}
}

//go:noinline
func callAtDepth(depth int, fn func()) {
	if depth == 0 {
		fn()
	} else {
		callAtDepth(depth-1, fn)
	}
}

func TestSnapshotNamesTheFiberThatHoldsAWorker(t *testing.T) {
	block := func() { time.Sleep(time.Minute) }
	holders := map[string]func(*brew.Fiber){
		"plain":      func(*brew.Fiber) { block() },
		"deep stack": func(*brew.Fiber) { callAtDepth(500, block) },
		"with a goroutine of its own": func(*brew.Fiber) {
			go time.Sleep(time.Second)
			go func() { time.Sleep(time.Second) }()
			block()
		},
	}
	for name, hold := range holders {
		t.Run(name, func(t *testing.T) {
			testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
				const culprit = `the "culprit", {at} last`
				f.Brew(func(f *brew.Fiber) error {
					f.Brew(func(*brew.Fiber) error { return nil }) // leaves an idle stack
					for range 3 {
						f.Brew(napForAnHour, brew.Daemon())
					}
					f.Brew(napForAnHour, brew.Named("beyond"), brew.Thread(), brew.Daemon())
					f.Yield()
					f.Brew(func(f *brew.Fiber) error { hold(f); return nil }, brew.Named(culprit))
					return nil
				}, brew.Named("shard"), brew.Thread())
				testkit.Settle(f)

				tree := brew.Snapshot()
				holder := entryNamed(t, tree, culprit)
				testkit.Equal(t, holder.State, brew.FiberHolding)
				testkit.Equal(t, holder.Wait, "time.Sleep")
				wantSourceLine(t, holder.File, holder.Line, "time.Sleep(time.Minute)")
				waiting := entryNamed(t, tree, "brew_test.napForAnHour")
				testkit.Equal(t, fmt.Sprint(waiting.Count, " ", waiting.State), "3 suspended")
				testkit.Equal(t, entryNamed(t, tree, "shard").Wait, "scope exit")
				testkit.Equal(t, entryNamed(t, tree, "beyond").State, brew.FiberParked)
				testkit.Equal(t, tree.Roots[0].State, brew.FiberRunning)
				testkit.Equal(t, tree.Workers[1].Held, true)
				if text := tree.String(); !strings.HasPrefix(text, "7 fibers on 3 workers\n\nHELD: worker ") {
					t.Errorf("got\n%s", text)
				}
			})
		})
	}
}

func holdWithOwnLabels(f *brew.Fiber) error {
	pprof.Do(f.Context(), pprof.Labels("tenant", "a"), func(context.Context) { time.Sleep(time.Minute) })
	return nil
}

func TestSnapshotFindsAHolderThatChangedItsLabels(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		for range 2 {
			f.Brew(func(f *brew.Fiber) error {
				f.Brew(holdWithOwnLabels)
				return nil
			}, brew.Thread())
		}
		testkit.Settle(f)
		holders := entryNamed(t, brew.Snapshot(), "brew_test.holdWithOwnLabels")
		testkit.Equal(t, fmt.Sprint(holders.Count, " ", holders.State), "2 holding")
	})
}

func holdFor(_ *brew.Fiber, d time.Duration) error {
	time.Sleep(d)
	return nil
}

func TestSnapshotShowsALoneThreadAsBlockedAndRaisesNoAlarm(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		f.Brew(brew.Bind(holdFor, time.Minute), brew.Thread())
		testkit.Settle(f)
		tree := brew.Snapshot()
		testkit.EqualSlices(t, treeOutline(tree), []string{".1 brew_test.holdFor"})
		lone := tree.Roots[0].Children[0]
		testkit.Equal(t, fmt.Sprint(lone.State, " in ", lone.Wait), "blocked in time.Sleep")
		wantSourceLine(t, lone.File, lone.Line, "time.Sleep(d)")
	})
}

func TestSnapshotShowsALoneComputationAsRunning(t *testing.T) {
	if runtime.GOARCH == "wasm" {
		t.Skip("nothing preempts a computation")
	}
	var began, done atomic.Bool
	testkit.NoError(t, brew.Run(t.Context(), func(f *brew.Fiber) error {
		f.Brew(func(*brew.Fiber) error {
			for began.Store(true); !done.Load(); {
				runtime.Gosched()
			}
			return nil
		}, brew.Thread(), brew.Named("cruncher"))
		defer done.Store(true)
		for !began.Load() {
			f.Sleep(time.Millisecond)
		}
		testkit.Equal(t, entryNamed(t, brew.Snapshot(), "cruncher").State, brew.FiberRunning)
		return nil
	}))
}

func TestSnapshotStaysInItsOwnBubble(t *testing.T) {
	outside, stop := context.WithCancel(t.Context())
	started, ended := make(chan struct{}), make(chan error)
	go func() {
		ended <- brew.Run(outside, func(f *brew.Fiber) error {
			close(started)
			return testkit.Forever(f)
		})
	}()
	<-started
	synctest.Test(t, func(t *testing.T) {
		testkit.Equal(t, brew.Snapshot().String(), "0 fibers on 0 workers\n")
	})
	stop()
	testkit.Is(t, <-ended, brew.ErrCanceled)
}

func TestSnapshotWhileWorkersComeAndGo(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		f.Brew(func(f *brew.Fiber) error {
			var lock brew.Mutex[int]
			for {
				_, _ = brew.Map(f, 3, make([]int, 6), func(f *brew.Fiber, _ int) (int, error) {
					f.Go(testkit.Forever).Cancel()
					lock.With(f, func(*int) { f.Yield() })
					return 0, nil
				}, brew.Thread())
			}
		}, brew.Thread(), brew.Daemon())
		for range 200 {
			tree := brew.Snapshot()
			if len(tree.Roots) != 1 || slices.ContainsFunc(tree.Workers, func(w brew.WorkerStats) bool { return w.Held }) {
				t.Errorf("got\n%s", tree)
			}
			f.Yield()
		}
	})
}

func TestProfilesCarryAFibersName(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		labelled := func() bool {
			var profile strings.Builder
			testkit.NoError(t, pprof.Lookup("goroutine").WriteTo(&profile, 1))
			return strings.Contains(profile.String(), `"fiber":"indexer"`)
		}
		f.Brew(brew.Bind(napFor, time.Second), brew.Named("indexer"))
		testkit.Settle(f)
		testkit.Equal(t, labelled(), true)

		f.Sleep(time.Second)
		f.Brew(napForAnHour, brew.Daemon()) // takes over the stack
		testkit.Settle(f)
		testkit.Equal(t, labelled(), false)
	})
}
