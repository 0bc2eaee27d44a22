package main

import (
	"errors"
	"time"

	"github.com/brew/brew"
)

type order struct {
	Item     string `json:"item"`
	Quantity int    `json:"quantity"`
}

type receipt struct {
	order
	Description string `json:"description,omitempty"`
	Cents       int    `json:"cents"`
}

var errSoldOut = errors.New("not enough in stock")

// A shop is used by the fibers of one worker. They take turns, and switch only in
// calls that take the fiber, so its maps need no lock.
type shop struct {
	stock        map[string]int
	descriptions map[string]string // a cache
}

func newShop() *shop {
	s := &shop{stock: map[string]int{}, descriptions: map[string]string{}}
	for name, item := range catalogue {
		s.stock[name] = item.stock
	}
	return s
}

// sell handles one order, on a fiber of its own. However it ends, its children
// have ended before the customer is answered.
func (s *shop) sell(f *brew.Fiber, o order) (receipt, error) {
	// An anonymous child. As a daemon it is stopped rather than waited for.
	f.Brew(brew.Bind(s.warmCache, o.Item), brew.Daemon())

	// A child that we keep, for its result.
	quote := brew.Start(f, brew.BindValue(fetchQuote, o))

	// Meanwhile, count the stock. Nothing can come between the test and the update.
	if s.stock[o.Item] < o.Quantity {
		return receipt{}, errSoldOut
	}
	s.stock[o.Item] -= o.Quantity
	sold := false
	defer func() {
		if !sold {
			s.stock[o.Item] += o.Quantity
		}
	}()

	// Other orders run while this one is parked. If its customer leaves, Join does
	// not return: the fiber unwinds, and the deferred call puts the stock back.
	cents, err := quote.Join(f)
	if err != nil {
		return receipt{}, err
	}
	sold = true
	return receipt{order: o, Description: s.descriptions[o.Item], Cents: cents}, nil
}

func (s *shop) warmCache(f *brew.Fiber, item string) error {
	if _, cached := s.descriptions[item]; !cached {
		s.descriptions[item] = fetchDescription(f, item)
	}
	return nil
}

// The rest stands in for other services. A real call that blocks, to a database
// or over HTTP, would go through brew.Blocking.

var catalogue = map[string]struct {
	description string
	cents       int
	stock       int
	quoteTime   time.Duration
}{
	"coffee":  {"a bag of beans", 1250, 100_000, 10 * time.Millisecond},
	"tea":     {"a tin of leaves", 800, 500, 10 * time.Millisecond},
	"cake":    {"baked to order, so slow to quote", 2400, 100, 2 * time.Second},
	"gremlin": {"breaks whatever handles it", 0, 10, 10 * time.Millisecond},
}

func fetchDescription(f *brew.Fiber, item string) string {
	f.Sleep(2 * time.Millisecond)
	return catalogue[item].description
}

func fetchQuote(f *brew.Fiber, o order) (cents int, err error) {
	item := catalogue[o.Item]
	f.Sleep(item.quoteTime)
	if o.Item == "gremlin" {
		panic("a gremlin got into the pricing") // fails this order alone
	}
	return item.cents * o.Quantity, nil
}
