// Package sched is brew's scheduler. It has workers, fibers, scopes and
// cancellation. ARCHITECTURE.md has a map of its files and a glossary.
//
// Only the running stack of a [Worker] touches that worker's fibers, scopes, groups
// and timers, so none of them needs a lock. Other goroutines reach a worker in two
// ways. They post to its mailbox, or they claim a [wait.Waiter] that stands in a line.
//
// A primitive that may park does this:
//
//	f.Checkpoint(name)
//	lock; if ready { act; unlock; wake whoever was claimed; return }
//	line.Push(node); unlock
//	if !f.Park(name) { withdraw the node; f.Unwind() }
//
// Two types open the scheduler to other packages. An [Inspector] lets package
// observe look at a worker, and a [Control] lets package sim drive one.
package sched
