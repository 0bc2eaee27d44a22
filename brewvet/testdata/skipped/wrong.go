package skipped

import (
	"context"
	"os"
	"sync"
	"sync/atomic"

	"github.com/brew/brew"
	"github.com/brew/brew/brewnet"
)

func permit(f *brew.Fiber, limit *brew.Semaphore) {
	limit.Acquire(f)
	f.Sleep(1)
	limit.Release() // want `^skipped: a cancel of brew.Fiber.Sleep would unwind past this release of limit; defer it`
}

func takenByTheParent(f *brew.Fiber, limit *brew.Semaphore, l *brewnet.Listener, wg *sync.WaitGroup) {
	for {
		limit.Acquire(f)
		conn, _ := l.Accept(f)
		wg.Add(1)
		f.Brew(func(f *brew.Fiber) error {
			_, err := conn.Write(f, nil)
			conn.Close()    // want `release of conn`
			limit.Release() // want `release of limit`
			wg.Done()       // want `release of wg`
			return err
		})
	}
}

func onlyOnFailure(f *brew.Fiber, fill func(*brew.Fiber, *os.File) error) (*os.File, error) {
	file, err := os.Create("report")
	if err != nil {
		return nil, err
	}
	if err := fill(f, file); err != nil {
		file.Close() // want `a cancel of fill would unwind past this release of file`
		return nil, err
	}
	return file, nil
}

type room struct {
	members map[string]bool
	busy    int
	active  atomic.Int64
}

func (*room) join(string) {}

func (*room) leave(string) {}

func (r *room) serve(f *brew.Fiber, name string, lines *brew.Chan[string]) {
	r.members[name] = true
	r.busy++
	r.active.Add(1)
	r.join(name)
	for range lines.All(f) {
	}
	r.leave(name)           // want `release of r;`
	r.active.Add(-1)        // want `release of r.active`
	r.busy--                // want `release of r.busy`
	delete(r.members, name) // want `release of r.members\[name\]`
}

type transaction interface{ Rollback(context.Context) error }

func rollsBackOffTheWorker(f *brew.Fiber, begin func(context.Context) (transaction, error)) {
	tx, _ := brew.Blocking(f, begin)
	f.Yield()
	f.Blocking(tx.Rollback)                                                 // want `release of tx`
	f.Blocking(func(ctx context.Context) error { return tx.Rollback(ctx) }) // want `release of tx`
}
