package brewhttp_test

// The handlers and middleware of the differential test.

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"time"
)

// A play is one run of a script.
type play struct {
	w       http.ResponseWriter
	r       *http.Request
	notes   strings.Builder // what the handler saw
	stopped bool
}

func (p *play) note(seen ...any) { fmt.Fprint(&p.notes, " ", seen) }

func (p *play) control() *http.ResponseController { return http.NewResponseController(p.w) }

// refuse answers with an error, and stops the script.
func (p *play) refuse(status int) {
	http.Error(p.w, "refused", status)
	p.stopped = true
}

const everything = 1 << 20

// An action is one line of a script.
type action struct {
	name   string
	reads  int // how much of the body it may take
	writes bool
	do     func(*play)
}

func setting(name, value string) action {
	return action{name: "set " + name + "=" + value, do: func(p *play) { p.w.Header().Set(name, value) }}
}

func deleting(name string) action {
	return action{name: "delete " + name, do: func(p *play) {
		p.note(p.w.Header().Get(name))
		p.w.Header().Del(name)
	}}
}

func status(code int) action {
	return action{name: fmt.Sprint("status ", code), writes: code > 199, do: func(p *play) { p.w.WriteHeader(code) }}
}

func writing(n int) action {
	return action{name: fmt.Sprint("write ", n), writes: true, do: func(p *play) {
		p.note(p.w.Write([]byte(large()[n%7:][:n])))
	}}
}

func saying(text string) action {
	return action{name: "say " + text, writes: true, do: func(p *play) { p.note(io.WriteString(p.w, text)) }}
}

func reading(n int) action {
	return action{name: fmt.Sprint("read ", n), reads: max(n, 1), do: func(p *play) {
		body := make([]byte, n)
		n, err := io.ReadFull(p.r.Body, body)
		p.note(describeBytes(body[:n]), describeReadError(err))
	}}
}

// readingAtMost answers with the status if the body is longer than limit.
func readingAtMost(limit, status int) action {
	return action{name: fmt.Sprint("read at most ", limit), reads: everything, do: func(p *play) {
		body, err := io.ReadAll(http.MaxBytesReader(p.w, p.r.Body, int64(limit)))
		if p.note(describeBytes(body), describeReadError(err)); err != nil {
			p.refuse(status)
		}
	}}
}

func describeReadError(err error) string {
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return "timeout"
	}
	return fmt.Sprint(err)
}

var (
	flushing   = action{name: "flush", do: func(p *play) { p.note(p.control().Flush()) }}
	fullDuplex = action{name: "full duplex", reads: 1, do: func(p *play) { p.note(p.control().EnableFullDuplex()) }}
	aborting   = action{name: "abort", do: func(*play) { panic(http.ErrAbortHandler) }}

	closingBody = action{name: "close body", reads: everything, do: func(p *play) { p.note(p.r.Body.Close()) }}

	readingAll = action{name: "read all", reads: everything, do: func(p *play) {
		body, err := io.ReadAll(p.r.Body)
		if p.note(describeBytes(body), describeReadError(err)); err != nil {
			p.note(p.r.Context().Err())
			p.refuse(http.StatusBadRequest)
			return
		}
		p.note(p.r.Trailer)
	}}

	decoding = action{name: "decode", do: func(p *play) {
		p.r.Body = http.MaxBytesReader(p.w, p.r.Body, 1<<20)
		var number int
		p.note(json.NewDecoder(p.r.Body).Decode(&number), number)
	}}

	readDeadline = action{name: "read deadline", do: func(p *play) {
		p.note(p.control().SetReadDeadline(time.Now().Add(time.Second)))
	}}

	echoing = action{name: "echo", do: func(p *play) { p.note(io.Copy(struct{ io.Writer }{p.w}, p.r.Body)) }}

	// hijacking answers with the next bytes of the connection.
	hijacking = action{name: "hijack", do: func(p *play) {
		conn, buffered, err := p.control().Hijack()
		if p.note(err); err != nil {
			return
		}
		defer conn.Close()
		next := make([]byte, 4)
		p.note(io.ReadFull(buffered, next))
		p.note(conn.Write(next))
		p.note(p.w.Write(next))
	}}
)

type unwrapper struct{ http.ResponseWriter }

func (w unwrapper) Unwrap() http.ResponseWriter { return w.ResponseWriter }

// bare is a middleware whose writer has none of the optional methods.
func bare(h http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		h.ServeHTTP(struct{ http.ResponseWriter }{w}, r)
	})
}

var middlewares = map[string]func(http.Handler) http.Handler{
	"":        func(h http.Handler) http.Handler { return h },
	"bare":    bare,
	"limit":   func(h http.Handler) http.Handler { return http.MaxBytesHandler(h, 1000) },
	"timeout": func(h http.Handler) http.Handler { return http.TimeoutHandler(h, time.Hour, "") },
	"unwrap": func(h http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { h.ServeHTTP(unwrapper{w}, r) })
	},
	"headers": func(h http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Outer", "set")
			w.Header().Set("Trailer", "Sum, After")
			h.ServeHTTP(w, r)
			w.Header().Set("After", w.Header().Get("Content-Type"))
		})
	},
}

func script(actions ...action) []action { return actions }

func post(size int, ending ending) rawRequest {
	return rawRequest{method: http.MethodPost, size: size, ending: ending}
}

func postChunked(size int, ending ending) rawRequest {
	r := post(size, ending)
	r.chunked = true
	return r
}

func (r rawRequest) with(header string) rawRequest {
	r.header = header
	return r
}

var listedScenarios = map[string]scenario{
	"nothing":            {},
	"header only":        {script: script(setting("A", "1"))},
	"sniffed":            {script: script(saying("<html>hello"))},
	"two statuses":       {script: script(status(202), status(410))},
	"late header":        {script: script(saying("body"), setting("Late", "1"))},
	"outer header":       {middleware: "headers", script: script(deleting("Outer"), saying("body"), setting("Sum", "42"))},
	"trailers":           {script: script(setting("Trailer", "Sum, b"), saying("body"), setting("Sum", "42"), setting("B", "43"))},
	"deleted trailer":    {script: script(setting("Trailer", "Sum"), setting("Sum", "1"), saying("body"), deleting("Sum"))},
	"undeclared trailer": {script: script(saying("body"), flushing, setting(http.TrailerPrefix+"Sum", "42"))},
	"no content":         {script: script(status(204), saying(""), saying("body"))},
	"early hints":        {script: script(setting("Link", "</a>"), status(103), deleting("Link"), saying("page"))},
	"head":               {request: rawRequest{method: http.MethodHead}, script: script(saying("<html>hello"))},
	"many sizes":         {script: script(writing(1), writing(32<<10-1), writing(32<<10), writing(0), writing(200_000), writing(3))},
	"HTTP 1.0":           {request: rawRequest{version: "1.0", header: "Connection: keep-alive"}, script: script(saying("old"))},
	"abort":              {script: script(saying("lost"), aborting)},
	"abort after flush":  {script: script(saying("half"), flushing, aborting)},
	"abort with a body":  {request: post(100, whole), script: script(aborting)},
	"flush refused":      {middleware: "bare", script: script(flushing, status(400))},

	"past the length":         {script: script(setting("Content-Length", "5"), saying("hello"), saying("\n"))},
	"far past the length":     {script: script(setting("Content-Length", "40000"), writing(70_000), writing(1))},
	"past the length flushed": {script: script(setting("Content-Length", "5"), saying("hel"), flushing, saying("lo!"), flushing)},
	"short of the length":     {script: script(setting("Content-Length", "50"), saying("hello"))},

	"unread body":         {request: post(5, whole), script: script(saying("unread"))},
	"unread large body":   {request: post(300_000, whole), script: script(saying("unread"))},
	"request trailer":     {request: rawRequest{method: "POST", size: 9, chunked: true, trailer: true}, script: script(readingAll)},
	"early refusal":       {request: post(1000, stalls), script: script(setting("Connection", "close"), status(401))},
	"refusal that waits":  {request: post(1000, stalls), script: script(status(401))},
	"continue":            {request: post(10, whole).with("Expect: 100-continue"), script: script(readingAll)},
	"do not continue":     {request: post(1, stalls).with("Expect: 100-continue"), script: script(status(401))},
	"truncated body":      {request: post(1000, halfCloses), script: script(readingAll), http1Only: true},
	"truncated chunks":    {request: postChunked(1000, halfCloses), script: script(readingAll), http1Only: true},
	"bad chunk":           {request: postChunked(1000, garbled), script: script(readingAll), http1Only: true},
	"read deadline":       {request: post(1000, stalls), script: script(readDeadline, readingAll)},
	"full duplex":         {request: postChunked(300_000, whole), script: script(fullDuplex, flushing, echoing)},
	"full duplex closes":  {request: post(100, whole), script: script(fullDuplex, flushing, closingBody)},
	"full duplex is done": {request: post(1000, stalls), script: script(fullDuplex, reading(4), saying("enough"))},

	"over the limit":          {request: post(100, whole), script: script(readingAtMost(10, 413))},
	"over the limit, slowly":  {request: post(100_000, stalls), script: script(readingAtMost(10, 400))},
	"over the limit, but 200": {request: post(100_000, stalls), script: script(readingAtMost(10, 200))},
	"one over the limit":      {request: post(11, whole), script: script(readingAtMost(10, 413))},
	"over a round limit":      {request: post(100_000, stalls), script: script(readingAtMost(511, 413))},
	"at the limit":            {request: post(10, whole), script: script(readingAtMost(10, 413), status(400))},
	"a part under the limit":  {request: post(5000, whole), script: script(decoding)},
	"over middleware's limit": {request: post(2000, whole), middleware: "limit", script: script(setting("A", "1"), readingAll)},
	"hint after the limit":    {request: post(2000, whole), middleware: "limit", script: script(reading(2000), status(103))},
	"under middleware's":      {request: post(2000, whole), middleware: "limit", script: script(reading(1000))},

	"hijack":              {request: post(4, whole), script: script(hijacking)},
	"hijack after a read": {request: post(100, whole), script: script(reading(3), hijacking)},
	"hijack after 101":    {script: script(setting("Upgrade", "x"), status(101), hijacking)},
	"hijack refused":      {middleware: "bare", script: script(hijacking, saying("still works"))},
}
