package brew_test

import (
	"context"
	"fmt"
	"time"

	"github.com/brew/brew"
	"github.com/brew/brew/inbox"
)

// serveUntil answers orders until ctx ends, and then for up to grace more.
func serveUntil(ctx context.Context, grace time.Duration, orders *inbox.Calls[string, string]) error {
	defer orders.Abort() // ctx may end before Serve has begun
	return brew.Run(ctx, func(f *brew.Fiber) error {
		f.Defer(func() { fmt.Println("books closed") }) // runs once every handler has ended
		return f.Graceful(grace, orders.Close, func() error {
			return orders.Serve(f, 8, func(f *brew.Fiber, drink string) (string, error) {
				f.Sleep(time.Millisecond)
				return "a cup of " + drink, nil
			})
		})
	})
}

// On an interrupt a service refuses new work, and finishes what it has accepted.
func Example_gracefulShutdown() {
	ctx, interrupt := context.WithCancel(context.Background()) // in main: signal.NotifyContext
	orders := inbox.NewCalls[string, string](64, inbox.DropNewest)
	stopped := make(chan error, 1)
	go func() { stopped <- serveUntil(ctx, time.Minute, orders) }()

	caller := context.Background()
	fmt.Println(orders.DoContext(caller, "tea"))
	accepted := orders.Call(caller, "coffee")
	interrupt()
	fmt.Println(<-stopped)

	fmt.Println(accepted.WaitContext(caller))
	_, err := orders.DoContext(caller, "cocoa")
	fmt.Println(err)
	// Output:
	// a cup of tea <nil>
	// books closed
	// <nil>
	// a cup of coffee <nil>
	// brew: closed
}
