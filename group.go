package brew

import (
	"github.com/brew/brew/internal/event"
	"github.com/brew/brew/internal/fault"
	"github.com/brew/brew/internal/pool"
	"github.com/brew/brew/internal/sched"
)

// A Result is the outcome of a child, a future or a receive.
type Result[T any] struct {
	Value T
	Err   error
	Index int // of a group's child, in start order
}

// A Group starts children and collects their results. Only the fiber that made the group
// may use it, and only until the group's scope ends.
//
// On exit, that scope joins the children that are left. It returns their errors and
// raises their panics.
type Group[T any] struct {
	core    sched.Group
	pool    *pool.Pool[valued[T]]
	started int       // since it was last drained
	next    *event.Op // made on demand
}

// NewGroup returns an empty group in the innermost scope. The group's children get the
// context values, deadline and [Param] bindings that are in force now.
func NewGroup[T any](f *Fiber) *Group[T] {
	g := new(Group[T])
	g.core.Init(f.core())
	g.pool = pool.Of[valued[T]](&f.core().Loop().Pools)
	return g
}

// Go starts a child in the group. Unlike with [Fiber.Go], the child's failure cancels
// nothing: it is a result for [Group.Next] or [Group.WaitAll] to collect.
//
// [Result.Index] numbers the children from 0, in start order. The numbering begins again
// each time that every result has been collected.
func (g *Group[T]) Go(fn func(*Fiber) (T, error), opts ...ChildOption) {
	g.core.Owner("Group.Go").Enter("Group.Go")
	fault.NeedFunc("Group.Go", fn != nil)
	if g.core.Len() == 0 {
		g.started = 0
	}
	m := g.pool.Get()
	m.fn = fn
	m.index = g.started
	g.started++
	g.core.Start(&m.record, m, merge(sched.Start, opts))
}

// Next waits for a child to end, and returns its result. Results come in the order in
// which the children ended. Next reports false once all have been collected.
func (g *Group[T]) Next(f *Fiber) (Result[T], bool) {
	return g.resultOf(g.core.Next(f.core(), "Group.Next"))
}

// TryNext is [Group.Next] without waiting. It reports false if no result is ready.
func (g *Group[T]) TryNext() (Result[T], bool) {
	g.core.Owner("Group.TryNext").Enter("Group.TryNext")
	return g.resultOf(g.core.TryNext())
}

// resultOf takes the result of a member that has been collected, if not nil.
func (g *Group[T]) resultOf(member *sched.Fiber) (result Result[T], ok bool) {
	if member == nil {
		return result, false
	}
	m := valuedOf[T](member)
	result = Result[T]{Value: m.value, Err: member.Err(), Index: m.index}
	m.recycle(member, g.pool)
	return result, true
}

func (g *Group[T]) discard() {
	g.core.Discard(func(member *sched.Fiber) { valuedOf[T](member).recycle(member, g.pool) })
}

// NextEvent is [Group.Next] as an event. Once every result has been collected, the event
// is never ready.
func (g *Group[T]) NextEvent() Event[Result[T]] {
	const op = "Group.NextEvent"
	g.core.Owner(op)
	if g.next == nil {
		ended := event.Yields(new(event.Op).Init(op, nil, (*groupSource)(&g.core)), func(*event.Choice) Result[T] {
			result, _ := g.resultOf(g.core.TryNext())
			return result
		})
		g.next = event.Combination[Result[T]](func(c *event.Choice) {
			g.core.Owner(op)
			event.Add(c, event.Of[Result[T]](ended))
		})
	}
	return Event[Result[T]](event.Of[Result[T]](g.next))
}

// groupSource needs no lock and takes nothing as it commits: only the owner
// collects, so the result is still there when the owner asks for the value.
type groupSource sched.Group

func (s *groupSource) Ready(*event.Branch) bool                 { return (*sched.Group)(s).Ready() }
func (s *groupSource) Commit(*event.Choice, *event.Branch) bool { return true }
func (s *groupSource) Enqueue(c *event.Choice, b *event.Branch) { c.JoinEmpty(b, &s.Watchers) }

// WaitAll waits for every child that has not been collected, and cancels none. It returns
// their values in start order.
//
// If any failed, WaitAll returns only the first failure in start order. It drops the other
// errors, and logs the other panics.
func (g *Group[T]) WaitAll(f *Fiber) ([]T, error) {
	g.core.WaitAll(f.core(), "Group.WaitAll")
	values := make([]T, g.core.Len())
	for i := range values {
		member := g.core.Oldest()
		if err := member.Err(); err != nil {
			member.Retire()
			g.discard()
			return nil, err
		}
		m := valuedOf[T](member)
		values[i] = m.value
		m.recycle(member, g.pool)
	}
	return values, nil
}

// CancelAll cancels every child that has not been collected, newest first, and waits for
// them. It drops their results, and logs their panics.
func (g *Group[T]) CancelAll(f *Fiber) {
	const op = "Group.CancelAll"
	f.core().Enter(op)
	g.core.Owner(op)
	g.core.Cancel()
	g.core.WaitAll(f.core(), op)
	g.discard()
}

// Len returns the number of children whose results have not been collected.
func (g *Group[T]) Len() int {
	g.core.Owner("Group.Len")
	return g.core.Len()
}
