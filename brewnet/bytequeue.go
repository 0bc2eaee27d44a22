package brewnet

import "sync"

// maxPooled is the largest buffer that a byteQueue leaves for another.
const maxPooled = 256 << 10

var queueBuffers = sync.Pool{New: func() any { return new(queueBuffer) }}

// A byteQueue holds bytes that wait to be sent. It has no memory while it is empty.
//
// Unlike a bytes.Buffer it never moves bytes in a push, so others may push while a
// sender is parked with the result of bytes.
type byteQueue struct{ buffer *queueBuffer }

type queueBuffer struct {
	data []byte
	sent int // how much of data has been dropped
}

func (q *byteQueue) len() int { return len(q.bytes()) }

// bytes returns the contents, which stay valid until the next drop.
func (q *byteQueue) bytes() []byte {
	if q.buffer == nil {
		return nil
	}
	return q.buffer.data[q.buffer.sent:]
}

func (q *byteQueue) push(p []byte) {
	if q.buffer == nil {
		q.buffer = queueBuffers.Get().(*queueBuffer)
	}
	q.buffer.data = append(q.buffer.data, p...)
}

// drop removes the first n bytes.
func (q *byteQueue) drop(n int) {
	b := q.buffer
	if b == nil {
		return
	}
	b.sent += n
	if b.sent < len(b.data)-b.sent {
		return // moving more than has been sent would take quadratic time
	}
	b.data = b.data[:copy(b.data, b.data[b.sent:])]
	b.sent = 0
	if len(b.data) == 0 {
		q.buffer = nil
		if cap(b.data) <= maxPooled {
			queueBuffers.Put(b)
		}
	}
}
