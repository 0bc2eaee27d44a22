//go:build linux

package main

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"net"
)

// The kinds of work.
const (
	echoWork   = "echo"   // 64 bytes come back as they went
	lookupWork = "lookup" // a line with a key is answered by a line of 100 bytes
	tlsWork    = "TLS echo"
	chatWork   = "chat" // 64 bytes go to every member; each delivery counts as a request

	helloWork  = "hello"  // an HTTP handler writes a greeting
	gatherWork = "gather" // an HTTP handler makes two requests side by side, under a timeout

	// The servers for these are programs of their own.
	accountWork  = "account"
	transferWork = "transfer"
	kvWork       = "kv"
)

const anyPort = "127.0.0.1:0"

func loopback(port int) string { return fmt.Sprint("127.0.0.1:", port) }

func portOf(addr net.Addr) int { return addr.(*net.TCPAddr).Port }

// A server sends its port to listening, and serves until it fails.
type server func(t trial, listening chan<- int) error

// serversOf returns the servers in this program that can do a work. The first is the peer.
func serversOf(work string) []server {
	switch work {
	case chatWork:
		return []server{chatOnGoroutines, chatOnFibers}
	case tlsWork:
		return []server{serveOnGoroutines, serveOnFibers, serveWhenReadable}
	case helloWork, gatherWork:
		return []server{serveOnNetHTTP, serveThroughBridge, serveThroughHandle}
	}
	return []server{serveOnGoroutines, serveOnFibers, serveWhenReadable, serveOnGnet}
}

const (
	bufferSize = 512 // of a connection that has its own
	keys       = 1000
)

// table maps each request of lookupWork to its reply.
var table = func() map[string][]byte {
	table := map[string][]byte{}
	for i := range keys {
		request, reply := exchange(lookupWork, i)
		table[string(request)] = reply
	}
	return table
}()

// exchange returns what connection number i sends, and what it must get.
func exchange(work string, i int) (request, reply []byte) {
	if work == chatWork {
		i = 0 // so that the order of delivery does not matter
	}
	if work != lookupWork {
		request = fmt.Appendf(nil, "%064d", i)
		return request, request
	}
	return fmt.Appendf(nil, "GET key%d\n", i%keys), fmt.Appendf(nil, "%099d\n", i%keys)
}

// converse serves one connection until it fails, which is how the load leaves.
func converse(work string, conn io.ReadWriter) {
	if work != lookupWork {
		echo(conn)
	} else {
		lookUp(conn)
	}
}

func echo(conn io.ReadWriter) {
	buffer := make([]byte, bufferSize)
	for {
		n, err := conn.Read(buffer)
		if err != nil {
			return
		}
		if _, err := conn.Write(buffer[:n]); err != nil {
			return
		}
	}
}

func lookUp(conn io.ReadWriter) {
	lines := bufio.NewReaderSize(conn, bufferSize)
	for {
		line, err := lines.ReadSlice('\n')
		if err != nil {
			return
		}
		if _, err := conn.Write(table[string(line)]); err != nil {
			return
		}
	}
}

// answer is converse for a server that is handed its input. It returns a reply
// and how much of the input that answers, which is 0 if more must come first.
func answer(work string, input []byte) (reply []byte, used int) {
	if work != lookupWork {
		return input, len(input)
	}
	used = bytes.IndexByte(input, '\n') + 1
	return table[string(input[:used])], used
}
