package brewhttp_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"runtime"
	"strings"
	"testing"
	"time"
	"weak"

	"github.com/brew/brew"
	"github.com/brew/brew/brewhttp"
	"github.com/brew/brew/internal/testkit"
)

// counting sends "1", "2" and "3", a second apart.
func counting(f *brew.Fiber, w http.ResponseWriter, _ *http.Request) error {
	err := flush(w)
	for _, digit := range []string{"1", "2", "3"} {
		f.Sleep(time.Second)
		err = errors.Join(err, sayNow(w, digit))
	}
	return err
}

func TestDoParks(t *testing.T) {
	inMemory(t, func(t *testing.T, f *brew.Fiber, s *memorySite) {
		s.handle(counting)
		start := time.Now()
		for _, child := range []*brew.Child[answer]{s.later(f, "/"), s.later(f, "/"), s.later(f, "/")} {
			joined(t, f, child).want(t, http.StatusOK, "123")
		}
		testkit.Equal(t, time.Since(start).Round(time.Second), 3*time.Second)
	})
}

func TestDoReturnsACancelAsAnError(t *testing.T) {
	inMemory(t, func(t *testing.T, f *brew.Fiber, s *memorySite) {
		s.handle(func(f *brew.Fiber, w http.ResponseWriter, r *http.Request) error {
			if r.URL.Path == "/body" {
				testkit.NoError(t, flush(w))
			}
			return testkit.Forever(f)
		})
		for _, path := range []string{"/header", "/body"} {
			var inside error
			err := f.Timeout(time.Second, func() error {
				inside = s.do(f, path, nil).err
				return nil
			})
			testkit.Is(t, inside, context.DeadlineExceeded)
			testkit.Is(t, err, context.DeadlineExceeded)

			child := brew.Start(f, func(f *brew.Fiber) (int, error) { return 0, s.do(f, path, nil).err })
			testkit.Settle(f)
			testkit.CancelAndJoin(t, f, child)
		}
	})
}

func TestDoFollowsTheRequestsContext(t *testing.T) {
	inMemory(t, func(t *testing.T, f *brew.Fiber, s *memorySite) {
		s.handle(counting)
		ctx, cancel := context.WithTimeout(t.Context(), 1500*time.Millisecond)
		defer cancel()
		a := answerOf(brewhttp.Do(f, s.client, s.request(ctx, "/", nil)))
		testkit.Equal(t, a.body, "1")
		testkit.Is(t, a.err, context.DeadlineExceeded)
		testkit.NoError(t, f.Cause())
	})
}

func TestDoWithTheFibersOwnContextEndsWithIt(t *testing.T) {
	inMemory(t, func(t *testing.T, f *brew.Fiber, s *memorySite) {
		s.handle(func(f *brew.Fiber, _ http.ResponseWriter, _ *http.Request) error { return testkit.Forever(f) })
		call := func(f *brew.Fiber) (int, error) {
			return 0, answerOf(brewhttp.Do(f, s.client, s.request(f.Context(), "/", nil))).err
		}
		start := time.Now()
		_ = f.Timeout(time.Second, func() error {
			_, err := call(f)
			testkit.Is(t, err, context.DeadlineExceeded)
			testkit.Equal(t, errors.Is(err, context.Canceled), false)
			return err
		})
		testkit.Equal(t, time.Since(start).Round(time.Second), time.Second)

		child := brew.Start(f, call)
		testkit.Settle(f)
		testkit.CancelAndJoin(t, f, child)
	})
}

func TestCanceledResponseReadLosesNothing(t *testing.T) {
	inMemory(t, func(t *testing.T, f *brew.Fiber, s *memorySite) {
		s.handle(counting)
		body, err := s.open(f)
		testkit.NoError(t, err)
		var text strings.Builder
		copyAll := func(context.Context) error {
			_, err := io.Copy(&text, body)
			return err
		}
		testkit.Is(t, f.Timeout(1200*time.Millisecond, func() error { return copyAll(t.Context()) }), context.DeadlineExceeded)
		testkit.Is(t, f.Timeout(1200*time.Millisecond, func() error { return f.Blocking(copyAll) }), context.DeadlineExceeded)
		testkit.Equal(t, text.String(), "12")
		_, err = f.Go(func(*brew.Fiber) error {
			testkit.Is(t, copyAll(t.Context()), brew.ErrMisuse)
			return nil
		}).Join(f)
		testkit.NoError(t, errors.Join(err, copyAll(t.Context())))
		testkit.Equal(t, text.String(), "123")
	})
}

// A cannedTransport answers every request with its function's body.
type cannedTransport func(*http.Request) io.ReadCloser

func (c cannedTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	return &http.Response{StatusCode: http.StatusOK, ContentLength: -1, Body: c(r)}, nil
}

func (c cannedTransport) do(ctx context.Context, t *testing.T, f *brew.Fiber) io.ReadCloser {
	r, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://site/", nil)
	testkit.NoError(t, err)
	response, err := brewhttp.Do(f, &http.Client{Transport: c}, r)
	testkit.NoError(t, err)
	return response.Body
}

type countedBody struct {
	io.Reader
	closes int
}

func (b *countedBody) Close() error {
	b.closes++
	return nil
}

func TestDoClosesTheBodyWithItsScope(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		underlying := &countedBody{Reader: strings.NewReader("unread")}
		transport := cannedTransport(func(*http.Request) io.ReadCloser { return underlying })
		body, err := brew.Timeout(f, time.Second, func() (io.Reader, error) {
			testkit.NoError(t, transport.do(t.Context(), t, f).Close())
			return transport.do(t.Context(), t, f), nil
		})
		testkit.NoError(t, err)
		testkit.Equal(t, underlying.closes, 2)
		_, err = io.ReadAll(body)
		testkit.Is(t, err, http.ErrBodyReadAfterClose)
		testkit.Equal(t, strings.Contains(err.Error(), "inside that scope"), true)
	})
}

func TestScopeForgetsAClosedBody(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		var bodies []weak.Pointer[countedBody]
		transport := cannedTransport(func(*http.Request) io.ReadCloser {
			body := &countedBody{Reader: strings.NewReader("")}
			bodies = append(bodies, weak.Make(body))
			return body
		})
		for range 100 {
			testkit.NoError(t, transport.do(t.Context(), t, f).Close())
		}
		testkit.Settle(f)
		runtime.GC()
		for i, body := range bodies[:90] {
			if body.Value() != nil {
				t.Fatalf("body %d is still kept", i)
			}
		}
	})
}

func TestDoHasTheValuesAndTheDeadlineOfBothContexts(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		with := func(own key, value string) context.Context {
			return context.WithValue(context.WithValue(t.Context(), own, value), key("both"), value)
		}
		var seen context.Context
		transport := cannedTransport(func(r *http.Request) io.ReadCloser {
			seen = r.Context()
			return http.NoBody
		})
		end := time.Now().Add(time.Second)
		_ = f.WithContext(with("a", "fiber"), func() error {
			return f.Timeout(time.Second, func() error {
				transport.do(with("b", "request"), t, f)
				deadline, _ := seen.Deadline()
				testkit.Equal(t, deadline.Equal(end), true)
				return f.Blocking(func(context.Context) error {
					<-seen.Done()
					return nil
				})
			})
		})
		testkit.EqualSlices(t, []any{seen.Value(key("a")), seen.Value(key("b")), seen.Value(key("both"))}, []any{"fiber", "request", "request"})
		testkit.Is(t, seen.Err(), context.DeadlineExceeded)
		testkit.Misuse(t, "nil request", func() { _ = answerOf(brewhttp.Do(f, nil, nil)) })
	})
}
