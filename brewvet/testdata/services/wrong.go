package services

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/brew/brew"
	"github.com/brew/brew/brewhttp"
	"github.com/brew/brew/brewkit"
	"github.com/brew/brew/brewnet"
	"github.com/brew/brew/brewtest"
)

func decode(response *http.Response) error { return json.NewDecoder(response.Body).Decode(new(int)) }

func blocks(f *brew.Fiber, r *http.Request, shard *brewkit.Shard[int]) {
	response, _ := brew.Blocking(f, func(context.Context) (*http.Response, error) { return http.DefaultClient.Do(r) })
	decode(response)                            // want `services.decode -> .*http.Response.Body.Read blocks .* brewhttp.Do`
	brewkit.OnContext(f.Context(), shard, same) // want `brewkit.OnContext blocks .* call On with the fiber`
	brewkit.Retry(f, brewkit.Backoff{}, func() (int, error) {
		time.Sleep(1) // want `freeze`
		return 0, nil
	})
	l, _ := brewnet.StdListen(f, "tcp", ":0")
	http.Serve(l, nil)                                 // want `http.Serve blocks .* use brewhttp.Serve`
	brewnet.StdDialer(f)(f.Context(), "tcp", "peer:1") // want `brewnet.StdDialer blocks`
	<-f.Context().Done()                               // want `sync brew.ContextDone`
	<-time.After(1)                                    // want `use brew.RecvFrom`
}

func same(_ *brew.Fiber, n int) (int, error) { return n, nil }

func readsAfterTheScope(f *brew.Fiber, r *http.Request) {
	returned, _ := brew.Timeout(f, 1, func() (*http.Response, error) { return send(f, r) })
	io.ReadAll(returned.Body) // want `^escape: the scope that called brewhttp.Do has ended, and has closed this body`
	var assigned *http.Response
	f.Scope(func() (err error) {
		assigned, err = brewhttp.Do(f, nil, r)
		return err
	})
	assigned.Body.Read(nil) // want `has closed this body`
}

func streamsInAChild(f *brew.Fiber, w http.ResponseWriter, r *http.Request) {
	response, _ := brewhttp.Do(f, nil, r)
	f.Go(func(*brew.Fiber) error {
		fmt.Fprint(w, "hello")    // want `^wrongfiber: w belongs to an outer fiber`
		io.ReadAll(r.Body)        // want `r.Body belongs to an outer fiber`
		io.ReadAll(response.Body) // want `response.Body belongs to an outer fiber`
		return nil
	})
}

func offTheWorker(f *brew.Fiber, out *brewnet.Outbox, shard *brewkit.Shard[int]) {
	random := f.Rand()
	f.Go(func(f *brew.Fiber) error {
		random.Int()             // want `^wrongfiber: random belongs to a worker`
		return out.Write(f, nil) // want `out belongs to a worker`
	}, brew.Thread())
	brewkit.On(f, shard, func(_ *brew.Fiber, n int) (int, error) { return same(f, n) }) // want `f is an outer fiber`
}

func closesBeforeTheOutboxSends(f *brew.Fiber, conn *brewnet.Conn) {
	defer conn.Close() // want `earlycleanup`
	out := brewnet.NewOutbox(f, conn, 1)
	out.Post(f, nil)
}

func readsInAHelper(f *brew.Fiber, r *http.Request) {
	late, _ := brewkit.Hedge(f, 1, nil, func(f *brew.Fiber) (*http.Response, error) { return brewhttp.Do(f, nil, r) })
	decode(late)                                      // want `has closed this body`
	f.Go(func(*brew.Fiber) error { return parse(r) }) // want `r.Body belongs to an outer fiber`
}

func parse(r *http.Request) error { return json.NewDecoder(r.Body).Decode(new(int)) }

type member struct {
	name  string
	fiber *brew.Fiber
	out   *brewnet.Outbox
	loads *brewkit.Flight[int, int]
}

func (m *member) ping() { m.post(m.fiber) }

func (m *member) post(f *brew.Fiber) { m.out.Post(f, nil) }

func keptFibers(f *brew.Fiber, room []*member) {
	m := &member{fiber: f}
	f.Go(func(f *brew.Fiber) error {
		m.ping() // want `^wrongfiber: this uses m.fiber, which is an outer fiber`
		m.post(f)
		return nil
	})
	for _, other := range room {
		other.post(other.fiber) // want `^wrongfiber: other.fiber is not the running fiber; use f$`
		other.post(f)
	}
}

func madeInABriefScope(f *brew.Fiber, m *member, conn *brewnet.Conn, shard *brewkit.Shard[*member]) {
	f.Timeout(1, func() error {
		m.out = brewnet.NewOutbox(f, conn, 1) // want `^escape: what brewnet.NewOutbox returns ends with the scope of brew.Fiber.Timeout`
		return nil
	})
	m.post(f)
	brewkit.On(f, shard, func(f *brew.Fiber, m *member) (int, error) {
		m.loads = brewkit.NewFlight(f, same) // want `ends with the scope of brewkit.On`
		return 0, nil
	})
	brew.Timeout(f, 1, func() (*brewkit.Flight[int, int], error) { return brewkit.NewFlight(f, same), nil }) // want `kept for later`
}

func closesBeforeTheCleanup(f *brew.Fiber, conn *brewnet.Conn) {
	defer conn.Close() // want `^earlycleanup: this defer releases conn while a child, a cleanup or an Outbox`
	f.Defer(func() { conn.Write(f, nil) })
}

func (m *member) heartbeat(*brew.Fiber) error {
	m.ping() // want `this uses m.fiber`
	return nil
}

func startsAMethod(f *brew.Fiber, m *member) { f.Go(m.heartbeat) }

func hostUsesTheTestsFiber(f *brew.Fiber) {
	brewtest.NewHost(f, "a", func(*brew.Fiber) error { return f.Cause() }) // want `f is an outer fiber`
}
