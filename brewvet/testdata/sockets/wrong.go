// Package sockets holds every rule's cases that involve brewnet.
package sockets

import (
	"bufio"
	"fmt"
	"io"
	"sync"

	"github.com/brew/brew"
	"github.com/brew/brew/brewnet"
)

func outerFiber(f *brew.Fiber, l *brewnet.Listener, conn *brewnet.Conn) {
	l.Serve(f, 1, func(_ *brew.Fiber, conn *brewnet.Conn) error {
		return conn.CloseWrite(f) // want `wrongfiber: f is an outer fiber`
	})
	go io.Copy(io.Discard, conn.Stream(f)) // want `conn.Stream\(f\) belongs to this fiber`
	lines := bufio.NewScanner(conn.Stream(f))
	f.Brew(func(*brew.Fiber) error {
		lines.Scan() // want `lines uses an outer fiber`
		return nil
	})
}

func underALock(f *brew.Fiber, mu *sync.Mutex, conn *brewnet.Conn) {
	stream := conn.Stream(f)
	mu.Lock()
	defer mu.Unlock()
	fmt.Fprintln(stream, "hello") // want `nopark: fmt.Fprintln -> brewnet.Conn.Stream parks`
}

func closedTooEarly(f *brew.Fiber, conn *brewnet.Conn) {
	defer conn.Close() // want `earlycleanup: this defer releases conn`
	f.Go(conn.CloseWrite)
}

func neverGetsToServe(f *brew.Fiber, l *brewnet.Listener) {
	defer l.Close() // want `releases l`
	f.Go(func(f *brew.Fiber) error { return l.Serve(f, 1, echo) })
}
