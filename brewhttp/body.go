package brewhttp

import (
	"io"
	"net/http"
)

// A requestBody is the r.Body that a handler gets. It asks net/http for exactly
// what the handler asks for, so the server sees the reads of an ordinary handler.
type requestBody struct {
	reader
	x *exchange

	discarded    bool // the handler has closed it
	interrupted  bool // brewhttp has set the read deadline to end a call
	maxBytesHint maxBytesHint
}

func (b *requestBody) Read(p []byte) (n int, err error) {
	x := b.x
	interrupted := false
	err = x.enter("Request.Body.Read", func(c caller) (err error) {
		n, err = b.read(c, p)
		interrupted = b.interrupted
		return err
	})
	if x.isHTTP1() && len(p) > 0 {
		hint := hintAfterRead(p, n, err)
		x.mu.Lock()
		b.maxBytesHint = hint
		x.mu.Unlock()
	}
	switch {
	case err == io.EOF: //nolint:errorlint // a reader never wraps it
		if x.request.Trailer == nil && x.origin.Trailer != nil {
			x.request.Trailer = x.origin.Trailer // net/http makes the map late if no trailer was declared
		}
	case err != nil && !interrupted:
		x.client.catchUp() // in net/http, the context has ended by the time that such a read fails
	}
	return n, err
}

// Close never waits. To close the underlying body may mean reading the rest of
// it, so that is left until the response is sent.
func (b *requestBody) Close() error {
	b.x.mu.Lock()
	defer b.x.mu.Unlock()
	if b.closedWith == nil {
		b.discarded = true
	}
	b.closeWith(http.ErrBodyReadAfterClose)
	return nil
}

// finish passes on the handler's Close, on the goroutine of ServeHTTP. Only in full
// duplex does that matter: otherwise net/http reads the rest before it answers.
func (b *requestBody) finish() {
	if b.discarded && b.x.isHTTP1() && b.excluded == nil {
		_ = b.x.origin.Body.Close() // nobody is left to tell
	}
}

// interrupt closes the body, and ends any call that is reading from the client.
// The caller holds the lock.
//
// It needs a writer that has deadlines. Without them, an HTTP/1 read goes on until
// the client sends or leaves, or the server's ReadTimeout passes.
func (b *requestBody) interrupt() {
	b.closeWith(http.ErrBodyReadAfterClose)
	if b.source == nil || b.interrupted {
		return
	}
	b.interrupted = b.x.control().SetReadDeadline(longAgo) == nil
	if !b.interrupted && !b.x.isHTTP1() {
		_ = b.x.origin.Body.Close() // over HTTP/2, this neither waits nor fails
	}
}

// isComplete reports whether the client has no more of the body to send.
func (b *requestBody) isComplete() bool {
	return b.source == nil || b.err == io.EOF //nolint:errorlint // a reader never wraps it
}
