package brewhttp

// An exchange has three phases.
//
//  1. The goroutine of ServeHTTP makes it.
//  2. A fiber serves it. The handler reads and writes through an adapter.
//  3. The goroutine of ServeHTTP finishes it. It ends the calls that a cancel left
//     running, and then sends what is held back, or an error in its place.
//
// So nothing touches net/http's writer or body after ServeHTTP has returned.

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/brew/brew"
	"github.com/brew/brew/internal/fault"
	"github.com/brew/brew/internal/sched"
)

// lastWriteTime is how long a write may go on after its handler has stopped waiting
// for it and returned.
const lastWriteTime = time.Second

// longAgo is a deadline that interrupts I/O at once.
var longAgo = time.Unix(1, 0)

// An outcome is how a handler ended.
type outcome uint8

const (
	unserved outcome = iota // refused or cancelled
	answered
	failed
	aborted // by http.ErrAbortHandler
)

// An exchange is one request and its response.
type exchange struct {
	adapter
	handle HandlerFunc
	writer http.ResponseWriter // net/http's, or a middleware's
	origin *http.Request
	server *runningServer // nil unless the request came through Serve

	// These are set when the handler starts.
	request *http.Request // the handler's copy
	client  *follower     // nil unless the request has an HTTP/1 body

	response response
	body     requestBody
	over     bool // the handler has ended
	outcome  outcome
}

// begin readies a zero exchange. The caller must defer finish.
func (x *exchange) begin(handle HandlerFunc, w http.ResponseWriter, r *http.Request) {
	x.handle = handle
	x.writer = w
	x.origin = r
	x.response.x = x
	x.response.header = w.Header().Clone()
	x.body.x = x
	if r.Body != nil && r.Body != http.NoBody {
		x.body.source = r.Body
	}
	if x.isHTTP1() {
		x.body.excluded = &x.response.direction // until EnableFullDuplex
	}
	x.server = joinServer(r.Context())
}

func (x *exchange) isHTTP1() bool { return x.origin.ProtoMajor <= 1 }

func (x *exchange) control() *http.ResponseController { return http.NewResponseController(x.writer) }

// serve runs the handler on f, and decides the outcome. The end of ctx, which comes
// from handlerContext, cancels the handler. The handler sees visible as r.Context().
func (x *exchange) serve(f *sched.Fiber, ctx, visible context.Context) {
	defer x.close()
	x.bind(visible, f)
	x.request = x.origin.WithContext(visible)
	if x.body.source != nil {
		x.request.Body = &x.body
	}
	canceled, failure := f.RunHandler(ctx, func() error {
		return x.handle((*brew.Fiber)(f), &x.response, x.request)
	})
	x.outcome = x.judge(canceled, failure)
}

// handlerContext returns the context that cancels the handler.
func (x *exchange) handlerContext() context.Context {
	ctx := x.origin.Context()
	if x.body.source == nil || !x.isHTTP1() {
		return ctx
	}
	x.client = newFollower(context.WithoutCancel(ctx), ctx)
	x.client.watch(x.requestEnded)
	x.client.catchUp()
	return x.client.ctx
}

// requestEnded passes on the end of the context of a request with an HTTP/1 body.
// net/http ends that context when any read fails, which needs care in two cases.
func (x *exchange) requestEnded() {
	x.mu.Lock()
	interrupted, reading := x.body.interrupted, x.body.done
	x.mu.Unlock()
	switch {
	case interrupted:
		// brewhttp made the read fail, and the client is still there.
		select {
		case <-x.client.ctx.Done():
		case <-x.server.stopped():
		}
	case reading != nil && context.Cause(x.origin.Context()) == context.Canceled: //nolint:errorlint // net/http gives no cause
		// The handler should get the read's own error, so that it can answer 400 or 408.
		awaitFailingRead(reading)
	}
	x.client.catchUp()
}

// judge returns the outcome of a handler that has ended, and logs its failure.
func (x *exchange) judge(canceled bool, failure error) outcome {
	x.mu.Lock()
	readErr, writeErr, misuse := x.body.err, x.response.clientError(), x.response.misuse
	x.mu.Unlock()
	if x.origin.Context().Err() == nil {
		readErr = nil // the client is still there
	}
	if misuse != nil && !errors.Is(failure, misuse) {
		failure = errors.Join(failure, misuse)
	}
	switch p, _ := failure.(*brew.PanicError); { //nolint:errorlint // RunHandler does not wrap it
	case failure == nil && !canceled:
		return answered
	case failure == nil, fault.SaysOnly(failure, readErr, writeErr):
		return unserved
	case fault.EndedBy(x.ctx, failure): // a context can end before its cancel reaches the fiber
		return unserved
	case p != nil && p.Value == http.ErrAbortHandler: //nolint:errorlint // as in net/http
		for _, suppressed := range p.Suppressed {
			x.logFailure(suppressed)
		}
		return aborted
	case fault.SaysOnly(failure, http.ErrAbortHandler):
		return aborted
	}
	x.logFailure(failure)
	return failed
}

func (x *exchange) logFailure(err error) {
	x.fiber.LogFailure("brewhttp: handler failed", err, "method", x.origin.Method, "path", x.origin.URL.Path)
}

// close turns away whoever still has the writer or the body.
func (x *exchange) close() {
	x.client.release()
	x.mu.Lock()
	defer x.mu.Unlock()
	x.over = true
	x.body.closeWith(http.ErrBodyReadAfterClose)
}

// finish ends the response, on the goroutine of ServeHTTP.
func (x *exchange) finish() {
	defer x.server.leave()
	defer x.removeUploads(x.request)
	x.endCalls()
	w := &x.response
	if w.hijacked != nil {
		w.hijacked.closeUnlessTaken()
	}
	if x.panicked != nil {
		panic(x.panicked) // a middleware's own, raised where it expects it
	}
	switch {
	case w.hijacked != nil:
	case x.outcome == answered && w.isWhole():
		w.finish()
		x.body.finish()
	case w.committed && x.origin.Method == http.MethodHead && (x.outcome == answered || x.outcome == unserved):
		x.closeIfSpoiled(w.status) // the header is the whole response
	case x.outcome == answered, x.outcome == aborted, w.committed:
		x.cutOff()
	case x.outcome == failed:
		x.answerWith(http.StatusInternalServerError)
	default:
		x.writer.Header().Set("Retry-After", "1")
		x.answerWith(http.StatusServiceUnavailable)
	}
}

// endCalls interrupts the calls that are still under way, and waits for them.
func (x *exchange) endCalls() {
	x.mu.Lock()
	reading, writing := x.body.busy(), x.response.busy()
	// The first write of an HTTP/1 response also reads the rest of the body.
	if reading || writing && x.isHTTP1() && !x.body.isComplete() {
		x.body.interrupt()
	}
	x.mu.Unlock()
	if writing {
		deadline := longAgo
		if x.outcome == answered && x.response.torn == nil {
			deadline = time.Now().Add(lastWriteTime)
		}
		_ = x.control().SetWriteDeadline(deadline) // without deadlines, the write ends with the client
		x.settle(&x.response.direction)
	}
	if reading {
		x.settle(&x.body.direction)
	}
}

// connectionToClose returns the writer to pass to closeAfterReply, or nil if the
// connection may be used again. The caller holds the lock.
func (x *exchange) connectionToClose(status int) http.ResponseWriter {
	_, pastMiddlewaresLimit := errors.AsType[*http.MaxBytesError](x.body.err)
	switch {
	case !x.isHTTP1():
	case x.body.interrupted:
		return innermost(x.writer)
	case pastMiddlewaresLimit, x.body.maxBytesHint.closesConnection(status):
		return x.writer // a middleware's writer hides the limit from net/http too
	}
	return nil
}

// closeIfSpoiled keeps the connection from being used again, if it must not be.
func (x *exchange) closeIfSpoiled(status int) {
	x.mu.Lock()
	w := x.connectionToClose(status)
	x.mu.Unlock()
	if w != nil {
		closeAfterReply(w)
	}
}

func (x *exchange) answerWith(status int) {
	x.closeIfSpoiled(status)
	http.Error(x.writer, http.StatusText(status), status)
}

// cutOff breaks the response, so that the client sees that it is incomplete. It
// prefers a deadline to a panic, which middleware might swallow.
func (x *exchange) cutOff() {
	if x.isHTTP1() && (x.body.interrupted || !x.body.isComplete()) {
		closeAfterReply(innermost(x.writer))
		_ = x.control().SetReadDeadline(longAgo) // so that the server does not wait for the rest of the body
	}
	underServer := x.origin.Context().Value(http.ServerContextKey) != nil
	if x.control().SetWriteDeadline(longAgo) != nil && underServer {
		panic(http.ErrAbortHandler)
	}
}

// removeUploads removes the temporary files of a copy of the request, as net/http
// does for the original.
func (x *exchange) removeUploads(r *http.Request) {
	if r != nil && r.MultipartForm != nil && r.MultipartForm != x.origin.MultipartForm {
		_ = r.MultipartForm.RemoveAll() // nobody is left to tell
	}
}
