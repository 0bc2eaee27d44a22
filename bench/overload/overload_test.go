package main

import (
	"net/http"
	"net/http/httptest"
	"os/exec"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

// The comparison is fair only if every server does the same limited work.
func TestServersHaveTheSameCapacity(t *testing.T) {
	const burst = 2 * (slots + queueLength)
	wantGood := map[string]int{"brewhttp": burst / 2, "net/http, bounded": burst / 2, "net/http": burst}
	for _, s := range servers {
		synctest.Test(t, func(t *testing.T) {
			m := &meter{next: s.start(t.Context())}
			start := time.Now()
			var clients sync.WaitGroup
			for range burst {
				clients.Go(func() { m.ServeHTTP(httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, "/", nil)) })
				synctest.Wait()
			}
			clients.Wait()
			_, good := m.take()
			if took := time.Since(start); len(good) != wantGood[s.name] || took != time.Duration(len(good)/slots)*workTime {
				t.Errorf("%s gave %d good answers in %v", s.name, len(good), took)
			}
		})
	}
}

func TestWrkReportsLatency(t *testing.T) {
	if _, err := exec.LookPath("wrk"); err != nil {
		t.Skip("wrk is not installed")
	}
	site := httptest.NewServer(waitForSlot())
	defer site.Close()
	worst, err := load{connections: 2, pause: time.Millisecond}.run(site.URL, time.Second)
	if err != nil || worst < workTime {
		t.Errorf("got %v, %v", worst, err)
	}
}
