package earlycleanup

import (
	"bufio"
	"database/sql"
	"io"
	files "os"
	"path/filepath"

	b "github.com/brew/brew"
	"github.com/brew/brew/brewvet/testdata/helpers"
)

func save(_ *b.Fiber, file *files.File) error { return file.Sync() }

func captured(f *b.Fiber, file *files.File) {
	defer file.Close() // want `earlycleanup: this defer releases file .* use f.Defer`
	f.Brew(func(f *b.Fiber) error { return save(f, file) })
}

func bound(f *b.Fiber, file *files.File) {
	defer func() { _ = file.Close() }() // want `releases file`
	child := f.Go(b.Bind(save, file))
	child.Cancel()
}

func methodValues(f *b.Fiber, file *files.File) {
	done := file.Close
	defer done() // want `releases file`
	sync := file.Sync
	f.Go(func(*b.Fiber) error { return sync() })
}

func generic[C io.WriteCloser](f *b.Fiber, out C) {
	defer out.Close() // want `releases out`
	g := b.NewGroup[int](f)
	write := func(*b.Fiber) (int, error) { return out.Write(nil) }
	g.Go(write)
}

func wrapped(f *b.Fiber, file *files.File) {
	defer file.Close() // want `releases file`
	lines := bufio.NewScanner(file)
	b.Start(f, func(*b.Fiber) (bool, error) { return lines.Scan(), nil })
}

type orders struct{ db *sql.DB }

func (*orders) sweep(*b.Fiber) error { return nil }

func held(f *b.Fiber, db *sql.DB) {
	defer db.Close() // want `releases db`
	o := &orders{db}
	f.Go(o.sweep)
}

func directory(f *b.Fiber, dir string) {
	defer files.RemoveAll(dir) // want `releases dir`
	path := filepath.Join(dir, "out")
	f.Brew(func(*b.Fiber) error { return files.WriteFile(path, nil, 0o600) })
}

func byAHelper(f *b.Fiber, file *files.File) {
	defer file.Close() // want `releases file`
	helpers.Follow(f, file)
}

func sendsOnClosed(f *b.Fiber, out *b.Chan[int]) {
	defer out.Close() // want `releases out`
	f.Brew(func(f *b.Fiber) error {
		out.Send(f, 1)
		return nil
	})
}

func stillDraining(f *b.Fiber, file *files.File, lines *b.Chan[string]) {
	defer file.Close() // want `releases file`
	f.Go(func(f *b.Fiber) error {
		for line := range lines.All(f) {
			file.WriteString(line)
		}
		return nil
	})
	lines.Send(f, "last")
	lines.Close()
}
