package brew_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"time"

	"github.com/brew/brew"
)

// Three drinks are made at once, and the one that takes too long is given up.
func Example() {
	menu := map[string]time.Duration{"tea": time.Millisecond, "coffee": time.Second / 4, "beer": time.Hour}
	served := map[string]int{} // shared by the fibers, with no lock

	err := brew.Run(context.Background(), func(f *brew.Fiber) error {
		return f.Timeout(time.Second/2, func() error { // no child outlives this scope
			for drink, wait := range menu {
				f.Go(func(f *brew.Fiber) error {
					defer fmt.Println("rinsed the pot of", drink)
					f.Sleep(wait) // a cancel unwinds from here: no context, no error to check
					served[drink]++
					return nil
				})
			}
			return nil
		})
	})
	fmt.Println(served, err)
	// Output:
	// rinsed the pot of tea
	// rinsed the pot of coffee
	// rinsed the pot of beer
	// map[coffee:1 tea:1] context deadline exceeded
}

func ExampleRun() {
	ctx, cancel := context.WithCancelCause(context.Background())
	err := brew.Run(ctx, func(f *brew.Fiber) error {
		defer fmt.Println("cleaned up")
		cancel(errors.New("closing time"))
		f.Sleep(time.Hour)
		return nil
	})
	fmt.Println(err)
	fmt.Println(errors.Is(err, brew.ErrCanceled), errors.Is(err, context.Canceled))
	// Output:
	// cleaned up
	// brew: canceled: closing time
	// true true
}

func ExampleWithLogger() {
	noTime := func(_ []string, a slog.Attr) slog.Attr {
		if a.Key == slog.TimeKey {
			return slog.Attr{}
		}
		return a
	}
	logger := slog.New(slog.NewTextHandler(os.Stdout, &slog.HandlerOptions{ReplaceAttr: noTime}))

	err := brew.Run(context.Background(), func(f *brew.Fiber) error {
		f.Brew(func(*brew.Fiber) error { return errors.New("disk full") }, brew.Named("audit"))
		f.Yield() // the child fails while its parent is not waiting for it
		return nil
	}, brew.WithLogger(logger))
	fmt.Println(err)
	// Output:
	// level=ERROR msg="brew: fiber failed" fiber=audit err="disk full"
	// disk full
}

func ExampleFiber_Yield() {
	_ = brew.Run(context.Background(), func(f *brew.Fiber) error {
		for _, name := range []string{"ping", "pong"} {
			f.Go(func(f *brew.Fiber) error {
				for i := range 2 {
					fmt.Println(name, i)
					f.Yield()
				}
				return nil
			})
		}
		return nil
	})
	// Output:
	// ping 0
	// pong 0
	// ping 1
	// pong 1
}

// Jitter drawn from Rand is the same in each replay under package brewtest.
func ExampleFiber_Rand() {
	_ = brew.Run(context.Background(), func(f *brew.Fiber) error {
		jitter := time.Duration(f.Rand().Int64N(int64(time.Millisecond)))
		f.Sleep(time.Millisecond + jitter)
		fmt.Println(jitter < time.Millisecond)
		return nil
	})
	// Output: true
}

func ExampleBlocking() {
	_ = brew.Run(context.Background(), func(f *brew.Fiber) error {
		answers := make(chan int, 1)
		f.Go(func(*brew.Fiber) error { // runs while its parent is in Blocking
			answers <- 42
			return nil
		})
		answer, err := brew.Blocking(f, func(ctx context.Context) (int, error) {
			select {
			case n := <-answers:
				return n, nil
			case <-ctx.Done():
				return 0, ctx.Err()
			}
		})
		fmt.Println(answer, err)
		return nil
	})
	// Output: 42 <nil>
}

func ExampleParam() {
	requestID := brew.NewParam("none")
	_ = brew.Run(context.Background(), func(f *brew.Fiber) error {
		err := requestID.With(f, "r-17", func() error {
			f.Go(func(f *brew.Fiber) error {
				fmt.Println("child:", requestID.Get(f))
				return nil
			})
			return nil
		})
		fmt.Println("parent:", requestID.Get(f))
		return err
	})
	// Output:
	// parent: none
	// child: r-17
}
