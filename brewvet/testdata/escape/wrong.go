package escape

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	b "github.com/brew/brew"
	"github.com/brew/brew/inbox"
)

func work(*b.Fiber) error { return nil }

type job = b.Child[struct{}]

var current *job // want `escape: a global`

var byName map[string][]*b.Group[int] // want `a global`

type server struct {
	child  *job                   // want `escape: a field .* store a Canceler`
	latest atomic.Pointer[job]    // want `a field`
	queue  *b.Chan[*b.Child[int]] // want `a field`
	any    any
	stop   func()
}

type pool[T any] struct {
	*b.Group[T] // want `a field`
}

func stored(f *b.Fiber, s *server, list []*job, set map[*job]bool, out **job, m *sync.Map) {
	c := f.Go(work)
	current = c                                  // want `stored outside`
	s.any = c                                    // want `stored outside`
	s.any = any(c)                               // want `stored outside`
	s.stop = c.Cancel                            // want `stored outside`
	list[0] = c                                  // want `stored outside`
	*out = c                                     // want `stored outside`
	set[c] = true                                // want `stored in a collection`
	_ = append(list, f.Go(work))                 // want `sent or stored`
	_ = []*job{c}                                // want `stored in a struct or a collection`
	_ = server{any: c}                           // want `stored in a struct or a collection`
	m.Store("key", c)                            // want `sent or stored`
	_ = context.WithValue(f.Context(), "key", c) // want `sent or stored`
}

type stack[T any] struct{ items []T }

func (s *stack[T]) push(v T) { s.items = append(s.items, v) }

func storedGenerically(f *b.Fiber) {
	var jobs stack[*job]
	jobs.push(f.Go(work)) // want `sent or stored`
}

func sent(f *b.Fiber, ch chan *job, queue *b.Chan[*job], box *inbox.Inbox[any]) {
	c := f.Go(work)
	select {
	case ch <- c: // want `is sent`
	default:
	}
	queue.Send(f, c) // want `sent or stored`
	box.Post(c)      // want `sent or stored`
}

func returned[T any](f *b.Fiber, fn func(*b.Fiber) (T, error)) *b.Child[T] {
	return b.Start(f, fn) // want `is returned`
}

func returnedBare(f *b.Fiber) (g *b.Group[int]) {
	g = b.NewGroup[int](f)
	return // want `is returned`
}

func returnedMethod(f *b.Fiber) func() {
	cancel := f.Go(work).Cancel
	return cancel // want `is returned`
}

func outOfItsScope(f *b.Fiber) {
	var c *job
	f.Scope(func() error {
		c = f.Go(work) // want `used after the nested scope`
		return nil
	})
	c.Join(f)
}

func captured(f *b.Fiber) {
	c := f.Go(work)
	g := b.NewGroup[int](f)
	f.Brew(func(f *b.Fiber) error {
		return f.Scope(func() error {
			_, err := c.Join(f) // want `c is captured by another fiber`
			return err
		})
	})
	g.Go(func(*b.Fiber) (int, error) {
		return g.Len(), nil // want `g is captured`
	})
	go func() {
		c.Cancel() // want `c is captured`
	}()
	f.Blocking(func(context.Context) error {
		c.Cancel() // want `c is captured`
		return nil
	})
	cancel := c.Cancel
	go func() {
		cancel() // want `cancel is captured`
	}()
}

func handedOver(f *b.Fiber) {
	c := f.Go(work)
	go c.Cancel()                         // want `handed to another fiber`
	time.AfterFunc(time.Second, c.Cancel) // want `handed to another fiber`
	f.Brew(b.Bind(join, c))               // want `handed to another fiber`
}

type jobs []*job

type tree map[string]tree

type roster struct {
	running jobs // want `a field`
	names   tree
}

func inAStoredClosure(f *b.Fiber, s *server) {
	child := f.Go(work)
	s.stop = func() { child.Cancel() } // want `this closure is stored`
	cancel := child.Canceler()
	s.stop = func() { cancel(nil) }
}

func returnsAClosure(f *b.Fiber) func() {
	child := f.Go(func(*b.Fiber) error { return nil })
	return func() { child.Cancel() } // want `this closure is returned with a Child or Group in it`
}
