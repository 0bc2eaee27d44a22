package brewhttp_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/brew/brew"
	"github.com/brew/brew/brewhttp"
	"github.com/brew/brew/internal/testkit"
)

var errSecret = errors.New("the password is swordfish")

func TestHandlersShareStateWithoutLocks(t *testing.T) {
	eachProtocol(t, func(t *testing.T, s *site) {
		counts := map[string]int{}
		s.handle("GET /count/{name}", func(f *brew.Fiber, w http.ResponseWriter, r *http.Request) error {
			f.Yield()
			counts[r.PathValue("name")]++
			return say(w, fmt.Sprint(counts[r.PathValue("name")]))
		})
		var wg sync.WaitGroup
		for range siteCapacity {
			wg.Go(func() {
				for range 50 {
					testkit.Equal(t, s.get("/count/a").status, http.StatusOK)
				}
			})
		}
		wg.Wait()
		s.get("/count/a").want(t, http.StatusOK, "101")
		s.wantWorkerFree()
	})
}

func TestFullQueueIsRefused(t *testing.T) {
	eachProtocol(t, func(t *testing.T, s *site) {
		gate, answers := s.occupy()
		for range siteCapacity {
			answers = append(answers, s.later(t.Context(), "/wait", nil))
		}
		s.awaitQueued(siteCapacity)
		s.get("/wait").wantUnavailable(t)
		s.do(t.Context(), "/wait", strings.NewReader("a body")).wantUnavailable(t)
		testkit.Equal(t, s.bridge.Stats().Dropped, 2)
		gate.Open()
		for _, a := range answers {
			await(t, a).want(t, http.StatusOK, "waited")
		}
	})
}

func TestCloseDrains(t *testing.T) {
	eachProtocol(t, func(t *testing.T, s *site) {
		gate, answers := s.occupy()
		answers = append(answers, s.later(t.Context(), "/wait", nil))
		s.awaitQueued(1)
		s.bridge.Close()
		s.get("/wait").wantUnavailable(t)
		gate.Open()
		for _, a := range answers {
			await(t, a).want(t, http.StatusOK, "waited")
		}
		await(t, s.served)
		testkit.NoError(t, s.serveErr)
	})
}

func TestAbortRefusesTheQueue(t *testing.T) {
	s := newSite(t, "http1")
	gate, running := s.occupy()
	queued := s.later(t.Context(), "/wait", nil)
	s.awaitQueued(1)
	s.bridge.Abort()
	await(t, queued).wantUnavailable(t)
	gate.Open()
	for _, a := range running {
		await(t, a).want(t, http.StatusOK, "waited")
	}
	await(t, s.served)
	testkit.Is(t, s.serveErr, brew.ErrClosed)
}

func TestCancelingServeAnswersEveryone(t *testing.T) {
	eachProtocol(t, func(t *testing.T, s *site) {
		_, answers := s.occupy()
		answers = append(answers, s.later(t.Context(), "/wait", nil))
		s.awaitQueued(1)
		s.cancel()
		for _, a := range answers {
			await(t, a).wantUnavailable(t)
		}
		await(t, s.served)
		testkit.Is(t, s.serveErr, brew.ErrCanceled)
		s.get("/ping").wantUnavailable(t)
	})
}

func TestRequestContextEndsWithTheFiber(t *testing.T) {
	s := newSite(t, "http1")
	entered := make(chan any, 1)
	s.handle("/", func(f *brew.Fiber, _ http.ResponseWriter, r *http.Request) error {
		return f.Blocking(func(context.Context) error {
			entered <- r.Context().Value(http.ServerContextKey)
			<-r.Context().Done()
			return r.Context().Err()
		})
	})
	a := s.later(t.Context(), "/", nil)
	testkit.Equal(t, await(t, entered), any(s.Config))
	s.cancel()
	await(t, a).wantUnavailable(t)
}

func TestFailureIsLoggedAndHidden(t *testing.T) {
	failures := map[string]func(*brew.Fiber) error{
		"error": func(*brew.Fiber) error { return errSecret },
		"panic": func(*brew.Fiber) error { panic(errSecret) },
		"child": func(f *brew.Fiber) error {
			f.Brew(func(*brew.Fiber) error { panic(errSecret) })
			return nil
		},
	}
	eachProtocol(t, func(t *testing.T, s *site) {
		s.handle("/{how}", func(f *brew.Fiber, w http.ResponseWriter, r *http.Request) error {
			w.Header().Set("Set-Cookie", "half=done")
			w.WriteHeader(http.StatusCreated)
			testkit.NoError(t, say(w, "so far so good"))
			return failures[r.PathValue("how")](f)
		})
		for how := range failures {
			a := s.get("/" + how)
			a.wantFailure(t)
			testkit.Equal(t, a.header.Get("Set-Cookie"), "")
			records := strings.Join(s.log.Take(), "\n")
			testkit.Equal(t, strings.Count(records, "brewhttp: handler failed"), 1)
			testkit.Equal(t, strings.Contains(records, "swordfish") && strings.Contains(records, "path=/"+how), true)
			testkit.Equal(t, strings.Contains(records, "bridge_test.go:"), how != "error")
		}
		s.wantWorkerFree()
	})
}

func TestFailureAfterSendingCutsTheResponseOff(t *testing.T) {
	eachProtocol(t, func(t *testing.T, s *site) {
		var seen brew.Gate
		s.handle("/", func(f *brew.Fiber, w http.ResponseWriter, _ *http.Request) error {
			testkit.NoError(t, sayNow(w, "half"))
			seen.Wait(f)
			return errSecret
		})
		body := s.stream(nil)
		seen.Open()
		if text, err := io.ReadAll(body); err == nil {
			t.Errorf("the client took %q for the whole response", text)
		}
		s.log.Want(t, "swordfish")
		s.wantWorkerFree()
	})
}

func TestErrAbortHandlerIsSilent(t *testing.T) {
	eachProtocol(t, func(t *testing.T, s *site) {
		h := s.bridge.Handler(func(*brew.Fiber, http.ResponseWriter, *http.Request) error { panic(http.ErrAbortHandler) })
		s.mux.Handle("/plain", h)
		s.mux.Handle("/bare", bare(h))
		for _, path := range []string{"/plain", "/bare"} {
			if a := s.get(path); a.err == nil {
				t.Errorf("%s was answered %d", path, a.status)
			}
		}
	})
}

func TestLeavingCancelsTheHandler(t *testing.T) {
	eachProtocol(t, func(t *testing.T, s *site) {
		entered, cleaned := make(chan struct{}, 1), make(chan error, 1)
		s.handle("/", func(f *brew.Fiber, w http.ResponseWriter, r *http.Request) error {
			testkit.NoError(t, echoBody(f, w, r))
			f.Defer(func() {
				f.Sleep(time.Millisecond)
				testkit.Equal(t, len(s.returned), 0)
				cleaned <- f.Cause()
			})
			entered <- struct{}{}
			return testkit.Forever(f)
		})
		for _, body := range []io.Reader{nil, strings.NewReader("a body")} {
			ctx, leave := context.WithCancel(t.Context())
			s.later(ctx, "/", body)
			await(t, entered)
			leave()
			testkit.Is(t, await(t, cleaned), context.Canceled)
			await(t, s.returned)
		}
	})
}

func TestFailureWhileUnwindingIsLogged(t *testing.T) {
	s := newSite(t, "http1")
	entered := make(chan struct{}, 1)
	s.handle("/", func(f *brew.Fiber, _ http.ResponseWriter, _ *http.Request) error {
		brew.Start(f, func(*brew.Fiber) (int, error) {
			entered <- struct{}{}
			return 0, errSecret
		})
		return testkit.Forever(f)
	})
	conn := s.raw("GET / HTTP/1.1\r\nHost: x\r\n\r\n")
	await(t, entered)
	conn.Close()
	await(t, s.returned)
	s.log.Want(t, "swordfish")
}

func TestQueuedRequestOfAClientThatLeftNeverRuns(t *testing.T) {
	eachProtocol(t, func(t *testing.T, s *site) {
		s.handle("/never", func(*brew.Fiber, http.ResponseWriter, *http.Request) error {
			t.Error("it ran")
			return nil
		})
		gate, answers := s.occupy()
		bodies := []io.Reader{nil}
		if s.EnableHTTP2 { // over HTTP/1, an unread body hides that the client has left
			bodies = append(bodies, strings.NewReader("never read"))
		}
		for _, body := range bodies {
			ctx, leave := context.WithCancel(t.Context())
			s.later(ctx, "/never", body)
			s.awaitQueued(1)
			leave()
			s.awaitQueued(0)
		}
		gate.Open()
		for _, a := range answers {
			await(t, a).want(t, http.StatusOK, "waited")
		}
		s.wantWorkerFree()
	})
}

// record has h answer one request into w, off the worker.
func record(f *brew.Fiber, h http.Handler, w http.ResponseWriter) error {
	return f.Blocking(func(context.Context) error {
		h.ServeHTTP(w, httptest.NewRequest(http.MethodGet, "/", nil))
		return nil
	})
}

func TestMiddlewareDeadlineCancelsTheHandler(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		bridge := brewhttp.New(1)
		f.Go(func(f *brew.Fiber) error { return bridge.Serve(f, 1) }, brew.Daemon())
		var ended brew.Gate
		h := bridge.Handler(func(f *brew.Fiber, _ http.ResponseWriter, _ *http.Request) error {
			defer ended.Open()
			return testkit.Forever(f)
		})
		w, start := httptest.NewRecorder(), time.Now()
		testkit.NoError(t, record(f, http.TimeoutHandler(h, time.Second, "too slow"), w))
		ended.Wait(f)
		testkit.Equal(t, w.Code, http.StatusServiceUnavailable)
		testkit.Equal(t, time.Since(start), time.Second)
	})
}

type panickyWriter struct{ *httptest.ResponseRecorder }

func (panickyWriter) Write([]byte) (int, error) { panic(errSecret) }

func TestMiddlewarePanicIsRaisedInServeHTTP(t *testing.T) {
	s := newSite(t, "http1")
	h := s.bridge.Handler(func(_ *brew.Fiber, w http.ResponseWriter, _ *http.Request) error { return sayNow(w, "hello") })
	_ = testkit.Panics(t, errSecret, func() {
		h.ServeHTTP(panickyWriter{httptest.NewRecorder()}, httptest.NewRequest(http.MethodGet, "/", nil))
	})
}

func TestServeOnSeveralWorkers(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		bridge := brewhttp.New(4)
		for range 2 {
			f.Go(func(f *brew.Fiber) error { return bridge.Serve(f, 1) }, brew.Thread())
		}
		h := bridge.Handler(func(f *brew.Fiber, w http.ResponseWriter, _ *http.Request) error {
			f.Sleep(time.Second)
			return say(w, "slept")
		})
		start := time.Now()
		bodies, err := brew.Map(f, 4, make([]int, 4), func(f *brew.Fiber, _ int) (string, error) {
			w := httptest.NewRecorder()
			err := record(f, h, w)
			return w.Body.String(), err
		})
		testkit.NoError(t, err)
		testkit.EqualSlices(t, bodies, []string{"slept", "slept", "slept", "slept"})
		testkit.Equal(t, time.Since(start), 2*time.Second)
		bridge.Close()
	})
}

func TestBridgeMisuse(t *testing.T) {
	testkit.Misuse(t, "capacity", func() { brewhttp.New(0) })
	testkit.Misuse(t, "nil function", func() { brewhttp.New(1).Handler(nil) })
	testkit.Misuse(t, "brewhttp.New", func() { new(brewhttp.Bridge).Close() })
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		testkit.Misuse(t, "limit", func() { _ = brewhttp.New(1).Serve(f, 0) })
		testkit.Misuse(t, "pass the writer", func() { _ = brewhttp.Delegate(f, httptest.NewRecorder(), nil, http.NotFoundHandler()) })
	})
}

func TestWriterBelongsToItsFiber(t *testing.T) {
	s := newSite(t, "http1")
	kept := make(chan http.ResponseWriter, 1)
	s.handle("/", func(f *brew.Fiber, w http.ResponseWriter, _ *http.Request) error {
		kept <- w
		f.Go(func(*brew.Fiber) error {
			testkit.Is(t, say(w, "from a child"), brew.ErrMisuse)
			return nil // the response still fails, since a part of it is missing
		})
		return nil
	})
	s.get("/").wantFailure(t)
	s.log.Want(t, "ResponseWriter.Write")
	testkit.Is(t, say(await(t, kept), "too late"), brew.ErrMisuse)
}

func BenchmarkSmallResponse(b *testing.B) {
	plain := func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/plain")
		_ = say(w, "hello")
	}
	bridge := brewhttp.New(64)
	defer bridge.Close()
	go brew.Run(context.Background(), func(f *brew.Fiber) error { return bridge.Serve(f, 64) }) //nolint:errcheck // nil after Close
	measure := func(h http.Handler) func(*testing.B) {
		return func(b *testing.B) {
			b.ReportAllocs()
			r := httptest.NewRequestWithContext(b.Context(), http.MethodGet, "/", nil)
			for b.Loop() {
				h.ServeHTTP(httptest.NewRecorder(), r)
			}
		}
	}
	b.Run("net/http", measure(http.HandlerFunc(plain)))
	b.Run("Bridge", measure(bridge.Handler(onFiber(plain))))
	b.Run("Handle", measure(brewhttp.Handle(onFiber(plain))))
}
