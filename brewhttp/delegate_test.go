package brewhttp_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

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
