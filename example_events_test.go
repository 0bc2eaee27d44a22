package brew_test

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/brew/brew"
)

func ExampleEvent() {
	_ = brew.Run(context.Background(), func(f *brew.Fiber) error {
		cups := brew.NewChan[string](2)
		pour := cups.SendEvent("tea") // nothing is sent yet
		pour.Sync(f)
		pour.Sync(f)
		_, poured := pour.Poll()
		fmt.Println(cups.Len(), poured)
		return nil
	})
	// Output: 2 false
}

func ExampleEvent_SyncContext() {
	orders := brew.NewChan[string](0)
	go func() { // a plain goroutine
		defer orders.Close()
		if _, err := orders.SendEvent("tea").SyncContext(context.Background()); err != nil {
			fmt.Println(err)
		}
	}()
	_ = brew.Run(context.Background(), func(f *brew.Fiber) error {
		for order := range orders.All(f) {
			fmt.Println(order)
		}
		return nil
	})
	// Output: tea
}

func ExampleFiber_Select() {
	_ = brew.Run(context.Background(), func(f *brew.Fiber) error {
		orders := brew.NewChan[string](1)
		orders.Send(f, "tea")
		orders.Close()
		for open := true; open; {
			f.Select(
				orders.RecvEvent().Then(func(order string) { fmt.Println("making", order) }),
				orders.Closed().Then(func(struct{}) { open = false }),
				brew.After(time.Minute).Then(func(time.Time) { fmt.Println("idle") }),
			)
		}
		return nil
	})
	// Output: making tea
}

func ExampleChoose() {
	_ = brew.Run(context.Background(), func(f *brew.Fiber) error {
		left, right := brew.NewChan[string](1), brew.NewChan[string](1)
		left.Send(f, "tea")
		right.Send(f, "coffee")
		either := brew.Choose(left.RecvEvent(), right.RecvEvent())
		fmt.Println(either.Sync(f)) // the loser keeps its item
		fmt.Println(either.Sync(f))
		return nil
	})
	// Unordered output:
	// tea
	// coffee
}

func ExamplePrefer() {
	_ = brew.Run(context.Background(), func(f *brew.Fiber) error {
		urgent, routine := brew.NewChan[string](1), brew.NewChan[string](1)
		routine.Send(f, "wash up")
		urgent.Send(f, "put out the fire")
		next := brew.Prefer(urgent.RecvEvent(), routine.RecvEvent(), brew.Always("rest"))
		for range 3 {
			fmt.Println(next.Sync(f))
		}
		return nil
	})
	// Output:
	// put out the fire
	// wash up
	// rest
}

func ExampleWrap() {
	_ = brew.Run(context.Background(), func(f *brew.Fiber) error {
		orders := brew.NewChan[string](0)
		patience := brew.Wrap(brew.After(time.Millisecond), func(time.Time) string { return "nothing" })
		fmt.Println(brew.Choose(orders.RecvEvent(), patience).Sync(f))
		return nil
	})
	// Output: nothing
}

func ExampleGuard() {
	orders := brew.NewChan[string](1)
	orders.TrySend("tea")
	paused := true
	next := brew.Guard(func() brew.Event[string] {
		if paused {
			return brew.Never[string]()
		}
		return orders.RecvEvent()
	})

	_, ready := next.Poll()
	fmt.Println(ready)
	paused = false
	fmt.Println(next.Poll())
	// Output:
	// false
	// tea true
}

func ExampleWithNack() {
	_ = brew.Run(context.Background(), func(f *brew.Fiber) error {
		quote := brew.WithNack(func(lost brew.Event[struct{}]) brew.Event[int] {
			reply := brew.NewChan[int](0)
			f.Go(func(f *brew.Fiber) error {
				f.Select(
					reply.SendEvent(42).Into(nil),
					lost.Then(func(struct{}) { fmt.Println("offer withdrawn") }),
				)
				return nil
			})
			return reply.RecvEvent()
		})
		fmt.Println(quote.Sync(f))
		fmt.Println(brew.Prefer(quote, brew.Always(0)).Sync(f))
		return nil
	})
	// Output:
	// 42
	// 0
	// offer withdrawn
}

// After starts afresh at each sync, so it suits an idle timeout.
func ExampleAfter() {
	_ = brew.Run(context.Background(), func(f *brew.Fiber) error {
		start := time.Now()
		pause := brew.After(time.Millisecond)
		pause.Sync(f)
		pause.Sync(f)
		fmt.Println(time.Since(start) >= 2*time.Millisecond)
		return nil
	})
	// Output: true
}

// At stays put from one sync to the next, so it suits a deadline for a loop.
func ExampleAt() {
	_ = brew.Run(context.Background(), func(f *brew.Fiber) error {
		orders := brew.NewChan[string](2)
		orders.Send(f, "tea")
		orders.Send(f, "coffee")
		closing := brew.At(time.Now().Add(time.Millisecond))
		next := brew.Prefer(orders.RecvEvent(), brew.Wrap(closing, func(time.Time) string { return "" }))
		for order := next.Sync(f); order != ""; order = next.Sync(f) {
			fmt.Println(order)
		}
		return nil
	})
	// Output:
	// tea
	// coffee
}

func ExampleEvery() {
	_ = brew.Run(context.Background(), func(f *brew.Fiber) error {
		beat := brew.Every(time.Millisecond)
		for i := range 3 {
			beat.Sync(f)
			fmt.Println("beat", i)
		}
		return nil // there is nothing to stop
	})
	// Output:
	// beat 0
	// beat 1
	// beat 2
}

func ExampleContextDone() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Millisecond)
	defer cancel()
	_ = brew.Run(context.Background(), func(f *brew.Fiber) error {
		fmt.Println(brew.ContextDone(ctx).Sync(f))
		return nil
	})
	// Output: context deadline exceeded
}

func ExampleChan() {
	_ = brew.Run(context.Background(), func(f *brew.Fiber) error {
		orders := brew.NewChan[string](0)
		f.Go(func(f *brew.Fiber) error {
			defer orders.Close()
			orders.Send(f, "tea")
			orders.Send(f, "coffee")
			return nil
		})
		for order := range orders.All(f) {
			fmt.Println(order)
		}
		return nil
	})
	// Output:
	// tea
	// coffee
}

func ExampleFromChan() {
	native := make(chan string, 2)
	native <- "tea"
	native <- "coffee"
	close(native)
	_ = brew.Run(context.Background(), func(f *brew.Fiber) error {
		for order := range brew.FromChan(f, native).All(f) {
			fmt.Println(order)
		}
		return nil
	})
	// Output:
	// tea
	// coffee
}

func ExampleGate() {
	_ = brew.Run(context.Background(), func(f *brew.Fiber) error {
		var doors brew.Gate
		for guest := range 2 {
			f.Go(func(f *brew.Fiber) error {
				doors.Wait(f)
				fmt.Println("guest", guest, "comes in")
				return nil
			})
		}
		f.Yield()
		fmt.Println("opening")
		doors.Open()
		return nil
	})
	// Output:
	// opening
	// guest 0 comes in
	// guest 1 comes in
}

func ExampleFuture() {
	price, resolve := brew.NewFuture[int]()
	go resolve(42, nil) // a callback, say
	_ = brew.Run(context.Background(), func(f *brew.Fiber) error {
		fmt.Println(price.Wait(f))
		return nil
	})
	fmt.Println(resolve(0, errors.New("too late")))
	fmt.Println(price.WaitContext(context.Background()))
	// Output:
	// 42 <nil>
	// false
	// 42 <nil>
}

// Fibers of one worker need a lock only for an update that parks half-way.
func ExampleMutex() {
	_ = brew.Run(context.Background(), func(f *brew.Fiber) error {
		balance := brew.NewMutex(100)
		for range 2 {
			f.Go(func(f *brew.Fiber) error {
				balance.With(f, func(n *int) {
					before := *n
					f.Sleep(time.Millisecond)
					*n = before - 30
					fmt.Println(*n)
				})
				return nil
			})
		}
		return nil
	})
	// Output:
	// 70
	// 40
}

func ExampleSemaphore() {
	_ = brew.Run(context.Background(), func(f *brew.Fiber) error {
		kettles := brew.NewSemaphore(2)
		busy, most := 0, 0
		f.Defer(func() { fmt.Println("at most", most, "at once") })
		for range 5 {
			f.Go(func(f *brew.Fiber) error {
				kettles.Acquire(f)
				defer kettles.Release()
				busy++
				most = max(most, busy)
				f.Yield()
				busy--
				return nil
			})
		}
		return nil
	})
	// Output: at most 2 at once
}
