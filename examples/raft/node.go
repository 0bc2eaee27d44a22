package main

import (
	"encoding/json"
	"fmt"
	"io"
	"log"
	"log/slog"
	"time"

	"go.etcd.io/raft/v3"
	"go.etcd.io/raft/v3/raftpb"

	"github.com/brew/brew"
	"github.com/brew/brew/brewnet"
)

const (
	tickInterval  = 100 * time.Millisecond // a leader sends a heartbeat at each tick
	electionTicks = 10                     // the least silence before a node stands for election
	commitTimeout = 500 * time.Millisecond // after which a client had better ask another node
)

// A node is one replica of the store. Its fibers share a worker, so they all use the
// RawNode and the other fields without a lock.
type node struct {
	id        uint64
	addresses []string // of all the nodes, by ID, which counts from 1
	logger    *slog.Logger

	raft    *raft.RawNode
	changed *brew.Chan[struct{}]
	disk    disk
	stored  *raft.MemoryStorage // raft reads this copy of the disk
	store   *store

	ticksLeft int // until this node stands for election

	outboxes map[uint64]*brewnet.Outbox          // to the peers that are connected
	waiting  map[uint64]func(string, error) bool // resolves a proposal of this node, by its ID
}

// A proposal is an entry of the log.
type proposal struct {
	ID      uint64
	Request request
}

// newNode reads the log from disk. Applying it again rebuilds the store.
func newNode(f *brew.Fiber, addresses []string, id int, disk disk, logger *slog.Logger) (*node, error) {
	n := &node{
		id:        uint64(id),
		addresses: addresses,
		logger:    logger,
		changed:   brew.NewChan[struct{}](1),
		disk:      disk,
		stored:    raft.NewMemoryStorage(),
		store:     newStore(),
		outboxes:  map[uint64]*brewnet.Outbox{},
		waiting:   map[uint64]func(string, error) bool{},
	}
	members := &raftpb.ConfState{}
	for i := range addresses {
		members.Voters = append(members.Voters, uint64(i+1))
	}
	if err := n.stored.ApplySnapshot(&raftpb.Snapshot{Metadata: &raftpb.SnapshotMetadata{ConfState: members}}); err != nil {
		return nil, err
	}
	saved, err := disk.load(f)
	if err != nil {
		return nil, err
	}
	if err := saved.copyTo(n.stored); err != nil {
		return nil, err
	}
	n.raft, err = raft.NewRawNode(&raft.Config{
		ID:              n.id,
		Storage:         n.stored,
		HeartbeatTick:   1,
		ElectionTick:    electionTicks,
		PreVote:         true, // a node that was cut off does not depose a healthy leader
		MaxSizePerMsg:   maxRequestSize,
		MaxInflightMsgs: 64,
		Logger:          &raft.DefaultLogger{Logger: log.New(io.Discard, "", 0)},
	})
	return n, err
}

// run takes part in the cluster until it is cancelled or the disk fails. It gives
// clients' requests to answer.
func (n *node) run(f *brew.Fiber, answer answerFunc) error {
	return f.Scope(func() error {
		f.Go(brew.Bind(n.serve, answer), brew.Named("server"))
		f.Go(n.keepTime, brew.Named("clock"))
		for i := range n.addresses {
			if peer := uint64(i + 1); peer != n.id {
				f.Go(brew.Bind(n.stayConnected, peer), brew.Named(fmt.Sprint("link to ", peer)))
			}
		}
		return n.drive(f)
	})
}

// drive does what raft asks for. The order matters: nobody may hear of an entry or a
// vote before it is on disk.
func (n *node) drive(f *brew.Fiber) error {
	for {
		for !n.raft.HasReady() {
			n.changed.Recv(f)
		}
		ready := n.raft.Ready()
		if ready.SoftState != nil {
			n.logger.Info("role", "state", ready.RaftState)
		}
		news := record{ready.HardState, ready.Entries}
		if ready.MustSync {
			if err := n.disk.save(f, news); err != nil {
				return err
			}
		}
		if err := news.copyTo(n.stored); err != nil {
			return err
		}
		for _, message := range ready.Messages {
			if err := n.send(f, message); err != nil {
				return err
			}
		}
		for _, entry := range ready.CommittedEntries {
			if err := n.apply(entry); err != nil {
				return err
			}
		}
		n.raft.Advance(ready)
	}
}

// wake tells drive that raft may have work for it.
func (n *node) wake() { n.changed.TrySend(struct{}{}) }

func (n *node) apply(entry *raftpb.Entry) error {
	if len(entry.Data) == 0 {
		return nil // a new leader's first entry
	}
	var p proposal
	if err := json.Unmarshal(entry.Data, &p); err != nil {
		return err
	}
	value := n.store.apply(p.Request)
	if resolve, ok := n.waiting[p.ID]; ok {
		resolve(value, nil)
	}
	return nil
}

// submit puts a request in the log, by way of the leader, and waits until this node has
// applied it. Reads take that way too, since a leader may have been deposed unawares.
func (n *node) submit(f *brew.Fiber, r request) (string, error) {
	p := proposal{ID: f.Rand().Uint64(), Request: r}
	if err := n.propose(p); err != nil {
		return "", err
	}
	applied, resolve := brew.NewFuture[string]()
	n.waiting[p.ID] = resolve
	defer delete(n.waiting, p.ID)
	return brew.Timeout(f, commitTimeout, func() (string, error) { return applied.Wait(f) })
}

func (n *node) propose(p proposal) error {
	data, err := json.Marshal(p)
	if err != nil {
		return err
	}
	defer n.wake()
	return n.raft.Propose(data)
}

// step gives raft a message from a peer.
func (n *node) step(f *brew.Fiber, message *raftpb.Message) {
	switch message.GetType() {
	case raftpb.MsgHeartbeat, raftpb.MsgApp, raftpb.MsgVote:
		n.putOffElection(f)
	}
	_ = n.raft.Step(message) // to refuse a message is to lose it, which the sender allows for
	n.wake()
}

// keepTime sends heartbeats and calls elections.
//
// If a follower were ticked, raft would time its elections by crypto/rand, and no
// simulation could be replayed. So only a leader is ticked, and f.Rand times them.
func (n *node) keepTime(f *brew.Fiber) error {
	n.putOffElection(f)
	for {
		f.Sleep(tickInterval)
		n.ticksLeft--
		switch {
		case n.isLeader():
			n.raft.Tick()
		case n.ticksLeft > 0:
			continue
		default:
			if err := n.raft.Campaign(); err != nil {
				return err
			}
		}
		n.putOffElection(f)
		n.wake()
	}
}

func (n *node) putOffElection(f *brew.Fiber) {
	n.ticksLeft = electionTicks + f.Rand().IntN(electionTicks)
}

// isLeader reports whether this node believes that it leads.
func (n *node) isLeader() bool { return n.raft.BasicStatus().RaftState == raft.StateLeader }
