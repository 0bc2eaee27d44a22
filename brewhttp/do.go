package brewhttp

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"

	"github.com/brew/brew"
	"github.com/brew/brew/internal/fault"
	"github.com/brew/brew/internal/sched"
)

// leastResponseRead lets one call fetch the whole of a small body.
const leastResponseRead = 4 << 10

var errScopeEnded = fmt.Errorf("%w: brewhttp.Do closed it when its scope ended, so read it inside that scope",
	http.ErrBodyReadAfterClose)

// Do is client.Do for a fiber: it sends r and parks until the response's header has
// come. A nil client means [http.DefaultClient].
//
// The request follows both its own context and the fiber's. It has the values of
// both, its own first, and ends when either does. Like [brew.Blocking], Do returns
// a cancel as an error and does not unwind.
//
// Reading the response's body parks the fiber too, and a cancelled read loses
// nothing. The fiber's Blocking functions may also read it, but no other fiber may.
// The one exception is a 101 response, whose body is the connection and blocks.
//
// The body is closed when the current scope exits. So read it inside the scope
// that called Do: inside the same [brew.Timeout], for example. In a long loop,
// close each body yourself, so that its connection is free sooner.
func Do(f *brew.Fiber, client *http.Client, r *http.Request) (*http.Response, error) {
	const op = "brewhttp.Do"
	core := (*sched.Fiber)(f)
	core.Enter(op)
	if r == nil {
		panic(fault.Misuse("%s was given a nil request; make one with http.NewRequest", op))
	}
	leader := core.Context()
	if r.Context().Done() == leader.Done() {
		leader = context.Background() // r has the fiber's context, so it needs no second timer and watch
	}
	call := follow(layeredValues{r.Context(), core.Values()}, leader)
	b := &responseBody{call: call}
	b.bind(call.ctx, core)
	b.revoke = core.DeferRevocably(func() { _ = b.close(errScopeEnded) }) // an unread body has no error to report

	response, err := brew.Blocking(f, func(context.Context) (*http.Response, error) {
		return cmp.Or(client, http.DefaultClient).Do(r.WithContext(call.ctx))
	})
	if err != nil {
		_ = b.Close() // it has nothing to close but the context
		return response, err
	}
	b.underlying = response.Body
	b.isHTTP1 = response.ProtoMajor == 1
	if response.StatusCode != http.StatusSwitchingProtocols {
		b.source = response.Body
		b.leastRead = leastResponseRead
		if length := response.ContentLength; length >= 0 {
			b.leastRead = int(min(length, leastResponseRead))
		}
		response.Body = b
	}
	return response, nil
}

// layeredValues is a context that falls back on another for values.
type layeredValues struct {
	context.Context
	below context.Context
}

func (c layeredValues) Value(key any) any {
	if v := c.Context.Value(key); v != nil {
		return v
	}
	return c.below.Value(key)
}

// A responseBody is the body of a response from Do.
type responseBody struct {
	adapter
	reader
	underlying io.Closer // nil until the response has come
	isHTTP1    bool
	call       *follower // the request's context
	revoke     func()    // has the scope forget the body, so that a loop runs in flat memory
}

func (b *responseBody) Read(p []byte) (n int, err error) {
	err = b.enter("Response.Body.Read", func(c caller) (err error) {
		n, err = b.read(c, p)
		if c.isFiber && fault.EndedBy(b.call.ctx, err) {
			b.fiber.UnwindIfCanceled() // the cancel reached the transport before the fiber
		}
		return err
	})
	return n, err
}

func (b *responseBody) Close() error { return b.close(http.ErrBodyReadAfterClose) }

// close closes the body, after which Read gives readErr.
func (b *responseBody) close(readErr error) error {
	b.mu.Lock()
	closed, ended, reading := b.closedWith != nil, b.err != nil, b.done
	b.closeWith(readErr)
	b.mu.Unlock()
	if closed {
		return nil
	}
	b.revoke()
	defer b.call.release()
	switch {
	case b.underlying == nil:
		return nil
	case ended || !b.fiber.IsCaller():
		return b.closeUnderlying(reading)
	}
	// Closing an unfinished body may write to the connection.
	_, err := sched.StartJob(b.ctx, b.fiber, func(context.Context) (struct{}, error) {
		return struct{}{}, b.closeUnderlying(reading)
	}).Finish("Response.Body.Close")
	return err
}

// closeUnderlying closes the transport's body, after ending the read that a cancel
// left under way, if any.
func (b *responseBody) closeUnderlying(reading <-chan struct{}) error {
	// An HTTP/2 Close may wait until the context ends. An HTTP/1 Close does not, and
	// may save the connection if the context is still live.
	if reading != nil || !b.isHTTP1 {
		b.call.release()
	}
	if reading != nil {
		awaitFailingRead(reading)
	}
	return b.underlying.Close()
}
