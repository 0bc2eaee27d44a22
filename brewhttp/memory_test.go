package brewhttp_test

import (
	"context"
	"io"
	"log"
	"net"
	"net/http"
	"testing"
	"time"

	"github.com/brew/brew"
	"github.com/brew/brew/brewhttp"
	"github.com/brew/brew/internal/testkit"
)

// A memorySite is a server and a client that talk in memory, so that a test can run
// on virtual time.
type memorySite struct {
	t        *testing.T
	listener *pipeListener
	server   *http.Server
	client   *http.Client
}

// inMemory runs test on virtual time, for HTTP/1.1 and for HTTP/2.
func inMemory(t *testing.T, test func(t *testing.T, f *brew.Fiber, s *memorySite)) {
	for name, overHTTP2 := range map[string]bool{"http1": false, "http2": true} {
		t.Run(name, func(t *testing.T) {
			testkit.Run(t, func(t *testing.T, f *brew.Fiber) { test(t, f, newMemorySite(t, overHTTP2)) })
		})
	}
}

func newMemorySite(t *testing.T, overHTTP2 bool) *memorySite {
	protocols := new(http.Protocols)
	protocols.SetHTTP1(!overHTTP2)
	protocols.SetUnencryptedHTTP2(overHTTP2)
	listener := newPipeListener()
	transport := &http.Transport{
		Protocols:   protocols,
		DialContext: func(context.Context, string, string) (net.Conn, error) { return listener.dial() },
	}
	server := &http.Server{Protocols: protocols, ErrorLog: log.New(io.Discard, "", 0)}
	t.Cleanup(func() {
		testkit.NoError(t, server.Close())
		transport.CloseIdleConnections()
		time.Sleep(time.Minute) // net/http lingers over some connections
	})
	return &memorySite{t, listener, server, &http.Client{Transport: transport}}
}

// start serves h on a goroutine.
func (s *memorySite) start(h http.Handler) {
	s.server.Handler = h
	go s.server.Serve(s.listener) //nolint:errcheck // ends when it is closed
}

// handle serves fn through Handle, which must log nothing.
func (s *memorySite) handle(fn brewhttp.HandlerFunc) { s.start(brewhttp.Handle(fn, wantNoLog(s.t))) }

func (s *memorySite) request(ctx context.Context, path string, body io.Reader) *http.Request {
	r, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://site"+path, body)
	testkit.NoError(s.t, err)
	return r
}

// open returns the unread body of the response from /.
func (s *memorySite) open(f *brew.Fiber) (io.ReadCloser, error) {
	response, err := brewhttp.Do(f, s.client, s.request(context.Background(), "/", nil))
	if err != nil {
		return nil, err
	}
	return response.Body, nil
}

func (s *memorySite) do(f *brew.Fiber, path string, body io.Reader) answer {
	response, err := brewhttp.Do(f, s.client, s.request(context.Background(), path, body))
	return answerOf(response, err)
}

// later makes a request on a child, and returns once all is quiet.
func (s *memorySite) later(f *brew.Fiber, path string) *brew.Child[answer] {
	return testkit.Waiting(f, func(f *brew.Fiber) answer { return s.do(f, path, nil) })
}

func joined(t *testing.T, f *brew.Fiber, child *brew.Child[answer]) answer {
	a, err := child.Join(f)
	testkit.NoError(t, err)
	return a
}

// trickle returns a body that gives one part each second.
func trickle(parts ...string) io.Reader {
	r, w := io.Pipe()
	go func() {
		defer w.Close()
		for _, part := range parts {
			time.Sleep(time.Second)
			_, _ = io.WriteString(w, part) // the reader may have left
		}
	}()
	return r
}

// sleeping answers after the time that the path gives, such as /3s.
func sleeping(f *brew.Fiber, w http.ResponseWriter, r *http.Request) error {
	d, err := time.ParseDuration(r.URL.Path[1:])
	if err != nil {
		return err
	}
	f.Sleep(d)
	return say(w, "slept")
}
