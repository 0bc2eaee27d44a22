package brewhttp

// Three parties take turns with an exchange.
//
//   - The goroutine of ServeHTTP makes it, waits for the fiber, and finishes it.
//   - The handler's fiber has it in between, and never blocks on the client.
//   - Each read or write that may block is an errand on a goroutine of its own.
//
// A cancelled fiber leaves without waiting for its errands. ServeHTTP interrupts
// them and waits, so nothing touches net/http's writer after it has returned.

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net/http"
	"time"

	"github.com/brew/brew"
	"github.com/brew/brew/internal/fault"
	"github.com/brew/brew/internal/sched"
)

// bufferSize bounds what an exchange holds of its body, and of its response.
const bufferSize = 32 << 10

// ownFiberOnly follows the name of a call in the text of a misuse.
const ownFiberOnly = ", which is for the handler's own fiber (to block, see brewhttp.Delegate),"

// longAgo is a deadline that interrupts I/O at once.
var longAgo = time.Unix(1, 0)

// An outcome is how a handler ended.
type outcome int

const (
	unserved outcome = iota // refused or cancelled
	answered
	failed
	aborted // by http.ErrAbortHandler
)

// An exchange is one request and its response.
type exchange struct {
	handle HandlerFunc
	writer http.ResponseWriter // net/http's, or a middleware's
	origin *http.Request

	// These are set when the handler starts.
	fiber   *brew.Fiber
	logger  *slog.Logger
	request *http.Request // the handler's copy

	response response
	body     body
}

func newExchange(handle HandlerFunc, w http.ResponseWriter, r *http.Request) *exchange {
	x := &exchange{handle: handle, writer: w, origin: r}
	x.response.x = x
	x.body.x = x
	x.body.readAhead()
	return x
}

func (x *exchange) core() *sched.Fiber { return (*sched.Fiber)(x.fiber) }

func (x *exchange) control() *http.ResponseController { return http.NewResponseController(x.writer) }

// serve is the body of a request's fiber. The context is that of Bridge.Serve.
func (x *exchange) serve(f *brew.Fiber, serving context.Context) outcome {
	x.fiber = f
	x.logger = x.core().Logger()
	// This costs a fraction of f.Context(), which most handlers never need.
	ctx, end := context.WithCancel(x.origin.Context())
	defer end()
	defer context.AfterFunc(serving, end)()
	x.request = x.origin.WithContext(ctx)
	if x.origin.Body != nil && x.origin.Body != http.NoBody {
		x.request.Body = &x.body
	}
	err := x.runHandler()
	switch p, _ := err.(*brew.PanicError); { //nolint:errorlint // Contained does not wrap it
	case err == nil:
		return answered
	case p != nil && p.Value == http.ErrAbortHandler: //nolint:errorlint // as in net/http
		for _, suppressed := range p.Suppressed {
			x.logFailure(suppressed)
		}
		return aborted
	case fault.SaysOnly(err, http.ErrAbortHandler):
		return aborted
	case x.onlyInterrupted(err):
		return unserved
	}
	x.logFailure(err)
	return failed
}

// runHandler calls the handler. If a cancel unwinds it, nobody is left to return
// its failures to, so they are logged.
func (x *exchange) runHandler() error {
	canceled, err := x.core().RunHandler(x.origin.Context(), func() error { return x.handle(x.fiber, &x.response, x.request) })
	if canceled && err == nil {
		return cmp.Or(x.request.Context().Err(), context.Canceled)
	}
	return err
}

const failureMessage = "brewhttp: handler failed"

func (x *exchange) logArgs() []any {
	return []any{"method", x.origin.Method, "path", x.origin.URL.Path}
}

// logFailure is called on the handler's fiber.
func (x *exchange) logFailure(err error) { x.core().LogFailure(failureMessage, err, x.logArgs()...) }

// onlyInterrupted reports whether err says no more than that the request has ended.
func (x *exchange) onlyInterrupted(err error) bool {
	return fault.EndedBy(x.request.Context(), err) || fault.EndedBy(x.fiber.Context(), err) || x.clientCaused(err)
}

// clientCaused reports whether err only passes on that the client is gone.
func (x *exchange) clientCaused(err error) bool {
	if x.origin.Context().Err() != nil && fault.SaysOnly(err, x.body.err) {
		return true
	}
	cause := x.response.err
	mistake := errors.Is(cause, http.ErrContentLength) || errors.Is(cause, http.ErrHijacked) || errors.Is(cause, errTorn)
	return !mistake && fault.SaysOnly(err, cause)
}

// finish ends the response on the goroutine of ServeHTTP. The error is that of
// the call: the request was refused, or its fiber was cancelled.
func (x *exchange) finish(result outcome, err error) {
	if err != nil {
		result = unserved
	}
	defer x.removeUploads(x.request)
	whole := x.response.settle(result == answered)
	x.body.settle()
	x.response.errands.passPanicOn()
	x.body.errands.passPanicOn()
	switch {
	case x.response.hijacked:
	case result == answered && whole:
		x.response.finish()
	case result == aborted || x.response.committed:
		x.cutOff()
	case result == failed:
		answerWith(x.writer, http.StatusInternalServerError)
	default:
		x.writer.Header().Set("Retry-After", "1")
		answerWith(x.writer, http.StatusServiceUnavailable)
	}
}

// removeUploads removes the temporary files of a copy of the request, as net/http
// does for the original.
func (x *exchange) removeUploads(r *http.Request) {
	if r != nil && r.MultipartForm != nil && r.MultipartForm != x.origin.MultipartForm {
		_ = r.MultipartForm.RemoveAll() // nobody is left to tell
	}
}

func answerWith(w http.ResponseWriter, status int) { http.Error(w, http.StatusText(status), status) }

// cutOff breaks the response, so that the client sees that it is incomplete. A
// deadline does that without a panic for middleware to swallow.
func (x *exchange) cutOff() {
	underServer := x.origin.Context().Value(http.ServerContextKey) != nil
	if x.control().SetWriteDeadline(longAgo) != nil && underServer {
		panic(http.ErrAbortHandler)
	}
}

// interruptReads ends any read of the body, where the writer has deadlines.
// Otherwise the read ends with the client, or at the server's ReadTimeout.
func (x *exchange) interruptReads() { _ = x.control().SetReadDeadline(longAgo) }
