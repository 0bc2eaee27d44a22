//go:build linux

package main

import (
	"context"
	"io"
	"net/http"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/brew/brew"
	"github.com/brew/brew/brewhttp"
)

const (
	greeting      = "hello\n"
	gatherTimeout = time.Minute
)

var upstreamClient = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 256}}

func serveOnNetHTTP(t trial, listening chan<- int) error {
	handle := func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, greeting) }
	if t.Work == gatherWork {
		handle = t.gatherOnGoroutines
	}
	return serveHTTP(listening, http.HandlerFunc(handle))
}

func serveThroughHandle(t trial, listening chan<- int) error {
	return serveHTTP(listening, brewhttp.Handle(t.fiberHandler()))
}

// serveThroughBridge has all handlers share one worker, as a bridge is meant to.
func serveThroughBridge(t trial, listening chan<- int) error {
	bridge := brewhttp.New(t.Conns)
	go func() {
		check(brew.Run(context.Background(), func(f *brew.Fiber) error { return bridge.Serve(f, t.Conns) }))
	}()
	return serveHTTP(listening, bridge.Handler(t.fiberHandler()))
}

func serveHTTP(listening chan<- int, handler http.Handler) error {
	listener, err := listenOnNet()
	if err != nil {
		return err
	}
	listening <- portOf(listener.Addr())
	return http.Serve(listener, handler)
}

func (t trial) fiberHandler() brewhttp.HandlerFunc {
	if t.Work == gatherWork {
		return t.gatherOnFibers
	}
	return func(_ *brew.Fiber, w http.ResponseWriter, _ *http.Request) error {
		_, err := io.WriteString(w, greeting)
		return err
	}
}

func (t trial) gatherOnFibers(f *brew.Fiber, w http.ResponseWriter, _ *http.Request) error {
	var parts [2]string
	err := f.Timeout(gatherTimeout, func() error {
		for i := range parts {
			f.Go(func(f *brew.Fiber) (err error) {
				parts[i], err = brew.Blocking(f, t.callUpstream)
				return err
			})
		}
		return nil
	})
	if err != nil {
		return err
	}
	_, err = io.WriteString(w, parts[0]+parts[1])
	return err
}

func (t trial) gatherOnGoroutines(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithTimeout(r.Context(), gatherTimeout)
	defer cancel()
	var parts [2]string
	group, ctx := errgroup.WithContext(ctx)
	for i := range parts {
		group.Go(func() (err error) {
			parts[i], err = t.callUpstream(ctx)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	_, _ = io.WriteString(w, parts[0]+parts[1])
}

// callUpstream is a client library's call: a real request to another process.
func (t trial) callUpstream(ctx context.Context) (string, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, t.Upstream, nil)
	if err != nil {
		return "", err
	}
	response, err := upstreamClient.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	return string(body), err
}
