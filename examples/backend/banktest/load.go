package banktest

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"sync"
	"time"

	"github.com/brew/brew/examples/backend/bank"
)

const (
	loadAccounts = 12
	loadBalance  = 1000
	loadClients  = 8
	loadRequests = 60 // of each client
)

// Clients move money among a few accounts, over flaky upstreams. A third of their
// requests have a short timeout, and they walk away from another third. So cancels
// coincide with the failures of upstreams, and with accounts that are not found.
func testLoad(x *fixture) {
	x.mood = func(ctx context.Context, _ string) error {
		switch ctx.Value(callNumber{}).(int) % 25 {
		case 0, 5, 6, 15:
			return errors.New("overloaded")
		case 1:
			select {
			case <-ctx.Done():
			case <-time.After(2 * bank.HedgeDelay):
			}
		}
		return ctx.Err()
	}
	x.start()
	for i := range loadAccounts {
		x.open(fmt.Sprint("a", i), "EUR", loadBalance)
	}

	var statuses sync.Map // of each transfer, by its id
	var clients sync.WaitGroup
	for c := range loadClients {
		clients.Go(func() { x.makeLoad(c, &statuses) })
	}
	done := make(chan struct{})
	go func() {
		clients.Wait()
		close(done)
	}()
	for running := true; running; {
		select {
		case <-done:
			running = false
		case <-time.After(5 * time.Millisecond):
		}
		x.wantBooksToBalance()
	}
	x.awaitQuiet()
	x.wantBooksToBalance()
	x.wantAnswersToBeTrue(&statuses)
}

func (x *fixture) makeLoad(client int, statuses *sync.Map) {
	random := rand.New(rand.NewPCG(1, uint64(client)))
	typical := 5 * time.Millisecond // follows the machine, so that cancels land at every stage
	for i := range loadRequests {
		id := fmt.Sprintf("t%d-%d", client, i)
		pair := random.Perm(loadAccounts + 2) // two do not exist
		body := transfer(id, fmt.Sprint("a", pair[0]), fmt.Sprint("a", pair[1]), 1+random.Int64N(400))
		short := 1 + time.Duration(random.Int64N(int64(typical)))
		var status int
		switch i % 3 {
		case 0:
			began := time.Now()
			status, _ = x.send(x.Context(), "/transfers", body)
			typical = min(time.Since(began), 2*typical)
		case 1:
			status, _ = x.send(x.Context(), "/transfers", body, "X-Timeout", fmt.Sprint(short.Nanoseconds(), "ns"))
		default:
			ctx, cancel := context.WithTimeout(x.Context(), short)
			status, _ = x.send(ctx, "/transfers", body)
			cancel()
		}
		if status == 0 && i%3 != 2 {
			x.Errorf("the transfer %s got no answer", id)
		}
		statuses.Store(id, status)
	}
}

// wantBooksToBalance checks each balance against the transfers, in one snapshot.
func (x *fixture) wantBooksToBalance() {
	var total, wrong int64
	err := x.db.QueryRow(`SELECT SUM(balance), COUNT(*) FILTER (WHERE balance < 0 OR balance != $1
		+ (SELECT COALESCE(SUM(amount), 0) FROM transfers WHERE payee = accounts.id)
		- (SELECT COALESCE(SUM(amount), 0) FROM transfers WHERE payer = accounts.id))
		FROM accounts WHERE id NOT IN ('ann', 'bob')`, loadBalance).Scan(&total, &wrong)
	if err != nil || total != loadAccounts*loadBalance || wrong != 0 {
		x.Errorf("the balances add up to %d, and %d of them are wrong (%v)", total, wrong, err)
	}
}

// wantAnswersToBeTrue checks that of the transfers that were answered, exactly
// those that got a 200 were made.
func (x *fixture) wantAnswersToBeTrue(statuses *sync.Map) {
	seen := map[int]int{}
	for id, value := range statuses.Range {
		status := value.(int)
		seen[status]++
		var made bool
		check(x.T, x.db.QueryRow(`SELECT COUNT(*) > 0 FROM transfers WHERE id = $1`, id).Scan(&made))
		if status != 0 && made != (status == http.StatusOK) {
			x.Errorf("the transfer %s was answered %d, but made is %v", id, status, made)
		}
	}
	x.Logf("requests by status: %v", seen)
	if seen[0] == 0 || seen[http.StatusOK] == 0 || seen[http.StatusGatewayTimeout] == 0 {
		x.Error("want some successes, some timeouts and some clients that left")
	}
}
