package loop

// A timerHeap is a four-ary heap with the deadlines in an array of their own.
// With many timers, container/heap spends its time on cache misses to reach them.
type timerHeap struct {
	heap  []*Timer
	whens []int64
}

const timerHeapArity = 4

func (h *timerHeap) len() int { return len(h.heap) }

func (h *timerHeap) push(t *Timer) {
	h.heap = append(h.heap, t)
	h.whens = append(h.whens, t.When)
	h.up(len(h.heap) - 1)
}

func (h *timerHeap) delete(t *Timer) {
	i, last := t.slot-1, len(h.heap)-1
	t.slot = 0
	h.heap[i], h.whens[i] = h.heap[last], h.whens[last]
	h.heap[last] = nil
	h.heap, h.whens = h.heap[:last], h.whens[:last]
	if i < last {
		h.up(h.down(i))
	}
}

func (h *timerHeap) before(i, j int) bool {
	return h.whens[i] < h.whens[j] || h.whens[i] == h.whens[j] && h.heap[i].seq < h.heap[j].seq
}

// up moves entry i above the ancestors that it precedes, and sets its slot.
func (h *timerHeap) up(i int) {
	for i > 0 && h.before(i, (i-1)/timerHeapArity) {
		i = h.trade(i, (i-1)/timerHeapArity)
	}
	h.heap[i].slot = i + 1
}

// down moves entry i below the entries that precede it, and returns its index.
func (h *timerHeap) down(i int) int {
	for {
		least := i
		first := i*timerHeapArity + 1
		for child := first; child < min(first+timerHeapArity, len(h.heap)); child++ {
			if h.before(child, least) {
				least = child
			}
		}
		if least == i {
			return i
		}
		i = h.trade(i, least)
	}
}

// trade swaps the entry that is on the move with another, and returns its new
// index.
func (h *timerHeap) trade(moving, other int) int {
	h.heap[moving], h.heap[other] = h.heap[other], h.heap[moving]
	h.whens[moving], h.whens[other] = h.whens[other], h.whens[moving]
	h.heap[moving].slot = moving + 1
	return other
}
