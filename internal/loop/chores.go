package loop

// Direct switches bypass Go's scheduler and never look at a clock, so a busy
// worker has to make time for its sockets and for the rest of the program.

import (
	"runtime"
	"sync/atomic"
	"time"
)

const (
	// A busy worker aims to do its chores every choreInterval. Reading the
	// clock costs about as much as a switch, so it counts turns instead, and
	// adapts the count to how long turns have been taking.
	choreInterval = int64(50 * time.Microsecond)
	maxChoreTurns = 32

	shareInterval     = int64(300 * time.Microsecond)
	maxUnsharedRounds = 1024 // in case the clock stands still, as under testing/synctest

	// If giving way takes longer than quickYieldLimit, some goroutine is using its
	// whole time slice, and a worker that went on giving way would starve.
	quickYieldLimit = int64(time.Millisecond)
	timeSlice       = int64(10 * time.Millisecond)
)

// chores is the state of what a worker does now and then.
type chores struct {
	turns    int32 // between one round and the next
	unshared int32 // rounds since Go's scheduler last ran
	shares   uint32
	slept    bool  // since the latest round, which gave way well enough
	last     int64 // when the latest round was
	shareAt  int64
	lingerAt int64 // no lingering before this
}

// quickYields says whether other goroutines have lately given the processor back
// quickly, as far as any worker could tell.
var quickYields atomic.Bool

func noteQuickYields(is bool) {
	if quickYields.Load() != is { // most of the time, leave its cache line shared
		quickYields.Store(is)
	}
}

// BeginChores fires the timers that are due, and plans the next chores.
func (l *Loop) BeginChores() {
	c := &l.chores
	now := l.Now()
	if now-c.last < choreInterval {
		c.turns = min(2*c.turns, maxChoreTurns)
	} else {
		c.turns = 1
		if now-c.last >= quickYieldLimit {
			noteQuickYields(false)
		}
	}
	c.last = now
	l.TurnsLeft = c.turns - 1
	l.checkTimers(now)

	if c.slept {
		c.slept = false
		c.shareAt = max(c.shareAt, now+shareInterval)
	}
	c.unshared++
}

// GiveWay follows BeginChores if fibers are ready. Now and then it lets in what a stream
// of ready fibers would otherwise starve.
func (l *Loop) GiveWay() {
	if c := &l.chores; c.last >= c.shareAt || c.unshared >= maxUnsharedRounds {
		l.share()
	}
}

// share lets the poller and other goroutines in.
func (l *Loop) share() {
	c := &l.chores
	c.unshared = 0
	c.shares++
	if l.poller != nil {
		l.poller.Poll()
	}
	if runtime.GOARCH == "wasm" && !l.virtual && c.shares%16 == 0 {
		// The host's event loop runs only while every goroutine is blocked.
		time.Sleep(time.Microsecond)
	}
	runtime.Gosched()
	l.ReadMail()

	now := l.Now()
	c.shareAt = now + shareInterval
	if away := now - c.last; away > quickYieldLimit && runtime.GOARCH != "wasm" {
		c.shareAt = now + min(away, timeSlice)
	}
}

// Linger lets other goroutines run once before the worker sleeps. Those that
// feed it then queue a batch, instead of each waking it. A worker that
// is seldom woken does not bother.
func (l *Loop) Linger() {
	c := &l.chores
	if l.poller != nil || c.last < c.lingerAt {
		return
	}
	runtime.Gosched()
	l.ReadMail()

	now := l.Now()
	quick := now-c.last < quickYieldLimit
	if !quick {
		c.lingerAt = now + timeSlice
	}
	noteQuickYields(quick)
	c.last = now
}

// LetWorkersRun gives a worker the chance to answer before the calling goroutine goes
// to the expense of blocking.
func LetWorkersRun() {
	if quickYields.Load() {
		runtime.Gosched()
	}
}
