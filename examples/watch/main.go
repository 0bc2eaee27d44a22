// Watch reports the files that are added to, changed in or removed from a
// directory, once it has been quiet for a moment.
//
//	go run . /some/directory
//
// File events come at a rate that nobody controls, so they go into an inbox that
// drops the oldest when it is full. Memory stays flat and nothing is missed: if
// any were dropped, the whole directory is scanned again.
//
// If the directory is removed, its files are reported as removed. The watch goes
// on once a directory of that name is there again.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	"github.com/fsnotify/fsnotify"

	"github.com/brew/brew"
	"github.com/brew/brew/inbox"
)

const (
	capacity = 256                    // events in the inbox
	quiet    = 100 * time.Millisecond // ends a burst
	maxDelay = time.Second            // ends a burst that never goes quiet
	recheck  = time.Second            // between looks at whether the directory was replaced
)

// everything stands in the inbox for events that the system itself has lost.
const everything = ""

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: watch DIRECTORY")
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	err := brew.Run(ctx, func(f *brew.Fiber) error {
		names := inbox.New[string](capacity, inbox.DropOldest)
		return watch(f, os.Args[1], names, func(_ *brew.Fiber, b batch) { fmt.Print(b) })
	})
	if err != nil && !errors.Is(err, brew.ErrCanceled) {
		log.Fatal(err)
	}
}

// watch reports what dir holds, and then each batch of changes.
func watch(f *brew.Fiber, dir string, names *inbox.Inbox[string], report func(*brew.Fiber, batch)) error {
	dir, err := filepath.Abs(dir) // "." would go on naming a directory that was removed
	if err != nil {
		return err
	}
	watcher, err := fsnotify.NewWatcher()
	if err != nil {
		return err
	}
	f.Defer(func() { watcher.Close() })
	target := &target{dir: dir, watcher: watcher}
	if err := f.Blocking(func(context.Context) error { return target.attach() }); err != nil {
		return err
	}

	f.Go(func(f *brew.Fiber) error {
		return f.Blocking(func(ctx context.Context) error { return forward(ctx, watcher, dir, names) })
	})

	files := &index{dir: dir, stamps: map[string]stamp{}}
	touched, dropped := map[string]bool{everything: true}, uint64(0)
	for {
		before := dropped
		dropped = names.Dropped()
		rescan := touched[everything] || dropped != before
		b, err := brew.Blocking(f, func(context.Context) (batch, error) {
			if !rescan && !target.isReplaced() {
				return files.update(touched, false)
			}
			// The news of a replacement may be among the events that were lost.
			if err := target.attach(); err != nil && !isGone(err) {
				return batch{}, err
			}
			return files.update(touched, true)
		})
		if err != nil {
			return err
		}
		if b.rescanned || len(b.changes) > 0 {
			report(f, b)
		}
		touched = nextBurst(f, names)
	}
}

// forward posts the name in each event. It runs on a plain goroutine, and never
// waits for the fiber.
func forward(ctx context.Context, watcher *fsnotify.Watcher, dir string, names *inbox.Inbox[string]) error {
	for {
		select {
		case event := <-watcher.Events:
			if filepath.Clean(event.Name) == dir {
				names.Post(everything) // the directory itself may be gone
			} else {
				names.Post(filepath.Base(event.Name))
			}
		case err := <-watcher.Errors:
			// EINVAL comes when the directory is moved, and removed before fsnotify lets go of it.
			if !errors.Is(err, fsnotify.ErrEventOverflow) && !errors.Is(err, syscall.EINVAL) {
				return err
			}
			names.Post(everything)
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// nextBurst waits for a name, and collects more until they stop coming. It returns
// nothing if no name comes before it is time to recheck the directory.
func nextBurst(f *brew.Fiber, names *inbox.Inbox[string]) map[string]bool {
	var name string
	if f.Select(names.RecvEvent().Into(&name), brew.After(recheck).Into(nil)) == 1 {
		return nil
	}
	touched := map[string]bool{name: true}

	// After counts from each Select, so every name starts the quiet period afresh.
	over := brew.Choose(brew.After(quiet), brew.At(time.Now().Add(maxDelay)))
	for f.Select(names.RecvEvent().Into(&name), over.Into(nil)) == 0 {
		touched[name] = true
	}
	return touched
}
