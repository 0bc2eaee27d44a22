package brew_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/brew/brew"
	"github.com/brew/brew/inbox"
)

// supervise calls work until it succeeds, pausing twice as long after each
// failure. It returns the failure that follows the last restart.
func supervise(f *brew.Fiber, restarts int, pause time.Duration, work func() error) error {
	for ; ; restarts-- {
		err := f.Contained(work)
		if err == nil || restarts == 0 {
			return err
		}
		slog.Warn("restarting", "err", err)
		f.Sleep(pause)
		pause *= 2
	}
}

// A supervisor restarts an actor that panics. Only the call in hand fails.
func Example_supervisor() {
	ctx := context.Background()
	shares := inbox.NewCalls[int, int](64, inbox.DropNewest)
	bad, good := shares.Call(ctx, 0), shares.Call(ctx, 4)
	shares.Close()

	err := brew.Run(ctx, func(f *brew.Fiber) error {
		defer shares.Abort() // once the supervisor gives up, no caller is left waiting
		return supervise(f, 3, time.Millisecond, func() error {
			for call := range shares.All(f) {
				call.Reply(100 / call.Request())
			}
			return nil
		})
	})
	fmt.Println(err)

	_, err = bad.WaitContext(ctx)
	if p, ok := errors.AsType[*brew.PanicError](err); ok {
		fmt.Println(p.Value)
	}
	fmt.Println(good.WaitContext(ctx))
	// Output:
	// <nil>
	// runtime error: integer divide by zero
	// 25 <nil>
}
