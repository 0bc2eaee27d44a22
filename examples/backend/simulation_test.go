package main

// The service under the simulator: its HTTP server and client are the real ones, on the
// simulated network. Only the store and the limits service are fakes.

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"net/url"
	"testing"
	"time"

	"go.opentelemetry.io/otel/trace/noop"
	"golang.org/x/time/rate"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/brew/brew"
	"github.com/brew/brew/brewhttp"
	"github.com/brew/brew/brewkit"
	"github.com/brew/brew/brewnet"
	"github.com/brew/brew/brewtest"
	"github.com/brew/brew/examples/backend/bank"
)

var networkFaults = []brewtest.Option{brewtest.Resets(), brewtest.Stalls(), brewtest.RefusedDials()}

func TestSimulatedTransfersAreMadeOnce(t *testing.T) {
	brewtest.Explore(t, payTwoBills(func(bill string, _ int) string { return bill }), networkFaults...)
}

// This shows that the faults reach the service, and that the check can fail.
func TestSimulationFindsAClientThatRetriesUnderNewIDs(t *testing.T) {
	newID := func(bill string, attempt int) string { return fmt.Sprint(bill, "-", attempt) }
	found := brewtest.Search(t, payTwoBills(newID), networkFaults...)
	if found == nil {
		t.Fatal("no schedule paid a bill twice")
	}
	t.Log(found.Trace)
	if _, ok := errors.AsType[wrongBalances](found.Err); !ok {
		t.Error("want wrong balances")
	}
	if again := brewtest.Search(t, payTwoBills(newID), brewtest.Replay(found.Token)); again.Err.Error() != found.Err.Error() {
		t.Errorf("the replay says: %v", again.Err)
	}
}

type wrongBalances map[string]int64

func (b wrongBalances) Error() string { return fmt.Sprint("the balances are ", map[string]int64(b)) }

// payTwoBills returns a program in which ann pays bob twice at once, and retries each
// payment until she knows that it was made.
func payTwoBills(transferID func(bill string, attempt int) string) func(*brew.Fiber) error {
	return func(f *brew.Fiber) error {
		store := newFakeStore(map[string]int64{"ann": 100, "bob": 0})
		err := f.Scope(func() error {
			if err := startService(f, store); err != nil {
				return err
			}
			client := simulatedClient(f)
			for _, bill := range []string{"rent", "gas"} {
				f.Go(func(f *brew.Fiber) error {
					for attempt := 0; ; attempt++ {
						paid, err := pay(f, client, bank.Transfer{ID: transferID(bill, attempt), From: "ann", To: "bob", Amount: 10})
						if paid || err != nil {
							return err
						}
						f.Sleep(time.Second)
					}
				}, brew.Named(bill))
			}
			return nil
		})
		switch {
		case err != nil:
			return err
		case len(store.writer) > 0:
			return errors.New("a transaction was left open")
		case !maps.Equal(store.balances, map[string]int64{"ann": 80, "bob": 20}):
			return wrongBalances(store.balances)
		}
		return nil
	}
}

// pay returns an error only for an answer that no fault of the network excuses.
func pay(f *brew.Fiber, client *http.Client, t bank.Transfer) (paid bool, _ error) {
	body, err := json.Marshal(t)
	if err != nil {
		return false, err
	}
	request, err := http.NewRequest(http.MethodPost, "http://bank/transfers", bytes.NewReader(body))
	if err != nil {
		return false, err
	}
	status, _ := brew.Timeout(f, 7*time.Second, func() (int, error) { // 0 if there is no answer
		response, err := brewhttp.Do(f, client, request)
		if err != nil {
			return 0, err
		}
		return response.StatusCode, response.Body.Close()
	})
	switch status {
	case http.StatusOK, http.StatusConflict:
		return true, nil
	case 0, http.StatusBadGateway, http.StatusGatewayTimeout:
		return false, nil
	}
	return false, fmt.Errorf("transfer %s got status %d", t.ID, status)
}

// startService runs the service and its fraud screen until the scope exits.
func startService(f *brew.Fiber, store bank.Store) (err error) {
	s := &service{Env: &bank.Env{
		Store:  store,
		Tracer: noop.Tracer{},
		Logger: slog.New(slog.DiscardHandler),
		Upstreams: bank.Upstreams{
			Client:     simulatedClient(f),
			ScreenURL:  &url.URL{Scheme: "http", Host: "screen", Path: "/"},
			ScreenRate: rate.NewLimiter(100, 100),
			Limits:     fakeLimits{},
			LimitsRate: rate.NewLimiter(100, 100),
		},
	}}
	// With a shard for each core, a token would replay only on as many cores.
	if s.cache, err = brewkit.NewShards(f, 2, s.openShard); err != nil {
		return err
	}
	trustAll := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, false) })
	if err := startServer(f, "screen:80", &http.Server{Handler: trustAll}); err != nil {
		return err
	}
	return startServer(f, "bank:80", s.Server(s.routes()))
}

func startServer(f *brew.Fiber, address string, server *http.Server) error {
	listener, err := brewnet.StdListen(f, "tcp", address)
	if err != nil {
		return err
	}
	f.Go(func(f *brew.Fiber) error { return brewhttp.Serve(f, server, listener, bank.Grace) }, brew.Daemon(), brew.Named(address))
	return nil
}

func simulatedClient(f *brew.Fiber) *http.Client {
	client := &http.Client{Transport: &http.Transport{DialContext: brewnet.StdDialer(f)}}
	f.Defer(client.CloseIdleConnections)
	return client
}

type fakeLimits struct{ grpc.ClientConnInterface }

func (fakeLimits) Invoke(_ context.Context, _ string, _, reply any, _ ...grpc.CallOption) error {
	reply.(*wrapperspb.Int64Value).Value = 1000
	return nil
}

// A fakeStore has a fixed set of accounts and, like SQLite, one writer at a time.
type fakeStore struct {
	bank.Store // for Create, which is not called

	writer   chan struct{} // a lock for the rest; waiting for a sync.Mutex would stop the clock
	balances map[string]int64
	made     map[string]bool // by the transfer's ID
}

func newFakeStore(balances map[string]int64) *fakeStore {
	return &fakeStore{writer: make(chan struct{}, 1), balances: balances, made: map[string]bool{}}
}

func (s *fakeStore) Account(_ context.Context, id string) (bank.Account, error) {
	return bank.Account{ID: id, Currency: "EUR"}, nil
}

func (s *fakeStore) Begin(ctx context.Context) (bank.Tx, error) {
	if err := ctx.Err(); err != nil {
		return nil, err // a select would choose at random, and no token holds that
	}
	select {
	case s.writer <- struct{}{}:
		return &fakeTx{store: s}, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

type fakeTx struct {
	store    *fakeStore
	transfer bank.Transfer
	ended    bool
}

func (tx *fakeTx) Move(ctx context.Context, t bank.Transfer) error {
	if tx.store.made[t.ID] {
		return bank.ErrDuplicate
	}
	tx.transfer = t
	return ctx.Err()
}

func (tx *fakeTx) Commit() error {
	defer tx.Rollback()
	t := tx.transfer
	tx.store.made[t.ID] = true
	tx.store.balances[t.From] -= t.Amount
	tx.store.balances[t.To] += t.Amount
	return nil
}

func (tx *fakeTx) Rollback() {
	if !tx.ended {
		tx.ended = true
		<-tx.store.writer
	}
}
