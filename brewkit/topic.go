package brewkit

import (
	"sync"

	"github.com/brew/brew"
	"github.com/brew/brew/inbox"
)

// A Topic gives each item to all its subscribers, who see the items in the same
// order. Each has an inbox of its own, so a slow one holds up nobody else.
// Goroutines may publish too. The zero value is an open topic; it must not be
// copied.
type Topic[T any] struct {
	mu          sync.Mutex // held throughout Publish, which keeps the order
	subscribers []*subscriber[T]
	closed      bool
}

type subscriber[T any] struct {
	inbox *inbox.Inbox[T]
	index int // in the topic's list
}

// NewTopic returns a topic that has no subscribers.
func NewTopic[T any]() *Topic[T] { return new(Topic[T]) }

// Publish posts v to the inbox of every subscriber, and never waits for room. On a
// closed topic it does nothing.
func (t *Topic[T]) Publish(v T) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, s := range t.subscribers {
		s.inbox.Post(v)
	}
}

// Close closes the inbox of every subscriber, present or to come. What they hold
// can still be received. Closing the topic again does nothing.
func (t *Topic[T]) Close() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.closed = true
	for _, s := range t.subscribers {
		s.inbox.Close()
	}
	t.subscribers = nil
}

// Subscribe returns an inbox that gets every item published from now on. When the
// inbox is full the policy drops an item, and its Dropped counts that.
//
// The subscription belongs to the innermost scope, whose exit ends it and closes
// the inbox. Publish calls the inbox's OnDrop function, if it has one, so that
// function must not call the topic.
func (t *Topic[T]) Subscribe(f *brew.Fiber, capacity int, policy inbox.WhenFull) *inbox.Inbox[T] {
	s := &subscriber[T]{inbox: inbox.New[T](capacity, policy)}
	f.Defer(func() { t.remove(s) })
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.closed {
		s.inbox.Close()
	} else {
		s.index = len(t.subscribers)
		t.subscribers = append(t.subscribers, s)
	}
	return s.inbox
}

// remove ends a subscription, and moves the last one into its place.
func (t *Topic[T]) remove(s *subscriber[T]) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.closed {
		return
	}
	end := len(t.subscribers) - 1
	last := t.subscribers[end]
	last.index = s.index
	t.subscribers[s.index] = last
	t.subscribers[end] = nil
	t.subscribers = t.subscribers[:end]
	s.inbox.Close()
}
