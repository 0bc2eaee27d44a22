package poll

import (
	"os"
	"sync"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/brew/brew/internal/loop"
	"github.com/brew/brew/internal/sched"
)

const (
	// batchSize is how many events one system call fetches.
	batchSize = 128

	// eventTime is about what serving an event takes. A busy worker gets that long
	// for each before more are fetched: those would only queue up, and be out of
	// the processor's cache again by their turn.
	eventTime = 10 * time.Microsecond

	inputEvents = unix.EPOLLIN | unix.EPOLLRDHUP | unix.EPOLLPRI | unix.EPOLLET
)

// A poller is the epoll descriptor of one worker. An idle worker has Go's own
// poller wait on that descriptor, so it holds no thread, and a deadline in the
// past wakes it without a system call.
type poller struct {
	worker *loop.Loop
	file   *os.File
	raw    syscall.RawConn // keeps the descriptor open while other goroutines use it

	// The worker's own.
	epoll   int
	events  [batchSize]unix.EpollEvent
	fetched int                // events that Wait has left for Poll
	fetchAt time.Time          // when the last batch should have been served
	ready   func(uintptr) bool // fetch, bound once so that Wait does not allocate

	mu      sync.Mutex
	sockets map[int32]*socket // nil once closed
}

// pollerOf returns the poller of f's worker, which it makes on first use.
func pollerOf(f *sched.Fiber) (*poller, error) {
	if p, ok := f.Loop().Poller().(*poller); ok {
		return p, nil
	}
	return newPoller(f.Loop())
}

func newPoller(w *loop.Loop) (*poller, error) {
	if err := RefuseBubble(w); err != nil {
		return nil, err
	}
	epoll, err := unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	if err != nil {
		return nil, os.NewSyscallError("epoll_create1", err)
	}
	if err := unix.SetNonblock(epoll, true); err != nil {
		unix.Close(epoll)
		return nil, os.NewSyscallError("fcntl", err)
	}
	p := &poller{worker: w, epoll: epoll, sockets: map[int32]*socket{}}
	p.file = os.NewFile(uintptr(epoll), "epoll")
	p.ready = p.fetch
	// Only a file that Go's poller has taken on accepts a deadline.
	if err = p.file.SetReadDeadline(time.Time{}); err == nil {
		p.raw, err = p.file.SyscallConn()
	}
	if err != nil {
		p.file.Close()
		return nil, err
	}
	w.SetPoller(p)
	return p, nil
}

// fetch takes the events that have come, and reports whether there were any.
func (p *poller) fetch(uintptr) bool {
	for {
		// The call does not wait, so Go's scheduler need not be told of it.
		n, _, errno := syscall.RawSyscall6(unix.SYS_EPOLL_PWAIT,
			uintptr(p.epoll), uintptr(unsafe.Pointer(&p.events)), batchSize, 0, 0, 0)
		if errno == 0 {
			p.fetched = int(n)
			return n > 0
		}
		if errno != unix.EINTR {
			panic(os.NewSyscallError("epoll_pwait", errno)) // somebody closed a descriptor that was not theirs
		}
	}
}

// Poll implements [loop.Poller].
func (p *poller) Poll() {
	now := time.Now()
	if p.fetched == 0 && (now.Before(p.fetchAt) || !p.fetch(0)) {
		return
	}
	p.fetchAt = now.Add(time.Duration(p.fetched) * eventTime)
	for _, event := range p.events[:p.fetched] {
		p.mu.Lock()
		s := p.sockets[event.Fd]
		p.mu.Unlock()
		// The event may be meant for an earlier socket that had this number.
		// That costs its successor no more than a needless attempt.
		if s != nil {
			s.notify(event.Events, p.worker)
		}
	}
	p.fetched = 0
}

// Wait implements [loop.Poller].
func (p *poller) Wait() {
	if p.raw.Read(p.ready) != nil {
		_ = p.file.SetReadDeadline(time.Time{}) // the file is open until the worker ends
	}
}

// Wake implements [loop.Poller].
func (p *poller) Wake() {
	_ = p.file.SetReadDeadline(time.Unix(1, 0)) // fails only if nobody is left to wake
}

// Pending implements [loop.Poller].
func (p *poller) Pending() (pending bool) {
	_ = p.raw.Control(func(epoll uintptr) { pending = readable(int(epoll)) }) // a closed one has nothing
	return pending
}

// readable reports whether a read of fd would not wait, or might not.
func readable(fd int) bool {
	n, err := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, 0)
	return n > 0 || err != nil
}

// Close implements [loop.Poller]. The sockets stay open for other workers.
func (p *poller) Close() {
	p.mu.Lock()
	p.sockets = nil
	p.mu.Unlock()
	p.file.Close()
}

// add has the worker, which is the caller, watch s. If s is ready already, that
// counts as an edge.
func (p *poller) add(s *socket) error {
	event := s.interest()
	if err := unix.EpollCtl(p.epoll, unix.EPOLL_CTL_ADD, s.fd, &event); err != nil {
		return os.NewSyscallError("epoll_ctl", err)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.sockets[event.Fd] = s
	return nil
}

// update passes on a change in the interest of s, from any goroutine.
func (p *poller) update(s *socket) {
	event := s.interest()
	p.control(unix.EPOLL_CTL_MOD, s, &event)
}

// remove undoes add, from any goroutine.
func (p *poller) remove(s *socket) {
	p.forget(s)
	p.control(unix.EPOLL_CTL_DEL, s, nil)
}

func (p *poller) control(op int, s *socket, event *unix.EpollEvent) {
	_ = p.raw.Control(func(epoll uintptr) { // a closed poller watches nothing
		_ = unix.EpollCtl(int(epoll), op, s.fd, event) // cannot fail after add
	})
}

// forget is remove for a socket about to be closed, which the kernel drops itself.
func (p *poller) forget(s *socket) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.sockets, int32(s.fd))
}

func (p *poller) closed() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.sockets == nil
}

// load returns how many sockets p watches.
func (p *poller) load() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.sockets)
}
