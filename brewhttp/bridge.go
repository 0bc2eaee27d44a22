package brewhttp

import (
	"errors"
	"math"
	"net/http"
	"sync"
	"time"

	"github.com/brew/brew"
	"github.com/brew/brew/inbox"
	"github.com/brew/brew/internal/fault"
	"github.com/brew/brew/internal/queue"
	"github.com/brew/brew/internal/sched"
)

var (
	bridgeNames  = queue.NamesFor("Bridge")
	errWaitedOut = errors.New("brewhttp: the request was queued for longer than MaxWait")
)

// A Bridge passes requests through a bounded queue to handlers on fibers. The
// handlers that one worker serves share state without locks. The methods of a
// Bridge are safe across workers and goroutines.
type Bridge struct {
	capacity int
	maxWait  time.Duration // 0 if there is no limit

	// A request also passes through the queue on its way to a free place, so the
	// counts below bound the queue, and not its own capacity.
	requests queue.Queue[*queuedRequest]

	mu       sync.Mutex
	places   int64 // the limits of all calls of Serve, added up
	admitted int64 // requests that are queued or running
	dropped  uint64
}

// An Option configures a [Bridge].
type Option func(*Bridge)

// MaxWait has a request answered 503 once it has been queued for d, which must be
// positive. It does not limit a handler that has started. Without MaxWait, a
// request waits for as long as its client does.
func MaxWait(d time.Duration) Option {
	if d <= 0 {
		panic(fault.Misuse("brewhttp.MaxWait was given %v; pass a positive duration, or leave the option out", d))
	}
	return func(b *Bridge) { b.maxWait = d }
}

// New returns a bridge in which up to capacity requests, at least one, can wait
// for a place in [Bridge.Serve].
func New(capacity int, opts ...Option) *Bridge {
	fault.NeedAtLeast("brewhttp.New", "capacity", capacity, 1)
	b := &Bridge{capacity: capacity}
	for _, opt := range opts {
		fault.NeedFunc("brewhttp.New, as an option,", opt != nil)
		opt(b)
	}
	b.requests.Init(math.MaxInt, bridgeNames)
	b.requests.AllowWithdrawal(func(q *queuedRequest) *queue.Interest { return &q.interest })
	b.requests.OnDrop(func(q *queuedRequest, why error) { q.end(why) })
	return b
}

// Handler returns an [http.Handler] that queues each request for handle. All the
// handlers of a bridge share its queue.
//
// A request is refused when every place of every [Bridge.Serve] is taken and the
// queue is full, or when the bridge is closed. The answer is then 503 with a
// Retry-After header. A request whose context ends while it is queued never runs.
func (b *Bridge) Handler(handle HandlerFunc) http.Handler {
	b.need("Bridge.Handler")
	fault.NeedFunc("Bridge.Handler", handle != nil)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		q := &queuedRequest{bridge: b, interest: queue.Interest{Context: r.Context()}}
		q.begin(handle, w, r)
		defer q.finish()
		if b.admit() {
			q.wait()
		}
	})
}

// admit counts a new request, and reports whether there is room for it.
func (b *Bridge) admit() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.admitted-b.places >= int64(b.capacity) {
		b.dropped++
		return false
	}
	b.admitted++
	return true
}

// Serve runs queued requests, each on a child fiber and at most limit at once. To
// use several cores, call it from several [brew.Thread] children.
//
// After [Bridge.Close], Serve returns nil once all requests have been answered.
// After [Bridge.Abort], its error matches [brew.ErrClosed]. If Serve is cancelled,
// it cancels its handlers and aborts the bridge, so that every request gets 503.
func (b *Bridge) Serve(f *brew.Fiber, limit int) error {
	const op = "Bridge.Serve"
	b.need(op)
	fault.NeedAtLeast(op, "limit", limit, 1)
	core := (*sched.Fiber)(f)
	core.Enter(op)
	places := int64(min(limit, math.MaxInt32)) // so that the sum cannot overflow
	b.addPlaces(places)
	defer b.addPlaces(-places)

	err := f.Scope(func() error {
		drained := false
		defer func() {
			if !drained {
				b.Abort()
			}
		}()
		free, serving := brew.NewSemaphore(limit), f.Context()
		for {
			free.Acquire(f)
			q, ok := b.requests.Recv(core, false)
			if drained = !ok; drained {
				return nil
			}
			q.place = free
			q.visible.serving = serving
			core.Spawn(q, sched.Options{Kind: sched.Brew})
		}
	})
	if err == nil && b.requests.Status().Aborted {
		return brew.ErrClosed
	}
	return err
}

func (b *Bridge) addPlaces(n int64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.places += n
}

// Close has new requests answered 503. Those that are queued or running go on.
// Close never waits, so it can be the drain function of [brew.Fiber.Graceful].
func (b *Bridge) Close() {
	b.need("Bridge.Close")
	b.requests.Close(nil)
}

// Abort is [Bridge.Close] that answers the queued requests 503 too. Defer it where
// Serve may never begin, so that no request waits for ever.
func (b *Bridge) Abort() {
	b.need("Bridge.Abort")
	b.requests.Abort()
}

// Stats returns the counters of the queue, for a metrics exporter. Len counts the
// requests that are waiting for a place. Dropped counts those that were refused for
// want of room or by [MaxWait].
func (b *Bridge) Stats() inbox.Stats {
	b.need("Bridge.Stats")
	status := b.requests.Status()
	b.mu.Lock()
	defer b.mu.Unlock()
	waiting := min(int64(status.Len), max(0, b.admitted-b.places))
	return inbox.Stats{Len: int(waiting), Cap: b.capacity, Accepted: status.Accepted, Dropped: b.dropped}
}

func (b *Bridge) need(op string) {
	if b == nil || b.capacity == 0 {
		panic(fault.Misuse("%s was called on a zero Bridge; make one with brewhttp.New", op))
	}
}

// A queuedRequest is an exchange on its way through a bridge. It is also the body
// of the fiber that serves it.
type queuedRequest struct {
	exchange
	bridge   *Bridge
	interest queue.Interest
	place    *brew.Semaphore // of the Serve that took it
	visible  bridgedContext
	ended    chan struct{}
}

// wait queues an admitted request, and blocks until it has been served or dropped.
func (q *queuedRequest) wait() {
	requests := &q.bridge.requests
	q.ended = make(chan struct{})
	if err := requests.Post(&q, queue.Refuse, nil); err != nil {
		q.end(err)
		return
	}
	var waitedOut <-chan time.Time
	if q.bridge.maxWait > 0 {
		timer := time.NewTimer(q.bridge.maxWait)
		defer timer.Stop()
		waitedOut = timer.C
	}
	ctx := q.origin.Context()
	select {
	case <-q.ended:
		return
	case <-ctx.Done():
		requests.Withdraw(q, ctx.Err())
	case <-waitedOut:
		requests.Withdraw(q, errWaitedOut)
	}
	<-q.ended // a fiber that has taken the request is using the writer
}

// Func gives the fiber the handler's name.
func (q *queuedRequest) Func() any { return q.handle }

// Run serves the request.
func (q *queuedRequest) Run(f *sched.Fiber) error {
	defer q.end(nil)
	defer q.place.Release()
	q.visible.request = q.handlerContext()
	defer q.visible.release()
	q.serve(f, q.visible.request, &q.visible)
	return nil
}

// end hands the request back to ServeHTTP. The error says why it was dropped.
func (q *queuedRequest) end(why error) {
	b := q.bridge
	b.mu.Lock()
	b.admitted--
	if errors.Is(why, errWaitedOut) {
		b.dropped++
	}
	b.mu.Unlock()
	close(q.ended)
}
