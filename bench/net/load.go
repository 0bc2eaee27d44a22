//go:build unix

package main

import (
	"bytes"
	"crypto/tls"
	"io"
	"log"
	"net"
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

func connect(t trial, port int) *load {
	l := &load{replies: 1}
	if t.Work == chatWork {
		l.replies = t.Conns
	}
	l.each = max(1, t.Requests/t.Conns/l.replies)
	for i := range t.Conns {
		conn := dial(t.Work, port)
		start := make(chan struct{}, 1)
		l.starts = append(l.starts, start)
		request, reply := exchange(t.Work, i)
		go l.client(conn, start, request, bytes.Repeat(reply, l.replies))
	}
	return l
}

// dial returns once the server has taken the connection on.
func dial(work string, port int) net.Conn {
	conn, err := net.DialTCP("tcp", nil, &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: port})
	check(err)
	check(conn.SetLinger(0)) // or the next trials would run out of ports
	switch work {
	case tlsWork:
		secure := tls.Client(conn, tlsConfig())
		check(secure.Handshake())
		return secure
	case chatWork:
		_, err := io.ReadFull(conn, make([]byte, len(welcome)))
		check(err)
	}
	return conn
}

func (l *load) client(conn net.Conn, start <-chan struct{}, request, want []byte) {
	got := make([]byte, len(want))
	for range start {
		for range l.each {
			_, err := conn.Write(request)
			check(err)
			_, err = io.ReadFull(conn, got)
			check(err)
			if !bytes.Equal(got, want) {
				log.Fatalf("%q was answered by %q", request, got)
			}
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
