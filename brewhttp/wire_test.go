package brewhttp_test

// Raw clients, over connections in memory. On virtual time, a client can tell for
// certain that a server has nothing more to say.

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"net"
	"net/http"
	"net/http/httputil"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/net/http2"
	"golang.org/x/net/http2/hpack"
)

// A pipeConn is a net.Pipe that can be half closed.
type pipeConn struct {
	net.Conn // for reading
	out      net.Conn
}

func (c pipeConn) Write(p []byte) (int, error) { return c.out.Write(p) }
func (c pipeConn) CloseWrite() error           { return c.out.Close() }
func (c pipeConn) Close() error                { return errors.Join(c.Conn.Close(), c.out.Close()) }

func (c pipeConn) SetWriteDeadline(t time.Time) error {
	_ = c.out.SetWriteDeadline(t) // unlike a socket, a pipe fails once its peer has closed
	return nil
}

func (c pipeConn) SetReadDeadline(t time.Time) error {
	_ = c.Conn.SetReadDeadline(t) // as above
	return nil
}

func (c pipeConn) SetDeadline(t time.Time) error {
	return errors.Join(c.SetReadDeadline(t), c.SetWriteDeadline(t))
}

// A pipeListener accepts the connections that its dial method makes.
type pipeListener struct {
	conns  chan net.Conn
	closed chan struct{}
	once   sync.Once
}

func newPipeListener() *pipeListener {
	return &pipeListener{conns: make(chan net.Conn), closed: make(chan struct{})}
}

func (l *pipeListener) dial() (pipeConn, error) {
	serverIn, clientOut := net.Pipe()
	clientIn, serverOut := net.Pipe()
	select {
	case l.conns <- pipeConn{serverIn, serverOut}:
		return pipeConn{clientIn, clientOut}, nil
	case <-l.closed:
		return pipeConn{}, net.ErrClosed
	}
}

func (l *pipeListener) Accept() (net.Conn, error) {
	select {
	case c := <-l.conns:
		return c, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

func (l *pipeListener) Close() error {
	l.once.Do(func() { close(l.closed) })
	return nil
}

func (l *pipeListener) Addr() net.Addr { return &net.UnixAddr{Net: "pipe"} }

// An ending is what a client does about the end of its body.
type ending string

const (
	whole      ending = ""
	stalls     ending = "stalls"     // sends half, and then nothing
	halfCloses ending = "halfCloses" // sends half, and then closes its side
	garbled    ending = "garbled"    // sends half, and then a bad chunk
)

// A rawRequest is what a client sends.
type rawRequest struct {
	method  string // GET if empty
	version string // for HTTP/1; 1.1 if empty
	header  string // one more field, as "Name: value"
	size    int    // of the body
	chunked bool   // the length is not declared
	trailer bool   // a chunked body has one
	ending  ending
}

func (r rawRequest) sentBody() string {
	if r.ending != whole {
		return large()[:r.size/2]
	}
	return large()[:r.size]
}

// overHTTP1 sends r, and if that is whole a second request, which shows whether the
// connection was kept. It describes what has come back once all is quiet.
func (r rawRequest) overHTTP1(conn pipeConn) string {
	var out bytes.Buffer
	method := cmp.Or(r.method, http.MethodGet)
	fmt.Fprintf(&out, "%s / HTTP/%s\r\nHost: x\r\n", method, cmp.Or(r.version, "1.1"))
	if r.header != "" {
		out.WriteString(r.header + "\r\n")
	}
	if r.chunked {
		out.WriteString("Transfer-Encoding: chunked\r\n\r\n")
		chunks := httputil.NewChunkedWriter(&out)
		for chunk := range slices.Chunk([]byte(r.sentBody()), 5000) {
			_, _ = chunks.Write(chunk) // into memory
		}
	} else {
		fmt.Fprintf(&out, "Content-Length: %d\r\n\r\n%s", r.size, r.sentBody())
	}
	switch {
	case r.ending == garbled:
		out.WriteString("no length\r\n")
	case r.ending == whole && r.chunked && r.trailer:
		out.WriteString("0\r\nSum: 7\r\n\r\n")
	case r.ending == whole && r.chunked:
		out.WriteString("0\r\n\r\n")
	}
	if r.ending == whole {
		out.WriteString("GET /next HTTP/1.1\r\nHost: x\r\n\r\n")
	}
	go func() {
		_, _ = conn.Write(out.Bytes()) // the server need not read it all
		if r.ending == halfCloses {
			_ = conn.CloseWrite()
		}
	}()
	in, err := io.ReadAll(conn)
	return describeHTTP1(in, method) + describeEnd(err)
}

func describeHTTP1(in []byte, method string) string {
	var text strings.Builder
	for wire := bufio.NewReader(bytes.NewReader(in)); ; {
		if start, _ := wire.Peek(5); string(start) != "HTTP/" {
			rest, _ := io.ReadAll(wire) // from memory
			return text.String() + "then " + describeBytes(rest) + "\n"
		}
		response, err := http.ReadResponse(wire, &http.Request{Method: method})
		if err != nil {
			return text.String() + err.Error() + "\n"
		}
		body, err := io.ReadAll(response.Body)
		_ = response.Body.Close()
		response.Header.Del("Date")
		fmt.Fprintf(&text, "%s %s %v encoding=%v close=%t body=%s err=%v trailer=%v\n", response.Proto, response.Status,
			response.Header, response.TransferEncoding, response.Close, describeBytes(body), err, response.Trailer)
		if response.StatusCode >= http.StatusOK {
			method = http.MethodGet
		}
	}
}

// overHTTP2 sends r on a stream, and describes what comes back on that.
func (r rawRequest) overHTTP2(conn pipeConn) string {
	const stream = 1
	var out bytes.Buffer
	out.WriteString(http2.ClientPreface)
	fields := []string{":method", cmp.Or(r.method, http.MethodGet), ":scheme", "http", ":authority", "x", ":path", "/"}
	if name, value, ok := strings.Cut(r.header, ": "); ok && name != "Connection" {
		fields = append(fields, strings.ToLower(name), value)
	}
	if !r.chunked {
		fields = append(fields, "content-length", strconv.Itoa(r.size))
	}
	// None of these writes can fail, and every body fits in the server's first window.
	frames := http2.NewFramer(&out, conn)
	frames.ReadMetaHeaders = hpack.NewDecoder(4096, nil)
	var block bytes.Buffer
	encoder := hpack.NewEncoder(&block)
	writeFields := func(end bool, fields ...string) {
		block.Reset()
		for field := range slices.Chunk(fields, 2) {
			_ = encoder.WriteField(hpack.HeaderField{Name: field[0], Value: field[1]})
		}
		_ = frames.WriteHeaders(http2.HeadersFrameParam{StreamID: stream, BlockFragment: block.Bytes(), EndHeaders: true, EndStream: end})
	}
	_ = frames.WriteSettings(http2.Setting{ID: http2.SettingInitialWindowSize, Val: 1 << 30})
	_ = frames.WriteWindowUpdate(0, 1<<30)
	bodiless := r.size == 0 && !r.chunked
	writeFields(bodiless, fields...)
	for chunk := range slices.Chunk([]byte(r.sentBody()), 16<<10) {
		_ = frames.WriteData(stream, false, chunk)
	}
	switch {
	case bodiless || r.ending != whole:
	case r.trailer:
		writeFields(true, "sum", "7")
	default:
		_ = frames.WriteData(stream, true, nil)
	}
	go conn.Write(out.Bytes()) //nolint:errcheck // the server need not read it all
	return describeHTTP2(frames, conn)
}

func describeHTTP2(frames *http2.Framer, conn pipeConn) string {
	var text strings.Builder
	var body []byte
	for end := ""; ; {
		frame, err := frames.ReadFrame()
		switch frame := frame.(type) {
		case *http2.MetaHeadersFrame:
			fields := slices.DeleteFunc(frame.Fields, func(f hpack.HeaderField) bool { return f.Name == "date" })
			fmt.Fprintln(&text, fields)
			if frame.StreamEnded() {
				end = "ended"
			}
		case *http2.DataFrame:
			if body = append(body, frame.Data()...); frame.StreamEnded() {
				end = "ended"
			}
		case *http2.RSTStreamFrame:
			end = frame.ErrCode.String()
		case nil:
			end = describeEnd(err)
		}
		if end != "" {
			_, _ = io.Copy(io.Discard, conn) // until all is quiet
			return text.String() + "body=" + describeBytes(body) + " " + end
		}
	}
}

func describeEnd(err error) string {
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return "left open"
	}
	return "closed"
}

func describeBytes(p []byte) string {
	return fmt.Sprintf("%.40q(%d bytes, %08x)", p, len(p), crc32.ChecksumIEEE(p))
}
