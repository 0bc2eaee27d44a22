package brewhttp_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"testing/fstest"
	"time"

	"github.com/brew/brew"
	"github.com/brew/brew/brewhttp"
)

// serveHits serves on the listener until ctx ends.
func serveHits(ctx context.Context, listener net.Listener) error {
	bridge := brewhttp.New(64) // 64 requests may wait; one more is answered 503
	hits := map[string]int{}   // the handlers share a worker, so this needs no lock

	count := func(f *brew.Fiber, w http.ResponseWriter, r *http.Request) error {
		f.Sleep(time.Millisecond) // other requests run meanwhile
		page := r.PathValue("page")
		hits[page]++
		_, err := fmt.Fprintln(w, page, hits[page])
		return err
	}
	mux := http.NewServeMux()
	mux.Handle("GET /hits/{page}", bridge.Handler(count))

	server := &http.Server{Handler: mux, ReadTimeout: 10 * time.Second, WriteTimeout: time.Minute}
	stopped := make(chan error, 1)
	go func() {
		stopped <- server.Serve(listener)
		bridge.Close()
	}()

	err := brew.Run(ctx, func(f *brew.Fiber) error {
		return f.Graceful(10*time.Second, bridge.Close, func() error {
			return bridge.Serve(f, 16) // 16 handlers at once
		})
	})
	bridge.Abort() // in case ctx ended before Serve began
	err = errors.Join(err, server.Shutdown(context.Background()))
	if failure := <-stopped; !errors.Is(failure, http.ErrServerClosed) {
		return failure
	}
	return err
}

func Example() {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	ctx, interrupt := context.WithCancel(context.Background())
	go func() {
		defer interrupt()
		for _, page := range []string{"home", "about", "home"} {
			show("http://" + listener.Addr().String() + "/hits/" + page)
		}
	}()
	if err := serveHits(ctx, listener); err != nil {
		log.Fatal(err)
	}
	// Output:
	// home 1
	// about 1
	// home 2
}

// show prints the body of a page.
func show(url string) {
	response, err := http.Get(url)
	if err != nil {
		log.Fatal(err)
	}
	defer response.Body.Close()
	if _, err := io.Copy(os.Stdout, response.Body); err != nil {
		log.Fatal(err)
	}
}

// serveOne answers one request with handle, and prints the response.
func serveOne(path string, handle brewhttp.HandlerFunc) {
	bridge := brewhttp.New(1)
	server := httptest.NewServer(bridge.Handler(handle))
	defer server.Close()
	go func() {
		defer bridge.Close()
		show(server.URL + path)
	}()
	if err := brew.Run(context.Background(), func(f *brew.Fiber) error { return bridge.Serve(f, 1) }); err != nil {
		log.Fatal(err)
	}
}

// A stream needs no check for a client that has left: its next park unwinds it.
func ExampleHandlerFunc_serverSentEvents() {
	countdown := func(f *brew.Fiber, w http.ResponseWriter, _ *http.Request) error {
		w.Header().Set("Content-Type", "text/event-stream")
		for n := 3; n > 0; n-- {
			fmt.Fprintf(w, "data: %d\n\n", n)
			if err := http.NewResponseController(w).Flush(); err != nil {
				return err
			}
			f.Sleep(10 * time.Millisecond)
		}
		return nil
	}
	serveOne("/", countdown)
	// Output:
	// data: 3
	//
	// data: 2
	//
	// data: 1
}

func ExampleDelegate() {
	files := http.FileServerFS(fstest.MapFS{"menu.txt": {Data: []byte("coffee, tea")}})
	downloads := map[string]int{}

	download := func(f *brew.Fiber, w http.ResponseWriter, r *http.Request) error {
		downloads[r.URL.Path]++
		return brewhttp.Delegate(f, w, r, files)
	}
	serveOne("/menu.txt", download)
	fmt.Println("", downloads)
	// Output: coffee, tea map[/menu.txt:1]
}
