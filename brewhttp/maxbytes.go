package brewhttp

// When an http.MaxBytesReader passes its limit, it tells the writer to close the
// HTTP/1 connection rather than read the rest of the body. It does so through an
// unexported method, which the handler's writer cannot have. So the body watches
// for the read that passes the limit, and the exchange tells net/http's writer.

import (
	"io"
	"net/http"
	"strings"
	"sync"

	"github.com/brew/brew/internal/frames"
)

// A maxBytesHint is what the latest read of a body says about an
// http.MaxBytesReader above it.
type maxBytesHint uint8

const (
	belowLimit maxBytesHint = iota
	// A MaxBytesReader made the read and got all that it asked for. The read that
	// passes the limit is always of this kind, and no read follows it.
	maybePastLimit
	// It had also shortened the buffer, which it does to ask for one byte past the
	// limit, and the body goes on.
	pastLimit
)

// hintAfterRead must be called directly by the body's Read method.
func hintAfterRead(p []byte, n int, err error) maxBytesHint {
	switch {
	case n < len(p) || frames.CallSite(2) != maxBytesCallSite():
		return belowLimit
	case len(p) < cap(p) && err == nil:
		return pastLimit
	}
	return maybePastLimit
}

// closesConnection reports whether the limit was passed. Where the read alone
// cannot tell, a handler that answers with an error is taken to have passed it.
func (h maxBytesHint) closesConnection(status int) bool {
	return h == pastLimit || h == maybePastLimit && status >= http.StatusBadRequest
}

// maxBytesCallSite is where a MaxBytesReader calls the reader below it.
var maxBytesCallSite = sync.OnceValue(func() uintptr {
	var probe callSiteProbe
	_, _ = io.ReadAll(http.MaxBytesReader(nil, &probe, 1)) // the probe is empty
	return probe.site
})

type callSiteProbe struct {
	io.Closer
	site uintptr
}

func (p *callSiteProbe) Read([]byte) (int, error) {
	p.site = frames.CallSite(1)
	return 0, io.EOF
}

// closeAfterReply has net/http close an HTTP/1 connection after the response, by
// passing the limit of a MaxBytesReader. Unlike a Connection header, that also
// works once the header has been sent.
func closeAfterReply(w http.ResponseWriter) {
	_, _ = io.ReadAll(http.MaxBytesReader(w, io.NopCloser(strings.NewReader(" ")), 0)) // it always fails
}
