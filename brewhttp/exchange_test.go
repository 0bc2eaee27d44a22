package brewhttp_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"testing"

	"github.com/brew/brew"
	"github.com/brew/brew/internal/testkit"
)

func TestFailureBesideASilentOneIsLogged(t *testing.T) {
	failChild := func(f *brew.Fiber, err error) {
		brew.Start(f, func(*brew.Fiber) (int, error) { return 0, err }).Done().Sync(f)
	}
	for want, handle := range map[string]func(*brew.Fiber, http.ResponseWriter) error{
		"beside a write": func(f *brew.Fiber, w http.ResponseWriter) error {
			err := f.Shield(func() error { return say(w, large()) })
			return errors.Join(err, errors.New("beside a write"))
		},
		"beside an abort": func(f *brew.Fiber, w http.ResponseWriter) error {
			failChild(f, errors.New("beside an abort"))
			testkit.NoError(t, f.Shield(func() error { return flush(w) }))
			panic(http.ErrAbortHandler)
		},
		"another inbox": func(f *brew.Fiber, w http.ResponseWriter) error {
			failChild(f, fmt.Errorf("another inbox: %w", brew.ErrClosed))
			return errors.Join(flush(w), testkit.Forever(f))
		},
		"logged at once": func(f *brew.Fiber, w http.ResponseWriter) error {
			f.Brew(func(*brew.Fiber) error { return errors.New("logged at once") })
			f.Yield()
			return errors.Join(flush(w), testkit.Forever(f))
		},
		"hijacked": func(f *brew.Fiber, w http.ResponseWriter) error {
			return f.Shield(func() error {
				w.WriteHeader(http.StatusSwitchingProtocols)
				conn, _, err := http.NewResponseController(w).Hijack()
				testkit.NoError(t, err)
				defer conn.Close()
				return flush(w)
			})
		},
	} {
		t.Run(want, func(t *testing.T) {
			s := newSite(t, "http1")
			s.handle("/", func(f *brew.Fiber, w http.ResponseWriter, _ *http.Request) error { return handle(f, w) })
			s.stream(nil).Close()
			await(t, s.returned)
			s.log.Want(t, want)
		})
	}
}

func TestNilPointerInAnErrorIsAFailure(t *testing.T) {
	s := newSite(t, "http1")
	s.handle("/", func(*brew.Fiber, http.ResponseWriter, *http.Request) error { return (*url.Error)(nil) })
	s.get("/").wantFailure(t)
	s.log.Want(t, "handler failed")
}
