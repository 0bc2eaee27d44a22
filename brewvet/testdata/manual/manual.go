// Package manual holds the examples of docs/brewvet.md.
package manual

import (
	"context"
	"fmt"
	"log"
	"os"
	"sync"
	"time"

	"github.com/brew/brew"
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
