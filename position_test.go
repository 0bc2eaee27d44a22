package brew_test

import (
	"path"
	"testing"

	"github.com/brew/brew"
	"github.com/brew/brew/inbox"
	. "github.com/brew/brew/internal/fixture"
	"github.com/brew/brew/internal/testkit"
)

// The compiler names an inlined iterator after the function that ranges over it,
// so brew's code can pass for the user's.
var loops = map[string]func(*brew.Fiber) error{
	"Chan": func(f *brew.Fiber) error {
		for range brew.NewChan[int](0).All(f) {
			break
		}
		return nil
	},
	"Inbox": func(f *brew.Fiber) error {
		for range inbox.New[int](1, inbox.DropNewest).All(f) {
			break
		}
		return nil
	},
	"Calls": func(f *brew.Fiber) error {
		for range inbox.NewCalls[int, int](1, inbox.DropNewest).All(f) {
			break
		}
		return nil
	},
}

func TestLoopOverAllIsShownAtTheUsersLine(t *testing.T) {
	for name, loop := range loops {
		t.Run(name, func(t *testing.T) {
			testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
				f.Go(loop, brew.Named("loop"), brew.Daemon())
				testkit.Settle(f)
				info := entryNamed(t, brew.Snapshot(), "loop")
				wantSourceLine(t, info.File, info.Line, "for range")

				_, err := brew.Start(f, Valued(func(*brew.Fiber) error { return loop(f) })).Join(f)
				p := err.(*brew.PanicError) //nolint:errorlint // Join does not wrap it
				wantSourceLine(t, p.File, p.Line, "for range")
			})
		})
	}
}

func TestLoopOverAllIsShownOnAHeldWorker(t *testing.T) {
	testkit.NoError(t, brew.Run(t.Context(), func(f *brew.Fiber) error {
		f.Go(loops["Chan"], brew.Named("loop"), brew.Daemon())
		f.Yield()
		seen := make(chan *brew.Tree)
		go func() { seen <- brew.Snapshot() }()
		info := entryNamed(t, <-seen, "loop")
		testkit.Equal(t, info.Wait, "All")
		wantSourceLine(t, info.File, info.Line, "for range")
		return nil
	}, brew.WithStallWarning(0)))
}

func TestPanicWithNoFrameOfTheUsersStillHasAPosition(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		in, out := brew.NewChan[int](1), brew.NewChan[int](1)
		in.Send(f, 1)
		out.Close()
		err := f.Contained(func() error {
			return brew.MapChan(f, 1, in, out, func(_ *brew.Fiber, n int) (int, error) { return n, nil })
		})
		p := err.(*brew.PanicError) //nolint:errorlint // Contained does not wrap it
		testkit.Equal(t, path.Base(p.File), "chan.go")
	})
}
