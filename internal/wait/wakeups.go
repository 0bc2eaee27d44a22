package wait

import (
	"context"

	"github.com/brew/brew/internal/loop"
)

// Wakeups collects the waiters claimed under a lock, to wake once it has been
// released.
type Wakeups struct {
	head, tail *Waiter
}

// Add appends a claimed waiter.
func (ws *Wakeups) Add(w *Waiter) {
	if ws.head == nil {
		ws.head = w
	} else {
		ws.tail.next = w
	}
	ws.tail = w
}

// Defer appends a function to call.
func (ws *Wakeups) Defer(fn func()) { ws.Add(CallbackWaiter(context.Background(), fn)) }

// Empty reports whether there is nobody to wake.
func (ws *Wakeups) Empty() bool { return ws.head == nil }

// Flush wakes them all, in order. See [Waiter.Wake] for from.
func (ws *Wakeups) Flush(from *loop.Loop) {
	if ws.head != nil {
		ws.flush(from)
	}
}

func (ws *Wakeups) flush(from *loop.Loop) {
	for ws.head != nil {
		w := ws.head
		ws.head = w.next
		w.next = nil
		if w.outside != nil && w.outside.notify != nil && ws.head != nil {
			ws.notifyAndFlush(w, from)
		} else {
			w.Wake(from)
		}
	}
}

// notifyAndFlush wakes the rest even if w's callback, a user's, panics.
func (ws *Wakeups) notifyAndFlush(w *Waiter, from *loop.Loop) {
	returned := false
	defer func() {
		if !returned {
			ws.flush(from)
		}
	}()
	w.outside.notify()
	returned = true
}
