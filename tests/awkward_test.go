package tests

// The user's own code misbehaves where the scheduler calls it, or a cancel comes
// at the worst instant.

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/brew/brew"
	"github.com/brew/brew/inbox"
	. "github.com/brew/brew/internal/fixture"
	"github.com/brew/brew/internal/testkit"
)

// A spiedContext calls spy whenever it is asked anything.
type spiedContext struct {
	context.Context
	spy func()
}

func (c *spiedContext) Err() error {
	c.spy()
	return c.Context.Err()
}

func (c *spiedContext) Value(key any) any {
	c.spy()
	return c.Context.Value(key)
}

func TestGracefulHearsACancelThatComesAsItOpens(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		ctx := &spiedContext{context.Background(), func() {}}
		drained := false
		_ = f.WithContext(ctx, func() error {
			return f.Scope(func() error {
				cancel := f.Canceler()
				ctx.spy = func() { cancel(nil) }
				return f.Graceful(time.Second, func() { drained = true }, func() error {
					f.Sleep(time.Hour)
					return nil
				})
			})
		})
		testkit.Equal(t, drained, true)
	})
}

func TestContextLayersAskEachOtherOnce(t *testing.T) {
	type level int
	asked := 0
	var nest func(f *brew.Fiber, depth level) error
	nest = func(f *brew.Fiber, depth level) error {
		if depth < 16 {
			return f.WithContext(context.WithValue(f.Context(), depth, 1), func() error { return nest(f, depth+1) })
		}
		ctx := f.Context()
		testkit.Equal(t, ctx.Value(level(0)), 1)
		asked = 0
		testkit.Equal(t, ctx.Value(depth), nil)
		testkit.Equal(t, asked, 1)
		return nil
	}
	root := &spiedContext{context.Background(), func() { asked++ }}
	testkit.NoError(t, brew.Run(root, func(f *brew.Fiber) error { return nest(f, 0) }))
}

func TestNilPointerInAnErrorIsJustAnError(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		var typedNil error = (*fs.PathError)(nil)
		testkit.Equal(t, typedNil, f.Scope(func() error {
			f.Defer(func() {})
			return typedNil
		}))
		_, err := brew.Start(f, func(*brew.Fiber) (int, error) { return 0, typedNil }).Join(f)
		testkit.Equal(t, err, typedNil)
	})
}

type failingWriter func()

func (fail failingWriter) Write([]byte) (int, error) {
	fail()
	return 0, nil
}

func TestLogHandlerMayPanicOrExit(t *testing.T) {
	for want, fail := range map[string]failingWriter{"returned": func() { panic("handler") }, "exited": runtime.Goexit} {
		ended := make(chan string, 1)
		go func() {
			how := "exited"
			defer func() { ended <- how }()
			err := brew.Run(context.Background(), func(f *brew.Fiber) error {
				f.Brew(func(*brew.Fiber) error { return io.EOF })
				f.Yield()
				return nil
			}, brew.WithLogger(slog.New(slog.NewTextHandler(fail, nil))))
			testkit.Is(t, err, io.EOF)
			how = "returned"
		}()
		testkit.Equal(t, <-ended, want)
	}
}

func TestPanicInOnDropLosesNoOtherCall(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		calls := inbox.NewCalls[int, int](4, inbox.DropNewest)
		calls.OnDrop(func(*inbox.Call[int, int]) { panic("OnDrop") })
		first := f.Go(func(f *brew.Fiber) error {
			_, err := calls.Do(f, 1)
			return err
		})
		f.Yield()
		calls.Call(context.Background(), 2)
		first.Cancel()
		testkit.Equal(t, testkit.Recovered(func() { calls.Recv(f) }), "OnDrop")
		testkit.Equal(t, calls.Len(), 1)
	})
}

func TestDroppedFailureIsLoggedThoughItsSentinelHasBeen(t *testing.T) {
	testkit.RunLogged(t, func(t *testing.T, f *brew.Fiber, log *testkit.Log) {
		_ = f.Scope(func() error {
			for range 32 {
				f.Brew(func(*brew.Fiber) error { return io.ErrShortWrite })
			}
			f.Brew(func(f *brew.Fiber) error {
				_ = f.Scope(func() error {
					f.Brew(func(*brew.Fiber) error { return io.EOF })
					f.Yield()
					return nil
				})
				return fmt.Errorf("saving: %w", io.EOF)
			})
			f.Sleep(time.Hour)
			return nil
		})
		testkit.Equal(t, strings.Count(strings.Join(log.Take(), ""), "saving"), 1)
	})
}

func TestGoFailureIsLoggedWhileTheExitWaitsForADaemon(t *testing.T) {
	testkit.RunLogged(t, func(t *testing.T, f *brew.Fiber, log *testkit.Log) {
		testkit.Is(t, f.Scope(func() error {
			f.Go(ReturnAfter(time.Second, io.EOF))
			f.Brew(func(f *brew.Fiber) error {
				f.Defer(func() {
					f.Sleep(time.Hour)
					log.Want(t, "EOF")
				})
				return testkit.Forever(f)
			}, brew.Daemon())
			return nil
		}), io.EOF)
	})
}

func TestSiblingsThatRepeatTheCauseAreNoFurtherFailures(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		testkit.Equal(t, io.EOF, f.Scope(func() error {
			for range 3 {
				f.Go(func(f *brew.Fiber) error {
					_ = f.Shield(func() error { return ReturnAfter(time.Second, nil)(f) })
					return context.Cause(f.Context())
				})
			}
			f.Go(func(*brew.Fiber) error { return io.EOF })
			return nil
		}))
	})
}
