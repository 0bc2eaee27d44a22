package main

import (
	"fmt"

	"go.opentelemetry.io/otel/trace"
	"golang.org/x/time/rate"

	"github.com/brew/brew"
	"github.com/brew/brew/brewkit"
	"github.com/brew/brew/examples/backend/bank"
)

// ask calls an upstream, with retries and hedging, within its rate limit.
func ask[T any](f *brew.Fiber, tracer trace.Tracer, name string, limiter *rate.Limiter, call func(*brew.Fiber) (T, error)) (T, error) {
	once := func(f *brew.Fiber) (v T, err error) {
		if err := brewkit.Throttle(f, limiter, 1); err != nil {
			return v, err
		}
		return traced(f, tracer, name, call)
	}
	v, err := brewkit.Retry(f, brewkit.Backoff{Attempts: bank.Attempts, First: bank.FirstPause}, func() (T, error) {
		return brewkit.Hedge(f, bank.HedgeDelay, nil, once, once)
	})
	if err != nil {
		return v, fmt.Errorf("%w: %s: %w", bank.ErrUpstream, name, err)
	}
	return v, nil
}

// traced calls fn in a span, and in a scope whose fibers and calls inherit it.
func traced[T any](f *brew.Fiber, tracer trace.Tracer, name string, fn func(*brew.Fiber) (T, error)) (v T, err error) {
	ctx, _ := tracer.Start(f.Context(), name)
	// A deferred span.End would take the unwinding of a cancel for a panic.
	defer func() { bank.EndSpan(ctx, err) }()
	err = f.WithContext(ctx, func() (err error) {
		v, err = fn(f)
		return err
	})
	return v, err
}
