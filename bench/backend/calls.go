package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"go.opentelemetry.io/otel/trace"
	"golang.org/x/time/rate"

	"github.com/brew/brew/examples/backend/bank"
)

// ask calls an upstream, with retries and hedging, within its rate limit.
func ask[T any](ctx context.Context, tracer trace.Tracer, name string, limiter *rate.Limiter, call func(context.Context) (T, error)) (T, error) {
	once := func(ctx context.Context) (v T, err error) {
		if err := limiter.Wait(ctx); err != nil {
			return v, errors.Join(err, context.DeadlineExceeded) // which Wait's own error does not match
		}
		return traced(ctx, tracer, name, call)
	}
	v, err := retry(ctx, func() (T, error) { return hedge(ctx, once) })
	if err != nil {
		return v, fmt.Errorf("%w: %s: %w", bank.ErrUpstream, name, err)
	}
	return v, nil
}

// retry calls fn until it succeeds, with pauses that double and have jitter.
func retry[T any](ctx context.Context, fn func() (T, error)) (T, error) {
	for attempt, pause := 1, bank.FirstPause; ; attempt, pause = attempt+1, 2*pause {
		v, err := fn()
		if err == nil || attempt == bank.Attempts {
			return v, err
		}
		select {
		case <-time.After(pause - rand.N(pause/2)):
		case <-ctx.Done():
			return v, ctx.Err()
		}
	}
}

// hedge calls fn, and calls it again once that has failed or is slow. It returns
// the first success, and cancels the other call.
func hedge[T any](ctx context.Context, fn func(context.Context) (T, error)) (v T, err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	type result struct {
		v   T
		err error
	}
	results := make(chan result, 2)
	call := func() {
		v, err := fn(ctx)
		results <- result{v, err}
	}
	go call()
	second := time.AfterFunc(bank.HedgeDelay, call)
	defer second.Stop()
	for range 2 {
		r := <-results
		if r.err == nil {
			return r.v, nil
		}
		err = errors.Join(err, r.err)
		if second.Stop() {
			go call()
		}
	}
	return v, err
}

// traced calls fn in a span.
func traced[T any](ctx context.Context, tracer trace.Tracer, name string, fn func(context.Context) (T, error)) (v T, err error) {
	ctx, _ = tracer.Start(ctx, name)
	defer func() { bank.EndSpan(ctx, err) }()
	return fn(ctx)
}
