package brewhttp_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httptrace"
	"net/textproto"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/brew/brew"
	"github.com/brew/brew/brewhttp"
	"github.com/brew/brew/internal/testkit"
)

func TestHandlerMistakesAreLogged(t *testing.T) {
	s := newSite(t, "http1")
	s.handle("/status", func(_ *brew.Fiber, w http.ResponseWriter, _ *http.Request) error {
		w.WriteHeader(42)
		return nil
	})
	s.get("/status").wantFailure(t)
	s.log.Want(t, "invalid WriteHeader code 42")

	s.handle("/length", func(_ *brew.Fiber, w http.ResponseWriter, _ *http.Request) error {
		w.Header().Set("Content-Length", "1")
		return say(w, "more than one")
	})
	s.raw("GET /length HTTP/1.1\r\nHost: x\r\n\r\n")
	await(t, s.returned)
	await(t, s.returned)
	s.log.Want(t, "declared Content-Length")
}

func TestEarlyHints(t *testing.T) {
	eachProtocol(t, func(t *testing.T, s *site) {
		var hinted brew.Gate
		s.handle("/", func(f *brew.Fiber, w http.ResponseWriter, _ *http.Request) error {
			w.Header().Set("Link", "</style.css>")
			w.WriteHeader(http.StatusEarlyHints)
			hinted.Wait(f)
			return say(w, "page")
		})
		ctx := httptrace.WithClientTrace(t.Context(), &httptrace.ClientTrace{
			Got1xxResponse: func(_ int, header textproto.MIMEHeader) error {
				testkit.Equal(t, header.Get("Link"), "</style.css>")
				hinted.Open()
				return nil
			},
		})
		s.do(ctx, "/", nil).want(t, http.StatusOK, "page")
	})
}

func TestServerSentEvents(t *testing.T) {
	eachProtocol(t, func(t *testing.T, s *site) {
		news := brew.NewChan[int](1)
		s.handle("/", func(f *brew.Fiber, w http.ResponseWriter, _ *http.Request) error {
			err := flush(w)
			for err == nil {
				err = sayNow(w, fmt.Sprintf("data: %d\n", news.RecvEvent().Sync(f)))
			}
			return err
		})
		body := s.stream(nil)
		lines := bufio.NewScanner(body)
		for i := range 3 {
			news.TrySend(i)
			lines.Scan()
			testkit.Equal(t, lines.Text(), fmt.Sprint("data: ", i))
		}
		body.Close()
		await(t, s.returned)
	})
}

func sayLarge(_ *brew.Fiber, w http.ResponseWriter, _ *http.Request) error { return say(w, large()) }

func TestSlowReader(t *testing.T) {
	eachProtocol(t, func(t *testing.T, s *site) {
		s.handle("/", sayLarge)
		body := s.stream(nil)
		s.wantWorkerFree()
		testkit.Equal(t, len(s.returned), 0)
		text, err := io.ReadAll(body)
		answer{body: string(text), err: err}.want(t, 0, large())
	})
}

func TestSlowReaderLeaves(t *testing.T) {
	eachProtocol(t, func(t *testing.T, s *site) {
		s.handle("/", sayLarge)
		s.stream(nil).Close()
		await(t, s.returned) // and nothing is logged
	})
}

func TestSlowReaderDoesNotDelayShutdown(t *testing.T) {
	eachProtocol(t, func(t *testing.T, s *site) {
		s.handle("/", sayLarge)
		body := s.stream(nil)
		s.cancel()
		await(t, s.served)
		await(t, s.returned)
		if _, err := io.Copy(io.Discard, body); err == nil {
			t.Error("the client took a part for the whole response")
		}
	})
}

func TestWriteCanceledPartWay(t *testing.T) {
	eachProtocol(t, func(t *testing.T, s *site) {
		s.handle("/", func(f *brew.Fiber, w http.ResponseWriter, _ *http.Request) error {
			testkit.NoError(t, flush(w))
			testkit.Is(t, f.Timeout(20*time.Millisecond, func() error { return say(w, large()) }), context.DeadlineExceeded)
			if say(w, "more") == nil {
				t.Error("a write followed half of another")
			}
			return nil
		})
		body := s.stream(nil)
		await(t, s.returned)
		if _, err := io.Copy(io.Discard, body); err == nil {
			t.Error("the client took a part for the whole response")
		}
	})
}

// A gatedWriter flushes only once its gate is open.
type gatedWriter struct {
	*httptest.ResponseRecorder
	open <-chan time.Time
}

func (w gatedWriter) Flush() { <-w.open }

func TestCanceledFlushLosesNothing(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		bridge := brewhttp.New(1)
		f.Go(func(f *brew.Fiber) error { return bridge.Serve(f, 1) }, brew.Daemon())
		h := bridge.Handler(func(f *brew.Fiber, w http.ResponseWriter, _ *http.Request) error {
			testkit.Is(t, f.Timeout(time.Millisecond, func() error { return sayNow(w, "one ") }), context.DeadlineExceeded)
			return say(w, "two")
		})
		w := gatedWriter{httptest.NewRecorder(), time.After(10 * time.Millisecond)}
		testkit.NoError(t, record(f, h, w))
		testkit.Equal(t, w.Body.String(), "one two")
	})
}

func TestWriteDeadline(t *testing.T) {
	eachProtocol(t, func(t *testing.T, s *site) {
		s.handle("/", func(f *brew.Fiber, w http.ResponseWriter, _ *http.Request) error {
			testkit.NoError(t, flush(w))
			testkit.NoError(t, http.NewResponseController(w).SetWriteDeadline(time.Now().Add(20*time.Millisecond)))
			// A failed write also ends the request's context.
			err := f.Shield(func() error { return say(w, large()) })
			testkit.Is(t, err, os.ErrDeadlineExceeded)
			return err
		})
		s.stream(nil)
		await(t, s.returned)
	})
}

func TestControlsThatMiddlewareHidesAreNotSupported(t *testing.T) {
	s := newSite(t, "http1")
	s.mux.Handle("/", bare(s.bridge.Handler(func(_ *brew.Fiber, w http.ResponseWriter, _ *http.Request) error {
		control := http.NewResponseController(w)
		_, _, err := control.Hijack()
		for _, err := range []error{err, control.Flush(), control.EnableFullDuplex(), control.SetWriteDeadline(time.Time{})} {
			testkit.Is(t, err, http.ErrNotSupported)
		}
		return say(w, "still works")
	})))
	s.get("/").want(t, http.StatusOK, "still works")
}

func TestHijack(t *testing.T) {
	s := newSite(t, "http1")
	s.handle("/", func(f *brew.Fiber, w http.ResponseWriter, _ *http.Request) error {
		w.WriteHeader(http.StatusSwitchingProtocols)
		conn, _, err := http.NewResponseController(w).Hijack()
		if err != nil {
			return err
		}
		defer conn.Close()
		return f.Blocking(func(context.Context) error {
			_, err := io.WriteString(conn, "another protocol")
			return err
		})
	})
	text, err := io.ReadAll(s.raw("GET / HTTP/1.1\r\nHost: x\r\n\r\n"))
	testkit.NoError(t, err)
	head, rest, _ := strings.Cut(string(text), "\r\n\r\n")
	testkit.Equal(t, strings.HasPrefix(head, "HTTP/1.1 101"), true)
	testkit.Equal(t, rest, "another protocol")
}

// unhijackable refuses as many a middleware does, with an error of its own.
type unhijackable struct{ http.ResponseWriter }

func (unhijackable) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	return nil, nil, errors.New("not a Hijacker")
}

func TestHandlerAnswersAfterARefusedHijack(t *testing.T) {
	s := newSite(t, "http1")
	h := s.bridge.Handler(func(_ *brew.Fiber, w http.ResponseWriter, _ *http.Request) error {
		_, _, err := http.NewResponseController(w).Hijack()
		return say(w, err.Error())
	})
	s.mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) { h.ServeHTTP(unhijackable{w}, r) })
	s.get("/").want(t, http.StatusOK, "not a Hijacker")
}
