package shared

import (
	"context"
	"net/http"

	"github.com/brew/brew"
	"github.com/brew/brew/brewhttp"
	"github.com/brew/brew/brewkit"
	"github.com/brew/brew/brewnet"
)

func blockingSideBySide(f *brew.Fiber, names []string) {
	sizes := map[string]int{}
	for _, name := range names {
		f.Go(func(f *brew.Fiber) error {
			return f.Blocking(func(context.Context) error {
				sizes[name] = len(name) // want `^shared: sizes is written by code that runs in parallel, with no lock; return the value`
				return nil
			})
		})
	}
}

func threads(f *brew.Fiber, names []string) {
	var total int
	brew.Map(f, 4, names, func(_ *brew.Fiber, name string) (int, error) {
		total += len(name) // want `total is written`
		return 0, nil
	}, brew.Thread())
}

func siblings(f *brew.Fiber) {
	var found []string
	f.Go(func(*brew.Fiber) error {
		found = append(found, "here") // want `found is written`
		return nil
	}, brew.Thread())
	f.Go(func(*brew.Fiber) error {
		found = append(found, "there")
		return nil
	})
}

type server struct {
	hits     int
	sessions map[string]bool
	last     string
}

var requests int

func (s *server) handle(_ *brew.Fiber, _ http.ResponseWriter, r *http.Request) error {
	s.hits++   // want `s.hits is written`
	requests++ // want `requests is written`
	forget(s.sessions, r.URL.Path)
	return nil
}

func forget(sessions map[string]bool, key string) {
	delete(sessions, key) // want `sessions is written`
}

func (s *server) routes(mux *http.ServeMux) {
	route := func(pattern string, handle brewhttp.HandlerFunc) { mux.Handle(pattern, brewhttp.Handle(handle)) }
	route("/", s.handle)
}

func (s *server) serve(f *brew.Fiber, l *brewnet.Listener, shards *brewkit.Shards[int]) error {
	return l.Serve(f, 10, func(f *brew.Fiber, c *brewnet.Conn) error {
		peer := c.RemoteAddr().String()
		_, err := brewkit.On(f, shards.For(peer), func(*brew.Fiber, int) (int, error) {
			s.last = peer // want `s.last is written`
			return 0, nil
		})
		return err
	})
}

type counter struct{ n int }

func (c *counter) count(f *brew.Fiber, _ *brewnet.Conn) error {
	return f.Blocking(func(context.Context) error {
		c.n++ // want `c.n is written`
		return nil
	})
}

func oneReceiverForAll(f *brew.Fiber, l *brewnet.Listener) error {
	return l.Serve(f, 10, new(counter).count)
}
