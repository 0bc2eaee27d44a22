package brewnet

import (
	"context"
	"log/slog"
	"net"
	"sync"
	"time"

	"github.com/brew/brew/internal/poll"
	"github.com/brew/brew/internal/sched"
)

// The bounds on what slow TLS clients can tie up.
const (
	maxHandshakes    = 1024
	handshakeTimeout = 10 * time.Second
)

// A helpedAcceptor is a [net.Listener] as a [poll.Acceptor].
//
// Many listeners, TLS among them, take no deadline, so their Accept cannot be
// interrupted. A fiber therefore only asks a goroutine for one connection, and
// whichever fiber is there when it arrives takes it.
type helpedAcceptor struct {
	poll.Endpoint
	listener net.Listener
	open     context.Context // ends the handshakes on Close
	end      context.CancelFunc

	mu         sync.Mutex
	accepting  bool // a goroutine is in the listener's Accept
	handshakes int
	arrivals   []arrival
}

// An arrival is the outcome of one Accept of the listener.
type arrival struct {
	stream poll.Stream
	err    error
	peer   net.Addr // set if err concerns only this peer
}

func adoptAcceptor(l net.Listener) poll.Acceptor {
	a := &helpedAcceptor{listener: l}
	a.Endpoint = poll.Endpoint{Mu: &a.mu, Local: l.Addr()}
	a.open, a.end = context.WithCancel(context.Background())
	return a
}

func (a *helpedAcceptor) Accept(f *sched.Fiber) (poll.Stream, error) {
	for {
		next := a.next(f)
		if next.peer == nil {
			return next.stream, next.err
		}
		f.Log(slog.LevelWarn, "brewnet: TLS handshake failed", "remote", next.peer, "err", next.err)
	}
}

func (a *helpedAcceptor) next(f *sched.Fiber) arrival {
	a.mu.Lock()
	defer a.mu.Unlock()
	for !a.Closed() {
		if len(a.arrivals) > 0 {
			next := a.arrivals[0]
			a.arrivals[0] = arrival{}
			a.arrivals = a.arrivals[1:]
			return next
		}
		if !a.accepting && a.handshakes < maxHandshakes {
			a.accepting = true
			go a.acceptOne()
		}
		a.Wait(f, &a.Reading, poll.OpAccept, time.Time{})
	}
	return arrival{err: net.ErrClosed}
}

func (a *helpedAcceptor) acceptOne() {
	c, err := a.listener.Accept()
	secure, ok := c.(handshaker)
	if err != nil || !ok {
		next := adoptArrival(c, err)
		a.update(func() {
			a.accepting = false
			a.deliver(next)
		})
		return
	}
	a.update(func() {
		a.accepting = false
		a.handshakes++
	})
	next := a.shakeHands(c, secure)
	a.update(func() {
		a.handshakes--
		a.deliver(next)
	})
}

func (a *helpedAcceptor) shakeHands(c net.Conn, secure handshaker) arrival {
	ctx, cancel := context.WithTimeout(a.open, handshakeTimeout)
	defer cancel()
	next := adoptArrival(c, handshakeOrClose(ctx, c, secure))
	if next.err != nil {
		next.peer = c.RemoteAddr()
	}
	return next
}

func adoptArrival(c net.Conn, err error) arrival {
	if err != nil {
		return arrival{err: err}
	}
	stream, err := adoptStream(c)
	return arrival{stream: stream, err: err}
}

// update makes a change under the lock, and has the waiting fibers look at it.
func (a *helpedAcceptor) update(change func()) {
	a.mu.Lock()
	defer a.mu.Unlock()
	change()
	a.Reading.Wake(nil)
}

func (a *helpedAcceptor) deliver(next arrival) {
	a.arrivals = append(a.arrivals, next)
	if a.Closed() {
		a.turnAway()
	}
}

// turnAway closes the connections that no fiber has taken.
func (a *helpedAcceptor) turnAway() {
	for _, next := range a.arrivals {
		if next.err == nil {
			next.stream.Close()
		}
	}
	a.arrivals = nil
}

func (a *helpedAcceptor) Close() error {
	return a.CloseWith(func() error {
		a.end()
		a.turnAway()
		return a.listener.Close()
	})
}
