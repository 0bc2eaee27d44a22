package brewnet_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/brew/brew"
	"github.com/brew/brew/brewnet"
	"github.com/brew/brew/brewtest"
	"github.com/brew/brew/internal/testkit"
)

// webClient serves handler until the scope exits, and returns a client and the URL.
func webClient(f *brew.Fiber, protocols *http.Protocols, handler http.HandlerFunc) (*http.Client, string) {
	l := must(brewnet.StdListen(f, "tcp", loopback))
	server := closing(f, &http.Server{Handler: handler, Protocols: protocols})
	go server.Serve(l) //nolint:errcheck // it ends with the Close
	transport := &http.Transport{DialContext: brewnet.StdDialer(f), Protocols: protocols}
	f.Defer(transport.CloseIdleConnections)
	return &http.Client{Transport: transport}, "http://" + l.Addr().String()
}

func post(f *brew.Fiber, client *http.Client, url, text string) (string, error) {
	return brew.Blocking(f, func(ctx context.Context) (string, error) {
		response, err := client.Do(must(http.NewRequestWithContext(ctx, http.MethodPost, url, strings.NewReader(text))))
		if err != nil {
			return "", err
		}
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		return string(body), err
	})
}

func shout(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body) // the client sees what is missing
	fmt.Fprint(w, r.Proto, " ", strings.ToUpper(string(body)))
}

func TestNetHTTPRunsOnStdSockets(t *testing.T) {
	var http2 http.Protocols
	http2.SetUnencryptedHTTP2(true)
	on(t, []path{systemPath, memoryPath(10)}, func(t *rig, f *brew.Fiber) {
		for proto, protocols := range []*http.Protocols{nil, &http2} {
			client, url := webClient(f, protocols, shout)
			for _, text := range []string{"one", strings.Repeat("two", 100_000)} {
				want := []string{"HTTP/1.1 ", "HTTP/2.0 "}[proto] + strings.ToUpper(text)
				testkit.Equal(t, must(post(f, client, url, text)) == want, true)
			}
		}
	})
}

func TestFaultsReachNetHTTPAndReplay(t *testing.T) {
	main := func(f *brew.Fiber) error {
		charges := 0
		client, url := webClient(f, nil, func(http.ResponseWriter, *http.Request) { charges++ })
		for range 3 {
			if _, err := post(f, client, url, "charge"); err == nil {
				break
			}
		}
		f.Sleep(time.Second)
		if charges > 1 {
			return fmt.Errorf("charged %d times", charges)
		}
		return nil
	}
	brewtest.Explore(t, main, brewtest.Schedules(20))
	failure := brewtest.Search(t, main, brewtest.Resets())
	if failure == nil || !strings.Contains(failure.Trace, "was reset") {
		t.Fatalf("want a failure with a reset, got %+v", failure)
	}
	for range 20 {
		testkit.Equal(t, brewtest.Search(t, main, brewtest.Replay(failure.Token)).Err.Error(), "charged 2 times")
	}
}

func TestStdSocketsMeetThoseOfFibers(t *testing.T) {
	on(t, []path{systemPath, memoryPath(20)}, func(t *rig, f *brew.Fiber) {
		dial, address := brewnet.StdDialer(f), t.serve(f, 1, echo).Addr().String()
		offWorker(f, func() {
			c := must(dial(t.Context(), "tcp", address))
			defer c.Close()
			must(io.WriteString(c, "ping"))
			testkit.NoError(t, c.(interface{ CloseWrite() error }).CloseWrite())
			testkit.Equal(t, string(must(io.ReadAll(c))), "ping")
		})

		l := closing(f, must(brewnet.StdListen(f, "tcp", loopback)))
		client := closing(f, must(brewnet.Dial(f, "tcp", l.Addr().String())))
		offWorker(f, func() {
			c := must(l.Accept())
			defer c.Close()
			must(io.WriteString(c, "hello"))
		})
		t.expectEnd(f, client, "hello")
	})
}

// Simulated writes are lost for as long as a reader has still to learn of the end.
func TestStdWritesFailOnceThePeerHasGone(t *testing.T) {
	on(t, []path{systemPath, memoryPath(20)}, func(t *rig, f *brew.Fiber) {
		dial, l := brewnet.StdDialer(f), closing(f, must(brewnet.StdListen(f, "tcp", loopback)))
		for _, reads := range []int{0, 1, 2} { // none, the last byte, and the end too
			offWorker(f, func() {
				c := must(dial(t.Context(), "tcp", l.Addr().String()))
				defer c.Close()
				peer := must(l.Accept())
				must(io.WriteString(peer, "x"))
				peer.Close()
				var reader sync.WaitGroup
				defer reader.Wait()
				reader.Go(func() { _, _ = io.ReadFull(c, make([]byte, reads)) }) // only the writes matter
				var err error
				for err == nil {
					_, err = c.Write(make([]byte, 64<<10))
				}
				if !errors.Is(err, syscall.ECONNRESET) {
					t.failed(err, "write", syscall.EPIPE)
				}
			})
		}
	})
}

func TestStdSocketsFailAsThoseOfPackageNet(t *testing.T) {
	on(t, []path{systemPath, memoryPath(5)}, func(t *rig, f *brew.Fiber) {
		dial, l := brewnet.StdDialer(f), must(brewnet.StdListen(f, "tcp", loopback))
		_, err := brewnet.StdListen(f, "tcp", l.Addr().String())
		t.failed(err, "listen", syscall.EADDRINUSE)
		offWorker(f, func() {
			ended, cancel := context.WithCancel(context.Background())
			cancel()
			_, err := dial(ended, "tcp", l.Addr().String())
			t.failed(err, "dial", context.Canceled)
			_, err = dial(context.Background(), "tpc", l.Addr().String())
			t.failed(err, "dial", net.UnknownNetworkError("tpc"))

			time.AfterFunc(t.moment, func() { l.Close() })
			_, err = l.Accept()
			t.failed(err, "accept", net.ErrClosed)
			time.Sleep(t.moment) // a real Close wakes Accept before it frees the port
			_, err = dial(context.Background(), "tcp", l.Addr().String())
			t.failed(err, "dial", syscall.ECONNREFUSED)
		})
	})
}
