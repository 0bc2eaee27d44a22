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
	"strings"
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
	return brew.Run(ctx, func(f *brew.Fiber) error {
		// As a daemon, the bridge serves on while the server shuts down.
		f.Go(func(f *brew.Fiber) error { return bridge.Serve(f, 16) }, brew.Daemon()) // 16 handlers at once
		return brewhttp.Serve(f, server, listener, 10*time.Second)
	})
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
	if err := serveHits(ctx, listener); !errors.Is(err, context.Canceled) {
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

// A stream needs no check for a client that has left, because that cancels its fiber.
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

// serveQuotes answers with the prices of all the shops, until ctx ends.
func serveQuotes(ctx context.Context, listener net.Listener, shops []string) error {
	quote := func(f *brew.Fiber, w http.ResponseWriter, _ *http.Request) error {
		prices, err := brew.Map(f, len(shops), shops, fetch) // side by side
		if err != nil {
			return err
		}
		_, err = fmt.Fprintln(w, prices)
		return err
	}
	mux := http.NewServeMux()
	mux.Handle("GET /quote", brewhttp.Handle(quote))

	server := &http.Server{Handler: mux, ReadTimeout: 10 * time.Second, WriteTimeout: time.Minute}
	return brew.Run(ctx, func(f *brew.Fiber) error {
		return brewhttp.Serve(f, server, listener, 10*time.Second)
	})
}

// fetch returns the text at url, within a second.
func fetch(f *brew.Fiber, url string) (string, error) {
	request, err := http.NewRequest(http.MethodGet, url, nil)
	if err != nil {
		return "", err
	}
	return brew.Timeout(f, time.Second, func() (string, error) {
		response, err := brewhttp.Do(f, http.DefaultClient, request)
		if err != nil {
			return "", err
		}
		defer response.Body.Close()
		text, err := io.ReadAll(response.Body)
		return string(text), err
	})
}

// newShop starts a server that answers with its price.
func newShop(price string) *httptest.Server {
	return httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, price) }))
}

func ExampleServe() {
	cheap, dear := newShop("3.20"), newShop("4.50")
	defer cheap.Close()
	defer dear.Close()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	ctx, interrupt := context.WithCancel(context.Background())
	go func() {
		defer interrupt()
		show("http://" + listener.Addr().String() + "/quote")
	}()
	fmt.Println(serveQuotes(ctx, listener, []string{cheap.URL, dear.URL}))
	// Output:
	// [3.20 4.50]
	// brew: canceled: context canceled
}

func ExampleHandle() {
	greet := brewhttp.Handle(func(f *brew.Fiber, w http.ResponseWriter, r *http.Request) error {
		name, err := brew.Timeout(f, 10*time.Second, func() ([]byte, error) { return io.ReadAll(r.Body) })
		if err != nil {
			http.Error(w, "send a name", http.StatusBadRequest)
			return nil
		}
		_, err = fmt.Fprintf(w, "hello, %s", name)
		return err
	})
	recorder := httptest.NewRecorder()
	greet.ServeHTTP(recorder, httptest.NewRequest(http.MethodPost, "/", strings.NewReader("Ada")))
	fmt.Println(recorder.Code, recorder.Body)
	// Output: 200 hello, Ada
}

func ExampleDo() {
	shop := newShop("3.20")
	defer shop.Close()
	err := brew.Run(context.Background(), func(f *brew.Fiber) error {
		price, err := fetch(f, shop.URL)
		fmt.Println(price)
		return err
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output: 3.20
}

func ExampleMaxWait() {
	bridge := brewhttp.New(64, brewhttp.MaxWait(10*time.Millisecond)) // and nobody calls Serve
	handler := bridge.Handler(func(*brew.Fiber, http.ResponseWriter, *http.Request) error { return nil })
	recorder := httptest.NewRecorder()
	handler.ServeHTTP(recorder, httptest.NewRequest(http.MethodGet, "/", nil))
	fmt.Println(recorder.Code, "Retry-After:", recorder.Header().Get("Retry-After"))
	// Output: 503 Retry-After: 1
}
