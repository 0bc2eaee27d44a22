package brewhttp_test

import (
	"context"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"testing/fstest"
	"time"

	"github.com/brew/brew"
	"github.com/brew/brew/brewhttp"
)

// visit stands in for the outside world: it serves h, prints the response to each
// path, and then ends the context as an interrupt would.
func visit(h http.Handler, paths ...string) context.Context {
	ctx, interrupt := context.WithCancel(context.Background())
	go func() {
		defer interrupt()
		server := httptest.NewServer(h)
		defer server.Close()
		for _, path := range paths {
			response, err := http.Get(server.URL + path)
			if err != nil {
				log.Fatal(err)
			}
			_, _ = io.Copy(os.Stdout, response.Body)
			response.Body.Close()
		}
	}()
	return ctx
}

func Example() {
	bridge := brewhttp.New(64) // 64 requests may wait; one more is answered 503
	hits := map[string]int{}   // the handlers share a worker, so this needs no lock

	mux := http.NewServeMux()
	mux.Handle("GET /hits/{page}", bridge.Handler(func(f *brew.Fiber, w http.ResponseWriter, r *http.Request) error {
		f.Sleep(time.Millisecond) // other requests run meanwhile
		page := r.PathValue("page")
		hits[page]++
		_, err := fmt.Fprintln(w, page, hits[page])
		return err
	}))

	ctx := visit(mux, "/hits/home", "/hits/about", "/hits/home")

	err := brew.Run(ctx, func(f *brew.Fiber) error {
		return f.Graceful(10*time.Second, bridge.Close, func() error {
			return bridge.Serve(f, 16) // 16 handlers at once
		})
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output:
	// home 1
	// about 1
	// home 2
}

// serveOne answers one request with handle, and prints the response.
func serveOne(path string, handle brewhttp.HandlerFunc) {
	bridge := brewhttp.New(1)
	context.AfterFunc(visit(bridge.Handler(handle), path), bridge.Close)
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
