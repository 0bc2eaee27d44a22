// Package bank is the part of the backend that is ordinary Go and has no
// concurrency of its own: its types, SQL, JSON, telemetry and flags. The backend
// shares it with its twin in bench/backend, so the two differ only in how they
// coordinate their work.
package bank

import (
	"errors"
	"fmt"
	"regexp"
	"time"
)

// The policies of the service.
const (
	MaxTimeout = 5 * time.Second       // for a request, and for a load of the cache
	Grace      = 10 * time.Second      // for the requests in flight at a shutdown
	HedgeDelay = 50 * time.Millisecond // before an upstream is asked a second time
	Attempts   = 3                     // of each hedged call
	FirstPause = 10 * time.Millisecond // between attempts; it doubles
	ShardSize  = 100_000               // the most entries in a shard of the cache

	maxAmount = 1_000_000_000_000
)

// The failures that a client is told about. Any other is the service's own fault.
var (
	ErrMalformed = errors.New("malformed request")
	ErrNotFound  = errors.New("no such account")
	ErrDuplicate = errors.New("the id is taken")
	ErrRefused   = errors.New("transfer refused")
	ErrUpstream  = errors.New("an upstream is unavailable")
)

var (
	idPattern       = regexp.MustCompile(`^[\w-]{1,64}$`)
	currencyPattern = regexp.MustCompile(`^[A-Z]{3}$`)
)

// An Account holds money. Its currency never changes, so that may be cached.
type Account struct {
	ID       string `json:"id"`
	Currency string `json:"currency"`
	Balance  int64  `json:"balance"`
}

// A Transfer moves money. The client chooses its ID, so a client that got no
// answer can send it again without paying twice.
type Transfer struct {
	ID     string `json:"id"`
	From   string `json:"from"`
	To     string `json:"to"`
	Amount int64  `json:"amount"`
}

// Facts are what the service finds out before it makes a transfer.
type Facts struct {
	FromCurrency, ToCurrency string
	Suspect                  bool  // says the fraud screen
	Limit                    int64 // the most that the payer may send at once
}

// Allow returns an error that matches [ErrRefused] if t must not be made.
func (facts Facts) Allow(t Transfer) error {
	switch {
	case facts.Suspect:
		return fmt.Errorf("%w: it looks like fraud", ErrRefused)
	case facts.FromCurrency != facts.ToCurrency:
		return fmt.Errorf("%w: one account is in %s and the other in %s", ErrRefused, facts.FromCurrency, facts.ToCurrency)
	case t.Amount > facts.Limit:
		return fmt.Errorf("%w: the limit is %d", ErrRefused, facts.Limit)
	}
	return nil
}

func (a Account) validate() error {
	return errors.Join(
		validateID("id", a.ID),
		need(currencyPattern.MatchString(a.Currency), "currency must be three capitals, such as EUR"),
		need(0 <= a.Balance && a.Balance <= maxAmount, "balance must be from 0 to 10^12"))
}

func (t Transfer) validate() error {
	return errors.Join(
		validateID("id", t.ID),
		validateID("from", t.From),
		validateID("to", t.To),
		need(t.From != t.To, "from and to must differ"),
		need(0 < t.Amount && t.Amount <= maxAmount, "amount must be from 1 to 10^12"))
}

func validateID(field, id string) error {
	return need(idPattern.MatchString(id), field+" must be 1 to 64 letters, digits, _ or -")
}

func need(ok bool, rule string) error {
	if ok {
		return nil
	}
	return fmt.Errorf("%w: %s", ErrMalformed, rule)
}
