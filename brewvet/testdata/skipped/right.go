package skipped

import (
	"compress/gzip"
	"context"
	"io"
	"os"
	"time"

	"github.com/brew/brew"
	"github.com/brew/brew/brewnet"
)

func deferred(f *brew.Fiber, limit *brew.Semaphore) error {
	limit.Acquire(f)
	defer limit.Release()
	file, _ := os.Create("report")
	defer file.Close()
	conn, _ := brewnet.Dial(f, "tcp", "peer:1")
	f.Defer(func() { conn.Close() })
	f.Sleep(1)
	conn.Close()
	return file.Close()
}

func parksWhileItHoldsNothing(f *brew.Fiber, limit *brew.Semaphore, work func(context.Context) error) {
	for {
		if !limit.TryAcquire() {
			f.Sleep(1)
			continue
		}
		f.Blocking(work)
		limit.Release()
		f.Sleep(1)
	}
}

func retriesTheDial(f *brew.Fiber, addresses *brew.Chan[string]) {
	for {
		conn, err := brewnet.Dial(f, "tcp", addresses.RecvEvent().Sync(f))
		if err != nil {
			f.Sleep(1)
			continue
		}
		conn.Close()
	}
}

func closingMeansComplete(f *brew.Fiber, w io.Writer) {
	out := brew.NewChan[int](0)
	compressed := gzip.NewWriter(w)
	timer := time.NewTimer(1)
	out.Send(f, 1)
	out.Close()
	compressed.Close()
	timer.Stop()
}

func releasesForOthers(f *brew.Fiber, credits *brew.Semaphore, acks *brew.Chan[int], conn *brewnet.Conn) {
	for range acks.All(f) {
		credits.Release()
	}
	conn.Close()
}

func countsForItself(f *brew.Fiber) {
	running, pending := 0, map[int]bool{}
	running++
	pending[1] = true
	f.Yield()
	running--
	delete(pending, 1)
}

func rollsBackFinally(f *brew.Fiber, begin func(context.Context) (transaction, error)) {
	tx, _ := brew.Blocking(f, begin)
	f.Finally(func(error) error { return f.Blocking(tx.Rollback) })
	f.Yield()
	f.Blocking(tx.Rollback)
}
