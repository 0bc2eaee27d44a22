package escape

import (
	"context"
	"fmt"
	"time"

	b "github.com/brew/brew"
)

type supervisor struct {
	stop    context.CancelCauseFunc
	done    b.Event[struct{}]
	spawner *b.Spawner
	adopt   func(*job)
}

func join(f *b.Fiber, c *job) error {
	_, err := c.Join(f)
	return err
}

func keepsWhatMayBeKept(f *b.Fiber, s *supervisor) context.CancelCauseFunc {
	c := f.Go(work)
	s.stop = c.Canceler()
	s.done = c.Done()
	stop := c.Canceler()
	go func() { stop(nil) }()
	go c.Canceler()(nil)
	fmt.Println(c)
	return c.Canceler()
}

func sameFiber(f *b.Fiber) error {
	c := f.Go(work)
	alias := c
	_ = alias
	defer c.Cancel()
	f.Defer(c.Cancel)
	f.Defer(func() { c.Cancel() })
	f.Select(c.Done().Then(func(struct{}) { alias.Cancel() }))
	f.Scope(func() error { return join(f, c) })
	return f.Timeout(time.Second, func() error { return join(f, c) })
}

func joinsGeneric[T any](f *b.Fiber, fn func(*b.Fiber) (T, error)) (T, error) {
	c := b.Start(f, fn)
	wait := c.Join
	return b.Timeout(f, time.Second, func() (T, error) { return wait(f) })
}

func ownHandle(f *b.Fiber) {
	f.Brew(func(f *b.Fiber) error {
		var c *job
		return f.Scope(func() error {
			c = f.Go(work)
			return join(f, c)
		})
	})
}

func restarts(f *b.Fiber, changed b.Event[int]) {
	c := f.Go(work)
	f.Select(changed.Then(func(int) { c = f.Go(work) }))
	c.Cancel()
}

func returnsACanceler(f *b.Fiber) func() {
	cancel := f.Go(func(*b.Fiber) error { return nil }).Canceler()
	return func() { cancel(nil) }
}
