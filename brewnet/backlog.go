package brewnet

import (
	"context"
	"log/slog"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/brew/brew"
	"github.com/brew/brew/internal/loop"
	"github.com/brew/brew/internal/poll"
	"github.com/brew/brew/internal/sched"
)

// The bounds on what slow TLS clients can tie up.
const (
	maxHandshakes    = 1024
	handshakeTimeout = 10 * time.Second
)

const handshakeFailed = "brewnet: TLS handshake failed"

// A backlog is the part of a listener whose connections are fetched in the
// background: that of an adopted listener, or of one with TLS handshakes.
//
// A fiber in Accept does not fetch a connection itself. It has a fetcher started,
// and takes whichever connection is ready first. A fetcher accepts one connection,
// finishes its handshake and delivers it. So a slow handshake holds up no other,
// and a cancelled Accept loses nothing.
type backlog struct {
	poll.Endpoint
	open context.Context // ends the handshakes on Close
	end  context.CancelFunc

	mu         sync.Mutex
	accepting  []*loop.Loop // whose fetchers wait for a connection; nil stands for a goroutine
	handshakes int
	arrivals   []arrival
}

// An arrival is what a fetcher delivers.
type arrival struct {
	stream poll.Stream
	err    error
	peer   net.Addr // set if err is the failure of this peer's handshake
}

func (b *backlog) init(local net.Addr) {
	b.Endpoint = poll.Endpoint{Mu: &b.mu, Local: local}
	b.open, b.end = context.WithCancel(context.Background())
}

// accept returns the next connection. It calls startFetcher, with the lock held,
// whenever the worker on, or a goroutine if that is nil, should have a new one.
func (b *backlog) accept(f *sched.Fiber, on *loop.Loop, startFetcher func()) (poll.Stream, error) {
	for {
		next := b.next(f, on, startFetcher)
		if next.peer == nil {
			return next.stream, next.err
		}
		f.Log(slog.LevelWarn, handshakeFailed, "remote", next.peer, "err", next.err)
	}
}

func (b *backlog) next(f *sched.Fiber, on *loop.Loop, startFetcher func()) arrival {
	b.mu.Lock()
	defer b.mu.Unlock()
	err := b.Retry(f, &b.Reading, poll.OpAccept, func(last bool) (done bool, _ time.Time) {
		if len(b.arrivals) == 0 && b.handshakes < maxHandshakes && !slices.Contains(b.accepting, on) {
			b.accepting = append(b.accepting, on)
			startFetcher()
		}
		if len(b.arrivals) == 0 && last && on == nil {
			b.giveLastChance((*brew.Fiber)(f))
		}
		return len(b.arrivals) > 0, time.Time{}
	})
	if err != nil {
		return arrival{err: err}
	}
	next := b.arrivals[0]
	b.arrivals[0] = arrival{}
	b.arrivals = b.arrivals[1:]
	return next
}

// fetchAhead starts a fetcher on the worker on if there is none anywhere, and the
// backlog has room.
func (b *backlog) fetchAhead(on *loop.Loop, startFetcher func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.accepting) == 0 && b.handshakes+len(b.arrivals) < maxHandshakes {
		b.accepting = append(b.accepting, on)
		startFetcher()
	}
}

// giveLastChance lets a goroutine deliver a connection that came in time.
func (b *backlog) giveLastChance(f *brew.Fiber) {
	if core(f).Loop().IsVirtual() {
		return
	}
	b.mu.Unlock()
	defer b.mu.Lock()
	_ = f.Shield(func() error { // it has no way to fail
		f.Sleep(lastChance)
		return nil
	})
}

// A fetcher is the progress of one connection towards the backlog. Its owner defers
// deliver, so that no panic or cancel leaves Accept waiting for it.
type fetcher struct {
	backlog      *backlog
	on           *loop.Loop
	shakingHands bool
	arrival
}

// beginHandshake lets the next fetcher start, and returns the handshake's context.
func (ft *fetcher) beginHandshake(peer net.Addr) (context.Context, context.CancelFunc) {
	b := ft.backlog
	b.mu.Lock()
	defer b.mu.Unlock()
	ft.stopAccepting()
	ft.shakingHands = true
	ft.peer = peer
	b.handshakes++
	b.Reading.Wake(ft.on)
	return context.WithTimeout(b.open, handshakeTimeout)
}

func (ft *fetcher) stopAccepting() {
	b := ft.backlog
	b.accepting = slices.DeleteFunc(b.accepting, func(on *loop.Loop) bool { return on == ft.on })
}

// deliver adds the arrival to the backlog, unless it is empty.
func (ft *fetcher) deliver() {
	b := ft.backlog
	b.mu.Lock()
	defer b.mu.Unlock()
	if ft.shakingHands {
		b.handshakes--
	} else {
		ft.stopAccepting()
	}
	switch {
	case ft.err != nil:
		b.arrivals = append(b.arrivals, arrival{err: ft.err, peer: ft.peer})
	case ft.stream != nil:
		b.arrivals = append(b.arrivals, arrival{stream: ft.stream})
	}
	if b.Closed() {
		b.turnAway()
	}
	b.Reading.Wake(ft.on)
}

// turnAway closes the connections that no fiber has taken.
func (b *backlog) turnAway() {
	for _, next := range b.arrivals {
		if next.err == nil {
			next.stream.Close()
		}
	}
	b.arrivals = nil
}

// close ends the waits and handshakes, and then calls closeListener. It does so once.
func (b *backlog) close(closeListener func() error) error {
	err := b.CloseWith(func() error {
		b.end()
		b.turnAway()
		return nil
	})
	if err != nil {
		return err
	}
	return closeListener()
}
