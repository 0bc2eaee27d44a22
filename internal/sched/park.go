package sched

import (
	"sync"
	"time"

	"github.com/brew/brew/internal/coro"
	"github.com/brew/brew/internal/wait"
)

// patience says what a cancel does to a wait.
type patience uint8

const (
	interruptible patience = iota // it ends the wait, and the fiber unwinds
	awaitingJob                   // it wakes the fiber, which then waits again
	unmoved                       // it does nothing
)

// Park suspends f, whose waiter has joined its lines, until it is woken. It reports
// false if a cancel ended the wait instead. The caller must then withdraw from its
// lines, and call [Fiber.Unwind] or [Fiber.PostponeCancel].
func (f *Fiber) Park(name string) bool {
	door := f.Leave(name)
	door.Pull()
	door.Push()
	return f.Return()
}

// Leave is the first part of [Fiber.Park], and the one place where a wait begins.
// It picks the next fiber, and returns the door to it.
//
// Every frame between the user's code and the switch costs a mispredicted return.
// So WaitIn, and the queue's Send and Recv, spell Park out in their own frames.
func (f *Fiber) Leave(name string) coro.Door {
	c, w := f.carrier, f.worker
	c.waitName = name
	c.parked = true
	if c.pending != 0 && c.interruptSelf() {
		return coro.Door{}
	}
	next := w.next()
	if next == f {
		return coro.Door{}
	}
	return c.stack.Leave(w.stackFor(next))
}

// Return is the last part of [Fiber.Park].
func (f *Fiber) Return() (woken bool) {
	c := f.carrier
	c.stack.Arrive()
	return c.interrupted == nil
}

// resume puts a parked fiber at the tail of the run queue.
func (c *carrier) resume() {
	c.parked = false
	c.worker.enqueue(c.fiber)
}

// Deliver, Key and Pick make a carrier the [wait.Fiber] of its waiter.
func (c *carrier) Deliver() {
	if c.parked { // a cancel may have come before the timer of a sleep
		c.resume()
	}
}

func (c *carrier) Key() uint64    { return c.fiber.seq }
func (c *carrier) Pick(n int) int { return c.worker.run.Driver.Pick(c.fiber, n) }

// FiberOf returns the fiber whose waiter w is.
func FiberOf(w *wait.Waiter) *Fiber { return w.Fiber().(*carrier).fiber }

// WaitIn parks f at the end of a line until it is claimed, and reports whether the
// claimer set OK. The caller holds mu, which guards the line. WaitIn releases it.
func (f *Fiber) WaitIn(line *wait.Line, mu *sync.Mutex, name string) bool {
	n := wait.NewNode[struct{}](f.Waiter())
	line.Push(&n.Link)
	mu.Unlock()
	door := f.Leave(name)
	door.Pull()
	door.Push()
	if !f.Return() {
		line.Withdraw(mu, &n.Link)
		f.Unwind()
	}
	return n.Finish()
}

// Yield lets every fiber that is ready have a turn.
func (f *Fiber) Yield() {
	f.EnterToPark("Yield")
	if next := f.requeue("Yield"); next != nil {
		f.carrier.stack.Switch(next)
	}
	f.UnwindIfCanceled()
}

// requeue puts f at the tail of the run queue, and returns the stack to switch to. It
// returns nil if the next turn is f's own.
func (f *Fiber) requeue(name string) *coro.Stack {
	w := f.worker
	f.UnwindIfCanceled()
	f.carrier.waitName = name
	w.enqueue(f)
	if next := w.next(); next != f {
		return w.stackFor(next)
	}
	return nil
}

// Sleep parks f for d.
func (f *Fiber) Sleep(d time.Duration) {
	f.Checkpoint("Sleep")
	if d <= 0 {
		return
	}
	f.carrier.waiter.BeginSleep(d)
	if !f.Park("Sleep") {
		f.carrier.waiter.StopTimer()
		f.Unwind()
	}
}

// parkPatiently parks f for something that it must see through, cancelled or not.
// It returns nil when f is woken. It returns early with the scope of any cancel
// but handled, so that the caller can act on that cancel and then wait again.
func (f *Fiber) parkPatiently(name string, how patience, handled *scope) (target *scope) {
	c := f.carrier
	c.handled = handled
	c.patience = how
	if f.worker.killed {
		c.patience = unmoved
	}
	c.waiter.Begin()
	f.Park(name)
	c.handled = nil
	c.patience = interruptible
	return c.takeInterrupt()
}
