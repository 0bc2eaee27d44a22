package brew_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/brew/brew"
	"github.com/brew/brew/internal/testkit"
)

func TestSnapshotSaysOnlyWhatIsTrueOfEveryFiberInAnEntry(t *testing.T) {
	type facts struct{ Holder, Cause int }
	some := rapid.Custom(func(t *rapid.T) facts {
		return facts{rapid.IntRange(0, 11).Draw(t, "holder"), rapid.IntRange(0, 11).Draw(t, "cause")}
	})
	for seed := range 20 {
		conns := rapid.SliceOfN(some, 10*seed, 40*seed).Example(seed)
		testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
			var locks [12]brew.Mutex[int]
			var closing brew.Gate
			defer closing.Open()
			for i := range locks {
				f.Brew(func(f *brew.Fiber) error {
					locks[i].With(f, func(*int) { closing.Wait(f) })
					return nil
				}, brew.Named(fmt.Sprint("holder-", i)))
			}
			want := map[string]string{}
			for i, conn := range conns {
				name := fmt.Sprint("conn-", i)
				want[name] = fmt.Sprintf("holder-%d, cause-%d", conn.Holder, conn.Cause)
				f.Go(func(f *brew.Fiber) error {
					return f.Shield(func() error { locks[conn.Holder].With(f, func(*int) {}); return nil })
				}, brew.Named(name)).Canceler()(fmt.Errorf("cause-%d", conn.Cause))
			}
			testkit.Settle(f)

			for _, info := range brew.Snapshot().Roots[0].Children {
				for _, name := range append(info.OtherNames, info.Name) {
					if strings.HasPrefix(name, "conn-") {
						testkit.Equal(t, info.HeldBy+", "+info.Cause, want[name])
						delete(want, name)
					}
				}
			}
			testkit.Equal(t, len(want), 0)
		})
	}
}

func TestSnapshotKeepsApartFibersThatCameByDifferentCalls(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		for i := range 20 {
			f.Brew(func(f *brew.Fiber) error {
				if i == 17 {
					return napFor(f, time.Minute)
				}
				return napFor(f, time.Hour)
			}, brew.Named(fmt.Sprint("conn-", i)), brew.Daemon())
		}
		testkit.Settle(f)
		tree := brew.Snapshot()
		testkit.EqualSlices(t, treeOutline(tree), []string{".19 conn-0", ".1 conn-17"})
		via := entryNamed(t, tree, "conn-17").Via
		wantSourceLine(t, via.File, via.Line, "napFor(f, time.Minute)")
		testkit.Equal(t, strings.Count(tree.String(), " via "), 2)
	})
}

func awaitEnd(ctx context.Context) error {
	<-ctx.Done() // until the test ends
	return nil
}

type sleepyStore struct{}

func (*sleepyStore) Load(context.Context) (int, error) {
	time.Sleep(time.Second)
	return 0, nil
}

func TestSnapshotShowsWhereABlockingFunctionIs(t *testing.T) {
	var store interface {
		Load(context.Context) (int, error)
	} = new(sleepyStore)
	calls := map[string]struct {
		call         func(*brew.Fiber)
		wait, source string
	}{
		"method":    {func(f *brew.Fiber) { _ = f.Blocking(awaitEnd) }, "channel receive", "until the test ends"},
		"interface": {func(f *brew.Fiber) { _, _ = brew.Blocking(f, store.Load) }, "time.Sleep", "time.Sleep(time.Second)"},
		"abandonable": {func(f *brew.Fiber) {
			_, _ = brew.Abandonable(f, func(ctx context.Context) (int, error) { return 0, awaitEnd(ctx) }, nil)
		}, "channel receive", "until the test ends"},
	}
	testkit.EachPlacement(t, func(t *testing.T, placed brew.ChildOption) {
		for name, test := range calls {
			testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
				f.Brew(func(f *brew.Fiber) error { test.call(f); return nil }, brew.Named(name), brew.Daemon(), placed)
				testkit.Settle(f)
				tree := brew.Snapshot()
				places := entryNamed(t, tree, name).OffWorker
				if len(places) != 1 || !strings.Contains(tree.String(), "(its function is in "+test.wait+" at ") {
					t.Fatalf("got\n%s", tree)
				}
				wantSourceLine(t, places[0].File, places[0].Line, test.source)
			})
		}
	})
}

func TestSnapshotDoesNotGuessWhoseBlockingFunctionIsWhere(t *testing.T) {
	query := func(f *brew.Fiber, slow bool) error {
		return f.Blocking(func(ctx context.Context) error {
			if slow {
				time.Sleep(time.Second)
			}
			return awaitEnd(ctx)
		})
	}
	places := func(tree *brew.Tree) (lines []string) {
		for _, info := range tree.All() {
			if line := fmt.Sprint(info.Count); len(info.OffWorker) > 0 {
				for _, place := range info.OffWorker {
					line += ", " + place.Call
				}
				lines = append(lines, line)
			}
		}
		return lines
	}
	t.Run("siblings are counted", func(t *testing.T) {
		testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
			for i := range 10 {
				f.Brew(brew.Bind(query, i == 3), brew.Daemon())
			}
			testkit.Settle(f)
			testkit.EqualSlices(t, places(brew.Snapshot()), []string{"9, channel receive", "1, time.Sleep"})
		})
	})
	t.Run("cousins list every place", func(t *testing.T) {
		testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
			for i := range 2 {
				f.Brew(func(f *brew.Fiber) error {
					f.Brew(brew.Bind(query, i == 0))
					return nil
				}, brew.Named(fmt.Sprint("conn-", i)), brew.Daemon())
			}
			testkit.Settle(f)
			const either = "1, channel receive, time.Sleep"
			testkit.EqualSlices(t, places(brew.Snapshot()), []string{either, either})
		})
	})
}
