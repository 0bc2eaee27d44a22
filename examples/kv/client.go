package main

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"log/slog"
	"time"

	"github.com/brew/brew"
	"github.com/brew/brew/brewnet"
)

const (
	maxQueued  = 8 << 20          // bytes of commands behind a BLPOP
	maxBacklog = 16 << 20         // bytes that a client has yet to read
	patience   = 10 * time.Second // for a client to make room in its backlog
)

// A client has one fiber, which reads commands and runs them. The replies gather in an
// Outbox, so those of a pipeline go out together, and no command waits for the network.
type client struct {
	store    *store
	conn     *brewnet.Conn
	stream   io.Reader
	ahead    bytes.Buffer // input that came while a BLPOP was waiting
	out      *brewnet.Outbox
	scratch  []byte // always empty, with room for most words and replies
	channels map[string]bool
	done     bool // no more commands are to be run
}

func (s *store) serveClient(f *brew.Fiber, conn *brewnet.Conn) error {
	c := &client{store: s, conn: conn, stream: conn.Stream(f), scratch: make([]byte, 0, 512), channels: map[string]bool{}}
	c.out = brewnet.NewOutbox(f, conn, maxBacklog)
	defer c.leaveAll()

	in, spare := bufio.NewReaderSize(c, maxLineBytes), make([]string, 0, 8)
	for !c.done {
		var reply []byte
		words, err := readCommand(in, spare, c.scratch)
		c.done = err != nil
		if len(words) > 0 {
			reply = c.run(f, words[0], words[1:])
		} else if fault, ok := errors.AsType[protocolError](err); ok {
			reply = failure("%v", fault)
		}
		if !c.out.Post(f, reply) && f.Timeout(patience, func() error { return c.out.Write(f, reply) }) != nil {
			c.drop()
		}
	}
	c.leaveAll()

	// Closing with the client's bytes unread would reset the connection, and could
	// lose the last replies. So read on, until it closes too.
	_ = conn.SetDeadline(time.Now().Add(patience)) // it fails only on a closed connection
	if c.out.Flush(f) == nil && conn.CloseWrite(f) == nil {
		_, _ = io.Copy(io.Discard, c.stream)
	}
	return nil
}

// Read gives the client's input, beginning with any that was read ahead.
func (c *client) Read(p []byte) (int, error) {
	if c.ahead.Len() > 0 {
		return c.ahead.Read(p)
	}
	c.ahead = bytes.Buffer{}
	return c.stream.Read(p)
}

// await waits for a reply. Meanwhile a child reads ahead, to notice a hang-up.
func (c *client) await(f *brew.Fiber, event brew.Event[[]byte]) (reply []byte) {
	_ = f.Scope(func() error { // nothing in it fails
		reader := brew.Start(f, func(f *brew.Fiber) (hungUp bool, _ error) {
			_, err := io.CopyN(&c.ahead, c.conn.Stream(f), int64(maxQueued-c.ahead.Len()))
			return err != nil, nil
		}, brew.Daemon())
		f.Select(event.Into(&reply), reader.Done().Then(func(struct{}) {
			if c.done, _ = reader.Join(f); !c.done {
				reply = failure("ERR too many commands are waiting behind this BLPOP")
			}
		}))
		return nil
	})
	return reply
}

// deliver never waits: a subscriber that cannot keep up is dropped instead.
func (c *client) deliver(f *brew.Fiber, message []byte) {
	if !c.out.Post(f, message) {
		c.drop()
	}
}

func (c *client) drop() {
	if c.out.Len() > maxBacklog/2 { // otherwise it has only gone away
		slog.Warn("dropping a client that does not read", "client", c.conn.RemoteAddr())
	}
	c.done = true
	c.leaveAll()
	c.conn.Close() // this wakes the client's fiber
}

func (c *client) join(channel string) {
	if c.store.subscribers[channel] == nil {
		c.store.subscribers[channel] = map[*client]bool{}
	}
	c.store.subscribers[channel][c] = true
	c.channels[channel] = true
}

func (c *client) leave(channel string) {
	delete(c.channels, channel)
	delete(c.store.subscribers[channel], c)
	if len(c.store.subscribers[channel]) == 0 {
		delete(c.store.subscribers, channel)
	}
}

func (c *client) leaveAll() {
	for channel := range c.channels {
		c.leave(channel)
	}
}
