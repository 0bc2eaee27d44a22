package event

// Combination returns an operation that expand fills in at each sync, with
// [Add], and whose value is that of the winner among what it added.
func Combination[T any](expand func(*Choice)) *Op {
	op := &Op{expand: expand, value: Take[T]}
	op.self = op
	return op
}

// Choose returns a choice among events: a fair one, or if prefer is set one
// that takes the leftmost that is ready.
func Choose[T any](events []Event[T], prefer bool) Event[T] {
	return Of[T](Combination[T](func(c *Choice) {
		c.combinators[c.within].prefers = prefer
		for _, e := range events {
			Add(c, e)
		}
	}))
}

// Wrap returns e with fn applied to its value.
func Wrap[A, B any](e Event[A], fn func(A) B) Event[B] {
	op := Combination[A](func(c *Choice) { Add(c, e) })
	return Of[B](Yields(op, func(c *Choice) B { return fn(Take[A](c)) }))
}

// Guard returns an event that is made afresh for each sync.
func Guard[T any](create func(*Choice) Event[T]) Event[T] {
	return Of[T](Combination[T](func(c *Choice) { Add(c, create(c)) }))
}

// Nack returns an event that becomes ready if the combinator being expanded
// does not win.
func (c *Choice) Nack() Event[struct{}] {
	lost := NamedGate("WithNack")
	c.combinators[c.within].lost = lost
	return lost.Opened()
}

// always is the Source of an event that is ready at once.
type always struct{}

func (always) Ready(*Branch) bool           { return true }
func (always) Commit(*Choice, *Branch) bool { return true }
func (always) Enqueue(*Choice, *Branch)     {}

// Always returns an event that is ready with v.
func Always[T any](v T) Event[T] {
	op := new(Op).Init("Always", nil, always{})
	return Of[T](Yields(op, func(*Choice) T { return v }))
}
