package earlycleanup

import (
	"context"
	"io"
	files "os"
	"sync"

	b "github.com/brew/brew"
	"github.com/brew/brew/inbox"
)

func deferredToTheScope(f *b.Fiber, file *files.File) {
	f.Defer(func() { file.Close() })
	f.Brew(b.Bind(save, file))
}

func joined(f *b.Fiber, file *files.File) error {
	defer file.Close()
	f.Go(b.Bind(save, file)).Join(f)
	child := f.Go(b.Bind(save, file))
	return f.Timeout(1, func() error {
		_, err := child.Join(f)
		return err
	})
}

func joinedAsAGroup[C io.WriteCloser](f *b.Fiber, out C) {
	defer out.Close()
	g := b.NewGroup[int](f)
	g.Go(func(*b.Fiber) (int, error) { return out.Write(nil) })
	g.WaitAll(f)
}

func joinedByAHelper(f *b.Fiber, file *files.File, finish func(*b.Child[struct{}])) {
	defer file.Close()
	child := f.Go(b.Bind(save, file))
	finish(child)
}

func joinedByAScope(f *b.Fiber, file *files.File) error {
	defer file.Close()
	b.Map(f, 2, []int{1}, func(f *b.Fiber, n int) (int, error) { return n, save(f, file) })
	return f.Scope(func() error {
		f.Brew(b.Bind(save, file))
		return nil
	})
}

func awaited(f *b.Fiber, file *files.File) {
	defer file.Close()
	var saved b.Gate
	f.Brew(func(f *b.Fiber) error {
		defer saved.Open()
		return save(f, file)
	})
	saved.Wait(f)
}

func notUsedByTheChild(f *b.Fiber, file, other *files.File) {
	defer file.Close()
	data, _ := io.ReadAll(file)
	f.Brew(func(*b.Fiber) error {
		_, err := other.Write(append(data, file.Name()...))
		return err
	})
}

func closedByTheChild(f *b.Fiber, file *files.File) {
	f.Brew(func(f *b.Fiber) error {
		defer file.Close()
		return save(f, file)
	})
}

func signalsTheEnd(f *b.Fiber, work *b.Chan[int], box *inbox.Inbox[int], mu *sync.Mutex, slots *b.Semaphore) {
	ctx, cancel := context.WithCancel(f.Context())
	defer cancel()
	defer work.Close()
	defer box.Close()
	defer slots.Release()
	mu.Lock()
	defer mu.Unlock()
	f.Brew(func(f *b.Fiber) error {
		work.Recv(f)
		box.Recv(f)
		slots.Acquire(f)
		mu.Lock()
		defer mu.Unlock()
		return ctx.Err()
	})
}

type settings struct{ extra any }

func newSettings(io.Reader) *settings { return new(settings) }

func readBeforehand(f *b.Fiber, file *files.File) {
	defer file.Close()
	s := newSettings(file)
	f.Go(b.Bind(func(*b.Fiber, any) error { return nil }, s.extra))
}

func startedByAClosure(f *b.Fiber, file *files.File) {
	defer file.Close()
	g := b.NewGroup[int](f)
	add := func() { g.Go(func(*b.Fiber) (int, error) { return file.Write(nil) }) }
	add()
	g.WaitAll(f)
	var saved b.Gate
	start := func() {
		f.Go(func(f *b.Fiber) error {
			defer saved.Open()
			return save(f, file)
		})
	}
	start()
	saved.Wait(f)
}

func awaitedInOtherWays(f *b.Fiber, file *files.File, out *b.Chan[int], drain func(*b.Fiber, *b.Chan[int])) {
	defer file.Close()
	written, resolve := b.NewFuture[int]()
	f.Go(func(*b.Fiber) error {
		resolve(file.Write(nil))
		return nil
	})
	f.Shield(func() error { return written.Event().Sync(f).Err })

	f.Go(func(f *b.Fiber) error {
		defer out.Close()
		return save(f, file)
	})
	drain(f, out)
}

func collectsEveryResult(f *b.Fiber, out *b.Chan[int]) {
	defer out.Close()
	f.Go(b.Bind(produce, out))
	out.Recv(f)
}
