//go:build unix

package main

import (
	"bytes"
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
	running sync.WaitGroup
}

func connect(t trial, port int) *load {
	l := &load{each: max(1, t.Requests/t.Conns)}
	for i := range t.Conns {
		conn, err := net.DialTCP("tcp", nil, &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: port})
		check(err)
		check(conn.SetLinger(0)) // or the next trials would run out of ports
		start := make(chan struct{}, 1)
		l.starts = append(l.starts, start)
		request, reply := exchange(t.Work, i)
		go l.client(conn, start, request, reply)
	}
	return l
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
	return int64(l.each * len(l.starts))
}
