package brewnet

import (
	"container/list"
	"sync"

	"github.com/brew/brew"
	"github.com/brew/brew/internal/fault"
	"github.com/brew/brew/internal/loop"
	"github.com/brew/brew/internal/sched"
	"github.com/brew/brew/internal/wait"
)

const opWhenReadable = "WhenReadable"

// WhenReadable lets an idle connection do without a fiber, a stack or a buffer.
// A handler of [Listener.Serve] returns its result in place of nil. The handler
// then ends as usual, with its children and cleanups. But the connection stays
// open, and still counts towards the limit.
//
// Serve calls next as the connection's new handler once a Read would not wait: on
// input, at the end of the input, at the read deadline or after Close. If Serve is
// cancelled first, it closes the connection and does not call next.
//
// Input that you have already read into a buffer does not count, so answer all of
// it first. Begin next with a Read. Without epoll, as on an adopted connection,
// Serve calls next at once, and that Read does the waiting.
func WhenReadable(next func(*brew.Fiber, *Conn) error) error {
	fault.NeedFunc(opWhenReadable, next != nil)
	return continuation(next)
}

type continuation func(*brew.Fiber, *Conn) error

func (continuation) Error() string {
	return "brewnet: the result of WhenReadable means something only if a handler of Serve returns it as it is"
}

// awaitInput reports true if it has left the waiting to the server's idleSet, so
// that f can end. Otherwise the next handler should run now.
func (h *handler) awaitInput(f *brew.Fiber) (idle bool) {
	inTime := h.conn.stream.CheckRead() == nil
	core(f).Checkpoint(opWhenReadable)
	core(f).UnwindIfCanceled() // the idleSet may have ended
	if h.member == nil {
		h.server.addIdle(f, h)
	}
	h.conn.awaited.Store(inTime)
	return h.conn.stream.AwaitInput(core(f), h.resume)
}

// An idleSet has the handlers of a server that have used [WhenReadable], until
// they end. A fiber of its own starts each again when its input has come.
type idleSet struct {
	server  *server
	members list.List // of *handler; the worker's own

	mu      sync.Mutex // comes after the lock of a socket
	ready   []*handler
	starter wait.Line // where its fiber waits
}

func (s *server) addIdle(f *brew.Fiber, h *handler) {
	if s.idle == nil {
		s.idle = &idleSet{server: s}
		// The scope takes children for as long as it has not cancelled f.
		_, _ = s.spawner.Brew(f, s.idle.run, brew.Named("idle connections"))
	}
	set := s.idle
	h.member = set.members.PushBack(h)
	h.resume = func(from *loop.Loop) {
		set.mu.Lock()
		defer set.mu.Unlock()
		set.ready = append(set.ready, h)
		wakeAll(&set.starter, from)
	}
}

// remove forgets a handler that has ended on f. The set ends with its last member.
func (set *idleSet) remove(f *sched.Fiber, h *handler) {
	set.members.Remove(h.member)
	if set.members.Len() == 0 {
		set.server.idle = nil
		set.mu.Lock()
		defer set.mu.Unlock()
		wakeAll(&set.starter, f.Loop())
	}
}

func (set *idleSet) run(f *brew.Fiber) error {
	f.Defer(func() {
		for member := set.members.Front(); member != nil; member = member.Next() {
			if h := member.Value.(*handler); h.idle {
				h.conn.Close()
			}
		}
	})
	var batch []*handler
	for set.members.Len() > 0 {
		batch = set.takeReady(core(f), batch[:0])
		for _, h := range batch {
			core(f).Spawn(h, sched.Options{Kind: sched.Brew})
		}
		clear(batch)
	}
	return nil
}

// takeReady takes the handlers that are ready, and leaves empty in their place. If
// there are none, it waits first.
func (set *idleSet) takeReady(f *sched.Fiber, empty []*handler) (batch []*handler) {
	f.Checkpoint(opWhenReadable)
	set.mu.Lock()
	if len(set.ready) == 0 && set.members.Len() > 0 {
		f.WaitIn(&set.starter, &set.mu, opWhenReadable)
		set.mu.Lock()
	}
	defer set.mu.Unlock()
	batch, set.ready = set.ready, empty
	return batch
}

// wakeAll wakes the fibers of a line. See [wait.Waiter.Wake] for from.
func wakeAll(line *wait.Line, from *loop.Loop) {
	var claimed wait.Wakeups
	line.ClaimAll(from, &claimed)
	claimed.Flush(from)
}
