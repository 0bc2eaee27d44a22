package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"time"

	"github.com/gobwas/ws"
	"github.com/gobwas/ws/wsutil"
	"golang.org/x/time/rate"

	"github.com/brew/brew"
	"github.com/brew/brew/brewkit"
	"github.com/brew/brew/brewnet"
)

const (
	maxMessageBytes = 4 << 10
	maxBacklog      = 1 << 20 // bytes that a member has yet to read
	burst           = 20      // messages that a member may send before it is paced
	readBufferBytes = 512     // small, because TLS has a buffer too

	// A member that is silent for this long is pinged. After as long again, it is dropped.
	heartbeat = 30 * time.Second
)

var errBinary = errors.New("messages must be text")

// A member is one WebSocket in a room.
type member struct {
	room, name string

	fiber  *brew.Fiber
	conn   *brewnet.Conn
	in     *bufio.Reader
	frames wsutil.Reader
	out    *brewnet.Outbox
	closed bool // no more frames may be sent
}

// chat is the life of a member, from joining a room to leaving it.
func (s *server) chat(f *brew.Fiber, conn *brewnet.Conn, roomName, name string) error {
	m := &member{room: roomName, name: name, fiber: f, conn: conn}
	m.in = bufio.NewReaderSize(conn.Stream(f), readBufferBytes)
	m.frames = wsutil.Reader{
		Source:         m.in,
		State:          ws.StateServerSide,
		CheckUTF8:      true,
		MaxMessageSize: maxMessageBytes,
		OnIntermediate: m.answerControl,
	}
	m.out = brewnet.NewOutbox(f, conn, maxBacklog)

	var ending error
	f.Defer(func() { m.sayGoodbye(f, ending) })
	r := s.join(f, m)
	defer s.leave(f, m)

	// Without a pace, one quick speaker could make every other member look slow.
	pace := rate.NewLimiter(s.pace, burst)
	for {
		var text string
		if text, ending = m.receive(); ending != nil {
			return nil
		}
		if err := brewkit.Throttle(f, pace, 1); err != nil {
			return err
		}
		r.broadcast(f, event{Kind: "said", Name: name, Text: text})
	}
}

// receive returns the member's next message that is not empty.
func (m *member) receive() (text string, err error) {
	for text == "" && err == nil {
		err = m.awaitFrame()
		if errors.Is(err, context.DeadlineExceeded) {
			m.post(m.fiber, ws.CompiledPing)
			err = m.awaitFrame()
		}
		if err == nil {
			text, err = brew.Timeout(m.fiber, patience, m.readFrame)
		}
	}
	return text, err
}

// awaitFrame waits for a frame to begin. It takes nothing, so it can be repeated.
func (m *member) awaitFrame() error {
	return m.fiber.Timeout(heartbeat, func() error {
		_, err := m.in.Peek(1)
		return err
	})
}

// readFrame returns the text of a whole message, or nothing for a control frame.
func (m *member) readFrame() (string, error) {
	header, err := m.frames.NextFrame()
	switch {
	case err != nil:
		return "", err
	case header.OpCode.IsControl():
		return "", m.answerControl(header, &m.frames)
	case header.OpCode != ws.OpText:
		return "", errBinary
	}
	text, err := io.ReadAll(&m.frames)
	return string(text), err
}

// answerControl answers a ping with a pong, and a close with a close.
func (m *member) answerControl(header ws.Header, payload io.Reader) error {
	err := wsutil.ControlFrameHandler(m, ws.StateServerSide)(header, payload)
	if header.OpCode == ws.OpClose {
		m.closed = true
	}
	return err
}

// Write lets package wsutil post frames, on the member's own fiber.
func (m *member) Write(frame []byte) (int, error) {
	m.post(m.fiber, frame)
	return len(frame), nil
}

// post never waits, because one slow member must not hold up a room. A member whose
// backlog is full is dropped instead. Any fiber f may post.
func (m *member) post(f *brew.Fiber, frame []byte) {
	if m.closed || m.out.Post(f, frame) {
		return
	}
	if m.out.Len()+len(frame) > maxBacklog {
		slog.Warn("dropping a slow member", "room", m.room, "name", m.name)
	}
	m.closed = true
	m.conn.Close() // this wakes the member's fiber, which leaves the room
}

// sayGoodbye tells the member why the chat has ended, as far as it still listens.
func (m *member) sayGoodbye(f *brew.Fiber, ending error) {
	code, reason := closeStatus(ending)
	if f.Cause() != nil {
		code, reason = ws.StatusGoingAway, "the server is stopping"
	}
	m.post(f, ws.MustCompileFrame(ws.NewCloseFrame(ws.NewCloseFrameBody(code, reason))))
	_ = m.conn.SetWriteDeadline(time.Now().Add(linger)) // it fails only if Flush does too
	if m.out.Flush(f) == nil {
		hangUp(f, m.conn)
	}
}

func closeStatus(ending error) (code ws.StatusCode, reason string) {
	switch {
	case errors.Is(ending, context.DeadlineExceeded):
		return ws.StatusPolicyViolation, "silent for too long"
	case errors.Is(ending, wsutil.ErrMessageTooLarge):
		return ws.StatusMessageTooBig, fmt.Sprintf("a message may have at most %d bytes", maxMessageBytes)
	case errors.Is(ending, wsutil.ErrInvalidUTF8):
		return ws.StatusInvalidFramePayloadData, "text must be UTF-8"
	case errors.Is(ending, errBinary):
		return ws.StatusUnsupportedData, errBinary.Error()
	}
	return ws.StatusProtocolError, "not a valid WebSocket frame"
}
