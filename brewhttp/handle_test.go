package brewhttp_test

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/brew/brew"
	"github.com/brew/brew/brewhttp"
	"github.com/brew/brew/internal/testkit"
)

// A mount makes an http.Handler whose runs have the given option.
type mount func(fn brewhttp.HandlerFunc, option brew.RunOption) http.Handler

// eachWayIn runs test on virtual time, for Handle and for a bridge.
func eachWayIn(t *testing.T, test func(t *testing.T, mount mount)) {
	t.Run("Handle", func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			test(t, func(fn brewhttp.HandlerFunc, option brew.RunOption) http.Handler { return brewhttp.Handle(fn, option) })
		})
	})
	t.Run("Bridge", func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			test(t, func(fn brewhttp.HandlerFunc, option brew.RunOption) http.Handler { return bridged(t, fn, option) })
		})
	})
}

// bodies are for the two kinds of context that a handler can get.
func bodies() []io.Reader { return []io.Reader{nil, strings.NewReader("a body")} }

func recordOne(ctx context.Context, h http.Handler, body io.Reader) answer {
	w := httptest.NewRecorder()
	h.ServeHTTP(w, httptest.NewRequestWithContext(ctx, http.MethodPost, "/", body))
	return answerOf(w.Result(), nil)
}

func TestHandleRunsRequestsInParallel(t *testing.T) {
	var both sync.WaitGroup
	both.Add(2)
	h := brewhttp.Handle(func(*brew.Fiber, http.ResponseWriter, *http.Request) error {
		both.Done()
		both.Wait() // this holds the worker
		return nil
	}, brew.WithStallWarning(0))
	answers := make(chan answer)
	for range 2 {
		go func() { answers <- recordOne(t.Context(), h, nil) }()
	}
	await(t, answers).want(t, http.StatusOK, "")
	await(t, answers).want(t, http.StatusOK, "")
	testkit.Misuse(t, "nil function", func() { brewhttp.Handle(nil) })
	testkit.Misuse(t, "option", func() { brewhttp.Handle(sleeping, nil) })
}

func TestRequestContextTellsOfAMiddlewaresDeadline(t *testing.T) {
	eachWayIn(t, func(t *testing.T, mount mount) {
		var end time.Time
		h := mount(func(f *brew.Fiber, _ http.ResponseWriter, r *http.Request) error {
			deadline, _ := r.Context().Deadline()
			testkit.Equal(t, deadline.Equal(end), true)
			defer func() { testkit.Is(t, r.Context().Err(), context.DeadlineExceeded) }()
			return testkit.Forever(f)
		}, wantNoLog(t))
		for _, body := range bodies() {
			end = time.Now().Add(time.Second)
			ctx, cancel := context.WithDeadline(t.Context(), end)
			recordOne(ctx, h, body).wantUnavailable(t)
			testkit.Equal(t, time.Now().Equal(end), true)
			cancel()
		}
	})
}

func TestRequestContextTellsOfTheDeadlineOfServe(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		bridge, end := brewhttp.New(1), time.Now().Add(time.Second)
		h := bridge.Handler(func(f *brew.Fiber, _ http.ResponseWriter, r *http.Request) error {
			deadline, _ := r.Context().Deadline()
			testkit.Equal(t, deadline.Equal(end), true)
			defer func() { testkit.Is(t, r.Context().Err(), context.DeadlineExceeded) }()
			return testkit.Forever(f)
		})
		w := httptest.NewRecorder()
		f.Go(func(f *brew.Fiber) error { return record(f, h, w) })
		testkit.Is(t, f.Timeout(time.Second, func() error { return bridge.Serve(f, 1) }), context.DeadlineExceeded)
		testkit.Settle(f)
		testkit.Equal(t, w.Code, http.StatusServiceUnavailable)
	})
}

// idHandler adds the request's id to each record.
type idHandler struct{ slog.Handler }

func (h idHandler) Handle(ctx context.Context, r slog.Record) error {
	r.Add("id", ctx.Value(key("id")))
	return h.Handler.Handle(ctx, r)
}

func TestLogRecordsCarryTheRequestsValues(t *testing.T) {
	eachWayIn(t, func(t *testing.T, mount mount) {
		var records testkit.Log
		h := mount(func(f *brew.Fiber, _ http.ResponseWriter, _ *http.Request) error {
			f.Brew(func(*brew.Fiber) error { return errors.New("of a child") })
			f.Yield()
			return errSecret
		}, brew.WithLogger(slog.New(idHandler{records.Logger().Handler()})))
		for _, body := range bodies() {
			recordOne(context.WithValue(t.Context(), key("id"), 7), h, body).wantFailure(t)
			records.Want(t, "id=7", "id=7")
		}
	})
}

func TestDoublePanicEndsOneRequest(t *testing.T) {
	eachWayIn(t, func(t *testing.T, mount mount) {
		var records testkit.Log
		h := mount(func(f *brew.Fiber, _ http.ResponseWriter, _ *http.Request) error {
			f.Defer(func() { panic("the second") })
			f.Sleep(time.Second)
			panic("the first")
		}, records.Option())
		recordOne(t.Context(), h, nil).wantFailure(t)
		text := strings.Join(records.Take(), "\n")
		testkit.Equal(t, strings.Contains(text, "the first") && strings.Contains(text, "the second"), true)

		ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
		defer cancel()
		recordOne(ctx, h, nil).wantFailure(t)
		records.Want(t, "the second")
	})
}

func TestRecorderDetectsTheContentType(t *testing.T) {
	h := brewhttp.Handle(func(_ *brew.Fiber, w http.ResponseWriter, _ *http.Request) error { return say(w, "<html>") })
	testkit.Equal(t, recordOne(t.Context(), h, nil).header.Get("Content-Type"), "text/html; charset=utf-8")
}

func TestBridgedRequestContextEndsWithServeOrTheHandler(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		bridge, contexts := brewhttp.New(1), brew.NewChan[context.Context](1)
		serving := brew.Start(f, func(f *brew.Fiber) (int, error) { return 0, bridge.Serve(f, 1) })
		h := bridge.Handler(func(f *brew.Fiber, w http.ResponseWriter, r *http.Request) error {
			contexts.Send(f, r.Context())
			return sleeping(f, w, r)
		})
		testkit.Equal(t, burst(h, "/1s", 1)(f), 1)
		testkit.Is(t, contexts.RecvEvent().Sync(f).Err(), context.Canceled)

		served := burst(h, "/1h", 1)
		derived, cancel := context.WithCancel(contexts.RecvEvent().Sync(f))
		defer cancel()
		testkit.NoError(t, derived.Err())
		serving.Canceler()(errSecret)
		testkit.Equal(t, served(f), 0)
		testkit.Is(t, context.Cause(derived), errSecret)
	})
}
