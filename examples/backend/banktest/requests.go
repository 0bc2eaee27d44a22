package banktest

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"
	"golang.org/x/time/rate"

	"github.com/brew/brew/examples/backend/bank"
)

func testTransfers(x *fixture) {
	x.start()
	x.open("mallory", "EUR", 0)
	x.open("yen", "JPY", 0)
	x.open("rich", "EUR", 50_000)
	x.want(http.StatusOK, "/transfers", transfer("t1", "ann", "bob", 30))

	x.want(http.StatusConflict, "/transfers", transfer("t1", "ann", "bob", 30))
	x.want(http.StatusConflict, "/accounts", `{"id":"ann","currency":"USD"}`)
	x.want(http.StatusNotFound, "/accounts/cid", "")
	x.want(http.StatusNotFound, "/transfers", transfer("t2", "ann", "cid", 1))
	for reason, body := range map[string]string{
		"not enough money": transfer("t2", "bob", "ann", 31), // ann is credited first
		"fraud":            transfer("t2", "ann", "mallory", 1),
		"JPY":              transfer("t2", "ann", "yen", 1),
		"limit is 10000":   transfer("t2", "rich", "ann", 10_001),
	} {
		if answer := x.want(http.StatusUnprocessableEntity, "/transfers", body); !strings.Contains(answer, reason) {
			x.Errorf("%s does not say %q", answer, reason)
		}
	}

	x.open("cid", "EUR", 0) // the cache has not kept its absence
	x.want(http.StatusOK, "/transfers", transfer("t2", "ann", "cid", 70))
	x.wantBalance("ann", 0)
	x.wantBalance("bob", 30)
	x.wantBalance("cid", 70)
}

func testMalformedInput(x *fixture) {
	x.start()
	good := transfer("t1", "ann", "bob", 1)
	for _, body := range []string{
		"", "null", "{}", "[]", "{", "id=t1", good + good, good + "}", good + strings.Repeat(" ", 2000),
		transfer("t1", "ann", "bob", 0), transfer("t1", "ann", "bob", -1), transfer("t1", "ann", "bob", 1<<62),
		transfer("t1", "ann", "ann", 1), transfer("", "ann", "bob", 1), transfer("t1", "ann", "../bob", 1),
		strings.Replace(good, ":1}", `:"1"}`, 1), strings.Replace(good, ":1}", ":1.5}", 1),
		strings.Replace(good, ":1}", ":1e30}", 1), strings.Replace(good, "amount", "amuont", 1),
		strings.Replace(good, "bob", `b\u0000b`, 1), strings.Replace(good, "bob", "b\xffb", 1),
	} {
		x.want(http.StatusBadRequest, "/transfers", body)
	}
	for _, body := range []string{`{"id":"cid"}`, `{"id":"cid","currency":"euro"}`, `{"id":"cid","currency":"EUR","balance":-1}`} {
		x.want(http.StatusBadRequest, "/accounts", body)
	}
	for _, timeout := range []string{"soon", "5", "-1s", "0s"} {
		x.want(http.StatusBadRequest, "/transfers", good, "X-Timeout", timeout)
	}
	x.want(http.StatusBadRequest, "/accounts/a%00n", "")
	x.wantBalance("ann", 100)
}

// Each upstream keeps one call waiting until it is cancelled.
func testHedging(x *fixture) {
	var canceled counter
	x.mood = func(ctx context.Context, upstream string) error {
		if ctx.Value(callNumber{}) == 1 {
			<-ctx.Done()
			canceled.add(upstream)
		}
		return ctx.Err()
	}
	x.start()
	x.want(http.StatusOK, "/transfers", transfer("t1", "ann", "bob", 1))
	x.eventually("both losers are cancelled", func() bool { return canceled.get("screen") == 1 && canceled.get("limits") == 1 })
	x.wantSpans(map[string]int{
		"request":            3,
		"request/cache":      2,
		"request/cache/load": 2,
		"request/screen":     2,
		"request/limits":     2,
		"request/move":       1,
	})
}

// wantSpans checks how many spans there are with each path of names. A span that
// has an error or an event has "!" after its path.
func (x *fixture) wantSpans(want map[string]int) {
	x.Helper()
	if got := x.spanCounts(); !maps.Equal(got, want) {
		x.Errorf("spans:\n got %v\nwant %v", got, want)
	}
}

func (x *fixture) spanCounts() map[string]int {
	x.awaitQuiet()
	paths := map[trace.SpanID]string{}
	counts := map[string]int{}
	for _, span := range x.spans.Started() { // parents come first
		path := span.Name()
		if span.Parent().IsValid() {
			path = paths[span.Parent().SpanID()] + "/" + path
		}
		paths[span.SpanContext().SpanID()] = path
		if len(span.Events()) > 0 || span.Status().Code == codes.Error {
			path += "!"
		}
		counts[path]++
	}
	return counts
}

// The screen fails every call of the first transfer, and four of the second.
func testRetries(x *fixture) {
	const perTransfer = 2 * bank.Attempts
	x.mood = func(ctx context.Context, upstream string) error {
		if upstream == "screen" && ctx.Value(callNumber{}).(int) <= perTransfer+4 {
			return errors.New("overloaded")
		}
		return nil
	}
	x.start()
	x.want(http.StatusBadGateway, "/transfers", transfer("t1", "ann", "bob", 1))
	if got := x.calls.get("screen"); got != perTransfer {
		x.Errorf("the screen was called %d times, want %d", got, perTransfer)
	}
	x.want(http.StatusOK, "/transfers", transfer("t1", "ann", "bob", 1))
	x.wantBalance("bob", 1)
	if counts := x.spanCounts(); counts["request/screen!"] != perTransfer+4 || counts["request!"] != 1 {
		x.Errorf("the failures are not on their spans: %v", counts)
	}
}

func testRateLimit(x *fixture) {
	x.adjust = func(env *bank.Env) { env.LimitsRate = rate.NewLimiter(rate.Every(time.Hour), 1) }
	x.start()
	x.want(http.StatusOK, "/transfers", transfer("t1", "ann", "bob", 1))
	x.want(http.StatusGatewayTimeout, "/transfers", transfer("t2", "ann", "bob", 1))
	if got := x.calls.get("limits"); got != 1 {
		x.Errorf("the limits service was called %d times, want 1", got)
	}
}

// The request that began the loads leaves while many others wait for them.
func testSingleFlight(x *fixture) {
	const waiters = 20
	var reads counter
	release := make(chan struct{})
	x.beforeRead = func(ctx context.Context) {
		reads.add("all")
		select {
		case <-release:
		case <-ctx.Done():
		}
	}
	x.start()
	var clients sync.WaitGroup
	first, leave := context.WithCancel(x.Context())
	clients.Go(func() { x.send(first, "/transfers", transfer("first", "ann", "bob", 50)) })
	x.eventually("both loads have begun", func() bool { return reads.get("all") == 2 })
	for i := range waiters {
		clients.Go(func() { x.want(http.StatusOK, "/transfers", transfer(fmt.Sprint("t", i), "ann", "bob", 1)) })
	}
	x.eventually("all have fanned out", func() bool { return x.calls.get("screen") > waiters && x.calls.get("limits") > waiters })
	if got := reads.get("all"); got != 2 {
		x.Errorf("%d loads are under way, want one for each account", got)
	}
	leave()
	x.eventually("the first request has ended", func() bool { return x.ended("request") == 3 })
	close(release)
	clients.Wait()

	before := reads.get("all")
	x.want(http.StatusOK, "/transfers", transfer("cached", "ann", "bob", 1))
	if reads.get("all") != before {
		x.Error("the cache was not used")
	}
	x.wantBalance("bob", waiters+1)
}

// ended counts the spans of a name that have ended.
func (x *fixture) ended(name string) (n int) {
	for _, span := range x.spans.Ended() {
		if span.Name() == name {
			n++
		}
	}
	return n
}

// The money has been moved, but not committed, when each of these goes wrong.
func testRollback(x *fixture) {
	mishaps := make(chan func(context.Context) error, 1)
	x.afterMove = func(ctx context.Context) error { return (<-mishaps)(ctx) }
	x.wantsErrors = true
	x.start()
	body := transfer("t1", "ann", "bob", 10)

	ctx, leave := context.WithCancel(x.Context())
	mishaps <- func(ctx context.Context) error {
		leave()
		<-ctx.Done()
		return errors.New("the driver's own words for a cancel")
	}
	x.send(ctx, "/transfers", body)
	x.awaitQuiet()
	if records := x.log.records(x.T)[2:]; len(records) != 1 || records[0].Level != "INFO" || records[0].Status != 499 {
		x.Errorf("a client that left was logged as %+v", records)
	}

	mishaps <- func(context.Context) error { return errors.New("the secret disk is full") }
	if answer := x.want(http.StatusInternalServerError, "/transfers", body); strings.Contains(answer, "secret") {
		x.Errorf("the client was told %s", answer)
	}

	mishaps <- func(context.Context) error { panic("a bug") }
	if status, _ := x.send(x.Context(), "/transfers", body); status == http.StatusOK {
		x.Error("a transfer that panicked was answered 200")
	}

	x.wantBalance("ann", 100)
	mishaps <- func(context.Context) error { return nil }
	x.want(http.StatusOK, "/transfers", body) // the id is still free
	x.wantBalance("bob", 10)
}

func testRequestIDs(x *fixture) {
	var logger func(context.Context, string, ...any)
	x.adjust = func(env *bank.Env) { logger = env.Logger.InfoContext }
	x.beforeRead = func(ctx context.Context) { logger(ctx, "read") } // as deep as a request goes
	x.start()
	x.want(http.StatusOK, "/transfers", transfer("t1", "ann", "bob", 1), "X-Request-Id", "mine")
	x.want(http.StatusBadRequest, "/transfers", "", "X-Request-Id", "not <mine>")

	messages := map[string][]string{}
	for _, r := range x.log.records(x.T) {
		messages[r.Request] = append(messages[r.Request], r.Msg)
	}
	if len(messages) != 4 || messages[""] != nil || messages["not <mine>"] != nil {
		x.Errorf("want a valid id for each of four requests, got %q", messages)
	}
	if want := []string{"read", "read", "answered"}; !slices.Equal(messages["mine"], want) {
		x.Errorf("got the records %q, want %q", messages["mine"], want)
	}
}
