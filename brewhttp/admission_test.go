package brewhttp_test

import (
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/brew/brew"
	"github.com/brew/brew/brewhttp"
	"github.com/brew/brew/inbox"
	"github.com/brew/brew/internal/testkit"
)

// burst makes n requests for the path at once, and returns a function that counts
// those that were served. It blocks the caller until all of them have arrived.
func burst(h http.Handler, path string, n int) (served func(f *brew.Fiber) int) {
	codes := make(chan int, n)
	for range n {
		go func() {
			w := httptest.NewRecorder()
			h.ServeHTTP(w, httptest.NewRequest(http.MethodGet, path, nil))
			codes <- w.Code
		}()
	}
	time.Sleep(time.Nanosecond)
	return func(f *brew.Fiber) (served int) {
		for range n {
			if code, _ := brew.RecvFrom(f, codes); code == http.StatusOK {
				served++
			}
		}
		return served
	}
}

func TestBridgeRefusesOnlyWhenEveryPlaceIsTaken(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		bridge := brewhttp.New(3)
		h := bridge.Handler(sleeping)
		early := burst(h, "/1s", 5)
		f.Go(func(f *brew.Fiber) error { return bridge.Serve(f, 40) })
		f.Go(func(f *brew.Fiber) error { return bridge.Serve(f, 10) }, brew.Thread())
		testkit.Equal(t, early(f), 3)

		// The burst holds this worker, so its free places cannot take requests yet.
		served := burst(h, "/1s", 60)
		testkit.Equal(t, bridge.Stats(), inbox.Stats{Len: 3, Cap: 3, Accepted: 3 + 53, Dropped: 2 + 7})
		testkit.Equal(t, served(f), 53)
		bridge.Close()
	})
}

func TestMaxWaitLimitsOnlyTheQueue(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		bridge := brewhttp.New(10, brewhttp.MaxWait(5*time.Second))
		f.Go(func(f *brew.Fiber) error { return bridge.Serve(f, 1) }, brew.Daemon())
		served := burst(bridge.Handler(sleeping), "/3s", 5)
		f.Sleep(5 * time.Second)
		testkit.Equal(t, bridge.Stats(), inbox.Stats{Len: 0, Cap: 10, Accepted: 5, Dropped: 3})
		testkit.Equal(t, served(f), 2)
	})
	testkit.Misuse(t, "positive", func() { brewhttp.MaxWait(0) })
	testkit.Misuse(t, "option", func() { brewhttp.New(1, nil) })
}
