package brewhttp

import (
	"context"
	"errors"
	"net"
	"net/http"
	"reflect"
	"sync"
	"sync/atomic"
	"time"

	"github.com/brew/brew"
	"github.com/brew/brew/internal/fault"
	"github.com/brew/brew/internal/sched"
)

// Serve runs server on l until the fiber is cancelled or the server fails. For
// HTTPS, pass a listener from [crypto/tls.NewListener].
//
// On a cancel, Serve closes l at once and gives the requests in progress grace to
// finish. It then ends the contexts of the rest and closes their connections. It
// unwinds once every [HandlerFunc] has ended, so the cleanups that follow can close
// what the handlers use. As in net/http, nothing waits for an ordinary handler that
// outlasts the grace.
//
// If the server fails, Serve stops in the same way and returns the error. If
// somebody else shuts the server down, it returns nil.
//
// A cancel reaches all the children of a scope at once. So start a fiber that the
// handlers need, such as one that runs [Bridge.Serve], as a [brew.Daemon].
//
// Serve wraps server.BaseContext. Where that was nil, requests get the values of
// the fiber's context.
func Serve(f *brew.Fiber, server *http.Server, l net.Listener, grace time.Duration) error {
	const op = "brewhttp.Serve"
	core := (*sched.Fiber)(f)
	core.Enter(op)
	if server == nil || l == nil {
		panic(fault.Misuse("%s was given a nil server or listener; pass both", op))
	}
	s := &runningServer{Listener: l, values: core.Values(), idle: make(chan struct{}, 1)}
	s.ctx, s.stop = context.WithCancelCause(context.Background())
	hookBaseContext(server)

	serving := sched.StartJob(s.ctx, core, func(context.Context) (struct{}, error) {
		return struct{}{}, server.Serve(s)
	})
	serving.Await(op)
	_, _ = sched.StartJob(s.ctx, core, func(context.Context) (struct{}, error) { // it has no result
		s.shutDown(server, grace)
		return struct{}{}, nil
	}).Finish(op)
	_, err := serving.Finish(op)
	if !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	core.UnwindIfCanceled()
	return nil
}

// A runningServer is one call of Serve. It is the listener that the server is given,
// which is how the server's BaseContext finds it.
type runningServer struct {
	net.Listener
	values context.Context

	ctx  context.Context // ends with the grace
	stop context.CancelCauseFunc

	exchanges atomic.Int64
	idle      chan struct{} // gets an item when exchanges falls to zero
}

// runningServerKey asks a request's context for its runningServer.
type runningServerKey struct{}

// joinServer counts an exchange with the Serve that its request came through, and
// returns that Serve. If there is none it returns nil, which leave and stopped accept.
func joinServer(ctx context.Context) *runningServer {
	s, _ := ctx.Value(runningServerKey{}).(*runningServer)
	if s != nil {
		s.exchanges.Add(1)
	}
	return s
}

func (s *runningServer) leave() {
	if s != nil && s.exchanges.Add(-1) == 0 {
		select {
		case s.idle <- struct{}{}:
		default:
		}
	}
}

// stopped returns a channel that is closed once the grace has passed.
func (s *runningServer) stopped() <-chan struct{} {
	if s == nil {
		return nil
	}
	return s.ctx.Done()
}

func (s *runningServer) shutDown(server *http.Server, grace time.Duration) {
	ctx, release := context.WithTimeout(context.Background(), grace)
	defer release()
	_ = server.Shutdown(ctx) // whatever is left is closed below
	s.awaitIdle(ctx)         // Shutdown does not know of hijacked connections
	s.stop(http.ErrServerClosed)
	_ = server.Close() // it only fails to close a listener, and Shutdown has closed those
	s.awaitIdle(context.Background())
}

func (s *runningServer) awaitIdle(ctx context.Context) {
	for s.exchanges.Load() > 0 && ctx.Err() == nil {
		select {
		case <-s.idle:
		case <-ctx.Done():
		}
	}
}

// hooking guards the BaseContext of every server that is given to Serve.
var hooking sync.Mutex

// hookBaseContext wraps server.BaseContext, unless it is wrapped already. Another
// Serve may be running the server on another listener, and reading that field.
func hookBaseContext(server *http.Server) {
	hooking.Lock()
	defer hooking.Unlock()
	hook := baseContext(server.BaseContext).forListener
	if reflect.ValueOf(server.BaseContext).Pointer() != reflect.ValueOf(hook).Pointer() {
		server.BaseContext = hook
	}
}

// A baseContext is the user's BaseContext function, which may be nil.
type baseContext func(net.Listener) context.Context

func (base baseContext) forListener(l net.Listener) context.Context {
	parent := context.Background()
	s, ours := l.(*runningServer)
	if ours {
		l, parent = s.Listener, s.values
	}
	if base != nil {
		parent = base(l)
	}
	if !ours {
		return parent
	}
	return follow(context.WithValue(parent, runningServerKey{}, s), s.ctx).ctx // s.ctx always ends, which releases it
}
