package brewhttp_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/brew/brew"
	"github.com/brew/brew/brewhttp"
	"github.com/brew/brew/internal/testkit"
)

func TestDelegate(t *testing.T) {
	eachProtocol(t, func(t *testing.T, s *site) {
		entered, release := make(chan struct{}), make(chan struct{})
		s.handle("/", func(f *brew.Fiber, w http.ResponseWriter, r *http.Request) error {
			w.Header().Set("Kept", "yes")
			return brewhttp.Delegate(f, w, r, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				close(entered)
				<-release
				body, err := io.ReadAll(r.Body)
				testkit.NoError(t, err)
				http.Error(w, string(body), http.StatusTeapot)
			}))
		})
		pending := s.later(t.Context(), "/", strings.NewReader("hello"))
		await(t, entered)
		s.wantWorkerFree()
		close(release)
		a := await(t, pending)
		a.want(t, http.StatusTeapot, "hello\n")
		testkit.Equal(t, a.header.Get("Kept"), "yes")
	})
}

func TestDelegateIsInterrupted(t *testing.T) {
	eachProtocol(t, func(t *testing.T, s *site) {
		s.handle("/", func(f *brew.Fiber, w http.ResponseWriter, r *http.Request) error {
			return brewhttp.Delegate(f, w, r, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				_ = say(w, large())
			}))
		})
		s.stream(nil)
		s.cancel()
		await(t, s.served)
	})
}

func TestDelegateGoesOnWithWhatTheFiberBegan(t *testing.T) {
	s := newSite(t, "http1")
	s.handle("/", func(f *brew.Fiber, w http.ResponseWriter, r *http.Request) error {
		_, err := io.CopyN(w, r.Body, 2)
		return errors.Join(err, say(w, "|"), brewhttp.Delegate(f, w, r, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			testkit.NoError(t, echoBody(nil, w, r))
		})))
	})
	s.do(t.Context(), "/", strings.NewReader("hello")).want(t, http.StatusOK, "he|llo")
}

func TestDelegateKeepsTheContextAndBodyOfACopy(t *testing.T) {
	type user struct{}
	plain := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		fmt.Fprintf(w, "%v, %v, %s, %v", r.Context().Value(user{}), r.Context().Err(), body, err)
	})
	eachProtocol(t, func(t *testing.T, s *site) {
		s.handle("/", func(f *brew.Fiber, w http.ResponseWriter, r *http.Request) error {
			ctx, cancel := context.WithTimeout(context.WithValue(r.Context(), user{}, "alice"), 0)
			defer cancel()
			r = r.WithContext(ctx)
			r.Body = http.MaxBytesReader(w, r.Body, 4)
			return brewhttp.Delegate(f, w, r, plain)
		})
		s.do(t.Context(), "/", strings.NewReader("hello")).
			want(t, http.StatusOK, "alice, context deadline exceeded, hell, http: request body too large")
	})
}

func TestDelegateThatStopsWithItsContextIsCutOff(t *testing.T) {
	eachProtocol(t, func(t *testing.T, s *site) {
		s.handle("/", func(f *brew.Fiber, w http.ResponseWriter, r *http.Request) error {
			// Under a shield, only the request's context tells of the cancel.
			return f.Shield(func() error {
				return brewhttp.Delegate(f, w, r, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
					testkit.NoError(t, sayNow(w, "half"))
					<-r.Context().Done()
				}))
			})
		})
		body := s.stream(nil)
		s.cancel()
		if text, err := io.ReadAll(body); err == nil {
			t.Errorf("%q passed for a whole response", text)
		}
	})
}

// proxyTo returns a handler that has a reverse proxy answer within the time limit.
func proxyTo(backend *memorySite, limit time.Duration) brewhttp.HandlerFunc {
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: "backend"})
	proxy.Transport = backend.client.Transport
	proxy.ErrorLog = backend.server.ErrorLog
	return func(f *brew.Fiber, w http.ResponseWriter, r *http.Request) error {
		_ = f.Timeout(limit, func() error { return brewhttp.Delegate(f, w, r, proxy) }) // the response must fail all the same
		return nil
	}
}

func TestDelegateToAReverseProxy(t *testing.T) {
	inMemory(t, func(t *testing.T, f *brew.Fiber, s *memorySite) {
		backend := newMemorySite(t, false)
		backend.handle(func(f *brew.Fiber, w http.ResponseWriter, r *http.Request) error {
			if r.URL.Path == "/count" {
				return counting(f, w, r)
			}
			return echoBody(f, w, r)
		})
		s.handle(proxyTo(backend, 2500*time.Millisecond))
		s.do(f, "/", strings.NewReader(large()[:300_000])).want(t, http.StatusOK, large()[:300_000])
		a := s.do(f, "/count", nil)
		testkit.Equal(t, a.body, "12")
		testkit.Equal(t, a.err != nil, true)
	})
}

func TestUpgradeThroughDelegateAndDo(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		s, backend := newMemorySite(t, false), newMemorySite(t, false)
		backend.start(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			maps.Copy(w.Header(), http.Header{"Connection": {"Upgrade"}, "Upgrade": {"echo"}})
			w.WriteHeader(http.StatusSwitchingProtocols)
			hijacking.do(&play{w: w, r: r})
		}))
		s.handle(proxyTo(backend, time.Hour))
		request := s.request(t.Context(), "/", nil)
		request.Header = http.Header{"Connection": {"Upgrade"}, "Upgrade": {"echo"}}
		response, err := brewhttp.Do(f, s.client, request)
		testkit.NoError(t, err)
		defer response.Body.Close()
		echoed := make([]byte, 4)
		testkit.NoError(t, f.Blocking(func(context.Context) error {
			_, writeErr := io.WriteString(response.Body.(io.Writer), "ping")
			_, readErr := io.ReadFull(response.Body, echoed)
			return errors.Join(writeErr, readErr)
		}))
		testkit.Equal(t, string(echoed), "ping")
	})
}
