package brewhttp

import (
	"context"
	"net/http"

	"github.com/brew/brew"
	"github.com/brew/brew/inbox"
	"github.com/brew/brew/internal/fault"
	"github.com/brew/brew/internal/sched"
)

// A HandlerFunc answers a request on a fiber of its own. The request's context
// ends when the client leaves, [Bridge.Serve] is cancelled or the handler returns.
//
// Only that fiber may use w and r.Body: not its children, and not a
// [brew.Blocking] function, for which there is [Delegate]. The writer works with
// [http.ResponseController], and is an [http.Flusher] and an [http.Hijacker].
//
// An error or a panic is logged, and answered 500 without its text, in place of
// whatever the handler had written. If part of that has been sent, the response
// is cut off instead, so that the client cannot take it for a whole one. A panic
// with [http.ErrAbortHandler] cuts it off silently.
type HandlerFunc func(f *brew.Fiber, w http.ResponseWriter, r *http.Request) error

// A Bridge passes requests through a bounded queue to handlers on fibers. Its
// methods are safe across workers and goroutines.
type Bridge struct {
	requests *inbox.Calls[*exchange, outcome]
}

// New returns a bridge in which up to capacity requests, at least one, can wait
// for their turn.
func New(capacity int) *Bridge {
	fault.NeedAtLeast("brewhttp.New", "capacity", capacity, 1)
	return &Bridge{requests: inbox.NewCalls[*exchange, outcome](capacity, inbox.DropNewest)}
}

// Handler returns an [http.Handler] that queues each request for handle. All the
// handlers of a bridge share its queue. If that is full or closed, the answer is
// 503 with a Retry-After header. A request whose context ends while it is queued
// never runs.
func (b *Bridge) Handler(handle HandlerFunc) http.Handler {
	b.need("Bridge.Handler")
	fault.NeedFunc("Bridge.Handler", handle != nil)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		x := newExchange(handle, w, r)
		// The fiber borrows w, so wait for it even if the client has left.
		x.finish(b.requests.Call(r.Context(), x).WaitContext(context.Background()))
	})
}

// Serve runs queued requests, each on a child fiber and at most limit at once.
// After [Bridge.Close] it returns nil once all have been answered. If it is
// cancelled, so are the handlers; their requests, the queued ones and all later
// ones get 503. After [Bridge.Abort] its error matches [brew.ErrClosed].
//
// To use several cores, call it from several [brew.Thread] children.
func (b *Bridge) Serve(f *brew.Fiber, limit int) error {
	b.need("Bridge.Serve")
	fault.NeedAtLeast("Bridge.Serve", "limit", limit, 1)
	(*sched.Fiber)(f).Enter("Bridge.Serve")
	serving := f.Context()
	return b.requests.Serve(f, limit, func(f *brew.Fiber, x *exchange) (outcome, error) { return x.serve(f, serving), nil })
}

// Close has new requests answered 503, while those that are queued or running go
// on. It never waits, so it can be the drain function of [brew.Fiber.Graceful].
func (b *Bridge) Close() {
	b.need("Bridge.Close")
	b.requests.Close()
}

// Abort is [Bridge.Close] that answers the queued requests 503 too. Defer it where
// Serve may never begin, so that no request waits for ever.
func (b *Bridge) Abort() {
	b.need("Bridge.Abort")
	b.requests.Abort()
}

// Stats returns the counters of the queue, for a metrics exporter.
func (b *Bridge) Stats() inbox.Stats {
	b.need("Bridge.Stats")
	return b.requests.Stats()
}

func (b *Bridge) need(op string) {
	if b == nil || b.requests == nil {
		panic(fault.Misuse("%s was called on a zero Bridge; make one with brewhttp.New", op))
	}
}
