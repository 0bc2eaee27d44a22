package brewhttp

import (
	"context"
	"net/http"

	"github.com/brew/brew"
	"github.com/brew/brew/internal/fault"
	"github.com/brew/brew/internal/sched"
)

// A HandlerFunc answers a request on a fiber of its own.
//
// The fiber is cancelled when the request's context ends, as it does when the
// client leaves. The answer is then 503. In a [Bridge], a cancel of [Bridge.Serve]
// or the end of the handler also ends the request's context.
//
// The fiber may use w and r.Body, and so may its [brew.Blocking] functions and the
// goroutines that those start. Any other fiber, such as a child, gets an error
// that matches [brew.ErrMisuse]. The writer works with [http.ResponseController],
// and is an [http.Flusher] and an [http.Hijacker].
//
// An error or a panic is logged. The client gets a 500, without the error's text,
// in place of whatever the handler had written. If part of the response has been
// sent already, it is cut off instead, so that it cannot pass for a whole one. A
// panic with [http.ErrAbortHandler] cuts the response off and is not logged.
type HandlerFunc func(f *brew.Fiber, w http.ResponseWriter, r *http.Request) error

// Handle returns an [http.Handler] that runs fn as the root fiber of a new worker
// for each request. The options are those of [brew.Run].
//
// Requests run in parallel, as in net/http. The fibers of one request share memory
// without locks, but state that requests share needs the usual care. To have all
// handlers share one worker, use a [Bridge].
func Handle(fn HandlerFunc, opts ...brew.RunOption) http.Handler {
	fault.NeedFunc("brewhttp.Handle", fn != nil)
	for _, opt := range opts {
		fault.NeedFunc("brewhttp.Handle, as an option,", opt != nil)
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		x := new(exchange)
		x.begin(fn, w, r)
		defer x.finish()
		if isClosed(x.server.stopped()) {
			return
		}
		_ = brew.Run(context.Background(), func(f *brew.Fiber) error { // x has the outcome
			ctx := x.handlerContext()
			x.serve((*sched.Fiber)(f), ctx, ctx)
			return nil
		}, opts...)
	})
}
