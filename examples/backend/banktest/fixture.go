package banktest

import (
	"bytes"
	"context"
	"crypto/rand"
	"database/sql"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"github.com/brew/brew/examples/backend/bank"
)

// patience is how long a test waits for what must happen.
const patience = 30 * time.Second

func newSQLite(t *testing.T) string { return filepath.Join(t.TempDir(), "the bank #1.db") }

// newPostgres returns the URL of an empty schema.
func newPostgres(t *testing.T) string {
	server := os.Getenv("BREW_TEST_POSTGRES")
	if server == "" {
		t.Skip("set BREW_TEST_POSTGRES to the URL of a database, as .ci/run does")
	}
	db, err := sql.Open("pgx", server)
	check(t, err)
	schema := "test_" + strings.ToLower(rand.Text())
	_, err = db.Exec("CREATE SCHEMA " + schema)
	check(t, err)
	t.Cleanup(func() {
		defer db.Close()
		_, err := db.Exec("DROP SCHEMA " + schema + " CASCADE")
		check(t, err)
	})
	address, err := url.Parse(server)
	check(t, err)
	query := address.Query()
	query.Set("search_path", schema)
	address.RawQuery = query.Encode()
	return address.String()
}

// A fixture is one service under test. Set its hooks, and then call start.
type fixture struct {
	*testing.T
	serve  bank.ServeFunc
	source string // of the database

	mood        bank.Mood
	beforeRead  func(ctx context.Context)
	afterMove   func(ctx context.Context) error
	adjust      func(*bank.Env)
	wantsErrors bool // whether the service may log an error

	url    string
	client *http.Client
	db     bank.SQL
	spans  *tracetest.SpanRecorder
	log    logBuffer
	calls  counter // of the upstreams, by name
}

// start runs the service, with the accounts ann and bob, until the test ends.
// It then checks that nothing has leaked, and that no error was logged.
func (x *fixture) start() {
	var err error
	x.db, err = bank.OpenSQL(x.Context(), x.source)
	check(x.T, err)
	x.Cleanup(func() { check(x.T, x.db.Close()) })
	standIns := x.startStandIns()
	upstreams, disconnect, err := bank.Connect(standIns.ScreenURL, standIns.LimitsAddr, 1_000_000)
	check(x.T, err)
	x.Cleanup(disconnect)
	x.spans = tracetest.NewSpanRecorder()
	env := &bank.Env{
		Upstreams: upstreams,
		Store:     hookedStore{x.db, x},
		Tracer:    sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(x.spans)).Tracer("test"),
		Logger:    bank.NewLogger(slog.NewJSONHandler(&x.log, nil)),
	}
	if x.adjust != nil {
		x.adjust(env)
	}

	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(x.T, err)
	served := make(chan error, 1)
	go func() { served <- x.serve(x.Context(), listener, env) }()
	x.Cleanup(func() {
		check(x.T, <-served)
		x.awaitQuiet()
		for _, r := range x.log.records(x.T) {
			if r.Level == "ERROR" && !x.wantsErrors {
				x.Errorf("an error was logged: %+v", r)
			}
		}
	})
	x.connect("http://" + listener.Addr().String())
}

func (x *fixture) startStandIns() *bank.StandIns {
	standIns, err := bank.StartStandIns(func(ctx context.Context, upstream string) error {
		call := x.calls.add(upstream)
		if x.mood == nil {
			return nil
		}
		return x.mood(context.WithValue(ctx, callNumber{}, call), upstream)
	})
	check(x.T, err)
	x.Cleanup(standIns.Close)
	return standIns
}

// callNumber is the key by which a mood learns which call of its upstream it has,
// counting from 1.
type callNumber struct{}

// connect makes a client for the service at address, and opens two accounts there.
func (x *fixture) connect(address string) {
	x.url = address
	// A spare connection that has sent nothing would hold up a shutdown for seconds.
	x.client = &http.Client{Transport: &http.Transport{DisableKeepAlives: true}, Timeout: patience}
	x.open("ann", "EUR", 100)
	x.open("bob", "EUR", 0)
}

// awaitQuiet waits until every span has ended and every connection is in the pool.
func (x *fixture) awaitQuiet() {
	x.eventually("every span has ended", func() bool { return len(x.spans.Ended()) == len(x.spans.Started()) })
	x.eventually("every connection is back in the pool", func() bool { return x.db.Stats().InUse == 0 })
}

func (x *fixture) eventually(what string, holds func() bool) {
	x.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			x.Fatalf("gave up waiting until %s", what)
		}
	}
}

// send makes a request, with the method that its path takes. The headers are pairs of
// a name and a value. The status is 0 if there was no answer.
func (x *fixture) send(ctx context.Context, path, body string, headers ...string) (status int, answer string) {
	method := http.MethodPost
	if path != "/accounts" && path != "/transfers" {
		method = http.MethodGet
	}
	r, err := http.NewRequestWithContext(ctx, method, x.url+path, strings.NewReader(body))
	if err != nil {
		return 0, err.Error()
	}
	for i := 0; i < len(headers); i += 2 {
		r.Header.Set(headers[i], headers[i+1])
	}
	response, err := x.client.Do(r)
	if err != nil {
		return 0, err.Error()
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err != nil {
		return 0, err.Error()
	}
	return response.StatusCode, string(text)
}

// want makes a request, checks its status, and returns the answer.
func (x *fixture) want(status int, path, body string, headers ...string) string {
	x.Helper()
	got, answer := x.send(x.Context(), path, body, headers...)
	if got != status {
		x.Errorf("%s %.80s: got %d %s, want %d", path, body, got, answer, status)
	}
	return answer
}

func (x *fixture) open(id, currency string, balance int64) {
	x.Helper()
	x.want(http.StatusOK, "/accounts", fmt.Sprintf(`{"id":%q,"currency":%q,"balance":%d}`, id, currency, balance))
}

func (x *fixture) wantBalance(id string, want int64) {
	x.Helper()
	var a bank.Account
	check(x.T, json.Unmarshal([]byte(x.want(http.StatusOK, "/accounts/"+id, "")), &a))
	if a.Balance != want {
		x.Errorf("%s has %d, want %d", id, a.Balance, want)
	}
}

func transfer(id, from, to string, amount int64) string {
	return fmt.Sprintf(`{"id":%q,"from":%q,"to":%q,"amount":%d}`, id, from, to, amount)
}

// hookedStore lets a test interfere with the real store.
type hookedStore struct {
	bank.Store
	x *fixture
}

func (s hookedStore) Account(ctx context.Context, id string) (bank.Account, error) {
	if s.x.beforeRead != nil {
		s.x.beforeRead(ctx)
	}
	return s.Store.Account(ctx, id)
}

func (s hookedStore) Begin(ctx context.Context) (bank.Tx, error) {
	tx, err := s.Store.Begin(ctx)
	return hookedTx{tx, s.x}, err
}

type hookedTx struct {
	bank.Tx
	x *fixture
}

func (tx hookedTx) Move(ctx context.Context, t bank.Transfer) error {
	if err := tx.Tx.Move(ctx, t); err != nil || tx.x.afterMove == nil {
		return err
	}
	return tx.x.afterMove(ctx)
}

type logBuffer struct {
	mu   sync.Mutex
	text bytes.Buffer
}

type record struct {
	Level, Msg, Request, Err string
	Status                   int
}

func (l *logBuffer) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(p)
}

func (l *logBuffer) records(t *testing.T) (records []record) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for line := range bytes.Lines(l.text.Bytes()) {
		var r record
		check(t, json.Unmarshal(line, &r))
		records = append(records, r)
	}
	return records
}

type counter struct {
	mu     sync.Mutex
	counts map[string]int
}

func (c *counter) add(name string) int {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.counts == nil {
		c.counts = map[string]int{}
	}
	c.counts[name]++
	return c.counts[name]
}

func (c *counter) get(name string) int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.counts[name]
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
