package brewhttp_test

import (
	"context"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/brew/brew"
	"github.com/brew/brew/brewhttp"
	"github.com/brew/brew/internal/testkit"
)

// patience only bounds how long a broken test hangs.
const patience = 20 * time.Second

// A site is a real server on loopback, with a bridge and its worker. GET /ping
// shows that the worker is free.
type site struct {
	*httptest.Server
	t      *testing.T
	bridge *brewhttp.Bridge
	mux    *http.ServeMux
	log    testkit.Log

	cancel   context.CancelFunc
	served   chan struct{}
	serveErr error
	returned chan struct{} // gets an item as each ServeHTTP returns
}

const (
	siteCapacity = 2
	siteLimit    = 2
)

// eachProtocol runs test against a new site for each protocol.
func eachProtocol(t *testing.T, test func(t *testing.T, s *site)) {
	t.Parallel() // net/http and crypto/tls linger over the connections that they give up
	for _, protocol := range []string{"http1", "tls", "http2"} {
		t.Run(protocol, func(t *testing.T) { test(t, newSite(t, protocol)) })
	}
}

func newSite(t *testing.T, protocol string) *site {
	s := &site{
		t:        t,
		bridge:   brewhttp.New(siteCapacity),
		mux:      http.NewServeMux(),
		served:   make(chan struct{}),
		returned: make(chan struct{}, 1000),
	}
	s.handle("/ping", func(_ *brew.Fiber, w http.ResponseWriter, r *http.Request) error {
		_, err := io.WriteString(w, r.Proto)
		return err
	})
	s.Server = httptest.NewUnstartedServer(http.HandlerFunc(s.watch))
	s.Config.ErrorLog = log.New(io.Discard, "", 0)
	s.EnableHTTP2 = protocol == "http2"
	if protocol == "http1" {
		s.Start()
	} else {
		s.StartTLS()
	}
	s.Client().Timeout = patience

	ctx, cancel := context.WithCancel(context.Background())
	s.cancel = cancel
	go func() {
		defer close(s.served)
		s.serveErr = brew.Run(ctx, func(f *brew.Fiber) error { return s.bridge.Serve(f, siteLimit) }, s.log.Option())
	}()
	t.Cleanup(func() {
		cancel()
		await(t, s.served)
		s.Close()
		s.log.Want(t)
	})
	return s
}

// watch is a middleware that fails the test if its writer is used too late.
func (s *site) watch(w http.ResponseWriter, r *http.Request) {
	watched := &watchedWriter{ResponseWriter: w, t: s.t}
	defer func() {
		watched.over.Store(true)
		if r.URL.Path != "/ping" {
			s.returned <- struct{}{}
		}
	}()
	s.mux.ServeHTTP(watched, r)
}

type watchedWriter struct {
	http.ResponseWriter
	t    *testing.T
	over atomic.Bool
}

func (w *watchedWriter) check() {
	if w.over.Load() {
		w.t.Error("the writer was used after ServeHTTP had returned")
	}
}

func (w *watchedWriter) Write(p []byte) (int, error) {
	defer w.check()
	return w.ResponseWriter.Write(p)
}

func (w *watchedWriter) Header() http.Header { return w.Unwrap().Header() }

func (w *watchedWriter) Unwrap() http.ResponseWriter {
	w.check()
	return w.ResponseWriter
}

func (s *site) handle(pattern string, handle brewhttp.HandlerFunc) {
	s.mux.Handle(pattern, s.bridge.Handler(handle))
}

// An answer is a whole response.
type answer struct {
	status          int
	header, trailer http.Header
	body            string
	err             error
}

func (s *site) open(ctx context.Context, path string, body io.Reader) (*http.Response, error) {
	method := http.MethodGet
	if body != nil {
		method = http.MethodPost
	}
	request, err := http.NewRequestWithContext(ctx, method, s.URL+path, body)
	if err != nil {
		return nil, err
	}
	return s.Client().Do(request)
}

func (s *site) do(ctx context.Context, path string, body io.Reader) answer {
	return answerOf(s.open(ctx, path, body))
}

func answerOf(response *http.Response, err error) answer {
	if err != nil {
		return answer{err: err}
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	return answer{response.StatusCode, response.Header, response.Trailer, string(text), err}
}

func (s *site) get(path string) answer { return s.do(s.t.Context(), path, nil) }

// later makes a request in the background.
func (s *site) later(ctx context.Context, path string, body io.Reader) <-chan answer {
	done := make(chan answer, 1)
	go func() { done <- s.do(ctx, path, body) }()
	return done
}

// stream starts a response from /, and returns its body unread.
func (s *site) stream(body io.Reader) io.ReadCloser {
	s.t.Helper()
	response, err := s.open(s.t.Context(), "/", body)
	if err != nil {
		s.t.Fatal(err)
	}
	s.t.Cleanup(func() { response.Body.Close() })
	return response.Body
}

// raw sends text on a new plain connection.
func (s *site) raw(text string) net.Conn {
	s.t.Helper()
	conn, err := net.Dial("tcp", s.Listener.Addr().String())
	if err != nil {
		s.t.Fatal(err)
	}
	s.t.Cleanup(func() { conn.Close() })
	_, err = io.WriteString(conn, text)
	testkit.NoError(s.t, errors.Join(err, conn.SetDeadline(time.Now().Add(patience))))
	return conn
}

func (s *site) wantWorkerFree() {
	s.t.Helper()
	proto := "HTTP/1.1"
	if s.EnableHTTP2 {
		proto = "HTTP/2.0"
	}
	s.get("/ping").want(s.t, http.StatusOK, proto)
}

// occupy has every handler wait at the returned gate, and returns their answers.
func (s *site) occupy() (*brew.Gate, []<-chan answer) {
	gate, entered := new(brew.Gate), make(chan struct{}, 100)
	s.handle("/wait", func(f *brew.Fiber, w http.ResponseWriter, _ *http.Request) error {
		entered <- struct{}{}
		gate.Wait(f)
		_, err := io.WriteString(w, "waited")
		return err
	})
	var answers []<-chan answer
	for range siteLimit {
		answers = append(answers, s.later(s.t.Context(), "/wait", nil))
		await(s.t, entered)
	}
	return gate, answers
}

func (s *site) awaitQueued(n int) {
	s.t.Helper()
	for deadline := time.Now().Add(patience); s.bridge.Stats().Len != n; time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			s.t.Fatalf("%d requests are queued, want %d", s.bridge.Stats().Len, n)
		}
	}
}

func (a answer) want(t *testing.T, status int, body string) {
	t.Helper()
	if a.err != nil || a.status != status || a.body != body {
		t.Errorf("got %d %.80q (%d bytes), %v; want %d %.80q", a.status, a.body, len(a.body), a.err, status, body)
	}
}

func (a answer) wantUnavailable(t *testing.T) {
	t.Helper()
	a.want(t, http.StatusServiceUnavailable, "Service Unavailable\n")
	testkit.Equal(t, a.header.Get("Retry-After"), "1")
}

func (a answer) wantFailure(t *testing.T) {
	t.Helper()
	a.want(t, http.StatusInternalServerError, "Internal Server Error\n")
}

func await[T any](t *testing.T, ch <-chan T) T {
	t.Helper()
	select {
	case v := <-ch:
		return v
	case <-time.After(patience):
		t.Fatal("gave up waiting")
		panic("unreachable")
	}
}

// large is more than every buffer between a handler and its client.
var large = sync.OnceValue(func() string { return strings.Repeat("0123456789abcde\n", 2<<20) })

func flush(w http.ResponseWriter) error { return http.NewResponseController(w).Flush() }

func say(w http.ResponseWriter, text string) error {
	_, err := io.WriteString(w, text)
	return err
}

func sayNow(w http.ResponseWriter, text string) error { return errors.Join(say(w, text), flush(w)) }
