package earlycleanup

import (
	"bufio"
	"database/sql"
	"io"
	"log/slog"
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

func sendsThroughHelpers(f *b.Fiber, in, bound, called, mapped *b.Chan[int]) {
	defer in.Close()
	defer bound.Close()  // want `releases bound`
	defer called.Close() // want `releases called`
	defer mapped.Close() // want `releases mapped`
	f.Go(b.Bind(produce, bound))
	f.Go(func(f *b.Fiber) error { return relay(f, in, called) })
	f.Go(func(f *b.Fiber) error {
		return b.MapChan(f, 1, in, mapped, func(_ *b.Fiber, n int) (int, error) { return n, nil })
	})
}

func relay(f *b.Fiber, in, out *b.Chan[int]) error {
	in.Recv(f)
	return produce(f, out)
}

func produce(f *b.Fiber, out *b.Chan[int]) error {
	out.Send(f, 1)
	return nil
}

type sweeper interface{ sweep(*b.Fiber) error }

func newSweeper(db *sql.DB) sweeper { return &orders{db} }

type shop struct{ orders sweeper }

func inLayers(f *b.Fiber, db *sql.DB, file *files.File) {
	defer db.Close()   // want `releases db`
	defer file.Close() // want `releases file`
	s := &shop{orders: newSweeper(db)}
	logger := slog.New(slog.NewTextHandler(file, nil))
	f.Go(func(f *b.Fiber) error {
		logger.Info("sweeping")
		return s.orders.sweep(f)
	})
}

func startedIndirectly(f *b.Fiber, spawner *b.Spawner, first, second *files.File) {
	defer first.Close()  // want `releases first`
	defer second.Close() // want `releases second`
	spawner.Go(f, b.Bind(save, first))
	start := func() { f.Go(b.Bind(save, second)) }
	start()
}

func awaitedOnlyBySiblings(f *b.Fiber, out *b.Chan[int]) {
	defer out.Close() // want `releases out`
	f.Go(b.Bind(produce, out))
	f.Go(func(f *b.Fiber) error {
		out.Recv(f)
		return nil
	})
	produce(f, out)
}
