package main

// This file takes a connection as far as the WebSocket handshake.

import (
	"bufio"
	"bytes"
	"cmp"
	_ "embed"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/gobwas/ws"

	"github.com/brew/brew"
	"github.com/brew/brew/brewnet"
)

const (
	maxRequestBytes = 16 << 10
	maxNameLength   = 32 // in characters, for a room too

	patience = 10 * time.Second // for a request or a message that has begun
	linger   = time.Second      // for the client to hang up after our last words
)

//go:embed page.html
var page string

// serve handles one connection. A client that fails is not the server's failure, so
// only the server's own errors are returned, to be logged.
func (s *server) serve(f *brew.Fiber, conn *brewnet.Conn) error {
	var query url.Values
	err := f.Timeout(patience, func() error {
		query = handshake(conn.Stream(f))
		return nil
	})
	if err != nil || query == nil {
		hangUp(f, conn)
		return nil
	}
	return s.chat(f, conn, query.Get("room"), query.Get("name"))
}

// handshake answers one request. If that makes the stream a WebSocket, it returns
// the request's query, and otherwise nil.
func handshake(stream io.ReadWriter) url.Values {
	var head bytes.Buffer // ws.Upgrade reads the request again from here
	r, err := http.ReadRequest(bufio.NewReader(io.TeeReader(io.LimitReader(stream, maxRequestBytes), &head)))
	switch {
	case err != nil:
		refuse(stream, http.StatusBadRequest, fmt.Sprintf("send an HTTP request of at most %d bytes", maxRequestBytes))
	case r.Method != http.MethodGet:
		refuse(stream, http.StatusNotImplemented, "only GET is served")
	case r.URL.Path == "/":
		respond(stream, http.StatusOK, "text/html", page)
	case r.URL.Path != "/ws":
		refuse(stream, http.StatusNotFound, "the page is at / and the WebSocket at /ws")
	case !isSameOrigin(r):
		refuse(stream, http.StatusForbidden, "pages of other sites may not connect")
	case !isName(r.URL.Query().Get("room")) || !isName(r.URL.Query().Get("name")):
		refuse(stream, http.StatusBadRequest, fmt.Sprintf("give a room and a name, each of 1 to %d characters", maxNameLength))
	default:
		if _, err := ws.Upgrade(readWriter{&head, stream}); err == nil {
			return r.URL.Query()
		}
	}
	return nil
}

type readWriter struct {
	io.Reader
	io.Writer
}

// isSameOrigin is true also for a client that is not a browser, which sends no Origin.
func isSameOrigin(r *http.Request) bool {
	own := "https://" + r.Host
	return strings.EqualFold(cmp.Or(r.Header.Get("Origin"), own), own)
}

func isName(s string) bool {
	return strings.TrimSpace(s) != "" && utf8.ValidString(s) && utf8.RuneCountInString(s) <= maxNameLength
}

func refuse(w io.Writer, status int, reason string) { respond(w, status, "text/plain", reason+"\n") }

func respond(w io.Writer, status int, mediaType, body string) {
	const format = "HTTP/1.1 %d %s\r\nContent-Type: %s; charset=utf-8\r\nContent-Length: %d\r\nConnection: close\r\n\r\n%s"
	_, _ = fmt.Fprintf(w, format, status, http.StatusText(status), mediaType, len(body), body) // the client may have left
}

// hangUp ends our half of the connection, and waits a moment for the client to end its
// half. Closing with the client's bytes unread would reset the connection, and could
// lose what we sent last.
func hangUp(f *brew.Fiber, conn *brewnet.Conn) {
	if conn.SetDeadline(time.Now().Add(linger)) == nil && conn.CloseWrite(f) == nil {
		_, _ = io.Copy(io.Discard, conn.Stream(f))
	}
}
