package brewkit_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/time/rate"

	"github.com/brew/brew"
	"github.com/brew/brew/brewkit"
	"github.com/brew/brew/inbox"
)

func ExampleRetry() {
	attempts := 0
	connect := func() (string, error) {
		if attempts++; attempts < 3 {
			return "", errors.New("refused")
		}
		return "connected", nil
	}
	_ = brew.Run(context.Background(), func(f *brew.Fiber) error {
		backoff := brewkit.Backoff{Attempts: 5, First: time.Millisecond}
		status, err := brewkit.Retry(f, backoff, func() (string, error) {
			return brew.Timeout(f, time.Second, connect) // for each attempt
		})
		fmt.Println(status, err, "after", attempts)
		return nil
	})
	// Output: connected <nil> after 3
}

func ExampleHedge() {
	primary := func(f *brew.Fiber) (string, error) {
		defer fmt.Println("the primary has stopped")
		f.Sleep(time.Hour)
		return "primary", nil
	}
	backup := func(*brew.Fiber) (string, error) { return "backup", nil }
	_ = brew.Run(context.Background(), func(f *brew.Fiber) error {
		answer, err := brewkit.Hedge(f, 10*time.Millisecond, nil, primary, backup)
		fmt.Println(answer, err)
		return nil
	})
	// Output:
	// the primary has stopped
	// backup <nil>
}

func ExampleThrottle() {
	limiter := rate.NewLimiter(rate.Every(time.Hour), 2)
	err := brew.Run(context.Background(), func(f *brew.Fiber) error {
		return f.Timeout(time.Minute, func() error {
			for {
				if err := brewkit.Throttle(f, limiter, 1); err != nil {
					return err // the next token would come too late
				}
				fmt.Println("sent")
			}
		})
	})
	fmt.Println(errors.Is(err, context.DeadlineExceeded))
	// Output:
	// sent
	// sent
	// true
}

func ExampleFlight() {
	_ = brew.Run(context.Background(), func(f *brew.Fiber) error {
		flight := brewkit.NewFlight(f, func(f *brew.Fiber, key string) (string, error) {
			fmt.Println("loading", key)
			f.Sleep(time.Millisecond)
			return strings.ToUpper(key), nil
		})
		fmt.Println(brew.Map(f, 3, []string{"tea", "tea", "tea"}, flight.Get))
		return nil
	})
	// Output:
	// loading tea
	// [TEA TEA TEA] <nil>
}

func ExampleRWMutex() {
	prices := brewkit.NewRWMutex(map[string]int{"tea": 2})
	_ = brew.Run(context.Background(), func(f *brew.Fiber) error {
		prices.Read(f, func(p *map[string]int) {
			f.Go(func(f *brew.Fiber) error {
				prices.Write(f, func(p *map[string]int) { (*p)["tea"] = 3 })
				fmt.Println("raised")
				return nil
			})
			f.Sleep(time.Millisecond) // the writer waits
			fmt.Println("tea costs", (*p)["tea"])
		})
		return nil
	})
	// Output:
	// tea costs 2
	// raised
}

func ExampleWatch() {
	_ = brew.Run(context.Background(), func(f *brew.Fiber) error {
		degrees := brewkit.NewWatch(20)
		f.Go(func(*brew.Fiber) error {
			degrees.Set(60)
			degrees.Set(100)
			return nil
		})
		fmt.Println("boiling at", degrees.Wait(f, func(d int) bool { return d >= 100 }))

		f.Select(
			degrees.When(func(d int) bool { return d < 50 }).Then(func(int) { fmt.Println("cold") }),
			brew.After(time.Millisecond).Then(func(time.Time) { fmt.Println("still hot") }),
		)
		return nil
	})
	// Output:
	// boiling at 100
	// still hot
}

func ExampleTopic() {
	_ = brew.Run(context.Background(), func(f *brew.Fiber) error {
		orders := brewkit.NewTopic[string]()
		kitchen := orders.Subscribe(f, 16, inbox.DropNewest)
		display := orders.Subscribe(f, 1, inbox.DropOldest) // only the latest

		orders.Publish("tea")
		orders.Publish("coffee")
		orders.Close()
		fmt.Println(slices.Collect(kitchen.All(f)), slices.Collect(display.All(f)))
		return nil
	})
	// Output: [tea coffee] [coffee]
}

func ExampleShards() {
	_ = brew.Run(context.Background(), func(f *brew.Fiber) error {
		visits, err := brewkit.NewShards(f, 0, func(*brew.Fiber, int) (map[string]int, error) {
			return map[string]int{}, nil // one map on each core, and no lock
		})
		if err != nil {
			return err
		}
		for _, page := range []string{"/menu", "/map", "/menu"} {
			fmt.Println(brewkit.On(f, visits.For(page), func(_ *brew.Fiber, counts map[string]int) (int, error) {
				counts[page]++
				return counts[page], nil
			}))
		}
		return nil
	})
	// Output:
	// 1 <nil>
	// 1 <nil>
	// 2 <nil>
}

func ExampleOnContext() {
	_ = brew.Run(context.Background(), func(f *brew.Fiber) error {
		shards, err := brewkit.NewShards(f, 2, func(_ *brew.Fiber, index int) (int, error) { return index, nil })
		if err != nil {
			return err
		}
		return f.Blocking(func(ctx context.Context) error { // or any other goroutine
			fmt.Println(brewkit.OnContext(ctx, shards.At(1), func(_ *brew.Fiber, index int) (string, error) {
				return fmt.Sprint("on shard ", index), nil
			}))
			return nil
		})
	})
	// Output: on shard 1 <nil>
}
