package nopark

import (
	"sync"

	"github.com/brew/brew"
	"github.com/brew/brew/inbox"
)

var (
	current *brew.Fiber
	events  *inbox.Inbox[int]
)

//export onEvent
func onEvent(n int) {
	events.Send(current, n) // want `^nopark: inbox.Inbox.Send parks in a callback from C, which is a fatal error; post to an inbox instead$`
}

//export onEventPosted
func onEventPosted(n int) {
	events.Post(n)
}

type ledger struct{ mu sync.Mutex }

func (l *ledger) lock() func() {
	l.mu.Lock()
	return l.mu.Unlock
}

func (l *ledger) unlocksByTheResult(f *brew.Fiber) {
	unlock := l.lock()
	f.Yield() // want `parks after l.lock`
	unlock()
	f.Yield()
	defer l.lock()()
	f.Yield() // want `parks after l.lock`
}
