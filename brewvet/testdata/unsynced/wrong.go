package unsynced

import (
	"time"

	b "github.com/brew/brew"
	"github.com/brew/brew/inbox"
)

func deadline() b.Event[time.Time] { return b.After(time.Second) }

func dropped[T any](f *b.Fiber, queue *b.Chan[T], box *inbox.Inbox[T], v T) {
	b.After(time.Second)     // want `unsynced: this Event is dropped, so it never happens; call its Sync`
	box.SendEvent(v)         // want `Event is dropped`
	_ = queue.RecvEvent()    // want `Event is dropped`
	defer queue.SendEvent(v) // want `Event is dropped`
	deadline()               // want `Event is dropped`
	send := queue.SendEvent
	send(v)                                  // want `Event is dropped`
	queue.RecvEvent().Then(func(T) {})       // want `this Case is dropped, so it never happens; give it to f.Select`
	var unread = b.Choose(queue.RecvEvent()) // want `Event is dropped`
	_ = unread
}
