package queue_test

import (
	"fmt"
	"testing"

	"github.com/anishathalye/porcupine"
)

// The sequential model of a Chan or an Inbox.
//
// An operation that may wait takes effect twice: it joins a line, and later
// another operation completes it. So it appears in a history as two steps over
// the same interval, of which the second, finish, is legal only once the first
// has been completed. One that was given up must have had no effect, so it does
// not appear at all.

const clients = 4

type verb string

const (
	send    verb = "send"    // waits; ok unless it is refused
	recv    verb = "recv"    // waits; gives item, or if not ok the end
	finish  verb = "finish"  // the return of the client's send or recv
	offer   verb = "offer"   // TrySend or Post
	poll    verb = "poll"    // gives item, if ok
	length  verb = "length"  // gives count
	dropped verb = "dropped" // gives count
	ended   verb = "ended"   // ok, with failure, once closed and drained
	shut    verb = "shut"    // Close, or with a failure Fail
	abort   verb = "abort"
	audit   verb = "audit" // count is how many items were passed to OnDrop
)

// A step is an operation together with its outcome.
type step struct {
	verb    verb
	client  byte
	item    byte
	ok      bool
	count   int
	failure error
}

// rules are what sets one queue apart from another.
type rules struct {
	capacity int
	isChan   bool // closing turns waiting senders away
	evicts   bool
	lost     map[byte]int // how often each item was passed to OnDrop
}

// A state is comparable, and so keeps its FIFO lines in strings.
type state struct {
	items              string
	senders, receivers string // of clients
	begun              [clients]step
	completed          [clients]bool
	closed             bool
	failure            error
	dropped, lost      int
}

func (r *rules) model() porcupine.Model {
	return porcupine.Model{
		Init: func() any { return state{} },
		Step: func(before, input, _ any) (bool, any) {
			m := machine{rules: r, state: before.(state), legal: true}
			m.apply(input.(step))
			m.settle()
			return m.legal, m.state
		},
	}
}

// A machine takes one step.
type machine struct {
	rules *rules
	state
	legal bool
}

func (m *machine) require(condition bool) { m.legal = m.legal && condition }

func (m *machine) hasEnded() bool { return m.closed && m.items == "" }

func (m *machine) apply(s step) {
	switch s.verb {
	case send, recv:
		m.begin(s)
	case finish:
		m.require(m.completed[s.client])
		m.begun[s.client] = step{}
		m.completed[s.client] = false
	case offer:
		m.require(s.ok == m.offer(s.item))
	case poll:
		item, ok := m.take()
		m.require(s.ok == ok && s.item == item)
	case length:
		m.require(s.count == len(m.items))
	case dropped:
		m.require(s.count == m.dropped)
	case ended:
		m.require(s.ok == m.hasEnded() && (!s.ok || s.failure == m.failure)) //nolint:errorlint // the very error
	case shut:
		if m.failure == nil && !m.hasEnded() {
			m.failure = s.failure
		}
		m.closed = true
		if m.rules.isChan {
			m.refuseSenders()
		}
	case abort:
		m.closed = true
		m.refuseSenders()
		for m.items != "" {
			m.lose(pop(&m.items))
		}
	case audit:
		m.require(s.count == m.lost)
	}
}

func (m *machine) begin(s step) {
	m.begun[s.client] = s
	switch {
	case s.verb == recv:
		push(&m.receivers, s.client)
	case m.closed:
		m.complete(s.client, s.item, false)
	default:
		push(&m.senders, s.client)
	}
}

// complete ends the wait of a client, which must have seen this outcome.
func (m *machine) complete(client, item byte, ok bool) {
	m.require(m.begun[client].ok == ok && m.begun[client].item == item)
	m.completed[client] = true
}

func (m *machine) offer(item byte) bool {
	switch {
	case m.closed:
		return false
	case m.receivers != "" || len(m.items) < m.rules.capacity:
	case m.rules.evicts:
		m.dropped++
		m.lose(pop(&m.items))
	default:
		m.dropped++
		return false
	}
	push(&m.items, item)
	return true
}

func (m *machine) take() (item byte, ok bool) {
	if m.items == "" && m.senders != "" {
		m.admit()
	}
	if m.items == "" {
		return 0, false
	}
	return pop(&m.items), true
}

func (m *machine) admit() {
	sender := pop(&m.senders)
	push(&m.items, m.begun[sender].item)
	m.complete(sender, m.begun[sender].item, true)
}

func (m *machine) refuseSenders() {
	for m.senders != "" {
		sender := pop(&m.senders)
		m.complete(sender, m.begun[sender].item, false)
	}
}

func (m *machine) lose(item byte) {
	m.require(m.rules.lost[item] == 1)
	m.lost++
}

// settle completes every wait that can be.
func (m *machine) settle() {
	for m.receivers != "" && (m.items != "" || m.senders != "" || m.closed) {
		item, ok := m.take()
		m.complete(pop(&m.receivers), item, ok)
	}
	for m.senders != "" && len(m.items) < m.rules.capacity {
		m.admit()
	}
}

func push(line *string, last byte) { *line += string([]byte{last}) }

func pop(line *string) byte {
	first := (*line)[0]
	*line = (*line)[1:]
	return first
}

// operations returns s as it appears in a history.
func (s step) operations(call, ret int64) []porcupine.Operation {
	ops := []porcupine.Operation{{ClientId: int(s.client), Input: s, Call: call, Return: ret}}
	if s.verb == send || s.verb == recv {
		ops = append(ops, step{verb: finish, client: s.client}.operations(call, ret)...)
	}
	return ops
}

func (s step) String() string {
	return fmt.Sprintf("client %d: %s item=%d ok=%t count=%d failure=%v", s.client, s.verb, s.item, s.ok, s.count, s.failure)
}

func TestTheModelRejectsWrongHistories(t *testing.T) {
	accepted := func(item byte) step { return step{verb: offer, item: item, ok: true} }
	for name, steps := range map[string][]step{
		"out of order":          {accepted(1), accepted(2), {verb: poll, item: 2, ok: true}},
		"received twice":        {accepted(1), {verb: recv, item: 1, ok: true}, {verb: poll, item: 1, ok: true}},
		"lost":                  {accepted(1), {verb: poll}},
		"over capacity":         {accepted(1), accepted(2), accepted(3)},
		"sent without room":     {accepted(1), accepted(2), {verb: send, item: 3, ok: true}},
		"sent after the close":  {{verb: shut}, {verb: send, item: 1, ok: true}},
		"ended before drained":  {accepted(1), {verb: shut}, {verb: recv}},
		"aborted without trace": {accepted(1), {verb: abort}},
	} {
		var history []porcupine.Operation
		for i, s := range steps {
			history = append(history, s.operations(int64(2*i), int64(2*i+1))...)
		}
		if porcupine.CheckOperations((&rules{capacity: 2}).model(), history) {
			t.Errorf("%s: the history was accepted", name)
		}
	}
}
