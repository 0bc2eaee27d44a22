package brewhttp_test

// The differential test runs each scenario under plain net/http and in each of
// brewhttp's ways. The client and the handler must see the same things in all.
//
// The only exceptions are the differences that docs/http.md lists. The generator
// keeps clear of those, and says where. Other tests pin them down.

import (
	"context"
	"flag"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/brew/brew"
	"github.com/brew/brew/brewhttp"
	"github.com/brew/brew/internal/testkit"
)

var (
	firstSeed = flag.Uint64("seed", 1, "the seed of the first generated scenario")
	generated = flag.Uint64("scenarios", 200, "how many scenarios to generate")
)

// A scenario is one request to one handler.
type scenario struct {
	request    rawRequest
	middleware string // a key of middlewares
	script     []action
	http1Only  bool
}

func (s scenario) String() string {
	var names []string
	for _, a := range s.script {
		names = append(names, a.name)
	}
	return fmt.Sprintf("%+v through %q to: %s", s.request, s.middleware, strings.Join(names, ", "))
}

// A way turns an ordinary handler into one that runs on a fiber.
type way func(t *testing.T, h http.HandlerFunc) http.Handler

var ways = map[string]way{
	"Handle": func(t *testing.T, h http.HandlerFunc) http.Handler {
		return brewhttp.Handle(onFiber(h), wantNoLog(t))
	},
	"Bridge":   func(t *testing.T, h http.HandlerFunc) http.Handler { return bridged(t, onFiber(h), wantNoLog(t)) },
	"Blocking": func(t *testing.T, h http.HandlerFunc) http.Handler { return bridged(t, inBlocking(h), wantNoLog(t)) },
}

func plainly(_ *testing.T, h http.HandlerFunc) http.Handler { return h }

func onFiber(h http.HandlerFunc) brewhttp.HandlerFunc {
	return func(_ *brew.Fiber, w http.ResponseWriter, r *http.Request) error {
		h(w, r)
		return nil
	}
}

func inBlocking(h http.HandlerFunc) brewhttp.HandlerFunc {
	return func(f *brew.Fiber, w http.ResponseWriter, r *http.Request) error {
		return f.Blocking(func(context.Context) error { return onFiber(h)(nil, w, r) })
	}
}

func wantNoLog(t *testing.T) brew.RunOption {
	var records testkit.Log
	t.Cleanup(func() { records.Want(t) })
	return records.Option()
}

// bridged serves handle through a bridge until the test ends.
func bridged(t *testing.T, handle brewhttp.HandlerFunc, option brew.RunOption) http.Handler {
	bridge := brewhttp.New(1)
	served := make(chan error)
	go func() {
		served <- brew.Run(context.Background(), func(f *brew.Fiber) error { return bridge.Serve(f, 1) }, option)
	}()
	t.Cleanup(func() {
		bridge.Close()
		testkit.NoError(t, <-served)
	})
	return bridge.Handler(handle)
}

// An observation is what the two sides saw.
type observation struct {
	client  string
	handler string // empty if it was still waiting for the client
}

// observe plays the scenario on virtual time.
func (s scenario) observe(t *testing.T, serve way, overHTTP2 bool) (seen observation) {
	synctest.Test(t, func(t *testing.T) {
		notes := make(chan string, 1)
		mux := http.NewServeMux()
		mux.HandleFunc("/next", func(w http.ResponseWriter, _ *http.Request) { _ = say(w, "next") })
		mux.Handle("/", middlewares[s.middleware](serve(t, func(w http.ResponseWriter, r *http.Request) {
			play := &play{w: w, r: r}
			defer func() { notes <- "notes:" + play.notes.String() }()
			for _, a := range s.script {
				if !play.stopped {
					a.do(play)
				}
			}
		})))
		server := &http.Server{Handler: mux, ErrorLog: log.New(io.Discard, "", 0), Protocols: new(http.Protocols)}
		server.Protocols.SetHTTP1(true)
		server.Protocols.SetUnencryptedHTTP2(true)
		listener := newPipeListener()
		go server.Serve(listener) //nolint:errcheck // ends when it is closed
		conn, err := listener.dial()
		testkit.NoError(t, err)
		testkit.NoError(t, conn.SetReadDeadline(time.Now().Add(time.Minute)))
		if overHTTP2 {
			seen.client = s.request.overHTTP2(conn)
		} else {
			seen.client = s.request.overHTTP1(conn)
		}
		synctest.Wait()
		if len(notes) > 0 {
			seen.handler = <-notes
		}
		_ = conn.Close()
		time.Sleep(time.Minute) // a handler that outlives its client fails the test
		testkit.NoError(t, server.Close())
	})
	return seen
}

func (s scenario) check(t *testing.T) {
	for _, overHTTP2 := range []bool{false, true} {
		if overHTTP2 && s.http1Only {
			continue
		}
		want := s.observe(t, plainly, overHTTP2)
		// A held write does not wait. And the header of an HTTP/2 answer to HEAD
		// ends the stream, and so the request's context.
		ignoreHandler := want.handler == "" || overHTTP2 && s.request.method == http.MethodHead
		for name, serve := range ways {
			got := s.observe(t, serve, overHTTP2)
			if got.client != want.client || got.handler != want.handler && !ignoreHandler {
				t.Errorf("%s, HTTP/2 %t: %v\n--- got\n%s\n%s\n--- net/http gives\n%s\n%s",
					name, overHTTP2, s, got.client, got.handler, want.client, want.handler)
				return
			}
		}
	}
}

func TestSameAsNetHTTP(t *testing.T) {
	for name, s := range listedScenarios {
		t.Run(name, s.check)
	}
	for seed := *firstSeed; seed < *firstSeed+*generated; seed++ {
		t.Run(fmt.Sprint("seed ", seed), generate(rand.New(rand.NewPCG(seed, 0))).check)
	}
}

func pick[T any](random *rand.Rand, from ...T) T { return from[random.IntN(len(from))] }

// sizes lie on both sides of the buffers and the limits of net/http and of brewhttp.
var sizes = []int{0, 1, 5, 100, 512, 2048, 2049, 4096, 4097, 32<<10 - 1, 32 << 10, 32<<10 + 1, 70_000, 300_000}

func generate(random *rand.Rand) scenario {
	s := scenario{middleware: pick(random, "", "", "", "headers", "limit", "unwrap", "bare", "timeout")}
	s.request = rawRequest{
		method: pick(random, "GET", "HEAD", "POST", "POST", "POST", "POST"),
		header: pick(random, "", "", "", "Connection: close", "Expect: 100-continue", "Trailer: Sum"),
	}
	if s.request.method == http.MethodPost {
		s.request.size = pick(random, sizes[1:]...)
		s.request.chunked = random.IntN(3) == 0
		s.request.trailer = s.request.chunked && random.IntN(2) == 0
		s.request.ending = pick(random, whole, whole, whole, stalls)
	}
	if !s.request.chunked && random.IntN(10) == 0 {
		s.request.version = "1.0"
	}
	canFlush := s.middleware != "bare" && s.middleware != "timeout"
	held := false // a status or a part of the response is being held back
	unread := s.request.size
	for range random.IntN(8) {
		a := generateAction(random, s)
		switch {
		case a.reads > 0 && unread <= 0:
			continue // a body that has ended keeps giving io.EOF
		case a.reads > 0 && held: // the body can still be read while the response is held back
			if !canFlush {
				continue
			}
			s.script = append(s.script, flushing)
			held = false
		}
		held = held || a.writes
		unread -= a.reads
		s.script = append(s.script, a)
	}
	return s
}

func generateAction(random *rand.Rand, s scenario) action {
	size := pick(random, sizes...)
	choices := []action{
		writing(size), writing(size), writing(pick(random, sizes[:5]...)), flushing, flushing,
		status(pick(random, 100, 103, 200, 201, 404, 500)),
		setting("Content-Length", fmt.Sprint(size)),
		pick(random, setting("Connection", "close"), setting("Content-Type", "a/b"), deleting("Outer"), setting("Content-Length", "x")),
		pick(random, setting("Trailer", "Sum"), setting("Sum", "42"), setting(http.TrailerPrefix+"Late", "43")),
		reading(size), readingAll, readingAll, readingAtMost(size+10, pick(random, 400, 413)),
		fullDuplex,
	}
	if s.middleware != "timeout" {
		// These statuses refuse a body even where a middleware would accept it.
		choices = append(choices, status(pick(random, 204, 304)))
	}
	if s.request.ending == whole {
		// Closing the body does not wait for the rest of it.
		choices = append(choices, closingBody)
	}
	return pick(random, choices...)
}
