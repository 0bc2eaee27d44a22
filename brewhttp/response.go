package brewhttp

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/brew/brew"
)

// linger is how long a write may go on after a handler that stopped waiting for
// it has returned.
const linger = time.Second

var errTorn = errors.New("brewhttp: an earlier write was cancelled part-way, so the response cannot go on")

// A response is the writer that a handler gets. It holds back up to bufferSize
// bytes, so a small response never parks its fiber: ServeHTTP sends it afterwards.
type response struct {
	x *exchange

	header http.Header // the handler's own, so that a failure can discard it
	frozen http.Header // as it was at WriteHeader
	status int         // 0 until WriteHeader
	held   []byte

	committed bool // the status has been passed on
	hijacked  bool
	err       error // of the first write that failed

	errands errands
	pending *brew.Future[struct{}] // the errand under way, if any
}

func (w *response) Header() http.Header {
	if w.header == nil {
		w.x.core().Enter("ResponseWriter.Header" + ownFiberOnly)
		w.header = w.x.writer.Header().Clone()
	}
	return w.header
}

func (w *response) WriteHeader(status int) {
	w.x.core().Enter("ResponseWriter.WriteHeader" + ownFiberOnly)
	switch {
	case status < 100 || status > 999:
		panic(fmt.Sprintf("invalid WriteHeader code %d", status))
	case w.status != 0: // the first one stands, as in net/http
	case status < http.StatusOK && status != http.StatusSwitchingProtocols:
		w.sendInterim(status)
	default:
		w.status = status
		w.frozen = w.header.Clone()
	}
}

// sendInterim sends a response such as 103 Early Hints. A failure shows in the
// next write.
func (w *response) sendInterim(status int) {
	header := w.Header().Clone()
	w.await()
	w.run(func() error {
		defer w.useHeader(w.x.writer.Header().Clone())
		w.useHeader(header)
		w.x.writer.WriteHeader(status)
		return nil
	})
}

func (w *response) Write(p []byte) (int, error) { return write(w, p) }

// WriteString spares io.WriteString a copy.
func (w *response) WriteString(s string) (int, error) { return write(w, s) }

func write[T string | []byte](w *response, p T) (n int, err error) {
	w.x.core().Enter("ResponseWriter.Write" + ownFiberOnly)
	w.WriteHeader(http.StatusOK)
	bodiless := w.status < http.StatusOK || w.status == http.StatusNoContent || w.status == http.StatusNotModified
	if bodiless && len(p) > 0 {
		return 0, http.ErrBodyNotAllowed
	}
	defer func() {
		if n > 0 && n < len(p) && w.err == nil {
			w.err = errTorn
		}
	}()
	for n < len(p) && w.err == nil {
		if len(w.held) == bufferSize {
			w.send(nil)
			continue
		}
		part := p[n:min(len(p), n+bufferSize-len(w.held))]
		w.held = append(w.held, part...)
		n += len(part)
	}
	return n, w.err
}

// Flush makes the response an http.Flusher.
func (w *response) Flush() { _ = w.FlushError() }

// FlushError is the Flush of http.ResponseController.
func (w *response) FlushError() error {
	w.x.core().Enter("ResponseWriter.Flush" + ownFiberOnly)
	w.WriteHeader(http.StatusOK)
	var err error
	w.send(func() error {
		err = w.x.control().Flush()
		if errors.Is(err, http.ErrNotSupported) {
			return nil // a feature that the writer lacks does not fail the response
		}
		return err
	})
	return cmp.Or(w.err, err)
}

// Hijack makes the response an http.Hijacker. The connection blocks like any
// net.Conn: brewnet.Adopt makes it one that parks.
func (w *response) Hijack() (conn net.Conn, buffered *bufio.ReadWriter, err error) {
	w.x.core().Enter("ResponseWriter.Hijack" + ownFiberOnly)
	if w.status != 0 {
		w.send(nil)
	}
	w.x.body.awaitFetch()
	w.await()
	// A cancel must not lose the connection.
	failure := w.x.fiber.Shield(func() error {
		w.run(func() error {
			conn, buffered, err = w.x.control().Hijack()
			return nil // after a refusal the handler can still answer
		})
		return w.err
	})
	if conn == nil {
		return nil, nil, cmp.Or(err, failure)
	}
	w.hijacked = true
	w.err = http.ErrHijacked
	return conn, buffered, nil
}

// SetWriteDeadline is for http.ResponseController.
func (w *response) SetWriteDeadline(deadline time.Time) error {
	w.x.core().Enter("ResponseController.SetWriteDeadline" + ownFiberOnly)
	return w.x.control().SetWriteDeadline(deadline)
}

// SetReadDeadline is for http.ResponseController.
func (w *response) SetReadDeadline(deadline time.Time) error {
	w.x.core().Enter("ResponseController.SetReadDeadline" + ownFiberOnly)
	return w.x.body.setDeadline(deadline)
}

// EnableFullDuplex is for http.ResponseController.
func (w *response) EnableFullDuplex() error {
	w.x.core().Enter("ResponseController.EnableFullDuplex" + ownFiberOnly)
	w.await()
	err := w.x.control().EnableFullDuplex()
	w.x.body.fullDuplex = err == nil
	return err
}

// send passes on what is held, and then calls then, unless that is nil.
func (w *response) send(then func() error) {
	w.await()
	if w.err != nil {
		return
	}
	commit, closing := !w.committed, false
	if commit {
		closing = w.x.body.makeWayForResponse()
	}
	data := w.held
	w.committed = true
	w.held = nil // the errand keeps it if the fiber is cancelled
	w.run(func() error {
		if closing {
			closeAfterReply(w.x.writer)
		}
		err := w.passOn(commit, data)
		if err == nil && then != nil {
			err = then()
		}
		return err
	})
	w.held = data[:0]
}

// run parks the fiber while an errand does work. None may be pending.
func (w *response) run(work func() error) {
	w.Header() // copy it before an errand can be using the original
	pending, resolve := brew.NewFuture[struct{}]()
	w.pending = pending
	w.errands.start(work, func(err error) { resolve(struct{}{}, err) })
	w.await()
}

// await parks the fiber until no errand is pending, and notes its error.
func (w *response) await() {
	if w.pending == nil {
		return
	}
	_, err := w.pending.Wait(w.x.fiber)
	w.pending = nil
	w.err = cmp.Or(w.err, err)
}

// passOn writes data to the underlying writer, after the status if commit is set.
func (w *response) passOn(commit bool, data []byte) (err error) {
	if commit {
		w.useHeader(w.frozen)
		if w.status != 0 {
			w.x.writer.WriteHeader(w.status)
		}
	}
	if len(data) > 0 {
		_, err = w.x.writer.Write(data)
	}
	return err
}

// useHeader makes the underlying header a copy of header, unless that is nil.
func (w *response) useHeader(header http.Header) {
	if header == nil {
		return
	}
	underlying := w.x.writer.Header()
	clear(underlying)
	maps.Copy(underlying, header)
}

// handOver leaves the response to a plain handler.
func (w *response) handOver() {
	w.useHeader(w.header)
	w.status = http.StatusOK
	w.committed = true
}

// settle ends a pending errand once the fiber has gone, and reports whether all
// that the handler wrote so far is intact.
func (w *response) settle(wanted bool) (whole bool) {
	if w.pending == nil {
		w.errands.running.Wait()
		return w.err == nil
	}
	if _, done := w.pending.Event().Poll(); !done {
		deadline := longAgo
		if wanted && w.err == nil {
			deadline = time.Now().Add(linger)
		}
		_ = w.x.control().SetWriteDeadline(deadline) // without deadlines, the write ends with the client
	}
	w.errands.running.Wait()
	last, _ := w.pending.Event().Poll()
	return w.err == nil && last.Err == nil
}

// finish sends what the handler left, on the goroutine of ServeHTTP.
func (w *response) finish() {
	if w.status == 0 {
		w.frozen = w.header
	}
	if err := w.passOn(!w.committed, w.held); errors.Is(err, http.ErrContentLength) {
		w.x.logger.Error(failureMessage, append(w.x.logArgs(), "err", err)...)
	}
	for name, values := range w.header {
		if w.isTrailer(name) {
			w.x.writer.Header()[name] = values
		}
	}
}

func (w *response) isTrailer(name string) bool {
	for _, list := range w.x.writer.Header()["Trailer"] {
		for declared := range strings.SplitSeq(list, ",") {
			if strings.EqualFold(strings.TrimSpace(declared), name) {
				return true
			}
		}
	}
	return strings.HasPrefix(name, http.TrailerPrefix)
}
