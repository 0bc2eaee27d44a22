package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"net"
	"net/http"
	"slices"
	"time"

	"github.com/brew/brew"
	"github.com/brew/brew/inbox"
)

const (
	maxRunning    = 16 // orders being handled
	maxWaiting    = 32 // orders in the inbox; one more is answered 503
	maxOrderBytes = 1 << 10
	grace         = 10 * time.Second // for the orders in flight at an interrupt
)

// serve takes orders until ctx ends, and then finishes those it has accepted.
func serve(ctx context.Context, listener net.Listener, s *shop, logger *slog.Logger) error {
	// The inbox is the one door between net/http's goroutines and the fibers.
	orders := inbox.NewCalls[order, receipt](maxWaiting, inbox.DropNewest)
	defer orders.Abort() // however this ends, no caller is left waiting

	mux := http.NewServeMux()
	mux.Handle("POST /orders", orderHandler(orders))

	return brew.Run(ctx, func(f *brew.Fiber) error {
		// A daemon stops after what follows it, so the last answers still get out.
		f.Go(httpServer(listener, mux), brew.Named("http"), brew.Daemon())

		// An interrupt closes the inbox, and Serve returns once that is drained.
		return f.Graceful(grace, orders.Close, func() error {
			return orders.Serve(f, maxRunning, s.sell)
		})
	}, brew.WithLogger(logger))
}

// orderHandler is an ordinary handler, on a goroutine of net/http.
func orderHandler(orders *inbox.Calls[order, receipt]) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		o, err := readOrder(w, r)
		if err != nil {
			http.Error(w, "bad order: "+err.Error(), http.StatusBadRequest)
			return
		}

		// If the client leaves, its order leaves the inbox or is cancelled.
		sale, err := orders.DoContext(r.Context(), o)
		switch {
		case err == nil:
			w.Header().Set("Content-Type", "application/json")
			_ = json.NewEncoder(w).Encode(sale) // fails only if the client has left
		case errors.Is(err, errSoldOut):
			http.Error(w, err.Error(), http.StatusConflict)
		case errors.Is(err, inbox.ErrFull), errors.Is(err, inbox.ErrClosed):
			w.Header().Set("Retry-After", "1")
			http.Error(w, "too busy: try again shortly", http.StatusServiceUnavailable)
		default: // a panic, which Serve has logged, or the client has left
			http.Error(w, "the order failed", http.StatusInternalServerError)
		}
	}
}

func readOrder(w http.ResponseWriter, r *http.Request) (o order, err error) {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxOrderBytes))
	if err != nil {
		return o, err
	}
	if err := json.Unmarshal(body, &o); err != nil {
		return o, fmt.Errorf(`want JSON like {"item":"tea","quantity":2}: %w`, err)
	}
	if _, known := catalogue[o.Item]; !known {
		return o, fmt.Errorf("the item %q is not one of %v", o.Item, slices.Sorted(maps.Keys(catalogue)))
	}
	if o.Quantity < 1 {
		return o, errors.New("the quantity must be at least 1")
	}
	return o, nil
}

// httpServer returns a fiber's body that serves HTTP until it is cancelled.
func httpServer(listener net.Listener, handler http.Handler) func(*brew.Fiber) error {
	server := &http.Server{Handler: handler, ReadTimeout: 5 * time.Second, IdleTimeout: time.Minute}
	return func(f *brew.Fiber) error {
		// These calls block, so they run off the worker.
		return f.Blocking(func(ctx context.Context) error {
			failed := make(chan error, 1)
			go func() { failed <- server.Serve(listener) }()
			select {
			case err := <-failed:
				return err
			case <-ctx.Done():
				ctx, cancel := context.WithTimeout(context.Background(), grace)
				defer cancel()
				return server.Shutdown(ctx)
			}
		})
	}
}
