package main

import (
	"context"
	"io"
	"net/http"
	"time"

	"github.com/brew/brew"
	"github.com/brew/brew/brewhttp"
)

// The work is a wait for something scarce, such as a database connection.
const (
	slots       = 16
	workTime    = 10 * time.Millisecond
	queueLength = 64
)

type server struct {
	name  string
	start func(ctx context.Context) http.Handler // stops when ctx ends
}

var servers = []server{
	{"brewhttp", startBridge},
	{"net/http, bounded", func(context.Context) http.Handler { return refuseWhenFull(waitForSlot()) }},
	{"net/http", func(context.Context) http.Handler { return waitForSlot() }},
}

func startBridge(ctx context.Context) http.Handler {
	bridge := brewhttp.New(queueLength)
	go brew.Run(ctx, func(f *brew.Fiber) error { return bridge.Serve(f, slots) }) //nolint:errcheck // ends cancelled
	return bridge.Handler(func(f *brew.Fiber, w http.ResponseWriter, _ *http.Request) error {
		f.Sleep(workTime)
		_, err := io.WriteString(w, "done\n")
		return err
	})
}

// waitForSlot is the usual way to limit work: a semaphore that all requests wait at.
func waitForSlot() http.HandlerFunc {
	taken := make(chan struct{}, slots)
	return func(w http.ResponseWriter, r *http.Request) {
		select {
		case taken <- struct{}{}:
			time.Sleep(workTime)
			<-taken
			_, _ = io.WriteString(w, "done\n")
		case <-r.Context().Done():
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	}
}

// refuseWhenFull adds the bound that a careful user would.
func refuseWhenFull(next http.Handler) http.HandlerFunc {
	admitted := make(chan struct{}, slots+queueLength)
	return func(w http.ResponseWriter, r *http.Request) {
		select {
		case admitted <- struct{}{}:
			defer func() { <-admitted }()
			next.ServeHTTP(w, r)
		default:
			w.Header().Set("Retry-After", "1")
			http.Error(w, "Service Unavailable", http.StatusServiceUnavailable)
		}
	}
}
