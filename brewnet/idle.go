package brewnet

import (
	"container/list"
	"sync"
	"time"

	"github.com/brew/brew"
	"github.com/brew/brew/internal/fault"
	"github.com/brew/brew/internal/poll"
	"github.com/brew/brew/internal/sched"
)

// WhenReadable lets an idle connection do without a fiber, a stack or a buffer.
// A handler of [Listener.Serve] that returns its result ends, cleanups and all,
// but the connection stays open and still counts towards the limit. Serve calls
// next as its new handler once a Read would not wait: on input, on its end, at
// the read deadline or after Close. If Serve is cancelled first, it only closes
// the connection.
//
// Return it only when nothing that you have read is left unanswered in a buffer,
// and begin next with a Read. Without epoll, as on an adopted connection, next is
// called at once and waits in that Read.
func WhenReadable(next func(*brew.Fiber, *Conn) error) error {
	fault.NeedFunc("WhenReadable", next != nil)
	return continuation(next)
}

type continuation func(*brew.Fiber, *Conn) error

func (continuation) Error() string {
	return "brewnet: the result of WhenReadable means something only if a handler of Serve returns it as it is"
}

// postpone waits for input, and reports whether it has left that to the lounge.
func (h *handler) postpone(f *brew.Fiber) bool {
	core(f).Checkpoint("WhenReadable")
	core(f).UnwindIfCanceled() // the lounge may have closed
	if h.seat == nil {
		h.server.admit(f, h)
	}
	return h.conn.stream.AwaitInput(core(f), h.recall)
}

// A lounge has the handlers that have used [WhenReadable], until they end. A fiber
// of its own starts each again when it is recalled.
type lounge struct {
	server  *server
	members list.List // of *handler; the worker's own

	mu       sync.Mutex    // comes after the lock of a socket
	door     poll.Endpoint // where its fiber waits
	recalled []*handler
}

func (s *server) admit(f *brew.Fiber, h *handler) {
	if s.lounge == nil {
		s.lounge = &lounge{server: s}
		s.lounge.door.Mu = &s.lounge.mu
		// The scope takes children for as long as it has not cancelled f.
		_, _ = s.spawner.Brew(f, s.lounge.run, brew.Named("idle connections"))
	}
	l := s.lounge
	h.seat = l.members.PushBack(h)
	h.recall = func(from *sched.Worker) {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.recalled = append(l.recalled, h)
		l.door.Reading.Wake(from)
	}
}

// dismiss forgets a handler that has ended on f. The last one ends the lounge.
func (l *lounge) dismiss(f *sched.Fiber, h *handler) {
	l.members.Remove(h.seat)
	if l.members.Len() == 0 {
		l.server.lounge = nil
		l.mu.Lock()
		defer l.mu.Unlock()
		l.door.Reading.Wake(f.Worker())
	}
}

func (l *lounge) run(f *brew.Fiber) error {
	f.Defer(func() {
		for seat := l.members.Front(); seat != nil; seat = seat.Next() {
			if h := seat.Value.(*handler); h.idle {
				h.conn.Close()
			}
		}
	})
	var batch []*handler
	for l.members.Len() > 0 {
		batch = l.exchange(core(f), batch[:0])
		for _, h := range batch {
			core(f).Spawn(h, sched.Options{Kind: sched.Brew})
		}
		clear(batch)
	}
	return nil
}

// exchange takes the recalled handlers, or waits for some, and leaves empty in
// their place.
func (l *lounge) exchange(f *sched.Fiber, empty []*handler) (batch []*handler) {
	const op = "WhenReadable"
	f.Checkpoint(op)
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.recalled) == 0 && l.members.Len() > 0 {
		l.door.Wait(f, &l.door.Reading, op, time.Time{})
	}
	batch, l.recalled = l.recalled, empty
	return batch
}
