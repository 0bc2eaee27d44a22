//go:build linux

package main

import (
	"bufio"
	"io"
	"net"
	"slices"
	"sync"

	"github.com/brew/brew"
	"github.com/brew/brew/brewnet"
)

const messageSize = 64

// welcome tells a member that it has joined.
var welcome = []byte("\n")

// Nobody leaves a room until the trial is over, and a member may be one round of
// messages behind. A member that is further behind is dropped, which fails the load.

// chatOnFibers keeps the room on one worker, however many cores there are.
func chatOnFibers(t trial, listening chan<- int) error {
	var room []*brewnet.Outbox
	t.Cores = 1
	return serveOnBrew(t, listening, func(f *brew.Fiber, conn *brewnet.Conn) error {
		own := brewnet.NewOutbox(f, conn, 2*t.Talkers*messageSize)
		room = append(room, own) //brewvet:ignore with Cores at 1, one worker serves them all
		own.Post(f, welcome)
		stream, message := conn.Stream(f), make([]byte, messageSize)
		for {
			if _, err := io.ReadFull(stream, message); err != nil {
				return nil
			}
			for _, member := range room {
				if !member.Post(f, message) {
					return nil
				}
			}
		}
	})
}

// chatOnGoroutines gives each member a channel, and a writer that flushes when the
// channel is empty.
func chatOnGoroutines(t trial, listening chan<- int) error {
	var mu sync.RWMutex
	var room []chan []byte
	broadcast := func(message []byte) bool {
		mu.RLock()
		defer mu.RUnlock()
		for _, member := range room {
			select {
			case member <- message:
			default:
				return false
			}
		}
		return true
	}
	return serveOnNet(t, listening, func(conn net.Conn) {
		own := make(chan []byte, 2*t.Talkers)
		mu.Lock()
		room = append(room, own)
		mu.Unlock()
		own <- welcome
		go writeMessages(conn, own)
		for message := make([]byte, messageSize); ; {
			if _, err := io.ReadFull(conn, message); err != nil || !broadcast(slices.Clone(message)) {
				return
			}
		}
	})
}

func writeMessages(conn net.Conn, messages <-chan []byte) {
	w := bufio.NewWriter(conn)
	for message := range messages {
		_, _ = w.Write(message) // Flush repeats the error
		if len(messages) == 0 && w.Flush() != nil {
			return
		}
	}
}
