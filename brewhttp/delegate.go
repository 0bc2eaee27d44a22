package brewhttp

import (
	"context"
	"net/http"

	"github.com/brew/brew"
	"github.com/brew/brew/internal/fault"
)

// Delegate lets an ordinary handler that may block, such as a file server or a
// reverse proxy, answer the request. It runs h through [brew.Blocking].
//
// Pass the writer that the [HandlerFunc] was given, and its request or a copy.
// Headers that are already set are kept, and so are the body and the context of r.
//
// A cancel of the fiber also ends the context that h sees. An ordinary handler then
// just returns, perhaps with half a response. So Delegate returns the cancel's
// error, and the response is cut off unless a 500 or a 503 can still replace it.
func Delegate(f *brew.Fiber, w http.ResponseWriter, r *http.Request, h http.Handler) error {
	fault.NeedFunc("Delegate", h != nil)
	response, ok := w.(*response)
	if !ok {
		panic(fault.Misuse("Delegate was given a %T; pass the writer that the HandlerFunc was given", w))
	}
	x := response.x
	return f.Blocking(func(running context.Context) error {
		follower := follow(r.Context(), running)
		defer follower.release()
		r := r.WithContext(follower.ctx)
		defer x.removeUploads(r)
		h.ServeHTTP(w, r)
		// Under a shield, only the request's context tells of a cancel.
		for _, ctx := range []context.Context{running, x.ctx} {
			if ctx.Err() != nil {
				err := fault.ContextError(ctx)
				response.tear(err)
				return err
			}
		}
		return nil
	})
}
