package brewhttp

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/brew/brew"
)

// A body is the request body that a handler gets. An errand fetches into a buffer
// of the body's own, so a cancelled Read loses nothing.
type body struct {
	x *exchange

	buffer   []byte
	unread   []byte             // the part of buffer that has arrived
	arrivals *brew.Chan[[]byte] // further parts, until the fetch ends; nil between fetches
	fetchErr error              // the errand's, until it closes arrivals
	err      error              // what follows unread
	errands  errands
	plain    io.ReadCloser // takes over once the body is handed over

	touched    bool // by Read
	abandoned  bool // the fiber stopped waiting for the fetch
	fullDuplex bool
	closed     atomic.Bool

	mu          sync.Mutex // guards these two
	hasDeadline bool
	complete    bool // all has been fetched
}

// readAhead starts to fetch a small HTTP/1 body before the handler asks, because
// net/http notices that such a client has left only once it has read the body.
func (b *body) readAhead() {
	r := b.x.origin
	small := r.Body != nil && r.ContentLength > 0 && r.ContentLength <= bufferSize
	if small && r.ProtoMajor == 1 && r.Header.Get("Expect") == "" {
		b.fetch(true)
	}
}

// fetch starts an errand that reads once, or until the buffer is full.
func (b *body) fetch(fill bool) {
	if b.buffer == nil {
		size := int64(bufferSize)
		if length := b.x.origin.ContentLength; length > 0 {
			size = min(size, length)
		}
		b.buffer = make([]byte, size)
	}
	room, source := b.buffer, b.x.origin.Body
	arrivals := brew.NewChan[[]byte](len(room))
	b.arrivals = arrivals
	b.errands.start(func() error {
		for {
			n, err := source.Read(room)
			if errors.Is(err, io.EOF) {
				b.markComplete()
			}
			if n > 0 {
				arrivals.TrySend(room[:n])
			}
			room = room[n:]
			if err != nil || len(room) == 0 || !fill {
				return err
			}
		}
	}, func(err error) {
		b.fetchErr = err
		arrivals.Close()
	})
}

func (b *body) Read(p []byte) (int, error) {
	if b.closed.Load() {
		return 0, http.ErrBodyReadAfterClose
	}
	if b.plain != nil {
		return b.plain.Read(p)
	}
	b.x.core().Enter("Request.Body.Read" + ownFiberOnly)
	b.touched = true
	for len(b.unread) == 0 && len(p) > 0 {
		if b.err != nil {
			return 0, b.err
		}
		if b.arrivals == nil {
			b.fetch(false)
		}
		b.receive()
	}
	n := copy(p, b.unread)
	b.unread = b.unread[n:]
	return n, nil
}

// Close leaves the underlying body to the server, so that a fiber never waits. A
// plain handler's Close reaches it, and so ends a read on another goroutine.
func (b *body) Close() error {
	if !b.closed.Swap(true) && b.plain != nil {
		return b.plain.Close()
	}
	return nil
}

// receive parks the fiber until more has arrived or the fetch has ended.
func (b *body) receive() {
	b.abandoned = true // stands if a cancel unwinds
	part, more := b.arrivals.Recv(b.x.fiber)
	b.abandoned = false
	switch {
	case !more:
		b.arrivals = nil
		b.err = b.fetchErr
	case len(b.unread) == 0:
		b.unread = part
	default:
		b.unread = b.unread[:len(b.unread)+len(part)] // the parts of a fetch are adjacent
	}
}

// awaitFetch parks the fiber until no errand is reading.
func (b *body) awaitFetch() {
	for b.arrivals != nil {
		b.receive()
	}
}

// stalled reports whether a read that the handler gave up on still blocks.
func (b *body) stalled() bool {
	if !b.abandoned {
		return false
	}
	for {
		next, ready := b.arrivals.NextEvent().Poll()
		if !ready || next.Err != nil {
			return !ready
		}
	}
}

// makeWayForResponse comes before the first write. At that point net/http
// discards the rest of an HTTP/1 body, and would race a fetch for the bytes,
// unless the connection is to be closed. It reports whether that is needed.
func (b *body) makeWayForResponse() (closing bool) {
	if b.fullDuplex || b.x.origin.ProtoMajor != 1 {
		return false
	}
	if b.abandoned {
		return true
	}
	b.awaitFetch()
	return false
}

// setDeadline leaves no deadline on a complete body, where net/http would take
// its passing for the client's leaving. The handler cannot know that the body
// has been read ahead.
func (b *body) setDeadline(deadline time.Time) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.complete {
		deadline = time.Time{}
	}
	b.hasDeadline = true
	return b.x.control().SetReadDeadline(deadline)
}

func (b *body) markComplete() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.complete = true
	if b.hasDeadline {
		_ = b.x.control().SetReadDeadline(time.Time{}) // if it cannot be cleared, it was not set
	}
}

// handOver makes b block, for a plain handler. It changes b itself, because the
// fiber may have wrapped it, as in an [http.MaxBytesReader].
func (b *body) handOver() {
	b.awaitFetch()
	b.touched = true
	ahead := bytes.NewReader(b.unread)
	b.unread = nil
	var rest io.Reader = b.x.origin.Body
	if b.err != nil {
		rest = failingReader{b.err}
	}
	b.plain = struct {
		io.Reader
		io.Closer
	}{io.MultiReader(ahead, rest), b.x.origin.Body}
}

type failingReader struct{ err error }

func (r failingReader) Read([]byte) (int, error) { return 0, r.err }

// settle ends the fetch once the fiber has gone. It waits for a small body that
// nobody asked for, as net/http does before it answers.
func (b *body) settle() {
	if b.stalled() {
		b.x.interruptReads()
		closeAfterReply(b.x.writer)
	}
	b.errands.running.Wait()
}

// closeAfterReply keeps an HTTP/1 connection whose read was interrupted from
// being used again. Passing the limit of a MaxBytesReader is the one way to ask
// for that which works after the header has been sent too.
func closeAfterReply(w http.ResponseWriter) {
	for {
		wrapper, ok := w.(interface{ Unwrap() http.ResponseWriter })
		if !ok {
			break
		}
		w = wrapper.Unwrap()
	}
	_, _ = io.ReadAll(http.MaxBytesReader(w, io.NopCloser(strings.NewReader(" ")), 0))
}
