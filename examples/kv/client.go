package main

import (
	"bufio"
	"errors"
	"io"
	"log/slog"
	"time"

	"github.com/tidwall/redcon"

	"github.com/brew/brew"
	"github.com/brew/brew/brewnet"
)

const (
	maxQueued  = 8 << 20          // bytes of commands that have yet to run
	maxBacklog = 8 << 20          // bytes that a client has yet to read
	patience   = 10 * time.Second // for a client to read its backlog of replies
)

// A client has three fibers: one reads commands, one runs them and one writes.
// So a hang-up is noticed during a BLPOP, and no command waits for the network.
type client struct {
	store *store
	conn  *brewnet.Conn

	commands *brew.Chan[[]string]
	queued   int                  // their size
	taken    *brew.Chan[struct{}] // tells the reader that queued has shrunk
	crowded  *brew.Chan[struct{}] // offered while the reader waits for that, and would miss a hang-up
	hungUp   brew.Gate

	out      []byte               // the backlog; publishers append to it too
	filled   *brew.Chan[struct{}] // tells the writer that out has grown
	emptied  *brew.Chan[struct{}] // says that the writer has taken it
	channels map[string]bool
}

func newClient(s *store, conn *brewnet.Conn) *client {
	return &client{
		store:    s,
		conn:     conn,
		commands: brew.NewChan[[]string](maxQueued),
		taken:    brew.NewChan[struct{}](1),
		crowded:  brew.NewChan[struct{}](0),
		filled:   brew.NewChan[struct{}](1),
		emptied:  brew.NewChan[struct{}](1),
		channels: map[string]bool{},
	}
}

func (s *store) serveClient(f *brew.Fiber, conn *brewnet.Conn) error {
	c := newClient(s, conn)
	defer c.leaveAll()
	reader := brew.Start(f, c.read)
	writer := f.Go(c.write)

	for args := range c.commands.All(f) {
		c.queued -= sizeOf(args)
		c.taken.TrySend(struct{}{})
		c.run(f, args)
		c.filled.TrySend(struct{}{})
		for len(c.out) > maxBacklog {
			if f.Select(c.emptied.RecvEvent().Into(nil), brew.After(patience).Into(nil)) == 1 {
				return errors.New("dropping a client that does not read its replies")
			}
		}
	}

	c.leaveAll()
	fault, err := reader.Join(f)
	if err != nil {
		return err
	}
	if fault != "" {
		c.out = redcon.AppendError(c.out, "ERR "+fault.Error())
		c.filled.TrySend(struct{}{})
	}
	c.filled.Close()

	// Closing with the client's bytes unread would reset the connection, and could
	// lose the last replies. So read on, until it closes too.
	if conn.SetDeadline(time.Now().Add(patience)) == nil {
		_, _ = io.Copy(io.Discard, conn.Stream(f))
	}
	_, err = writer.Join(f)
	return err
}

// read runs until the client hangs up or breaks the protocol.
func (c *client) read(f *brew.Fiber) (protocolError, error) {
	defer c.commands.Close()
	defer c.hungUp.Open()
	in := bufio.NewReaderSize(c.conn.Stream(f), maxLineBytes)
	for {
		args, err := readCommand(in)
		if err != nil {
			fault, _ := errors.AsType[protocolError](err)
			return fault, nil
		}
		if len(args) > 0 {
			c.queued += sizeOf(args)
			c.commands.Send(f, args)
		}
		for c.queued > maxQueued {
			f.Select(c.taken.RecvEvent().Into(nil), c.crowded.SendEvent(struct{}{}).Into(nil))
		}
	}
}

func sizeOf(args []string) int {
	size := cap(args) * argOverhead
	for _, arg := range args {
		size += len(arg)
	}
	return size
}

// write sends all that has gathered since its last turn, so a pipeline's replies
// go out together.
func (c *client) write(f *brew.Fiber) error {
	for range c.filled.All(f) {
		out := c.out
		c.out = nil
		c.emptied.TrySend(struct{}{})
		if _, err := c.conn.Write(f, out); err != nil {
			c.conn.Close() // it has gone, which is not worth logging; this ends the reader
		}
	}
	_ = c.conn.CloseWrite(f) // likewise
	return nil
}

// deliver never waits: a subscriber that cannot keep up is dropped instead.
func (c *client) deliver(message []byte) bool {
	if len(c.out) > maxBacklog {
		slog.Warn("dropping a slow subscriber", "client", c.conn.RemoteAddr())
		c.leaveAll()
		c.conn.Close() // wakes its reader and its writer
		return false
	}
	c.out = append(c.out, message...)
	c.filled.TrySend(struct{}{})
	return true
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
