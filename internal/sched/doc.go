// Package sched is brew's scheduler: workers, fibers, scopes, cancellation,
// and the waiting lines on which every primitive is built.
//
// A [Worker] and its fibers, scopes, groups and timers are touched only by
// that worker's running stack, and need no lock. Other goroutines reach them
// in two ways: they post to the worker's mailbox, and they claim a [Waiter]
// that stands in a [Line].
//
// A primitive that may park does this:
//
//	f.Checkpoint(name)
//	lock; if ready { act; unlock; wake whoever was claimed; return }
//	line.Push(node); unlock
//	if !f.Park(name) { withdraw the node; f.Unwind() }
package sched
