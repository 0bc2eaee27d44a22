package brewhttp_test

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	"github.com/brew/brew"
	"github.com/brew/brew/brewhttp"
	"github.com/brew/brew/internal/testkit"
)

const grace = 10 * time.Second

// serve runs brewhttp.Serve on a child.
func (s *memorySite) serve(f *brew.Fiber, h http.Handler) *brew.Child[struct{}] {
	s.server.Handler = h
	return brew.Start(f, func(f *brew.Fiber) (struct{}, error) {
		return struct{}{}, brewhttp.Serve(f, s.server, s.listener, grace)
	})
}

func TestServeGivesRequestsTheGrace(t *testing.T) {
	inMemory(t, func(t *testing.T, f *brew.Fiber, s *memorySite) {
		var cleaned atomic.Int32
		serving := s.serve(f, brewhttp.Handle(func(f *brew.Fiber, w http.ResponseWriter, r *http.Request) error {
			f.Defer(func() {
				f.Sleep(time.Second)
				cleaned.Add(1)
			})
			return sleeping(f, w, r)
		}, wantNoLog(t)))
		quick, slow := s.later(f, "/3s"), s.later(f, "/1h")
		start := time.Now()
		serving.Cancel()
		testkit.Settle(f)
		_, err := s.listener.dial()
		testkit.Is(t, err, net.ErrClosed)

		testkit.CancelAndJoin(t, f, serving)
		testkit.Equal(t, time.Since(start), grace+time.Second)
		testkit.Equal(t, cleaned.Load(), 2)
		joined(t, f, quick).want(t, http.StatusOK, "slept")
		if a := joined(t, f, slow); a.err == nil {
			t.Errorf("a request that outlasted the grace was answered %d", a.status)
		}
	})
}

func TestServeDoesNotWaitOutTheGraceWhenIdle(t *testing.T) {
	inMemory(t, func(t *testing.T, f *brew.Fiber, s *memorySite) {
		bridge := brewhttp.New(1)
		start := time.Now()
		err := f.Timeout(time.Second, func() error {
			f.Go(func(f *brew.Fiber) error { return bridge.Serve(f, 1) }, brew.Daemon())
			s.serve(f, bridge.Handler(sleeping))
			return f.Shield(func() error {
				running, queued := s.later(f, "/2s"), s.later(f, "/1s")
				joined(t, f, running).want(t, http.StatusOK, "slept")
				joined(t, f, queued).want(t, http.StatusOK, "slept")
				return nil
			})
		})
		testkit.Is(t, err, context.DeadlineExceeded)
		testkit.Equal(t, time.Since(start) < grace/2, true)
	})
}

// Closing a connection tells neither of these handlers to stop.
func TestServeEndsHijackedAndUnreadRequests(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		s := newMemorySite(t, false)
		var ended atomic.Int32
		serving := s.serve(f, brewhttp.Handle(func(f *brew.Fiber, w http.ResponseWriter, r *http.Request) error {
			defer ended.Add(1)
			switch r.URL.Path {
			case "/hijack":
				conn, _, err := http.NewResponseController(w).Hijack()
				testkit.NoError(t, err)
				defer conn.Close()
			case "/interrupt":
				testkit.Is(t, f.Timeout(time.Second, func() error { return echoBody(f, w, r) }), context.DeadlineExceeded)
				testkit.NoError(t, flush(w))
			}
			return testkit.Forever(f)
		}, wantNoLog(t)))
		testkit.NoError(t, f.Blocking(func(context.Context) error { return nil })) // lets Serve begin
		for _, path := range []string{"/hijack", "/unread", "/interrupt"} {
			conn, err := s.listener.dial()
			testkit.NoError(t, err)
			go io.Copy(io.Discard, conn) //nolint:errcheck // ends when the server closes
			_, err = io.WriteString(conn, "POST "+path+" HTTP/1.1\r\nHost: x\r\nContent-Length: 9\r\n\r\n")
			testkit.NoError(t, err)
		}
		f.Sleep(time.Minute)
		testkit.Equal(t, ended.Load(), 0)
		start := time.Now()
		testkit.CancelAndJoin(t, f, serving)
		testkit.Equal(t, time.Since(start), grace)
		testkit.Equal(t, ended.Load(), 3)
	})
}

type failingListener struct{ *pipeListener }

func (failingListener) Accept() (net.Conn, error) { return nil, errSecret }

func TestServeEndsWithItsServer(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		testkit.Is(t, brewhttp.Serve(f, new(http.Server), failingListener{newPipeListener()}, grace), errSecret)

		s := newMemorySite(t, false)
		serving := s.serve(f, http.NotFoundHandler())
		testkit.Settle(f)
		testkit.NoError(t, f.Blocking(s.server.Shutdown))
		testkit.Joined(t, f, serving, struct{}{})

		testkit.Misuse(t, "nil server", func() { _ = brewhttp.Serve(f, nil, s.listener, grace) })
	})
}

func TestServeCanceledBeforeItBegins(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		s := newMemorySite(t, false)
		testkit.CancelAndJoin(t, f, s.serve(f, http.NotFoundHandler()))
		_, err := s.listener.dial()
		testkit.Is(t, err, net.ErrClosed)
	})
}

type key string

func sayValue(name key) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		value, _ := r.Context().Value(name).(string)
		_ = say(w, value)
	}
}

func TestServePassesOnValues(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		s := newMemorySite(t, false)
		testkit.NoError(t, f.WithContext(context.WithValue(t.Context(), key("from"), "the fiber"), func() error {
			serving := s.serve(f, sayValue("from"))
			s.do(f, "/", nil).want(t, http.StatusOK, "the fiber")
			testkit.CancelAndJoin(t, f, serving)
			return nil
		}))
	})
}

func TestOneServerOnTwoListeners(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		first, second := newMemorySite(t, false), newMemorySite(t, false)
		names := map[net.Listener]string{first.listener: "first", second.listener: "second"}
		server := &http.Server{Handler: sayValue("listener"), BaseContext: func(l net.Listener) context.Context {
			return context.WithValue(context.Background(), key("listener"), names[l])
		}}
		errDone := errors.New("done")
		testkit.Is(t, f.Scope(func() error {
			for l := range names {
				f.Go(func(f *brew.Fiber) error { return brewhttp.Serve(f, server, l, grace) }, brew.Thread())
			}
			first.do(f, "/", nil).want(t, http.StatusOK, "first")
			second.do(f, "/", nil).want(t, http.StatusOK, "second")
			return errDone
		}), errDone)
	})
}
