package libraries

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/brew/brew"
	"github.com/brew/brew/brewnet"
	"github.com/brew/brew/brewtest"
	"github.com/brew/brew/internal/testkit"
)

var errChargedTwice = errors.New("an order was charged twice")

// A till charges for orders. What it has charged survives a crash of its host.
type till struct {
	trusting bool // the planted bug: it takes every request for a new order

	mu      sync.Mutex
	charged []string
}

func (t *till) charge(order string) (receipt string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.trusting || !slices.Contains(t.charged, order) {
		t.charged = append(t.charged, order)
	}
	return "paid for " + order
}

// shop returns a program that pays for three orders, and retries each until it has a receipt.
func shop(p protocol, trusting bool) func(*brew.Fiber) error {
	return func(f *brew.Fiber) error {
		t := &till{trusting: trusting}
		brewtest.NewHost(f, "till", func(f *brew.Fiber) error {
			l, err := brewnet.StdListen(f, "tcp", address)
			if err != nil {
				return err
			}
			p.serve(f, l, t.charge)
			return testkit.Forever(f)
		})
		call, err := p.connect(f)
		if err != nil {
			return err
		}
		orders := []string{"tea", "milk", "sugar"}
		for _, order := range orders {
			if receipt := retry(f, call, order); receipt != "paid for "+order {
				return fmt.Errorf("the receipt for %s says %q", order, receipt)
			}
		}
		f.Sleep(5 * time.Minute) // for requests that have stalled
		t.mu.Lock()
		defer t.mu.Unlock()
		if !slices.Equal(t.charged, orders) {
			return fmt.Errorf("%w: %v", errChargedTwice, t.charged)
		}
		return nil
	}
}

func retry(f *brew.Fiber, call caller, request string) string {
	for {
		reply, err := brew.Timeout(f, 3*time.Second, func() (string, error) {
			return brew.Blocking(f, func(ctx context.Context) (string, error) { return call(ctx, request) })
		})
		if err == nil {
			return reply
		}
		f.Sleep(700 * time.Millisecond)
	}
}
