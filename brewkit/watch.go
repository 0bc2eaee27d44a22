package brewkit

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/brew/brew"
)

// A Watch is a value that fibers can wait on, such as a configuration or a state
// of health. Goroutines may use it too. The zero value holds a zero T; it must not
// be copied.
type Watch[T any] struct {
	latest atomic.Pointer[version[T]] // made on demand in a zero Watch

	mu       sync.Mutex    // held throughout Set
	watchers []*watcher[T] // the syncs of When that wait, and some that have left
	sweepAt  int           // the length of watchers at which to remove those that have left
}

// A version is one value of a Watch. Wait follows the chain, and so misses none.
type version[T any] struct {
	value    T
	next     *version[T]
	replaced brew.Gate // opens once next is set
}

// NewWatch returns a Watch that holds v.
func NewWatch[T any](v T) *Watch[T] {
	w := new(Watch[T])
	w.latest.Store(&version[T]{value: v})
	return w
}

func (w *Watch[T]) current() *version[T] {
	if w.latest.Load() == nil {
		w.latest.CompareAndSwap(nil, new(version[T]))
	}
	return w.latest.Load()
}

// Get returns the value.
func (w *Watch[T]) Get() T { return w.current().value }

// Set replaces the value. It never waits for those who watch.
func (w *Watch[T]) Set(v T) {
	w.mu.Lock()
	defer w.mu.Unlock()
	old := w.current()
	old.next = &version[T]{value: v}
	w.latest.Store(old.next)
	old.replaced.Open()
	w.watchers = slices.DeleteFunc(w.watchers, func(x *watcher[T]) bool { return x.hasLeft() || x.offer(v) })
}

// Wait parks the fiber until cond holds, and returns the value for which it did.
// It calls cond on the fiber, with the current value and then with each later one,
// so it sees a value even if that is replaced at once.
func (w *Watch[T]) Wait(f *brew.Fiber, cond func(T) bool) T {
	needFunc("Watch.Wait", cond != nil)
	f.Sleep(0) // a loop of waits must not keep the worker
	v := w.current()
	for !cond(v.value) {
		v.replaced.Wait(f)
		v = v.next
	}
	return v.value
}

// When is [Watch.Wait] as an event.
//
// While a sync waits, it is Set that calls cond, on its own goroutine. So cond must
// be quick, must use nothing of the Watch but Get, and must read no variable that
// others change. A panic in cond continues in the sync.
func (w *Watch[T]) When(cond func(T) bool) brew.Event[T] {
	needFunc("Watch.When", cond != nil)
	return brew.WithNack(func(lost brew.Event[struct{}]) brew.Event[T] {
		w.mu.Lock()
		defer w.mu.Unlock()
		if v := w.Get(); cond(v) {
			return brew.Always(v)
		}
		x := &watcher[T]{cond: cond, lost: lost}
		w.add(x)
		return brew.Wrap(x.met.Opened(), x.result)
	})
}

// add lists x. Nothing tells the Watch when a sync leaves, so it looks for those
// each time that the list has doubled.
func (w *Watch[T]) add(x *watcher[T]) {
	if len(w.watchers) >= w.sweepAt {
		w.watchers = slices.DeleteFunc(w.watchers, (*watcher[T]).hasLeft)
		w.sweepAt = 2 * len(w.watchers)
	}
	w.watchers = append(w.watchers, x)
}

// A watcher is one sync of a When event.
type watcher[T any] struct {
	cond func(T) bool
	lost brew.Event[struct{}]

	met      brew.Gate // opens once one of the two below is set
	value    T
	panicked any
}

func (x *watcher[T]) hasLeft() bool {
	_, left := x.lost.Poll()
	return left
}

// offer ends the wait if cond holds for v or panics, and reports whether it did.
func (x *watcher[T]) offer(v T) (ended bool) {
	defer func() {
		x.panicked = recover()
		ended = ended || x.panicked != nil
		if ended {
			x.value = v
			x.met.Open()
		}
	}()
	return x.cond(v)
}

func (x *watcher[T]) result(struct{}) T {
	if x.panicked != nil {
		panic(x.panicked)
	}
	return x.value
}
