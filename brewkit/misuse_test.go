package brewkit_test

import (
	"context"
	"testing"

	"golang.org/x/time/rate"

	"github.com/brew/brew"
	"github.com/brew/brew/brewkit"
	"github.com/brew/brew/inbox"
	"github.com/brew/brew/internal/testkit"
)

func TestMisuse(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		shards := counters(t, f, 2)
		one := func() (int, error) { return 1, nil }
		open := func(*brew.Fiber, int) (int, error) { return 0, nil }
		var noContext context.Context
		for mention, call := range map[string]func(){
			"Retry was given a nil":      func() { _, _ = brewkit.Retry[int](f, brewkit.Backoff{}, nil) },
			"Attempts: -1":               func() { _, _ = brewkit.Retry(f, brewkit.Backoff{Attempts: -1}, one) },
			"First: -1ms":                func() { _, _ = brewkit.Retry(f, brewkit.Backoff{First: -ms}, one) },
			"Max: -1ms":                  func() { _, _ = brewkit.Retry(f, brewkit.Backoff{Max: -ms}, one) },
			"Hedge was given no":         func() { _, _ = brewkit.Hedge[int](f, ms, nil) },
			"Hedge was given a nil":      func() { _, _ = brewkit.Hedge[int](f, ms, nil, nil) },
			"nil limiter":                func() { _ = brewkit.Throttle(f, nil, 1) },
			"-1 events":                  func() { _ = brewkit.Throttle(f, rate.NewLimiter(1, 1), -1) },
			"NewFlight was given a nil":  func() { brewkit.NewFlight[int, int](f, nil) },
			"zero Flight":                func() { _, _ = new(brewkit.Flight[int, int]).Get(f, 1) },
			"RWMutex.Read":               func() { new(brewkit.RWMutex[int]).Read(f, nil) },
			"RWMutex.Write":              func() { new(brewkit.RWMutex[int]).Write(f, nil) },
			"Watch.Wait":                 func() { new(brewkit.Watch[int]).Wait(f, nil) },
			"Watch.When":                 func() { new(brewkit.Watch[int]).When(nil) },
			"capacity":                   func() { new(brewkit.Topic[int]).Subscribe(f, 0, inbox.DropNewest) },
			"policy":                     func() { new(brewkit.Topic[int]).Subscribe(f, 1, 0) },
			"-1 shards":                  func() { _, _ = brewkit.NewShards(f, -1, open) },
			"NewShards was given a nil":  func() { _, _ = brewkit.NewShards[int](f, 1, nil) },
			"zero Shards":                func() { new(brewkit.Shards[int]).For("key") },
			"index 2":                    func() { shards.At(2) },
			"index -1":                   func() { shards.At(-1) },
			"On was given a nil":         func() { _, _ = brewkit.On[*int, int](f, shards.At(0), nil) },
			"On was given a zero":        func() { _, _ = brewkit.On(f, new(brewkit.Shard[*int]), increment) },
			"OnContext was given a zero": func() { _, _ = brewkit.OnContext(t.Context(), nil, increment) },
			"nil context":                func() { _, _ = brewkit.OnContext(noContext, shards.At(0), increment) },
		} {
			testkit.Misuse(t, mention, call)
		}
	})
}
