// Package event is the protocol by which a waiter chooses among operations, and
// the simplest sources of events: timers, contexts, gates and futures.
//
// A sync follows Go's select. It flattens its events into branches, locks their
// sources in address order, and commits a ready branch or else joins every line.
// One compare-and-swap on the waiter then settles all the branches and any
// cancel. Only the parked side is ever claimed, so a choice that meets another
// choice needs nothing more.
package event

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/brew/brew/internal/fault"
	"github.com/brew/brew/internal/sched"
	"github.com/brew/brew/internal/wait"
)

// A Source carries out one kind of operation. Its methods are called with the
// lock of its [Op] held.
type Source interface {
	// Ready reports whether Commit is worth trying.
	Ready(b *Branch) bool
	// Commit tries the operation. If it fails, it must turn Ready false or add
	// to the choice's Wake.
	Commit(c *Choice, b *Branch) bool
	// Enqueue arranges for b to win when the operation takes place, usually
	// through [Choice.Join].
	Enqueue(c *Choice, b *Branch)
}

// An Op is an operation on a particular source, or a combination of events. It
// lives on the heap and is shared by every Event for that operation.
type Op struct {
	self   *Op
	lock   *sync.Mutex  // nil if the source needs none
	hint   *atomic.Bool // see [Op.Hint]; may be nil
	source Source
	expand func(*Choice) // set in place of source: adds the events it combines
	value  any           // a func(*Choice) T; nil if the winning node holds the value
	name   string
}

// Init makes op an operation on source, which lock guards.
func (op *Op) Init(name string, lock *sync.Mutex, source Source) *Op {
	*op = Op{self: op, lock: lock, source: source, name: name}
	return op
}

// Yields has op's events take their value from fn, once it has won.
func Yields[T any](op *Op, fn func(*Choice) T) *Op {
	op.value = fn
	return op
}

// detach returns op, by a route that escape analysis cannot follow back.
//
// The analysis does not tell the fields of a struct apart: if the op of a Case
// escaped, so would its closures, the user's handler and the variables that the
// handler captures, three pointers away. It does count indirections, so after
// three of them all of those can stay on the stack.
func (op *Op) detach() *Op { return op.self.self.self }

// A Loader returns a node of the waiter's that holds the value to send.
type Loader = func(*wait.Waiter) *wait.Link

// An Event is an operation with its argument. The zero Event is never ready.
type Event[T any] operation

type operation struct {
	op   *Op
	arg  int64  // a timer's duration
	load Loader // a send's value
}

// Of returns the event of an operation that has no argument.
func Of[T any](op *Op) Event[T] { return Event[T]{op: op} }

// Sending returns the event of a send. It is generic so that its body reaches the
// packages that instantiate its callers, and can be inlined there.
func Sending[T struct{}](op *Op, load Loader) Event[T] { return Event[T]{op: op, load: load} }

// A Case is an Event whose value goes to a function.
type Case struct {
	operation
	deliver func(*Choice)
}

// NewCase returns a case that calls deliver, which must [Take] the value, if e
// wins.
func NewCase[T any](e Event[T], deliver func(*Choice)) Case { return Case{operation(e), deliver} }

// A Result is brew.Result, which is declared there so that its documentation shows
// its fields.
type Result[T any] interface {
	~struct {
		Value T
		Err   error
		Index int
	}
}

// Sync parks f until e commits.
func Sync[T any](f *sched.Fiber, e Event[T]) T {
	f.Checkpoint("Event.Sync")
	c := begin(f.Waiter())
	c.add((*operation)(&e))
	if !c.try(true) {
		c.resume(f, f.Park("Event.Sync"))
	}
	v := Take[T](c)
	c.end()
	return v
}

// Select parks f until one of the cases commits, and returns its index.
func Select(f *sched.Fiber, cases []Case) int {
	f.Checkpoint("Select")
	c := begin(f.Waiter())
	if !c.shortcut(cases) && !c.tryAll(cases) {
		c.resume(f, f.Park("Select"))
	}
	winner := int(c.root)
	cases[winner].deliver(c)
	c.end()
	return winner
}

// tryAll is [Choice.try] for the cases of a Select.
func (c *Choice) tryAll(cases []Case) bool {
	for i := range cases {
		c.root = int32(i)
		c.add(&cases[i].operation)
	}
	return c.try(true)
}

// SyncContext blocks a goroutine until e commits or ctx ends.
func SyncContext[T any](ctx context.Context, e Event[T]) (v T, err error) {
	fault.NeedContext("SyncContext", ctx)
	if ctx.Err() != nil {
		return v, fault.ContextError(ctx)
	}
	v, ok := syncOutside(ctx, e, true)
	if !ok {
		err = fault.ContextError(ctx)
	}
	return v, err
}

// Poll commits e only if it is ready.
func Poll[T any](e Event[T]) (T, bool) {
	return syncOutside(context.Background(), e, false)
}

func syncOutside[T any](ctx context.Context, e Event[T], mayWait bool) (v T, ok bool) {
	w := wait.GoroutineWaiter(ctx)
	c := begin(w)
	c.add((*operation)(&e))
	ok = c.try(mayWait)
	if !ok {
		ok = c.withdraw(mayWait && w.Block())
	}
	if ok {
		v = Take[T](c)
	}
	c.end()
	w.Release()
	return v, ok
}

// Take returns the value of the next event on the way down to the winning
// branch: first that of the event that was synced, and from a combinator's
// value function that of the event which it wraps.
func Take[T any](c *Choice) (v T) {
	if op := c.descend(); op.value != nil {
		return op.value.(func(*Choice) T)(c)
	}
	if c.won == nil {
		return v
	}
	if n := wait.NodeOf[T](c.won); n != nil {
		return n.Value
	}
	return v // an Event[struct{}] of a send
}
