package brew_test

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"github.com/brew/brew"
	"github.com/brew/brew/inbox"
)

func ExampleFiber_Scope() {
	_ = brew.Run(context.Background(), func(f *brew.Fiber) error {
		err := f.Scope(func() error {
			f.Go(func(f *brew.Fiber) error {
				defer fmt.Println("child stopped")
				f.Sleep(time.Hour)
				return nil
			})
			return errors.New("changed my mind") // an error cancels the children
		})
		fmt.Println(err)
		return nil
	})
	// Output:
	// child stopped
	// changed my mind
}

func ExampleFiber_Defer() {
	_ = brew.Run(context.Background(), func(f *brew.Fiber) error {
		defer fmt.Println("1: Go's defer, as the function returns")
		f.Defer(func() { fmt.Println("3: the cleanup, once newer children have ended") })
		f.Go(func(*brew.Fiber) error {
			fmt.Println("2: the child")
			return nil
		})
		return nil
	})
	// Output:
	// 1: Go's defer, as the function returns
	// 2: the child
	// 3: the cleanup, once newer children have ended
}

func ExampleTimeout() {
	_ = brew.Run(context.Background(), func(f *brew.Fiber) error {
		_, err := brew.Timeout(f, time.Millisecond, func() (string, error) {
			f.Sleep(time.Hour)
			return "too late", nil
		})
		fmt.Println(errors.Is(err, context.DeadlineExceeded), errors.Is(err, brew.ErrCanceled))
		return nil
	})
	// Output: true false
}

func ExampleFiber_Shield() {
	err := brew.Run(context.Background(), func(f *brew.Fiber) error {
		cancel := f.Canceler()
		err := f.Shield(func() error {
			fmt.Println("debited")
			cancel(nil)
			f.Sleep(time.Millisecond)
			fmt.Println("credited")
			return nil
		})
		f.Sleep(time.Hour) // the cancel is seen here
		return err
	})
	fmt.Println(err)
	// Output:
	// debited
	// credited
	// brew: canceled
}

func ExampleFiber_WithContext() {
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	_ = brew.Run(context.Background(), func(f *brew.Fiber) error {
		err := f.WithContext(ctx, func() error {
			f.Sleep(time.Hour)
			return nil
		})
		fmt.Println(err)
		return nil
	})
	// Output: context canceled
}

func ExampleFiber_Context() {
	_ = brew.Run(context.Background(), func(f *brew.Fiber) error {
		var ctx context.Context
		err := f.Timeout(time.Hour, func() error {
			ctx = f.Context()
			_, hasDeadline := ctx.Deadline()
			fmt.Println("inside:", hasDeadline, ctx.Err())
			return nil
		})
		fmt.Println("after:", ctx.Err())
		return err
	})
	// Output:
	// inside: true <nil>
	// after: context canceled
}

func ExampleFiber_Canceler() {
	_ = brew.Run(context.Background(), func(f *brew.Fiber) error {
		err := f.Scope(func() error {
			cancel := f.Canceler()
			go cancel(errors.New("the user left")) // from any goroutine
			f.Defer(func() { fmt.Println("cause:", f.Cause()) })
			f.Sleep(time.Hour)
			return nil
		})
		fmt.Println(err)
		return nil
	})
	// Output:
	// cause: the user left
	// brew: canceled: the user left
}

func ExampleFiber_Graceful() {
	ctx, interrupt := context.WithCancel(context.Background())
	err := brew.Run(ctx, func(f *brew.Fiber) error {
		var stop brew.Gate
		return f.Graceful(time.Minute, stop.Open, func() error {
			interrupt()
			stop.Wait(f)
			f.Sleep(time.Millisecond) // not interrupted for another minute
			fmt.Println("drained")
			return nil
		})
	})
	fmt.Println(err)
	// Output:
	// drained
	// <nil>
}

// Work that outlasts the grace is cancelled, and its caller is told.
func ExampleFiber_Graceful_overrun() {
	ctx, interrupt := context.WithCancel(context.Background())
	orders := inbox.NewCalls[string, string](64, inbox.DropNewest)
	accepted := orders.Call(context.Background(), "beer")

	err := brew.Run(ctx, func(f *brew.Fiber) error {
		return f.Graceful(time.Millisecond, orders.Close, func() error {
			return orders.Serve(f, 8, func(f *brew.Fiber, drink string) (string, error) {
				interrupt()
				f.Sleep(time.Hour)
				return "a glass of " + drink, nil
			})
		})
	})
	fmt.Println(err)
	_, err = accepted.WaitContext(context.Background())
	fmt.Println(err)
	// Output:
	// context deadline exceeded
	// brew: closed
}

func ExampleContained() {
	_ = brew.Run(context.Background(), func(f *brew.Fiber) error {
		_, err := brew.Contained(f, func() (int, error) {
			panic("out of beans")
		})
		if p, ok := errors.AsType[*brew.PanicError](err); ok {
			fmt.Println(p.Value, "in", filepath.Base(p.File))
		}
		return nil
	})
	// Output: out of beans in example_scopes_test.go
}

// A child's panic that nobody joins is raised in the parent as the scope exits.
func ExamplePanicError() {
	_ = brew.Run(context.Background(), func(f *brew.Fiber) error {
		err := f.Contained(func() error {
			f.Brew(func(*brew.Fiber) error { panic("out of beans") })
			return errors.New("out of milk")
		})
		if p, ok := errors.AsType[*brew.PanicError](err); ok {
			fmt.Println(p.Value, p.Suppressed)
		}
		return nil
	})
	// Output: out of beans [out of milk]
}
