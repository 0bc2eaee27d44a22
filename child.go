package brew

import (
	"context"
	"fmt"

	"github.com/brew/brew/internal/event"
	"github.com/brew/brew/internal/fault"
	"github.com/brew/brew/internal/pool"
	"github.com/brew/brew/internal/sched"
)

// A ChildOption says how to start a child.
type ChildOption struct{ options sched.Options }

// Named gives the child a name for logs, [Dump] and CPU profiles. By default a child
// has the name of its function.
func Named(name string) ChildOption { return ChildOption{sched.Options{Name: name}} }

// Daemon makes the child a helper, which its scope cancels rather than waits for.
//
// An exiting scope goes through its children and cleanups newest first. It cancels a
// daemon only when it reaches that daemon, even if the scope is itself cancelled. So
// whatever was started or deferred after a daemon can use it to the end.
func Daemon() ChildOption { return ChildOption{sched.Options{Daemon: true}} }

// Thread runs the child as the root of a new worker, in parallel with its parent. The
// child is joined and cancelled like any other. Memory that it shares with its parent
// needs a lock.
func Thread() ChildOption { return ChildOption{sched.Options{Thread: true}} }

func merge(kind sched.Kind, opts []ChildOption) sched.Options {
	merged := sched.Options{Kind: kind}
	for i := range opts {
		opt := &opts[i].options
		if opt.Name != "" {
			merged.Name = opt.Name
		}
		merged.Daemon = merged.Daemon || opt.Daemon
		merged.Thread = merged.Thread || opt.Thread
	}
	return merged
}

// errorBody is the body of a fiber that gives no value.
type errorBody func(*Fiber) error

func (fn errorBody) Run(f *sched.Fiber) error { return fn((*Fiber)(f)) }
func (fn errorBody) Func() any                { return fn }

// A valued is the state and body of a fiber that gives a value. It goes back to
// its worker's pool once the result has been taken.
type valued[T any] struct {
	record sched.Record
	fn     func(*Fiber) (T, error)
	index  int // in its group
	value  T
	valid  bool // fn has returned value with no error
}

func valuedOf[T any](f *sched.Fiber) *valued[T] { return f.Body().(*valued[T]) }

func (b *valued[T]) Run(f *sched.Fiber) (err error) {
	b.value, err = b.fn((*Fiber)(f))
	b.valid = err == nil
	return err
}

func (b *valued[T]) Func() any { return b.fn }

func (b *valued[T]) recycle(f *sched.Fiber, spare *pool.Pool[valued[T]]) {
	if f.Retire() {
		*b = valued[T]{}
		spare.Put(b)
	}
}

// Brew starts a child in the innermost scope, and keeps no handle to it.
//
// The child's failure stops only that child. When the scope exits, it returns the
// child's error or raises its panic. That may be much later, so the failure is also
// logged at once, unless the parent is already waiting for the child.
//
// Starting a child never switches to it. The function fn first runs when the parent
// parks or its scope exits. Only a [Thread] child starts at once.
func (f *Fiber) Brew(fn func(*Fiber) error, opts ...ChildOption) {
	f.core().Enter("Brew")
	fault.NeedFunc("Brew", fn != nil)
	f.core().Spawn(errorBody(fn), merge(sched.Brew, opts))
}

// Start starts a child whose result you take with [Child.Join]. The child's failure
// cancels nothing. If you never join the child, the scope returns its error, or raises
// its panic, on exit.
func Start[T any](f *Fiber, fn func(*Fiber) (T, error), opts ...ChildOption) *Child[T] {
	c := new(Child[T]) // on the caller's stack, as long as Start is inlined
	c.start(f, fn, opts)
	return c
}

func (c *Child[T]) start(f *Fiber, fn func(*Fiber) (T, error), opts []ChildOption) {
	f.core().Enter("Start")
	fault.NeedFunc("Start", fn != nil)
	c.pool = pool.Of[valued[T]](&f.core().Loop().Pools)
	body := c.pool.Get()
	body.fn = fn
	c.handle.Start(f.core(), &body.record, body, merge(sched.Start, opts))
}

// Go starts a child in the innermost scope. The child's failure cancels the scope and
// its other children at once, as in errgroup. The scope ends with that failure, whether
// or not you join the child.
func (f *Fiber) Go(fn func(*Fiber) error, opts ...ChildOption) *Child[struct{}] {
	c := new(Child[struct{}]) // as in Start
	f.startGo(&c.handle, fn, opts)
	return c
}

func (f *Fiber) startGo(handle *sched.Handle, fn func(*Fiber) error, opts []ChildOption) {
	f.core().Enter("Go")
	fault.NeedFunc("Go", fn != nil)
	handle.Start(f.core(), nil, errorBody(fn), merge(sched.Go, opts))
}

// Bind returns fn with its argument fixed now. A closure would read its variables only
// when the child runs, by which time they may have changed.
func Bind[A any](fn func(*Fiber, A) error, a A) func(*Fiber) error {
	fault.NeedFunc("Bind", fn != nil)
	return func(f *Fiber) error { return fn(f, a) }
}

// BindValue is [Bind] for a function that gives a value.
func BindValue[A, T any](fn func(*Fiber, A) (T, error), a A) func(*Fiber) (T, error) {
	fault.NeedFunc("BindValue", fn != nil)
	return func(f *Fiber) (T, error) { return fn(f, a) }
}

// A Child is the handle of a started fiber. Only the fiber that started the child may
// use the handle, and only until the child's scope ends. To cancel the child from
// elsewhere, keep its [Child.Canceler].
type Child[T any] struct {
	handle sched.Handle
	pool   *pool.Pool[valued[T]] // nil if it gives no value
	done   *event.Gate           // made on demand
}

var errJoined = fmt.Errorf("%w: the child has been joined already", ErrClosed)

// Join waits for the child, and returns its value and error. If the child panicked, the
// error is a [*PanicError]. If the child was cancelled, the error matches [ErrCanceled]
// and the cancel's cause.
//
// A second Join returns [ErrClosed]. A Join that is cancelled while it waits does not
// count, and leaves the result to be taken later.
func (c *Child[T]) Join(f *Fiber) (v T, err error) {
	const op = "Child.Join"
	if core := f.core(); c.handle.Await(core, op) && !core.Park(op) {
		core.Unwind()
	}
	if !c.handle.Take() {
		return v, errJoined
	}
	child := c.handle.Fiber
	err = child.Err()
	if c.pool != nil {
		body := valuedOf[T](child)
		v = body.value
		body.recycle(child, c.pool)
	}
	return v, err
}

// Cancel cancels the child, and does not wait for it. A child that has not
// started still runs to its first park.
func (c *Child[T]) Cancel() { c.handle.Cancel() }

// Done returns an event that is ready once the child has ended. The event does not take
// the child's result, so follow it with [Child.Join].
func (c *Child[T]) Done() Event[struct{}] {
	c.handle.Owner("Child.Done")
	if c.done == nil {
		c.done = event.NamedGate("Child.Done")
		if c.handle.Fiber.Ended() {
			c.done.Open(nil)
		} else {
			c.handle.OnEnd(c.done.Open)
		}
	}
	return Event[struct{}](c.done.Opened())
}

// Canceler returns a function that cancels the child. The function may be stored, and
// called from any goroutine at any time.
func (c *Child[T]) Canceler() context.CancelCauseFunc { return c.handle.Canceler() }

// A Spawner lets any fiber of a worker start children in one scope of that worker. Such
// a child can outlive the fiber that starts it. A Spawner may be stored.
type Spawner sched.Spawner

// Spawner returns a [Spawner] for the innermost scope. The children that it starts get
// the context values, deadline and [Param] bindings that are in force now.
func (f *Fiber) Spawner() *Spawner { return (*Spawner)(f.core().Spawner()) }

// Go starts a child in the Spawner's scope, as [Fiber.Go] would there. The argument f is
// the calling fiber. Go returns a function that cancels the child.
//
// Once the scope has cancelled its children or ended, Go starts nothing and returns
// [ErrClosed].
func (s *Spawner) Go(f *Fiber, fn func(*Fiber) error, opts ...ChildOption) (context.CancelCauseFunc, error) {
	fault.NeedFunc("Spawner.Go", fn != nil)
	return (*sched.Spawner)(s).Start(f.core(), "Spawner.Go", errorBody(fn), merge(sched.Go, opts))
}

// Brew is [Spawner.Go], except that the child's failure stops only that child, as with
// [Fiber.Brew].
func (s *Spawner) Brew(f *Fiber, fn func(*Fiber) error, opts ...ChildOption) (context.CancelCauseFunc, error) {
	fault.NeedFunc("Spawner.Brew", fn != nil)
	return (*sched.Spawner)(s).Start(f.core(), "Spawner.Brew", errorBody(fn), merge(sched.Brew, opts))
}

// SameWorker reports whether f runs on the Spawner's worker. If so, f may use the
// Spawner, and shares memory with the fibers there without a lock. A fiber of any
// worker may ask.
func (s *Spawner) SameWorker(f *Fiber) bool { return (*sched.Spawner)(s).SameWorker(f.core()) }
