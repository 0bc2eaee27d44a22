package queue_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"

	"github.com/brew/brew"
	"github.com/brew/brew/inbox"
	"github.com/brew/brew/internal/testkit"
)

var histories = flag.Int("histories", 300, "how many random histories to check")

// movesEach keeps the items of a history, two at most for each move, within a byte.
const movesEach = 30

func TestMain(m *testing.M) { testkit.Main(m) }

// face is what a Chan and an Inbox have in common.
type face interface {
	Recv(*brew.Fiber) (byte, bool)
	SendEvent(byte) brew.Event[struct{}]
	RecvEvent() brew.Event[byte]
	NextEvent() brew.Event[brew.Result[byte]]
	Close()
	Len() int
}

// A subject is a queue under test, with its history.
type subject struct {
	face
	channel *brew.Chan[byte] // one of these is nil
	inbox   *inbox.Inbox[byte]

	mu      sync.Mutex
	rules   rules
	history []porcupine.Operation
}

func newSubject(random *rand.Rand) *subject {
	s := &subject{rules: rules{capacity: random.IntN(3), lost: map[byte]int{}}}
	policy := []inbox.WhenFull{0, inbox.DropNewest, inbox.DropOldest}[random.IntN(3)]
	if policy == 0 {
		s.rules.isChan = true
		s.channel = brew.NewChan[byte](s.rules.capacity)
		s.face = s.channel
		return s
	}
	s.rules.capacity++
	s.rules.evicts = policy == inbox.DropOldest
	s.inbox = inbox.New[byte](s.rules.capacity, policy)
	s.face = s.inbox
	s.inbox.OnDrop(func(item byte) {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.rules.lost[item]++
	})
	return s
}

// A game is clients making random moves on two queues.
type game struct {
	subjects [2]*subject
	clock    atomic.Int64
	items    atomic.Int32
	giveUps  [clients]atomic.Value // of context.CancelFunc: ends the client's current move
}

// A move is one call by a client.
type move struct {
	*game
	f      *brew.Fiber
	ctx    context.Context
	random *rand.Rand
	client byte
	began  int64
}

func (m *move) newItem() byte { return byte(m.items.Add(1)) }

// did records what the move has done to s.
func (m *move) did(s *subject, what step) {
	what.client = m.client
	ops := what.operations(m.began, m.clock.Add(1))
	s.mu.Lock()
	defer s.mu.Unlock()
	s.history = append(s.history, ops...)
}

// onFiber calls wait until the move is given up.
func (m *move) onFiber(wait func()) error {
	return m.f.WithContext(m.ctx, func() error {
		return m.f.Contained(func() error {
			wait()
			return nil
		})
	})
}

func (m *move) onGoroutine(wait func() error) error {
	return m.f.Blocking(func(context.Context) error { return wait() })
}

func (m *move) send(s *subject) {
	item := m.newItem()
	var err error
	switch way := m.random.IntN(3); {
	case s.channel != nil:
		err = m.onFiber(func() { s.channel.Send(m.f, item) })
	case way == 0:
		var refusal error
		err = errors.Join(m.onFiber(func() { refusal = s.inbox.Send(m.f, item) }), refusal)
	case way == 1:
		err = m.onGoroutine(func() error { return s.inbox.SendContext(m.ctx, item) })
	default:
		_, err = s.inbox.SendAsync(m.ctx, item).Wait(m.f)
	}
	if err == nil || errors.Is(err, brew.ErrClosed) {
		m.did(s, step{verb: send, item: item, ok: err == nil})
	}
}

func (m *move) recv(s *subject) {
	got := step{verb: recv}
	if m.onFiber(func() { got.item, got.ok = s.Recv(m.f) }) == nil {
		m.did(s, got)
	}
}

// choose syncs a choice of up to two events, on either queue.
func (m *move) choose(*subject) {
	choice := brew.Choose(m.branch(), m.branch())
	var record func()
	if m.random.IntN(3) == 0 {
		_ = m.onGoroutine(func() (err error) {
			record, err = choice.SyncContext(m.ctx)
			return err
		})
	} else {
		_ = m.onFiber(func() { record = choice.Sync(m.f) })
	}
	if record != nil {
		record()
	}
}

// branch returns a random event, whose value records that it won.
func (m *move) branch() brew.Event[func()] {
	s := m.subjects[m.random.IntN(2)]
	won := func(what step) func() { return func() { m.did(s, what) } }
	switch m.random.IntN(6) {
	case 0, 1:
		item := m.newItem()
		return brew.Wrap(s.SendEvent(item), func(struct{}) func() { return won(step{verb: send, item: item, ok: true}) })
	case 2:
		return brew.Wrap(s.RecvEvent(), func(item byte) func() { return won(step{verb: recv, item: item, ok: true}) })
	case 3:
		return brew.Wrap(s.NextEvent(), func(r brew.Result[byte]) func() { return won(step{verb: recv, item: r.Value, ok: r.Err == nil}) })
	case 4:
		return brew.Wrap(s.closed(), func(failure error) func() { return won(step{verb: ended, ok: true, failure: failure}) })
	}
	return brew.Event[func()]{}
}

func (s *subject) closed() brew.Event[error] {
	if s.inbox != nil {
		return s.inbox.Closed()
	}
	return brew.Wrap(s.channel.Closed(), func(struct{}) error { return nil })
}

func (m *move) offer(s *subject) {
	item := m.newItem()
	if s.channel != nil {
		m.did(s, step{verb: offer, item: item, ok: s.channel.TrySend(item)})
	} else {
		m.did(s, step{verb: offer, item: item, ok: s.inbox.Post(item)})
	}
}

func (m *move) poll(s *subject) {
	item, ok := s.RecvEvent().Poll()
	m.did(s, step{verb: poll, item: item, ok: ok})
}

func (m *move) inspect(s *subject) {
	switch way := m.random.IntN(3); {
	case way == 0:
		failure, ok := s.closed().Poll()
		m.did(s, step{verb: ended, ok: ok, failure: failure})
	case way == 1 && s.inbox != nil:
		m.did(s, step{verb: dropped, count: int(s.inbox.Dropped())})
	default:
		m.did(s, step{verb: length, count: s.Len()})
	}
}

func (m *move) interrupt(*subject) {
	if giveUp, ok := m.giveUps[m.random.IntN(clients)].Load().(context.CancelFunc); ok {
		giveUp()
	}
}

func (m *move) end(s *subject) {
	switch way := m.random.IntN(4); {
	case s.channel != nil || way == 0:
		s.Close()
		m.did(s, step{verb: shut})
	case way == 1:
		s.inbox.Abort()
		m.did(s, step{verb: abort})
	default:
		failure := fmt.Errorf("failure %d", m.began)
		s.inbox.Fail(failure)
		m.did(s, step{verb: shut, failure: failure})
	}
}

// moves are drawn evenly, but end only in the last third of a game.
var moves = []func(*move, *subject){
	(*move).send, (*move).send, (*move).recv, (*move).recv, (*move).choose, (*move).choose, (*move).choose,
	(*move).offer, (*move).poll, (*move).inspect, (*move).interrupt, (*move).end,
}

func (g *game) play(f *brew.Fiber, client byte, random *rand.Rand) {
	for i := range movesEach {
		allowed := moves
		if i < movesEach*2/3 {
			allowed = moves[:len(moves)-1]
		}
		// On virtual time, this ends a move only when every client is waiting.
		ctx, giveUp := context.WithTimeout(context.Background(), time.Duration(1+random.IntN(2))*time.Second)
		g.giveUps[client].Store(giveUp)
		m := &move{game: g, f: f, ctx: ctx, random: random, client: client, began: g.clock.Add(1)}
		allowed[random.IntN(len(allowed))](m, g.subjects[random.IntN(2)])
		giveUp()
		if random.IntN(4) == 0 {
			f.Yield()
			runtime.Gosched()
		}
	}
}

// drain accounts for the items that are left in s.
func (g *game) drain(s *subject) {
	next := func() *move { return &move{game: g, began: g.clock.Add(1)} }
	for range s.rules.capacity + 1 {
		next().poll(s)
	}
	lost := 0
	for _, times := range s.rules.lost {
		lost += times
	}
	next().did(s, step{verb: audit, count: lost})
}

// A choice commits on one queue only, so each queue's history is checked alone.
func TestChansAndInboxesAreLinearizable(t *testing.T) {
	for seed := range uint64(*histories) {
		testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
			random := rand.New(rand.NewPCG(seed, clients))
			g := &game{subjects: [2]*subject{newSubject(random), newSubject(random)}}
			testkit.NoError(t, f.Scope(func() error {
				// Two clients share a worker, and two have their own.
				for client, placed := range [clients]brew.ChildOption{2: brew.Thread(), 3: brew.Thread()} {
					f.Go(func(f *brew.Fiber) error {
						g.play(f, byte(client), rand.New(rand.NewPCG(seed, uint64(client))))
						return nil
					}, placed)
				}
				return nil
			}))
			for _, s := range g.subjects {
				g.drain(s)
				if !porcupine.CheckOperations(s.rules.model(), s.history) {
					t.Errorf("seed %d: no order of these steps obeys %+v:\n%s", seed, s.rules, describe(s.history))
				}
			}
		})
	}
}

func describe(history []porcupine.Operation) string {
	var text strings.Builder
	for _, op := range history {
		fmt.Fprintf(&text, "[%d, %d] %v\n", op.Call, op.Return, op.Input)
	}
	return text.String()
}
