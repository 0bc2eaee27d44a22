package frames_test

// Go promises none of what these tests check. If one fails on a new release of Go,
// package frames has to be adapted to that release before brew is used with it.

import (
	"context"
	"iter"
	"path"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"
	"unsafe"

	"github.com/brew/brew"
	"github.com/brew/brew/internal/frames"
)

func assume(t *testing.T, holds bool, assumption string, found any) {
	t.Helper()
	if !holds {
		t.Errorf("%s has changed something that brew relies on, or a function of the scheduler has been renamed.\n"+
			"The assumption: %s.\nFound: %v", runtime.Version(), assumption, found)
	}
}

func run(t *testing.T, main func(f *brew.Fiber)) {
	t.Helper()
	if err := brew.Run(context.Background(), func(f *brew.Fiber) error { main(f); return nil }); err != nil {
		t.Error(err)
	}
}

func inScope(f *brew.Fiber, fn func()) { _ = f.Scope(func() error { fn(); return nil }) }

func scoped(f *brew.Fiber) iter.Seq[int] {
	return func(yield func(int) bool) { inScope(f, func() { yield(0) }) }
}

func inlinedLoop(seq iter.Seq[int], look func()) {
	for range seq {
		look()
	}
}

func genericLoop[T any](seq iter.Seq[T], look func()) {
	for range seq {
		look()
	}
}

func TestGoShowsWhatBarsTheWayToAScope(t *testing.T) {
	for assumption, c := range map[string]struct {
		reach func(f *brew.Fiber, look func())
		want  []frames.Barrier // innermost first; the last is that of the scope around reach
	}{
		"each nested scope has one frame of scope.run": {inScope, []frames.Barrier{0, 0}},
		"runtime.gopanic calls the deferred functions of a panic": {func(f *brew.Fiber, look func()) {
			defer func() { _ = recover() }()
			defer inScope(f, look)
			panic("boom")
		}, []frames.Barrier{0, frames.Panicking}},
		"the frame below runtime.gopanic is the one that panicked": {func(f *brew.Fiber, look func()) {
			defer look()
			f.Canceler()(nil)
			inScope(f, f.Yield)
		}, []frames.Barrier{frames.Canceling}},
		"the name of a loop's body ends in -rangeN, and runtime.Frame has a field startLine": {func(f *brew.Fiber, look func()) {
			for range scoped(f) {
				inScope(f, look)
			}
		}, []frames.Barrier{0, frames.Looping, 0}},
		"a loop calls its iterator on the line where its body begins": {func(f *brew.Fiber, look func()) {
			for range scoped(f) {
				for range scoped(f) {
					look()
				}
			}
		}, []frames.Barrier{frames.Looping, frames.Looping, 0}},
		"a loop whose clause has several lines calls its iterator on the first": {func(f *brew.Fiber, look func()) {
			for range scoped(
				f,
			) {
				look()
			}
		}, []frames.Barrier{frames.Looping, 0}},
		"an inlined function keeps its frame and its lines": {
			func(f *brew.Fiber, look func()) { inlinedLoop(scoped(f), look) }, []frames.Barrier{frames.Looping, 0}},
		"a generic function keeps its frame and its lines": {
			func(f *brew.Fiber, look func()) { genericLoop(scoped(f), look) }, []frames.Barrier{frames.Looping, 0}},
	} {
		var layout frames.Layout
		run(t, func(f *brew.Fiber) {
			inScope(f, func() {
				c.reach(f, func() { layout.Read(frames.Own()) })
			})
		})
		assume(t, slices.Equal(layout.Scopes, c.want), assumption, layout.Scopes)
	}
}

func TestGoShowsADeferredCallOfGoexit(t *testing.T) {
	read := make(chan frames.Layout)
	go func() {
		defer func() {
			var layout frames.Layout
			layout.Read(frames.Own())
			read <- layout
		}()
		runtime.Goexit()
	}()
	layout := <-read
	assume(t, layout.Below == frames.Panicking, "runtime.Goexit calls deferred functions itself", layout)
}

func TestGoShowsWhoseStackItIs(t *testing.T) {
	assume(t, !frames.Own().MayBeFiber(), "a plain goroutine has no frame of a worker or of iter.Pull", frames.Own())
	run(t, func(*brew.Fiber) {
		stack := frames.Own()
		assume(t, stack.OnWorker() && stack.BodyDepth() > 0, "runtime.Callers reaches the foot of a fiber's stack", stack)
		assume(t, frames.OwnCarrier() != 0, "a traceback shows the receiver of carrier.main", 0)

		next, stop := iter.Pull(func(yield func(frames.Stack) bool) { yield(frames.Own()) })
		defer stop()
		stack, _ = next()
		assume(t, stack.MayBeFiber() && !stack.OnWorker(), "iter.Pull runs its iterator on a goroutine of its own", stack)
	})
}

func TestGoShowsWhoStartedAnIterator(t *testing.T) {
	consumer, _ := frames.Lineage()
	next, stop := iter.Pull2(func(yield func(uint64, uint64) bool) { yield(frames.Lineage()) })
	defer stop()
	own, creator, _ := next()
	assume(t, own != 0 && own != consumer && creator == consumer, "a traceback numbers its goroutine and the creator of that", creator)
}

func TestGoAlignsStacks(t *testing.T) {
	var distance func(depth int) uintptr
	distance = func(depth int) uintptr {
		var frame [256]byte
		if depth > 0 {
			distance(depth - 1) // moves the stack
		}
		return uintptr(unsafe.Pointer(&frame)) % 2048
	}
	distances := make(chan uintptr)
	for depth := range 100 {
		go func() { distances <- distance(depth) }()
	}
	first := <-distances
	for range 99 {
		other := <-distances
		assume(t, other == first, "the top of every stack is a multiple of 2,048", other)
	}
}

func TestGoShowsWhereAPanicBegan(t *testing.T) {
	var want int
	defer func() {
		_ = recover()
		file, line := frames.Innermost().FromPanic().Blame()
		assume(t, path.Base(file) == "frames_test.go" && line == want+1, "a panic's frames stay while its deferred calls run", line)
		_, text, _ := strings.Cut(string(frames.PanicText()), "\n")
		assume(t, strings.HasPrefix(text, "panic("), "a traceback prints runtime.gopanic as panic", text)
		without := frames.WithoutTracebacks("text\n\n" + string(frames.PanicText()))
		assume(t, without == "text", "a traceback is a header and two lines for each frame", without)
	}()
	_, _, want, _ = runtime.Caller(0)
	panic("boom")
}

func TestGoNamesABubbleAndItsGoroutines(t *testing.T) {
	assume(t, frames.Bubble() == "", "the clock outside a bubble has a monotonic reading", frames.Bubble())
	synctest.Test(t, func(t *testing.T) {
		bubble := frames.Bubble()
		assume(t, bubble != "", "the header of a traceback names the goroutine's bubble", bubble)
		release := make(chan struct{})
		go func() { release <- struct{}{} }()
		synctest.Wait()
		found := frames.InBubble(bubble)
		assume(t, slices.ContainsFunc(found, func(g frames.Goroutine) bool {
			return g.State == "chan send" && strings.Contains(g.Site, "frames_test.go:") && g.Creator == g.Site
		}), "a traceback gives the state, the frames and the creator of each goroutine", found)
		<-release
	})
}

func TestGoProfilesGoroutinesWithTheirLabels(t *testing.T) {
	const name = `a "quoted" name`
	run(t, func(f *brew.Fiber) {
		f.Go(func(f *brew.Fiber) error { f.Sleep(time.Hour); return nil }, brew.Named(name), brew.Daemon())
		f.Yield()
		samples := frames.Profile()
		assume(t, slices.ContainsFunc(samples, func(s frames.Sample) bool {
			return s.Name == name && s.Worker != 0 && s.Activity == frames.Waiting && s.Site.Call == "Fiber.Sleep"
		}), "the text of the goroutine profile has the addresses and the labels of each stack", samples)
		assume(t, slices.ContainsFunc(samples, func(s frames.Sample) bool { return s.Worker != 0 && s.Activity == frames.Holding }),
			"the goroutine profile includes the goroutine that takes it", samples)
	})
}
