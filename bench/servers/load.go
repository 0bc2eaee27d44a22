//go:build linux

package main

import (
	"bufio"
	"bytes"
	"crypto/tls"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"sync"
)

// A load is a set of clients, each of which waits for a reply before it sends its
// next request.
type load struct {
	starts  []chan struct{}
	each    int // requests that a client sends in a burst
	replies int // that it gets for each
	running sync.WaitGroup
}

// A client sends one request, and checks what comes back.
type client func()

func connect(t trial, port int) *load {
	l := &load{replies: max(1, t.Talkers)}
	l.each = max(1, t.Requests/t.Conns/l.replies)
	for i := range t.Conns {
		start := make(chan struct{}, 1)
		l.starts = append(l.starts, start)
		go l.drive(newClient(t, dial(port), i), start)
	}
	return l
}

func dial(port int) net.Conn {
	conn, err := net.Dial("tcp", loopback(port))
	check(err)
	check(conn.(*net.TCPConn).SetLinger(0)) // or the next trials would run out of ports
	return conn
}

// newClient returns client number i, once the server has taken its connection on.
func newClient(t trial, conn net.Conn, i int) client {
	request, reply := exchange(t.Work, i)
	switch t.Work {
	case tlsWork:
		secure := tls.Client(conn, tlsConfig())
		check(secure.Handshake())
		return streamClient(secure, request, reply)
	case chatWork:
		streamClient(conn, nil, welcome)()
		if i >= t.Talkers {
			request = nil
		}
		return streamClient(conn, request, bytes.Repeat(reply, t.Talkers))
	case helloWork:
		c := newHTTPConn(conn)
		return func() { c.want("GET /", "", greeting) }
	case gatherWork:
		c := newHTTPConn(conn)
		return func() { c.want("GET /", "", greeting+greeting) }
	case accountWork, transferWork:
		return bankClient(t.Work, newHTTPConn(conn), i)
	}
	return streamClient(conn, request, reply)
}

func streamClient(conn net.Conn, request, want []byte) client {
	got := make([]byte, len(want))
	return func() {
		_, err := conn.Write(request)
		check(err)
		_, err = io.ReadFull(conn, got)
		check(err)
		if !bytes.Equal(got, want) {
			log.Fatalf("%q was answered by %q", request, got)
		}
	}
}

// An httpConn costs the load far less than an [http.Client] would.
type httpConn struct {
	conn    net.Conn
	replies *bufio.Reader
}

func newHTTPConn(conn net.Conn) httpConn { return httpConn{conn, bufio.NewReader(conn)} }

// want sends a request, such as "GET /", and checks the body of the response.
func (c httpConn) want(request, body, want string) {
	_, err := fmt.Fprintf(c.conn, "%s HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n%s", request, len(body), body)
	check(err)
	response, err := http.ReadResponse(c.replies, nil)
	check(err)
	defer response.Body.Close()
	got, err := io.ReadAll(response.Body)
	check(err)
	if response.StatusCode != http.StatusOK || string(got) != want {
		log.Fatalf("%s %s was answered by %s: %q", request, body, response.Status, got)
	}
}

func (l *load) drive(send client, start <-chan struct{}) {
	for range start {
		for range l.each {
			send()
		}
		l.running.Done()
	}
}

// burst returns how many requests it sent, once all have been answered.
func (l *load) burst() int64 {
	l.running.Add(len(l.starts))
	for _, start := range l.starts {
		start <- struct{}{}
	}
	l.running.Wait()
	return int64(l.each * l.replies * len(l.starts))
}
