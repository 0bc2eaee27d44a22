package brewhttp

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"

	"github.com/brew/brew"
	"github.com/brew/brew/internal/fault"
)

var errOver = fault.Misuse("the ResponseWriter was used after its handler had ended; " +
	"have the handler wait for whatever writes")

// A response is the writer that a handler gets. It holds back up to bufferSize
// bytes. So a small response never parks its fiber, and a failure can replace it.
type response struct {
	direction
	x      *exchange
	header http.Header // the handler's own, so that a failure can discard it

	// These are fixed by WriteHeader or the first Write.
	status   int
	implicit bool        // the handler did not call WriteHeader
	frozen   http.Header // the header at that moment
	length   int64       // its Content-Length, or -1

	written   int64
	held      []byte
	committed bool // the status has been passed on

	torn     error // why a part of the response is missing
	misuse   error // the first write by a fiber that does not own the response
	hijacked *hijacking
}

func (w *response) Header() http.Header { return w.header }

func (w *response) WriteHeader(status int) {
	// HTTP/2 has no 101, and treats it like any other 1xx.
	interim := status/100 == 1 && (status != http.StatusSwitchingProtocols || !w.x.isHTTP1())
	if interim {
		w.sendInterim(status)
		return
	}
	w.x.mu.Lock()
	defer w.x.mu.Unlock()
	if w.status == 0 && (status < 100 || status > 999) {
		panic(fmt.Sprintf("invalid WriteHeader code %d", status))
	}
	w.setStatus(status, false)
}

// setStatus fixes the status and the header. The first call stands, as in net/http.
func (w *response) setStatus(status int, implicit bool) {
	if w.status != 0 || w.refusal() != nil {
		return
	}
	w.status = status
	w.implicit = implicit
	w.length = -1
	if len(w.header) == 0 {
		return
	}
	w.frozen = w.header.Clone()
	if declared := w.frozen["Content-Length"]; len(declared) > 0 {
		if length, err := strconv.ParseInt(declared[0], 10, 64); err == nil && length >= 0 {
			w.length = length
		}
	}
}

// refusal returns why nothing more can be written, or nil.
func (w *response) refusal() error {
	switch {
	case w.hijacked != nil:
		return http.ErrHijacked
	case w.x.over:
		return errOver
	}
	return w.torn
}

func (w *response) Write(p []byte) (int, error) { return write(w, p) }

// WriteString spares io.WriteString a copy.
func (w *response) WriteString(s string) (int, error) { return write(w, s) }

func write[T string | []byte](w *response, p T) (n int, err error) {
	// Holding bytes back is safe from anywhere, so a guess at the caller will do.
	if w.x.fiber.MayBeCaller() && hold(w, p) {
		return len(p), nil
	}
	interrupted := brew.ErrCanceled // stands if a cancel unwinds
	defer func() { w.tear(interrupted) }()
	interrupted = w.x.enter("ResponseWriter.Write", func(c caller) (interrupted error) {
		if err = w.admit(len(p)); err != nil || len(p) == 0 && w.x.isHTTP1() {
			return nil
		}
		w.written += int64(len(p))
		if w.isTooLong() {
			n, err, interrupted = w.writeExcess(c, append([]byte(nil), p...))
			return interrupted
		}
		for err == nil && interrupted == nil {
			part := p[n:min(len(p), n+bufferSize-len(w.held))]
			w.held = append(w.held, part...)
			if n += len(part); n == len(p) {
				break
			}
			interrupted = w.send(c, nil)
			err = cmp.Or(w.refusal(), w.err)
		}
		return interrupted
	})
	return n, cmp.Or(interrupted, err)
}

// hold adds p to what is held back, and reports whether that was all there was to do.
func hold[T string | []byte](w *response, p T) bool {
	w.x.mu.Lock()
	defer w.x.mu.Unlock()
	written := w.written + int64(len(p))
	if w.admit(len(p)) != nil || len(w.held)+len(p) > bufferSize || w.length >= 0 && written > w.length {
		return false
	}
	w.written = written
	w.held = append(w.held, p...)
	return true
}

// admit begins a write of size bytes, and returns why it cannot take place.
func (w *response) admit(size int) error {
	w.setStatus(http.StatusOK, true)
	bodiless := w.status < http.StatusOK || w.status == http.StatusNoContent || w.status == http.StatusNotModified
	switch err := w.refusal(); {
	case err != nil:
		return err
	case size == 0 && w.x.isHTTP1():
		return nil
	case bodiless:
		return http.ErrBodyNotAllowed
	}
	return w.err
}

// isTooLong reports whether the handler has written more than it declared.
func (w *response) isTooLong() bool { return w.length >= 0 && w.written > w.length }

// writeExcess passes on a write that goes past Content-Length, whole and at once.
// What becomes of such a write depends on the protocol and on the middleware.
func (w *response) writeExcess(c caller, p []byte) (n int, err, interrupted error) {
	var accepted int
	interrupted = w.send(c, func() (err error) {
		accepted, err = w.x.writer.Write(p)
		return err
	})
	if interrupted != nil {
		return 0, nil, interrupted
	}
	return accepted, cmp.Or(w.refusal(), w.err), nil
}

// tear notes that a cancel or a misuse has kept a part of the response from being
// written, unless reason is nil.
func (w *response) tear(reason error) {
	if reason == nil {
		return
	}
	w.x.mu.Lock()
	defer w.x.mu.Unlock()
	if w.refusal() != nil {
		return
	}
	w.torn = fmt.Errorf("brewhttp: the response cannot go on after a write that was left unfinished: %w", reason)
	if errors.Is(reason, brew.ErrMisuse) {
		w.misuse = reason
	}
}

// sendInterim sends a response such as 103 Early Hints. It is only a hint, so it
// is dropped if it cannot be sent.
func (w *response) sendInterim(status int) {
	_ = w.x.enter("ResponseWriter.WriteHeader", func(c caller) error {
		if err := w.awaitIdle(c, false); err != nil {
			return err
		}
		// An HTTP/1 read may change the underlying header at any moment.
		if w.status != 0 || w.refusal() != nil || w.x.isHTTP1() && w.x.body.busy() {
			return nil
		}
		header := w.header.Clone()
		return c.run(&w.direction, func() error {
			defer w.useHeader(w.x.writer.Header().Clone())
			w.useHeader(header)
			w.x.closeIfSpoiled(status)
			w.x.writer.WriteHeader(status)
			return nil
		})
	})
}

// awaitIdle waits until a call may use the underlying writer. If the call needs
// the connection to itself, awaitIdle also ends a read that is under way.
func (w *response) awaitIdle(c caller, exclusive bool) (err error) {
	for err == nil && w.refusal() == nil {
		err = c.checkCancel()
		switch body := &w.x.body; {
		case err != nil:
		case w.busy():
			err = c.await(&w.direction)
		case exclusive && body.busy():
			body.interrupt()
			err = c.await(&body.direction)
		default:
			return nil
		}
	}
	return err
}

// send passes on what is held, and then calls then, unless that is nil. It returns
// only a cancel. A failure is left in w.err.
func (w *response) send(c caller, then func() error) error {
	x := w.x
	if err := w.awaitIdle(c, x.body.excluded != nil); err != nil || w.refusal() != nil {
		return err
	}
	commit, data, tooLong := !w.committed, w.held, w.isTooLong()
	w.committed = true
	w.held = nil // the call keeps the buffer if the caller is cancelled
	err := c.run(&w.direction, func() error {
		err := w.passOn(commit, data)
		if err == nil && then != nil {
			err = then()
		}
		if err != nil && !tooLong {
			x.client.catchUp()
		}
		return err
	})
	if err == nil && w.held == nil && !x.over {
		w.held = data[:0]
	}
	return err
}

// passOn writes data to the underlying writer, after the status if commit is set.
func (w *response) passOn(commit bool, data []byte) (err error) {
	if commit {
		w.useHeader(w.frozen)
	}
	w.x.closeIfSpoiled(w.status)
	// Some writers detect the content type only if the status is left to Write.
	if commit && (!w.implicit || len(data) == 0) {
		w.x.writer.WriteHeader(w.status)
	}
	if len(data) > 0 {
		_, err = w.x.writer.Write(data)
	}
	return err
}

// useHeader makes the underlying header a copy of header.
func (w *response) useHeader(header http.Header) {
	underlying := w.x.writer.Header()
	clear(underlying)
	maps.Copy(underlying, header)
}

// clientError returns the failure of a write, unless it was the handler's mistake.
func (w *response) clientError() error {
	if w.isTooLong() {
		return nil
	}
	return w.err
}

// isWhole reports whether nothing that the handler wrote has been lost unnoticed.
func (w *response) isWhole() bool { return w.torn == nil && w.clientError() == nil }

// finish sends what the handler left, on the goroutine of ServeHTTP.
func (w *response) finish() {
	if w.status == 0 {
		w.useHeader(w.header)
		w.x.closeIfSpoiled(http.StatusOK)
		return
	}
	_ = w.passOn(!w.committed, w.held) // nobody is left to tell
	w.passOnTrailers()
}

// passOnTrailers repeats on the underlying header the changes that the handler made
// after fixing the status. net/http sends those that are trailers.
func (w *response) passOnTrailers() {
	for name, values := range w.header {
		if frozen, ok := w.frozen[name]; !ok || !slices.Equal(values, frozen) {
			w.x.writer.Header()[name] = values
		}
	}
	for name := range w.frozen {
		if _, ok := w.header[name]; !ok {
			delete(w.x.writer.Header(), name)
		}
	}
}
