package main

import (
	"net/http"
	"runtime"
	"runtime/metrics"
	"slices"
	"sync"
	"time"
)

// A result is what one run showed.
type result struct {
	offeredRate, goodRate      float64       // per second
	p50, p99                   time.Duration // of good answers, in the server
	worst                      time.Duration // of all answers, as wrk saw them
	memoryHalfWay, memoryAtEnd float64       // bytes of live heap and stacks
}

// A meter is a middleware that times good answers, which wrk cannot tell apart
// from the quick refusals.
type meter struct {
	next http.Handler

	mu       sync.Mutex
	answered int
	good     []time.Duration
}

type statusWriter struct {
	http.ResponseWriter
	status int
}

func (w *statusWriter) WriteHeader(status int) {
	w.status = status
	w.ResponseWriter.WriteHeader(status)
}

func (m *meter) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	start, sw := time.Now(), &statusWriter{w, http.StatusOK}
	m.next.ServeHTTP(sw, r)
	m.mu.Lock()
	defer m.mu.Unlock()
	m.answered++
	if sw.status == http.StatusOK {
		m.good = append(m.good, time.Since(start))
	}
}

// take returns the counts so far, and starts afresh.
func (m *meter) take() (answered int, good []time.Duration) {
	m.mu.Lock()
	defer m.mu.Unlock()
	answered, good = m.answered, m.good
	m.answered, m.good = 0, nil
	return answered, good
}

// watch measures the next stretch of time.
func (m *meter) watch(d time.Duration) (r result) {
	m.take()
	start := time.Now()
	time.Sleep(d / 2)
	r.memoryHalfWay = liveMemory()
	time.Sleep(d - time.Since(start))
	answered, good := m.take()
	elapsed := time.Since(start).Seconds()
	r.memoryAtEnd = liveMemory()

	r.offeredRate, r.goodRate = float64(answered)/elapsed, float64(len(good))/elapsed
	if len(good) > 0 {
		slices.Sort(good)
		r.p50, r.p99 = good[len(good)/2], good[len(good)*99/100]
	}
	return r
}

func liveMemory() float64 {
	runtime.GC()
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/memory/classes/heap/stacks:bytes"}}
	metrics.Read(live)
	return float64(live[0].Value.Uint64() + live[1].Value.Uint64())
}
