package brewkit

// An RWMutex stands on a brew.Mutex, the line, which gives it its order and its
// poisoning. A writer holds the line while it waits for the readers to leave and
// while it writes. A reader only passes through the line, and goes round it while
// no writer is about.

import (
	"sync"

	"github.com/brew/brew"
)

// An RWMutex guards a value that many fibers may read at once, across parks and
// across workers. Readers and writers get it in the order they came, so neither
// can starve the other. The zero value guards a zero T; it must not be copied.
type RWMutex[T any] struct {
	lock  rwLock
	value T
}

// NewRWMutex returns a lock that guards v.
func NewRWMutex[T any](v T) *RWMutex[T] { return &RWMutex[T]{value: v} }

// Read calls fn, which may park, while no fiber writes. fn must not change the
// value. It may call Read again, but not Write.
func (m *RWMutex[T]) Read(f *brew.Fiber, fn func(*T)) {
	needFunc("RWMutex.Read", fn != nil)
	m.lock.beginRead(f)
	defer m.lock.endRead(f)
	fn(&m.value)
}

// Write calls fn, which may park, while no other fiber reads or writes.
//
// As with [brew.Mutex], a panic in fn poisons the lock for good: every later or
// waiting call panics with an error that matches [brew.ErrPoisoned]. A cancel
// releases it unpoisoned, so shield an update that parks half-way.
func (m *RWMutex[T]) Write(f *brew.Fiber, fn func(*T)) {
	needFunc("RWMutex.Write", fn != nil)
	m.lock.announceWrite(f)
	defer m.lock.endWrite(f)
	m.lock.line.With(f, func(*struct{}) {
		m.lock.awaitReaders(f)
		fn(&m.value)
	})
}

// rwLock is the part of an RWMutex that has no type parameter.
type rwLock struct {
	line brew.Mutex[struct{}]

	mu      sync.Mutex
	readers map[*brew.Fiber]int // how many calls of Read each is in
	writer  *brew.Fiber         // the one that holds the line
	writers int                 // that one, and those in the line
	useLine bool                // set by each writer; cleared by a reader that has passed them all
	drained *brew.Gate          // for the last reader to open, if a writer waits
}

func (l *rwLock) beginRead(f *brew.Fiber) {
	f.Sleep(0) // a loop of reads must not keep the worker
	if l.readAtOnce(f) {
		return
	}
	l.line.With(f, func(*struct{}) {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.useLine = l.writers > 0
		l.addReader(f)
	})
}

// readAtOnce makes f a reader if it need not go through the line. A fiber that
// reads already must not, since a writer in the line would be waiting for it.
func (l *rwLock) readAtOnce(f *brew.Fiber) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.writer == f {
		panic(misuse("RWMutex.Read was called by the fiber that is in Write; pass on the pointer that Write gave"))
	}
	if l.useLine && l.readers[f] == 0 {
		return false
	}
	l.addReader(f)
	return true
}

func (l *rwLock) addReader(f *brew.Fiber) {
	if l.readers == nil {
		l.readers = map[*brew.Fiber]int{}
	}
	l.readers[f]++
}

func (l *rwLock) endRead(f *brew.Fiber) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.readers[f] > 1 {
		l.readers[f]--
		return
	}
	delete(l.readers, f)
	if len(l.readers) == 0 && l.drained != nil {
		l.drained.Open()
		l.drained = nil
	}
}

func (l *rwLock) announceWrite(f *brew.Fiber) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.writer == f || l.readers[f] > 0 {
		panic(misuse("RWMutex.Write was called by a fiber that is in Read or Write; call Write once, around all of the work"))
	}
	l.writers++
	l.useLine = true
}

// awaitReaders parks f, which holds the line, until no fiber reads.
func (l *rwLock) awaitReaders(f *brew.Fiber) {
	var drained *brew.Gate
	l.mu.Lock()
	l.writer = f
	if len(l.readers) > 0 {
		drained = new(brew.Gate)
		l.drained = drained
	}
	l.mu.Unlock()
	if drained != nil {
		drained.Wait(f)
	}
}

func (l *rwLock) endWrite(f *brew.Fiber) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.writers--
	if l.writer == f {
		l.writer = nil
	}
}
