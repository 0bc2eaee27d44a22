package main

// A node has one port. A peer sends peerGreeting there, and then raft's messages. A
// client sends one request as JSON, and gets one reply.

import (
	"bufio"
	"bytes"
	"encoding/json"
	"io"
	"time"

	"go.etcd.io/raft/v3/raftpb"
	"google.golang.org/protobuf/encoding/protodelim"

	"github.com/brew/brew"
	"github.com/brew/brew/brewnet"
)

const (
	peerGreeting   = 0 // no JSON begins with this byte
	maxConnections = 1000
	maxBacklog     = 4 << 20 // bytes that may wait for a slow peer
	networkTimeout = time.Second
	retryPause     = 250 * time.Millisecond
)

// An answerFunc answers a client's request. Tests plant bugs by wrapping [node.submit].
type answerFunc func(*node, *brew.Fiber, request) (string, error)

type reply struct {
	Value string
	Error string `json:",omitempty"`
}

func (n *node) serve(f *brew.Fiber, answer answerFunc) error {
	listener, err := brewnet.Listen(f, "tcp", n.addresses[n.id-1])
	if err != nil {
		return err
	}
	defer listener.Close()
	return listener.Serve(f, maxConnections, func(f *brew.Fiber, conn *brewnet.Conn) error {
		if err := n.handle(f, conn, answer); err != nil {
			n.logger.Debug("a connection ended", "err", err) // as they do whenever a node dies
		}
		return nil
	})
}

func (n *node) handle(f *brew.Fiber, conn *brewnet.Conn, answer answerFunc) error {
	in := bufio.NewReader(conn.Stream(f))
	var r request
	fromPeer, err := brew.Timeout(f, networkTimeout, func() (bool, error) {
		first, err := in.Peek(1)
		if err == nil && first[0] == peerGreeting {
			_, err = in.Discard(1)
			return true, err
		}
		if err := json.NewDecoder(io.LimitReader(in, maxRequestSize)).Decode(&r); err != nil {
			return false, err
		}
		return false, r.Command.validate()
	})
	if fromPeer {
		return n.receive(f, in)
	}
	var out reply
	if err == nil {
		out.Value, err = answer(n, f, r)
	}
	if err != nil {
		out.Error = err.Error()
	}
	return json.NewEncoder(conn.Stream(f)).Encode(out)
}

func (n *node) receive(f *brew.Fiber, in *bufio.Reader) error {
	for {
		var message raftpb.Message
		if err := protodelim.UnmarshalFrom(in, &message); err != nil {
			return err
		}
		n.step(f, &message)
	}
}

// send never waits. It drops a message that the peer cannot take, and raft sends it again.
func (n *node) send(f *brew.Fiber, message *raftpb.Message) error {
	var frame bytes.Buffer
	if _, err := protodelim.MarshalTo(&frame, message); err != nil {
		return err
	}
	if outbox := n.outboxes[message.GetTo()]; outbox == nil || !outbox.Post(f, frame.Bytes()) {
		n.raft.ReportUnreachable(message.GetTo())
	}
	return nil
}

func (n *node) stayConnected(f *brew.Fiber, peer uint64) error {
	for {
		err := f.Scope(func() error { return n.connect(f, peer) })
		n.logger.Debug("no connection", "peer", peer, "err", err)
		f.Sleep(retryPause)
	}
}

// connect keeps an outbox for peer until the connection breaks.
func (n *node) connect(f *brew.Fiber, peer uint64) error {
	conn, err := brew.Timeout(f, networkTimeout, func() (*brewnet.Conn, error) {
		return brewnet.Dial(f, "tcp", n.addresses[peer-1])
	})
	if err != nil {
		return err
	}
	f.Defer(func() { conn.Close() })
	outbox := brewnet.NewOutbox(f, conn, maxBacklog)
	outbox.Post(f, []byte{peerGreeting})
	n.outboxes[peer] = outbox
	defer delete(n.outboxes, peer)
	_, err = conn.Read(f, make([]byte, 1)) // the peer never writes here
	return err
}
