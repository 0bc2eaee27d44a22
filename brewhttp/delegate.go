package brewhttp

import (
	"cmp"
	"context"
	"net/http"

	"github.com/brew/brew"
	"github.com/brew/brew/internal/fault"
)

// Delegate lets an ordinary handler that may block, such as a file server or a
// reverse proxy, answer the request. It runs h through [brew.Blocking], with
// net/http's own writer and body.
//
// Pass the writer that the [HandlerFunc] was given, and its request or a copy,
// before writing the response or reading the body. Headers already set are kept,
// and so are the context and the body of r. From then on the response counts as
// begun: a failure or a cancel cuts it off.
func Delegate(f *brew.Fiber, w http.ResponseWriter, r *http.Request, h http.Handler) error {
	fault.NeedFunc("Delegate", h != nil)
	response, ok := w.(*response)
	if !ok {
		panic(fault.Misuse("Delegate was given a %T; pass the writer that the HandlerFunc was given", w))
	}
	return response.x.delegate(f, r, h)
}

func (x *exchange) delegate(f *brew.Fiber, r *http.Request, h http.Handler) error {
	if x.response.status != 0 || x.body.touched {
		panic(fault.Misuse("Delegate was called after the response or the body had been used; call it first"))
	}
	x.response.await() // an interim response may be on its way
	x.body.handOver()
	defer x.body.closed.Store(true) // a later read would block the worker
	return f.Blocking(func(running context.Context) error {
		x.response.handOver()
		ctx, end := context.WithCancelCause(r.Context())
		defer end(nil)
		// A cancel waits for h, which may be stuck on the client.
		interrupted := make(chan struct{})
		stop := context.AfterFunc(running, func() {
			defer close(interrupted)
			end(context.Cause(running))
			x.interruptReads()
			_ = x.control().SetWriteDeadline(longAgo) // without deadlines, h has only its context
		})
		r := r.WithContext(ctx)
		defer x.removeUploads(r)
		defer func() {
			if !stop() {
				<-interrupted
				closeAfterReply(x.writer)
			}
		}()
		h.ServeHTTP(x.writer, r)
		if ctx.Err() != nil {
			// The end of the request can reach h before it cancels the fiber.
			return cmp.Or(running.Err(), x.request.Context().Err())
		}
		return running.Err()
	})
}
