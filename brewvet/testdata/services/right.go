package services

import (
	"context"
	"io"
	"net/http"
	"sync"

	"github.com/brew/brew"
	"github.com/brew/brew/brewhttp"
	"github.com/brew/brew/brewkit"
	"github.com/brew/brew/brewnet"
	"github.com/brew/brew/brewtest"
)

func send(f *brew.Fiber, r *http.Request) (*http.Response, error) { return brewhttp.Do(f, nil, r) }

func bodiesThatPark(f *brew.Fiber, w http.ResponseWriter, r *http.Request) error {
	direct, _ := brewhttp.Do(f, nil, r)
	io.Copy(w, direct.Body)
	helped, _ := send(f, r)
	decode(helped)
	io.Copy(w, helped.Body)
	return f.Blocking(func(context.Context) error {
		_, err := io.Copy(w, io.MultiReader(r.Body, direct.Body))
		return err
	})
}

func wantsOnlyTheStatus(f *brew.Fiber, r *http.Request) int {
	response, _ := brew.Timeout(f, 1, func() (*http.Response, error) { return send(f, r) })
	response.Body.Close()
	return response.StatusCode
}

func onTheSameWorker(f *brew.Fiber, out *brewnet.Outbox) {
	random := f.Rand()
	f.Go(func(f *brew.Fiber) error { return out.Write(f, make([]byte, random.IntN(9))) })
}

func neverPark(f *brew.Fiber, mu *sync.Mutex, conn *brewnet.Conn, topic *brewkit.Topic[int]) {
	mu.Lock()
	defer mu.Unlock()
	brewnet.NewOutbox(f, conn, 1).Post(f, nil)
	brewnet.StdDialer(f)
	brewkit.NewFlight(f, same)
	topic.Subscribe(f, 1, 1)
}

func flushesBeforeItCloses(f *brew.Fiber, conn *brewnet.Conn) error {
	defer conn.Close()
	out := brewnet.NewOutbox(f, conn, 1)
	out.Post(f, nil)
	return out.Flush(f)
}

func recoversWhereNothingUnwinds(f *brew.Fiber, work func(context.Context) error) error {
	defer func() { recover() }()
	return f.Blocking(work)
}

func usedInsideItsScope(f *brew.Fiber, m *member, conn *brewnet.Conn) string {
	f.Timeout(1, func() error {
		m.out = brewnet.NewOutbox(f, conn, 1)
		m.post(f)
		return nil
	})
	return m.name
}

func childReadsOnlyTheHeader(f *brew.Fiber, w http.ResponseWriter, r *http.Request) {
	f.Go(func(f *brew.Fiber) error {
		w.Header().Set("Path", r.URL.Path)
		return nil
	})
	parse(r)
}

type session struct{ fiber *brew.Fiber }

func (s *session) run(f *brew.Fiber) error {
	s.fiber = f
	s.fiber.Yield()
	return nil
}

func setsItsOwnFiber(f *brew.Fiber, s *session) { f.Go(s.run) }

func hostsShareWhatSurvivesACrash(f *brew.Fiber, mu *sync.Mutex, names []string) {
	mu.Lock()
	defer mu.Unlock()
	disks := map[string]int{}
	for _, name := range names {
		brewtest.Partition(f, brewtest.NewHost(f, name, func(*brew.Fiber) error {
			disks[name]++
			return nil
		}))
	}
	brewtest.Heal(f)
	brewtest.Calm(f)
}
