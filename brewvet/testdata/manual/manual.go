// Package manual holds the examples of docs/brewvet.md.
package manual

import (
	"context"
	"database/sql"
	"fmt"
	"log"
	"maps"
	"os"
	"sync"
	"time"

	"github.com/brew/brew"
	"github.com/brew/brew/brewkit"
	"github.com/brew/brew/brewnet"
)

func poll(*brew.Fiber) error { return nil }

func export(*brew.Fiber, *os.File) error { return nil }

func escapeWrong() {
	// want +2 `escape`
	type server struct {
		poller *brew.Child[struct{}] // reported
	}
}

func escapeRight() {
	type server struct {
		stopPoller context.CancelCauseFunc // from the child's Canceler
	}
}

func wrongFiberWrong(f *brew.Fiber) {
	// want +2 `wrongfiber`
	f.Brew(func(*brew.Fiber) error {
		f.Sleep(time.Second) // reported: this f is the parent
		return nil
	})
}

func wrongFiberRight(f *brew.Fiber) {
	f.Brew(func(f *brew.Fiber) error {
		f.Sleep(time.Second)
		return nil
	})
}

func upload(context.Context) error {
	time.Sleep(time.Second)
	return nil
}

func freezeWrong(f *brew.Fiber) error {
	// want +1 `^freeze: manual.upload -> time.Sleep blocks every fiber of this worker; use f.Sleep$`
	return upload(f.Context()) // reported: upload calls time.Sleep
}

func freezeRight(f *brew.Fiber) error {
	return f.Blocking(upload)
}

func noParkWrong(f *brew.Fiber, mu *sync.Mutex, totals *brew.Chan[int], total int) {
	// want +3 `nopark`
	mu.Lock()
	total++
	totals.Send(f, total) // reported
	mu.Unlock()
}

func noParkRight(f *brew.Fiber, mu *brew.Mutex[int], totals *brew.Chan[int]) {
	mu.With(f, func(total *int) {
		*total++
		totals.Send(f, *total)
	})
}

func earlyCleanupWrong(f *brew.Fiber, file *os.File) {
	// want +1 `earlycleanup`
	defer file.Close() // reported
	f.Brew(brew.Bind(export, file))
}

func earlyCleanupRight(f *brew.Fiber, file *os.File) {
	f.Defer(func() { file.Close() })
	f.Brew(brew.Bind(export, file))
}

func swallowWrong(f *brew.Fiber, handle func(*brew.Fiber) error) (err error) {
	// want +2 `swallow`
	defer func() {
		if r := recover(); r != nil { // reported
			err = fmt.Errorf("handler: %v", r)
		}
	}()
	return handle(f)
}

func swallowRight(f *brew.Fiber, handle func(*brew.Fiber) error) error {
	return f.Contained(func() error { return handle(f) })
}

func unsyncedWrong(jobs *brew.Chan[int]) {
	// want +1 `unsynced`
	jobs.SendEvent(7) // reported: nothing is sent
}

func unsyncedRight(f *brew.Fiber, jobs *brew.Chan[int]) {
	jobs.SendEvent(7).Sync(f)
}

func ignored(f *brew.Fiber, slots chan int) {
	log.Print(<-slots) //brewvet:ignore filled before the fiber starts
}

func outcomeWrong(f *brew.Fiber, tx *sql.Tx, transfer func(*brew.Fiber) error) (err error) {
	// want +1 `outcome`
	defer func() { // reported: after a cancel, err is nil and this commits
		if err == nil {
			err = f.Blocking(func(context.Context) error { return tx.Commit() })
		}
	}()
	return transfer(f)
}

func outcomeRight(f *brew.Fiber, tx *sql.Tx, transfer func(*brew.Fiber) error) error {
	f.Finally(func(err error) error {
		if err != nil {
			return f.Blocking(func(context.Context) error { return tx.Rollback() })
		}
		return f.Blocking(func(context.Context) error { return tx.Commit() })
	})
	return transfer(f)
}

func deferParkWrong(f *brew.Fiber, conn *brewnet.Conn, goodbye []byte) {
	// want +1 `deferpark`
	defer conn.Write(f, goodbye) // reported
}

func deferParkRight(f *brew.Fiber, conn *brewnet.Conn, goodbye []byte) {
	f.Defer(func() { conn.Write(f, goodbye) })
}

func skippedWrong(f *brew.Fiber, permits *brew.Semaphore, jobs *brew.Chan[int]) {
	// want +3 `skipped`
	permits.Acquire(f)
	jobs.Send(f, 7)
	permits.Release() // reported: a cancel of Send skips this
}

func skippedRight(f *brew.Fiber, permits *brew.Semaphore, jobs *brew.Chan[int]) {
	permits.Acquire(f)
	defer permits.Release()
	jobs.Send(f, 7)
}

func outerContextWrong(f *brew.Fiber, db *sql.DB, ctx context.Context) error {
	// want +2 `outercontext`
	return f.Blocking(func(context.Context) error {
		return db.PingContext(ctx) // reported
	})
}

func outerContextRight(f *brew.Fiber, db *sql.DB) error {
	return f.Blocking(func(ctx context.Context) error {
		return db.PingContext(ctx)
	})
}

type dial = func(*brew.Fiber) (*brewnet.Conn, error)

func discardWrong(f *brew.Fiber, dialEast, dialWest dial) (*brewnet.Conn, error) {
	// want +1 `discard`
	return brew.Race(f, dialEast, dialWest) // reported
}

func discardRight(f *brew.Fiber, dialEast, dialWest dial) (*brewnet.Conn, error) {
	return brew.RaceWith(f, func(c *brewnet.Conn) { c.Close() }, dialEast, dialWest)
}

func sharedWrong(f *brew.Fiber, urls []string, pages map[string]string, fetch func(context.Context, string) (string, error)) {
	// want +4 `shared`
	for _, url := range urls {
		f.Go(func(f *brew.Fiber) error {
			return f.Blocking(func(ctx context.Context) (err error) {
				pages[url], err = fetch(ctx, url) // reported
				return err
			})
		})
	}
}

func sharedRight(f *brew.Fiber, urls []string, pages map[string]string, fetch func(context.Context, string) (string, error)) {
	for _, url := range urls {
		f.Go(func(f *brew.Fiber) error {
			page, err := brew.Blocking(f, func(ctx context.Context) (string, error) { return fetch(ctx, url) })
			pages[url] = page // back on the worker
			return err
		})
	}
}

type scores map[string]int

func shardStateWrong(f *brew.Fiber, shard *brewkit.Shard[scores]) (scores, error) {
	// want +2 `shardstate`
	return brewkit.On(f, shard, func(_ *brew.Fiber, s scores) (scores, error) {
		return s, nil // reported
	})
}

func shardStateRight(f *brew.Fiber, shard *brewkit.Shard[scores]) (scores, error) {
	return brewkit.On(f, shard, func(_ *brew.Fiber, s scores) (scores, error) {
		return maps.Clone(s), nil
	})
}
