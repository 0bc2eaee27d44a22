// Package loop is what a worker does between turns. It reads the worker's mail, fires
// its timers, serves its poller, gives way to other goroutines, and sleeps. It knows
// nothing of fibers.
//
// Any goroutine may call Post, Ping, HasInput and the methods of Alerts. Only the running
// stack of the worker may call the rest.
package loop

import (
	"sync/atomic"
	"time"

	"github.com/brew/brew/internal/pool"
)

// The bits of [Loop.Alerts]. The scheduler has further ones, from FirstFreeAlert on.
const (
	AlertMail uint32 = 1 << iota // the mailbox holds something
	AlertPing                    // an observer wants a sign of life
	FirstFreeAlert
)

// A Loop belongs to one worker. Its address also stands for that worker wherever a
// waker says where it is running.
type Loop struct {
	// Alerts are reasons for the worker to leave its fast paths.
	Alerts atomic.Uint32
	// TurnsLeft counts down to the next chores.
	TurnsLeft int32
	// Seq numbers the worker's fibers, scopes, cleanups and timers in order of creation.
	Seq uint64
	// Pools keeps the worker's spare values, for the packages above.
	Pools pool.Set

	timers    timers
	chores    chores
	poller    Poller
	epoch     time.Time // timers count from here
	virtual   bool
	simulator Simulator

	mailbox mailbox
}

// A Simulator takes over the delivery of a loop's mail.
type Simulator interface {
	// Posted receives mail, which reaches the mailbox only by [Loop.Land].
	Posted(m Mail)
	// Armed announces a timer.
	Armed(t *Timer)
}

// Init readies l. Its time is virtual in a testing/synctest bubble. The simulator is nil
// in production.
func (l *Loop) Init(epoch time.Time, virtual bool, simulator Simulator) {
	l.epoch = epoch
	l.virtual = virtual
	l.simulator = simulator
	l.chores.turns = 1
	l.TurnsLeft = 1 // the first turn needs no chores
}

// Close is called as the worker ends. Mail that comes later is dropped.
func (l *Loop) Close() {
	l.mailbox.close()
	l.timers.stopAlarm()
	if l.poller != nil {
		l.poller.Close()
	}
}

// IsVirtual reports whether the time of l is that of a testing/synctest bubble.
func (l *Loop) IsVirtual() bool { return l.virtual }

// IsSimulated reports whether l has a [Simulator].
func (l *Loop) IsSimulated() bool { return l.simulator != nil }

// NextSeq returns the next number of [Loop.Seq].
func (l *Loop) NextSeq() uint64 {
	l.Seq++
	return l.Seq
}

// EndTurn counts a turn, and reports whether the loop has something to do before the next.
func (l *Loop) EndTurn() bool {
	l.TurnsLeft--
	return l.TurnsLeft < 0 || l.timers.near || l.Alerts.Load() != 0
}
