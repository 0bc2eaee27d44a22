package brew_test

import (
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/brew/brew"
	"github.com/brew/brew/internal/testkit"
)

// nestFibers starts a chain of fibers, each the child of the last.
func nestFibers(f *brew.Fiber, depth int) error {
	if depth == 1 {
		return napForAnHour(f)
	}
	_, err := f.Go(brew.Bind(nestFibers, depth-1)).Join(f)
	return err
}

func TestDumpOfDeepRecursionIsShortAndShowsItsEnd(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		f.Brew(brew.Bind(nestFibers, 500), brew.Daemon())
		testkit.Settle(f)
		lines := strings.Split(strings.TrimSpace(brew.Snapshot().String()), "\n")
		if len(lines) != 20 || lines[0] != "501 fibers on 1 worker" ||
			!strings.Contains(lines[18], "484 × brew_test.nestFibers: parked in Child.Join") ||
			!strings.Contains(lines[19], "parked in Sleep") {
			t.Errorf("got\n%s", strings.Join(lines, "\n"))
		}
	})
}

func TestDumpKeepsEachFiberToOneShortLine(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		f.Brew(napForAnHour, brew.Named("two\nlines\x1b[2J"), brew.Daemon())
		f.Brew(napForAnHour, brew.Named(strings.Repeat("é", 5000)), brew.Daemon())
		var text strings.Builder
		testkit.NoError(t, brew.Dump(&text))
		if got := text.String(); strings.Count(got, "\n") != 5 || len(got) > 1000 || !strings.Contains(got, `"two\nlines\x1b[2J"`) {
			t.Errorf("got\n%s", got)
		}
	})
}

func TestDumpReturnsTheWritersError(t *testing.T) {
	reader, writer := io.Pipe()
	testkit.NoError(t, reader.Close())
	testkit.Is(t, brew.Dump(writer), io.ErrClosedPipe)
}

func BenchmarkDump(b *testing.B) {
	const many = 100_000
	alike := func(f *brew.Fiber) {
		for range many {
			f.Brew(napForAnHour)
		}
	}
	named := func(f *brew.Fiber) {
		for i := range many {
			f.Brew(napForAnHour, brew.Named(fmt.Sprint("conn-", i)))
		}
	}
	var measured *brew.Gate
	different := func(f *brew.Fiber) {
		shielded := func(f *brew.Fiber) error {
			return f.Shield(func() error { measured.Wait(f); return nil })
		}
		for i := range many {
			f.Go(shielded, brew.Named(fmt.Sprint("conn-", i))).Canceler()(fmt.Errorf("cause %d", i))
		}
	}
	for _, shape := range []struct {
		name  string
		start func(*brew.Fiber)
		held  bool
	}{
		{"alike", alike, false},
		{"named", named, false},
		{"different", different, false},
		{"one-in-blocking", func(f *brew.Fiber) {
			named(f)
			f.Brew(func(f *brew.Fiber) error { return f.Blocking(awaitEnd) })
		}, false},
		{"nested", func(f *brew.Fiber) { f.Brew(brew.Bind(nestFibers, many/10)) }, false},
		{"alike-held", alike, true},
		{"named-held", named, true},
	} {
		b.Run(shape.name, func(b *testing.B) {
			measured = new(brew.Gate)
			measure := func() error {
				defer measured.Open()
				var text strings.Builder
				for b.Loop() {
					text.Reset()
					testkit.NoError(b, brew.Dump(&text))
				}
				b.ReportMetric(float64(strings.Count(text.String(), "\n")), "lines")
				return io.EOF // cancels the children
			}
			err := brew.Run(b.Context(), func(f *brew.Fiber) error {
				shape.start(f)
				for brew.Stats().Total.Queued > 0 {
					f.Sleep(time.Millisecond)
				}
				result := make(chan error)
				go func() { result <- measure() }()
				if shape.held {
					return <-result
				}
				err, _ := brew.RecvFrom(f, result)
				return err
			}, brew.WithStallWarning(0))
			testkit.Is(b, err, io.EOF)
		})
	}
}
