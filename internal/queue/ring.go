package queue

// A ring is a FIFO buffer that grows as it fills. Its size is a power of two.
type ring[T any] struct {
	slots []T
	head  int
	len   int
}

func (r *ring[T]) at(i int) *T { return &r.slots[(r.head+i)&(len(r.slots)-1)] }

// add returns a new slot at the end.
func (r *ring[T]) add() *T {
	if r.len == len(r.slots) {
		r.grow()
	}
	r.len++
	return r.at(r.len - 1)
}

func (r *ring[T]) grow() {
	slots := make([]T, max(1, 2*len(r.slots)))
	n := copy(slots, r.slots[r.head:])
	copy(slots[n:], r.slots[:r.head])
	r.slots = slots
	r.head = 0
}

// popInto moves the oldest item to dst.
func (r *ring[T]) popInto(dst *T) {
	var zero T
	slot := &r.slots[r.head]
	*dst = *slot
	*slot = zero
	r.head = (r.head + 1) & (len(r.slots) - 1)
	r.len--
}

// deleteFunc removes the items for which gone is true.
func (r *ring[T]) deleteFunc(gone func(T) bool) {
	for range r.len {
		var v T
		r.popInto(&v)
		if !gone(v) {
			*r.add() = v
		}
	}
}
