package brew_test

import (
	"context"
	"encoding/json"
	"expvar"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/brew/brew"
	"github.com/brew/brew/inbox"
)

// Two transfers take their locks in opposite orders, and the dump says so.
func ExampleDump() {
	transfer := func(from, to *brew.Mutex[int]) func(*brew.Fiber) error {
		return func(f *brew.Fiber) error {
			from.With(f, func(*int) {
				f.Yield()
				to.With(f, func(*int) {})
			})
			return nil
		}
	}
	var dump strings.Builder
	_ = brew.Run(context.Background(), func(f *brew.Fiber) error {
		var checking, savings brew.Mutex[int]
		f.Brew(transfer(&checking, &savings), brew.Named("save"), brew.Daemon())
		f.Brew(transfer(&savings, &checking), brew.Named("spend"), brew.Daemon())
		for range 1000 {
			f.Brew(transfer(&savings, &checking), brew.Named("withdraw"), brew.Daemon())
		}
		f.Yield()
		f.Yield()
		return brew.Dump(&dump)
	})
	// Positions and the worker's number differ from build to build.
	fmt.Print(regexp.MustCompile(` at .*`).ReplaceAllString(dump.String(), ""))
	// Output:
	// 1,003 fibers on 1 worker
	//
	// brew_test.ExampleDump.func2: running
	// ├─ save: parked in Mutex.With (held by spend)
	// ├─ spend: parked in Mutex.With (held by save)
	// └─ 1,000 × withdraw: parked in Mutex.With (held by spend)
}

// A shutdown that drags on: which fibers have been cancelled and are still there?
func ExampleSnapshot() {
	_ = brew.Run(context.Background(), func(f *brew.Fiber) error {
		var flushed brew.Gate
		upload := f.Go(func(f *brew.Fiber) error {
			f.Defer(func() { flushed.Wait(f) })
			f.Sleep(time.Hour)
			return nil
		}, brew.Named("upload"))
		upload.Cancel()
		f.Yield()

		for _, fiber := range brew.Snapshot().All() {
			if fiber.Canceled {
				fmt.Println(fiber.Count, fiber.Name, "waiting in", fiber.Wait)
			}
		}
		flushed.Open()
		return nil
	})
	// Output: 1 upload waiting in Gate.Wait
}

// Package expvar serves the counters as they are. For Prometheus, see
// examples/metrics in the repository.
func ExampleStats_expvar() {
	orders := inbox.New[string](2, inbox.DropNewest)
	expvar.Publish("brew", expvar.Func(func() any { return brew.Stats() }))
	expvar.Publish("orders", expvar.Func(func() any { return orders.Stats() }))

	_ = brew.Run(context.Background(), func(*brew.Fiber) error {
		for _, order := range []string{"tea", "coffee", "cocoa"} {
			orders.Post(order)
		}
		fmt.Println(expvar.Get("orders"))

		var scraped brew.Metrics
		err := json.Unmarshal([]byte(expvar.Get("brew").String()), &scraped)
		fmt.Printf("%+v\n", scraped.Workers[0].Counters)
		return err
	})
	// Output:
	// {"Len":2,"Cap":2,"Accepted":2,"Dropped":1}
	// {Live:1 Queued:0 Started:1 Panicked:0 Canceled:0 Stalls:0}
}
