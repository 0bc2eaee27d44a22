package brewkit

import (
	"context"
	"fmt"
	"math"
	"sync"

	"github.com/brew/brew"
	"github.com/brew/brew/inbox"
)

// unlimited is the capacity and the limit of the inboxes under Flight and Shards.
// Each call there comes from a caller that waits for it, which holds callers back.
// A limit would deadlock calls that wait for other calls.
const unlimited = math.MaxInt

var errFlightClosed = fmt.Errorf("%w: the scope that made the Flight has ended", brew.ErrClosed)

// A Flight shares one load among the fibers that want a key at the same time. It
// is not a cache: it forgets a result as soon as it has handed it out.
type Flight[K comparable, V any] struct {
	load  func(*brew.Fiber, K) (V, error)
	calls *inbox.Calls[*sharedLoad[K, V], V]

	mu    sync.Mutex
	loads map[K]*sharedLoad[K, V] // those that have not ended
}

// A sharedLoad is one call of a Flight's function.
type sharedLoad[K comparable, V any] struct {
	key     K
	result  *brew.Future[V]
	cancel  context.CancelFunc
	waiters int // guarded by the Flight's lock; 0 once the load is abandoned
}

// NewFlight returns a Flight whose loads belong to the innermost scope. Each runs
// on a fiber of its own, on the worker of f, and is cancelled if the scope ends
// first. A load has the context values of the caller that began it, but not its
// deadline.
func NewFlight[K comparable, V any](f *brew.Fiber, load func(*brew.Fiber, K) (V, error)) *Flight[K, V] {
	needFunc("NewFlight", load != nil)
	fl := &Flight[K, V]{
		load:  load,
		calls: inbox.NewCalls[*sharedLoad[K, V], V](unlimited, inbox.DropNewest),
		loads: map[K]*sharedLoad[K, V]{},
	}
	fl.calls.OnDrop(func(call *inbox.Call[*sharedLoad[K, V], V]) { fl.forget(call.Request()) })
	f.Go(fl.serve, brew.Named("brewkit.Flight"), brew.Daemon())
	return fl
}

func (fl *Flight[K, V]) serve(f *brew.Fiber) error { return fl.calls.Serve(f, unlimited, fl.run) }

func (fl *Flight[K, V]) run(f *brew.Fiber, l *sharedLoad[K, V]) (v V, err error) {
	defer fl.forget(l) // after the load's children and cleanups, and before its answer
	err = f.Scope(func() (err error) {
		v, err = fl.load(f, l.key)
		return err
	})
	return v, err
}

func (fl *Flight[K, V]) forget(l *sharedLoad[K, V]) {
	fl.mu.Lock()
	defer fl.mu.Unlock()
	delete(fl.loads, l.key)
}

// Get waits for the load of key, and begins one if none is under way. Every
// caller gets the same value and error. A panic is logged, and each caller gets
// the [*brew.PanicError]. Once the Flight's scope has ended, the error matches
// [brew.ErrClosed].
//
// A caller that is cancelled leaves at once, and takes nothing from the others.
// When the last has left, the load is cancelled. The next load of that key begins
// only after it has ended.
func (fl *Flight[K, V]) Get(f *brew.Fiber, key K) (v V, err error) {
	if fl == nil || fl.calls == nil {
		panic(misuse("Get was called on a zero Flight; make one with NewFlight"))
	}
	for {
		checkpoint(f)
		l, joined := fl.join(f.Context(), key)
		switch {
		case l == nil:
			return v, errFlightClosed
		case joined:
			return fl.wait(f, l)
		}
		_, _ = l.result.Wait(f) // the load was abandoned, so its error is not this caller's
	}
}

// join adds a waiter to the load of key, unless that has been abandoned. The load
// is nil if the Flight is closed.
func (fl *Flight[K, V]) join(ctx context.Context, key K) (l *sharedLoad[K, V], joined bool) {
	fl.mu.Lock()
	defer fl.mu.Unlock()
	l = fl.loads[key]
	switch {
	case l == nil:
		return fl.begin(ctx, key), true
	case ctx.Value(l) != nil:
		panic(misuse("Flight.Get was called for the key %v by the load of that key, which would wait for itself; break the cycle", key))
	case l.waiters == 0:
		return l, false
	}
	l.waiters++
	return l, true
}

// begin queues a load with one waiter, or returns nil if the Flight is closed.
func (fl *Flight[K, V]) begin(ctx context.Context, key K) *sharedLoad[K, V] {
	l := &sharedLoad[K, V]{key: key, waiters: 1}
	// The value marks all work done for this load, so that join can see a cycle.
	ctx, l.cancel = context.WithCancel(context.WithValue(context.WithoutCancel(ctx), l, true))
	var accepted bool
	if l.result, accepted = fl.calls.TryCall(ctx, l); !accepted {
		return nil
	}
	fl.loads[key] = l
	return l
}

func (fl *Flight[K, V]) wait(f *brew.Fiber, l *sharedLoad[K, V]) (V, error) {
	defer func() {
		fl.mu.Lock()
		l.waiters--
		last := l.waiters == 0
		fl.mu.Unlock()
		if last {
			l.cancel()
		}
	}()
	return l.result.Wait(f)
}
