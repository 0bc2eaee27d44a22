package inbox_test

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/brew/brew"
	"github.com/brew/brew/inbox"
)

// A plain goroutine hands words to a fiber, which counts them with no lock.
func Example() {
	words := inbox.New[string](16, inbox.DropNewest)
	go func() {
		defer words.Close()
		for _, word := range []string{"tea", "coffee", "tea"} {
			words.Post(word)
		}
	}()

	counts := map[string]int{}
	err := brew.Run(context.Background(), func(f *brew.Fiber) error {
		for word := range words.All(f) {
			counts[word]++
		}
		return words.Err()
	})
	fmt.Println(counts, err)
	// Output: map[coffee:1 tea:2] <nil>
}

func ExampleWhenFull() {
	for _, policy := range []inbox.WhenFull{inbox.DropNewest, inbox.DropOldest} {
		box := inbox.New[string](1, policy)
		box.Post("old")
		accepted := box.Post("new")
		kept, _ := box.RecvEvent().Poll()
		fmt.Println(accepted, kept, box.Dropped())
	}
	// Output:
	// false old 1
	// true new 1
}

func ExampleInbox_OnDrop() {
	readings := inbox.New[int](2, inbox.DropOldest)
	readings.OnDrop(func(n int) { fmt.Println("dropped", n) })
	for n := range 3 {
		readings.Post(n)
	}
	fmt.Println("aborting")
	readings.Abort()
	// Output:
	// dropped 0
	// aborting
	// dropped 1
	// dropped 2
}

func ExampleInbox_Send() {
	_ = brew.Run(context.Background(), func(f *brew.Fiber) error {
		box := inbox.New[int](1, inbox.DropNewest)
		f.Go(func(f *brew.Fiber) error {
			defer box.Close()
			for n := range 3 {
				if err := box.Send(f, n); err != nil { // waits for room, whatever the policy
					return err
				}
			}
			return nil
		})
		for n := range box.All(f) {
			fmt.Println(n)
		}
		return nil
	})
	// Output:
	// 0
	// 1
	// 2
}

func ExampleInbox_SendContext() {
	box := inbox.New[string](1, inbox.DropOldest)
	box.Post("tea")

	ctx, cancel := context.WithTimeout(context.Background(), time.Millisecond)
	defer cancel()
	fmt.Println(box.SendContext(ctx, "coffee"), box.Len())
	// Output: context deadline exceeded 1
}

func ExampleInbox_SendAsync() {
	box := inbox.New[string](1, inbox.DropNewest)
	box.Post("tea")
	sent := box.SendAsync(context.Background(), "coffee")
	box.Close() // a sender that is already in line still gets through

	_ = brew.Run(context.Background(), func(f *brew.Fiber) error {
		for order := range box.All(f) {
			fmt.Println(order)
		}
		_, err := sent.Wait(f)
		fmt.Println(err)
		return nil
	})
	// Output:
	// tea
	// coffee
	// <nil>
}

func ExampleInbox_RecvBatch() {
	rows := inbox.New[int](16, inbox.DropNewest)
	for n := range 5 {
		rows.Post(n)
	}
	rows.Close()

	_ = brew.Run(context.Background(), func(f *brew.Fiber) error {
		batch := make([]int, 3)
		for n := rows.RecvBatch(f, batch); n > 0; n = rows.RecvBatch(f, batch) {
			fmt.Println(batch[:n])
		}
		return rows.Err()
	})
	// Output:
	// [0 1 2]
	// [3 4]
}

func ExampleObserver() {
	prices := inbox.New[int](16, inbox.DropOldest)
	feed := func(o inbox.Observer[int]) {
		o.OnNext(42)
		o.OnError(errors.New("feed lost"))
	}
	go feed(prices.Observer())

	err := brew.Run(context.Background(), func(f *brew.Fiber) error {
		for price := range prices.All(f) {
			fmt.Println(price)
		}
		return prices.Err()
	})
	fmt.Println(err)
	// Output:
	// 42
	// feed lost
}

// Fibers in one corner of a program, behind calls that any goroutine can make.
func ExampleCalls() {
	ctx := context.Background()

	visits := inbox.NewCalls[string, int](64, inbox.DropNewest)
	stopped := make(chan error, 1)
	go func() {
		stopped <- brew.Run(ctx, func(f *brew.Fiber) error {
			counts := map[string]int{} // only this worker's fibers touch it
			return visits.Serve(f, 8, func(_ *brew.Fiber, page string) (int, error) {
				counts[page]++
				return counts[page], nil
			})
		})
	}()

	fmt.Println(visits.DoContext(ctx, "/menu")) // from any goroutine
	fmt.Println(visits.DoContext(ctx, "/menu"))

	visits.Close() // Serve answers what is queued, and returns
	fmt.Println(<-stopped)
	// Output:
	// 1 <nil>
	// 2 <nil>
	// <nil>
}

func ExampleCalls_Serve() {
	_ = brew.Run(context.Background(), func(f *brew.Fiber) error {
		parser := inbox.NewCalls[string, int](16, inbox.DropNewest)
		defer parser.Close()
		f.Go(func(f *brew.Fiber) error {
			return parser.Serve(f, 4, func(_ *brew.Fiber, text string) (int, error) {
				return strconv.Atoi(text)
			})
		})
		fmt.Println(parser.Do(f, "two")) // an error goes to its caller alone
		fmt.Println(parser.Do(f, "2"))
		return nil
	})
	// Output:
	// 0 strconv.Atoi: parsing "two": invalid syntax
	// 2 <nil>
}

func ExampleCalls_Call() {
	ctx := context.Background()
	calls := inbox.NewCalls[string, int](1, inbox.DropNewest)
	first := calls.Call(ctx, "tea")
	second := calls.Call(ctx, "coffee")

	_ = brew.Run(ctx, func(f *brew.Fiber) error {
		call, _ := calls.Recv(f)
		call.Reply(len(call.Request()))
		return nil
	})
	fmt.Println(first.WaitContext(ctx))
	_, err := second.WaitContext(ctx)
	fmt.Println(errors.Is(err, inbox.ErrFull))
	// Output:
	// 3 <nil>
	// true
}

func ExampleCall_Abandoned() {
	ctx, leave := context.WithCancel(context.Background())
	calls := inbox.NewCalls[string, string](1, inbox.DropNewest)
	answer := calls.Call(ctx, "beer")

	_ = brew.Run(context.Background(), func(f *brew.Fiber) error {
		call, _ := calls.Recv(f)
		leave()
		f.Select(
			brew.After(time.Hour).Then(func(time.Time) { call.Reply("ready") }),
			call.Abandoned().Then(func(struct{}) { call.Fail(errors.New("poured away")) }),
		)
		return nil
	})
	_, err := answer.WaitContext(context.Background())
	fmt.Println(err)
	// Output: poured away
}
