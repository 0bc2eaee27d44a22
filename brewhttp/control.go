package brewhttp

// The methods of a response that http.ResponseController calls.

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"io"
	"net"
	"net/http"
	"slices"
	"time"
)

// Flush makes the response an http.Flusher.
func (w *response) Flush() { _ = w.FlushError() }

// FlushError sends what is held. If the caller is cancelled, the flush goes on.
func (w *response) FlushError() error {
	return w.x.enter("ResponseWriter.Flush", func(c caller) error {
		if err := w.refusal(); err != nil {
			return err
		}
		if !canFlush(w.x.writer) {
			return http.ErrNotSupported // and the status stays open
		}
		w.setStatus(http.StatusOK, true)
		var flushErr error
		flushed := false
		err := w.send(c, func() error {
			flushErr = w.x.control().Flush()
			flushed = true
			if errors.Is(flushErr, http.ErrNotSupported) {
				return nil // a feature that the writer lacks does not fail the response
			}
			return flushErr
		})
		switch {
		case err != nil:
			return err
		case flushed:
			return flushErr
		}
		return cmp.Or(w.refusal(), w.err)
	})
}

func canFlush(outermost http.ResponseWriter) bool {
	for w := outermost; w != nil; w = unwrap(w) {
		switch w.(type) {
		case http.Flusher, interface{ FlushError() error }:
			return true
		}
	}
	return false
}

// unwrap returns the writer below that of a middleware, or nil.
func unwrap(w http.ResponseWriter) http.ResponseWriter {
	if wrapper, ok := w.(interface{ Unwrap() http.ResponseWriter }); ok {
		return wrapper.Unwrap()
	}
	return nil
}

// innermost returns the writer below those of all middleware.
func innermost(w http.ResponseWriter) http.ResponseWriter {
	for unwrap(w) != nil {
		w = unwrap(w)
	}
	return w
}

// SetWriteDeadline sets the deadline of the underlying writer.
func (w *response) SetWriteDeadline(deadline time.Time) error {
	w.x.mu.Lock()
	defer w.x.mu.Unlock()
	if w.x.over {
		return errOver
	}
	return w.x.control().SetWriteDeadline(deadline)
}

// SetReadDeadline sets the deadline of the underlying body.
func (w *response) SetReadDeadline(deadline time.Time) error {
	x := w.x
	x.mu.Lock()
	defer x.mu.Unlock()
	switch {
	case x.over:
		return errOver
	case x.body.interrupted:
		return nil // a new deadline would undo the interruption
	case x.isHTTP1() && x.body.isComplete() && w.hijacked == nil:
		// net/http would take the deadline's passing for the client's leaving.
		deadline = time.Time{}
	}
	return x.control().SetReadDeadline(deadline)
}

// EnableFullDuplex lets HTTP/1 reads and writes overlap.
func (w *response) EnableFullDuplex() error {
	return w.x.enter("ResponseController.EnableFullDuplex", func(c caller) error {
		if err := cmp.Or(w.awaitIdle(c, false), w.refusal()); err != nil {
			return err
		}
		err := w.x.control().EnableFullDuplex()
		if err == nil {
			w.x.body.excluded = nil
		}
		return err
	})
}

// A hijacking is a connection that net/http has given up.
type hijacking struct {
	conn     net.Conn
	buffered *bufio.ReadWriter
	taken    bool // by the handler, which a cancel may have kept from it
}

func (h *hijacking) closeUnlessTaken() {
	if !h.taken {
		_ = h.conn.Close() // nobody is left to tell
	}
}

// Hijack makes the response an http.Hijacker. The connection blocks like any
// net.Conn: brewnet.Adopt makes it one that parks.
func (w *response) Hijack() (conn net.Conn, buffered *bufio.ReadWriter, err error) {
	err = w.x.enter("ResponseWriter.Hijack", func(c caller) error {
		if err := w.hijack(c); err != nil {
			return err
		}
		h := w.hijacked
		if h == nil || h.taken || w.x.over {
			return cmp.Or(w.refusal(), w.err)
		}
		h.taken = true
		conn, buffered = h.conn, h.buffered
		return nil
	})
	return conn, buffered, err
}

// hijack asks net/http for the connection, and leaves it in w.hijacked.
func (w *response) hijack(c caller) error {
	x := w.x
	if w.status != 0 {
		if err := w.send(c, nil); err != nil {
			return err
		}
	}
	if err := w.awaitIdle(c, x.isHTTP1()); err != nil || w.refusal() != nil {
		return err
	}
	var refused error
	err := c.run(&w.direction, func() error {
		conn, buffered, err := x.control().Hijack()
		if refused = err; refused != nil {
			return nil // the handler can still answer
		}
		x.mu.Lock()
		defer x.mu.Unlock()
		w.hijacked = &hijacking{conn: conn, buffered: buffered}
		x.body.closeWith(http.ErrHijacked)
		if !x.body.busy() && len(x.body.unread) > 0 {
			w.hijacked.putBack(x.body.unread)
		}
		return nil
	})
	if err != nil {
		return err
	}
	return refused
}

// putBack gives the handler the bytes that a cancelled read took from the connection.
func (h *hijacking) putBack(unread []byte) {
	old := h.buffered.Reader
	rest, _ := old.Peek(old.Buffered()) // cannot fail
	all := slices.Concat(unread, rest)
	h.buffered.Reader = bufio.NewReaderSize(io.MultiReader(bytes.NewReader(all), h.conn), len(all)+old.Size())
	_, _ = h.buffered.Peek(len(all)) // cannot fail; makes Reader.Buffered count them
}
