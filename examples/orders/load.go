package main

// This file is the load generator. A real service would leave it out.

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
	"strings"
	"sync"
	"time"
)

// crowd is more customers than the service has room for.
const crowd = 2 * (maxRunning + maxWaiting)

// demonstrate starts the service, loads it for d, and checks the books.
func demonstrate(ctx context.Context, out io.Writer, d time.Duration) error {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	defer listener.Close()
	url := fmt.Sprintf("http://%s/orders", listener.Addr())
	fmt.Fprintf(out, "%d customers order at %s for %v.\n", crowd, url, d)
	fmt.Fprintf(out, "There is room for %d, and one order is sure to panic:\n\n", maxRunning+maxWaiting)

	s, c := newShop(), newCustomers(url)
	open, closeShop := context.WithCancel(context.Background())
	go func() {
		defer closeShop()
		c.visit(ctx, d)
	}()
	if err := serve(open, listener, s, briefLogger(out)); err != nil {
		return err
	}
	return c.report(out, s)
}

// briefLogger leaves out times and stacks, to keep the summary on one screen.
func briefLogger(out io.Writer) *slog.Logger {
	return slog.New(slog.NewTextHandler(out, &slog.HandlerOptions{
		ReplaceAttr: func(_ []string, a slog.Attr) slog.Attr {
			if a.Key == slog.TimeKey || a.Key == "stack" {
				return slog.Attr{}
			}
			return a
		},
	}))
}

// customers place orders, and keep their own account of what they got.
type customers struct {
	url    string
	client *http.Client

	mu       sync.Mutex
	statuses map[int]int
	bought   map[string]int
	left     int   // before their answer came
	err      error // the first that was not meant to happen
}

func newCustomers(url string) *customers {
	return &customers{
		url:      url,
		client:   &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: crowd}},
		statuses: map[int]int{},
		bought:   map[string]int{},
	}
}

// visit sends the awkward customers, and then the crowd until d has passed.
func (c *customers) visit(ctx context.Context, d time.Duration) {
	defer c.client.CloseIdleConnections()
	const patient, impatient = time.Minute, 50 * time.Millisecond
	c.order(`{"item":"gremlin","quantity":1}`, patient)
	c.order(`{"item":"tea",`, patient)
	c.order(strings.Repeat(" ", 2*maxOrderBytes), patient)
	c.order(`{"item":"cake","quantity":1}`, impatient)

	ctx, stop := context.WithTimeout(ctx, d)
	defer stop()
	var wg sync.WaitGroup
	for i := range crowd {
		body := fmt.Sprintf(`{"item":%q,"quantity":%d}`, []string{"coffee", "coffee", "coffee", "tea"}[i%4], 1+i%3)
		wg.Go(func() {
			for ctx.Err() == nil {
				if c.order(body, patient) != http.StatusOK {
					time.Sleep(50 * time.Millisecond)
				}
			}
		})
	}
	wg.Wait()
}

// order places one order, notes how it went, and returns its status.
func (c *customers) order(body string, patience time.Duration) int {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	status, sale, err := c.post(ctx, body)

	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case err == nil:
		c.statuses[status]++
		c.bought[sale.Item] += sale.Quantity
	case errors.Is(err, context.DeadlineExceeded):
		c.left++
	case c.err == nil:
		c.err = err
	}
	return status
}

func (c *customers) post(ctx context.Context, body string) (status int, sale receipt, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.url, strings.NewReader(body))
	if err != nil {
		return 0, sale, err
	}
	response, err := c.client.Do(request)
	if err != nil {
		return 0, sale, err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode == http.StatusOK {
		err = json.Unmarshal(answer, &sale)
	}
	return response.StatusCode, sale, err
}

// report prints the summary, and fails unless the receipts account for the stock.
func (c *customers) report(out io.Writer, s *shop) error {
	fmt.Fprintln(out)
	for _, status := range slices.Sorted(maps.Keys(c.statuses)) {
		fmt.Fprintf(out, "%7d  %d %s\n", c.statuses[status], status, http.StatusText(status))
	}
	fmt.Fprintf(out, "%7d  left without an answer\n\n", c.left)

	fmt.Fprintf(out, "%-8s %8s %8s %8s\n", "item", "at first", "sold", "in stock")
	err := c.err
	for _, item := range slices.Sorted(maps.Keys(catalogue)) {
		before, sold, after := catalogue[item].stock, c.bought[item], s.stock[item]
		fmt.Fprintf(out, "%-8s %8d %8d %8d\n", item, before, sold, after)
		if before != sold+after {
			err = errors.Join(err, fmt.Errorf("the stock of %s does not add up", item))
		}
	}
	if err == nil {
		fmt.Fprintln(out, "\nThe stock and the accepted orders add up.")
	}
	return err
}
