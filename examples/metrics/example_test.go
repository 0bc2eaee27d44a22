package metrics_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/brew/brew"
	"github.com/brew/brew/examples/metrics"
	"github.com/brew/brew/inbox"
)

func Example() {
	orders := inbox.New[string](2, inbox.DropNewest)

	registry := prometheus.NewRegistry()
	registry.MustRegister(metrics.Totals(), metrics.Workers(), metrics.Inbox("orders", orders.Stats))
	handler := promhttp.HandlerFor(registry, promhttp.HandlerOpts{})

	scrape := httptest.NewRecorder()
	_ = brew.Run(context.Background(), func(f *brew.Fiber) error {
		for _, order := range []string{"tea", "coffee", "cocoa"} {
			orders.Post(order)
		}
		_, _ = brew.Start(f, func(*brew.Fiber) (int, error) { panic("out of milk") }).Join(f)
		return f.Blocking(func(context.Context) error {
			handler.ServeHTTP(scrape, httptest.NewRequest(http.MethodGet, "/metrics", nil))
			return nil
		})
	})
	for line := range strings.Lines(scrape.Body.String()) {
		if !strings.HasPrefix(line, "#") {
			fmt.Print(line)
		}
	}
	// Output:
	// brew_fibers_canceled_total 0
	// brew_fibers_live 1
	// brew_fibers_panicked_total 1
	// brew_fibers_queued 0
	// brew_fibers_started_total 2
	// brew_inbox_accepted_total{inbox="orders"} 2
	// brew_inbox_capacity{inbox="orders"} 2
	// brew_inbox_dropped_total{inbox="orders"} 1
	// brew_inbox_length{inbox="orders"} 2
	// brew_stalls_total 0
	// brew_worker_fibers_canceled_total{root="metrics_test.Example.func1",worker="1"} 0
	// brew_worker_fibers_live{root="metrics_test.Example.func1",worker="1"} 1
	// brew_worker_fibers_panicked_total{root="metrics_test.Example.func1",worker="1"} 1
	// brew_worker_fibers_queued{root="metrics_test.Example.func1",worker="1"} 0
	// brew_worker_fibers_started_total{root="metrics_test.Example.func1",worker="1"} 2
	// brew_worker_stalls_total{root="metrics_test.Example.func1",worker="1"} 0
}
