package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"syscall"

	"github.com/fsnotify/fsnotify"
)

// A target keeps a watcher on whichever directory has a given path. The system
// watches a directory and not its path, so it says nothing of a new one in its place.
type target struct {
	dir     string
	watcher *fsnotify.Watcher
	watched fs.FileInfo // nil while the directory is gone
}

// attach watches the directory that has the path now.
func (t *target) attach() error {
	t.watched = nil
	_ = t.watcher.Remove(t.dir) // the watch may have ended by itself
	info, err := statDirectory(t.dir)
	if err != nil {
		return err
	}
	if err := t.watcher.Add(t.dir); err != nil {
		return fmt.Errorf("watching %s: %w", t.dir, err)
	}
	t.watched = info
	return nil
}

// isReplaced reports whether the directory has gone, come back or given way to another.
// No event need tell of that: its parent may have been moved, or a shell may be in it.
func (t *target) isReplaced() bool {
	info, err := statDirectory(t.dir)
	if isGone(err) {
		return t.watched != nil
	}
	return !os.SameFile(info, t.watched)
}

func statDirectory(path string) (fs.FileInfo, error) {
	info, err := os.Stat(path)
	if err == nil && !info.IsDir() {
		return nil, fmt.Errorf("watching %s: %w", path, syscall.ENOTDIR)
	}
	return info, err
}

func isGone(err error) bool { return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) }
