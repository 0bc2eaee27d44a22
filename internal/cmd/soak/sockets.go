package main

import (
	"bytes"
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"net"

	"github.com/brew/brew"
	"github.com/brew/brew/brewnet"
)

const (
	loopback = "127.0.0.1:0"
	// exchanges is large enough that closed connections cannot use up the ports.
	exchanges  = 300
	clients    = 16
	maxMessage = 512
)

// sockets talks to an echo server on two workers, over polled and adopted
// connections. Reads are often cancelled and handlers panic, and yet every byte
// must come back in order.
func sockets(f *brew.Fiber, t *tally) error {
	t.restless = true
	l, err := brewnet.Listen(f, "tcp", loopback)
	if err != nil {
		return err
	}
	defer l.Close()
	for range 2 {
		f.Go(func(f *brew.Fiber) error { return l.Serve(f, clients/2, t.echo) }, brew.Thread())
	}
	address := l.Addr().String()
	return t.repeat(f, func() error {
		for client := range clients {
			f.Go(func(f *brew.Fiber) error {
				c, err := dial(f, address, client%8 == 0)
				if err != nil {
					return err
				}
				defer c.Close()
				return t.converse(f, c)
			})
		}
		return nil
	}, nil)
}

func dial(f *brew.Fiber, address string, adopted bool) (*brewnet.Conn, error) {
	if !adopted {
		return brewnet.Dial(f, "tcp", address)
	}
	c, err := brew.Blocking(f, func(ctx context.Context) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "tcp", address)
	})
	if err != nil {
		return nil, err
	}
	return brewnet.Adopt(f, c)
}

// echo ends with a panic half of the time, which must close its connection too.
func (t *tally) echo(f *brew.Fiber, c *brewnet.Conn) error {
	buffer := make([]byte, maxMessage)
	for {
		n, err := t.read(f, c, buffer)
		if errors.Is(err, io.EOF) {
			break
		}
		if err == nil {
			err = t.write(f, c, buffer[:n])
		}
		if err != nil {
			return err
		}
	}
	if oneIn(2) {
		t.logsDue.Add(1)
		t.panic()
	}
	return nil
}

func (t *tally) converse(f *brew.Fiber, c *brewnet.Conn) error {
	sent, got := make([]byte, maxMessage), make([]byte, maxMessage)
	for range exchanges {
		message := sent[:1+rand.IntN(maxMessage)]
		for i := range message {
			message[i] = byte(rand.Uint32())
		}
		if err := t.write(f, c, message); err != nil {
			return err
		}
		for len(message) > 0 {
			n, err := t.read(f, c, got)
			if err != nil {
				return err
			}
			if !bytes.HasPrefix(message, got[:n]) {
				return errors.New("the echo differs from what was sent")
			}
			message = message[n:]
		}
	}
	if err := c.CloseWrite(f); err != nil {
		return err
	}
	_, err := t.read(f, c, got)
	return expect("the end of the echo", err, io.EOF)
}

func (t *tally) write(f *brew.Fiber, c *brewnet.Conn, p []byte) error {
	t.operations.Add(1)
	_, err := c.Write(f, p)
	return err
}

// read sometimes tries a Read that may be cancelled first.
func (t *tally) read(f *brew.Fiber, c *brewnet.Conn, p []byte) (n int, err error) {
	t.operations.Add(1)
	if oneIn(4) && t.impatiently(f, func() { n, err = c.Read(f, p) }) {
		return n, err
	}
	return c.Read(f, p)
}
