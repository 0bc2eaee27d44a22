package memnet

import (
	"slices"
	"time"
)

// bufferSize is how many bytes may be on their way to a socket or unread in it.
const bufferSize = 256 << 10

// plainBufferSize replaces it for the writes of plain goroutines. It is about what
// Linux allows, and more than the window of HTTP/2. That writes under a sync.Mutex,
// and a goroutine that waited for the mutex would stop the simulation.
const plainBufferSize = 4 << 20

// A parcel is the data of one write.
type parcel struct {
	data []byte
	due  time.Time // zero until it has been decided
	from address   // of a datagram
}

// transit holds what has been sent to one socket, in order of arrival.
type transit struct {
	parcels []parcel
	size    int
}

func (t *transit) empty() bool { return len(t.parcels) == 0 }

// nextDue returns when the first parcel arrives, or zero if that is not known.
func (t *transit) nextDue() time.Time {
	if t.empty() {
		return time.Time{}
	}
	return t.parcels[0].due
}

// arrived returns how many bytes, up to limit, can be read now.
func (t *transit) arrived(limit int) (n int) {
	now := time.Now()
	for _, p := range t.parcels {
		if n >= limit || p.due.IsZero() || p.due.After(now) {
			break
		}
		n += len(p.data)
	}
	return min(n, limit)
}

// decide gives the undecided parcels their time.
func (t *transit) decide(due time.Time) {
	for i := range t.parcels {
		if t.parcels[i].due.IsZero() {
			t.parcels[i].due = due
		}
	}
}

func (t *transit) dropUndecided() {
	t.parcels = slices.DeleteFunc(t.parcels, func(p parcel) bool {
		if p.due.IsZero() {
			t.size -= len(p.data)
		}
		return p.due.IsZero()
	})
}

// pop removes the first parcel.
func (t *transit) pop() parcel {
	first := t.parcels[0]
	t.parcels[0] = parcel{}
	t.parcels = t.parcels[1:]
	t.size -= len(first.data)
	return first
}

// fill moves len(p) bytes, which have arrived, into p.
func (t *transit) fill(p []byte) {
	for len(p) > 0 {
		first := &t.parcels[0]
		n := copy(p, first.data)
		p = p[n:]
		first.data = first.data[n:]
		t.size -= n
		if len(first.data) == 0 {
			t.pop()
		}
	}
}
