package unsynced

import (
	"time"

	b "github.com/brew/brew"
)

var tick = b.Every(time.Second)

type timers struct{ next b.Event[time.Time] }

func synced[T any](f *b.Fiber, queue *b.Chan[T], t *timers, v T) (result b.Event[T]) {
	b.After(time.Second).Sync(f)
	queue.RecvEvent().Poll()
	send := queue.SendEvent
	f.Select(send(v).Into(nil), queue.RecvEvent().Then(func(T) {}))
	idle := b.Never[time.Time]()
	idle = deadline()
	idle.Sync(f)
	t.next = deadline()
	tick = deadline()
	result = queue.RecvEvent()
	return
}
