// Package observe looks at workers from outside. It keeps the registry of live
// workers, and asks them for their counters and their fibers. It joins the fibers into
// a tree, which it can filter and fold. It also warns of a fiber that holds its worker.
//
// A worker answers by mail, between two turns. A worker that one fiber holds cannot
// answer, so its fibers come from Go's goroutine profile instead. All that this
// package has of the scheduler is [sched.Inspector] and [sched.Status].
package observe
