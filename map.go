package brew

import (
	"sync/atomic"

	"github.com/brew/brew/internal/fault"
	"github.com/brew/brew/internal/sched"
)

// Map calls fn on each item, and returns the results in input order. At most limit calls
// run at once, and each has a scope of its own. With the option [Thread], the calls run
// in parallel on limit workers.
//
// The first failure stops Map, and cancels the calls that are under way. Map returns an
// error, and passes a panic on as a panic.
func Map[A, B any](f *Fiber, limit int, in []A, fn func(*Fiber, A) (B, error), opts ...ChildOption) ([]B, error) {
	m := newMapper(f, "Map", limit, fn, opts)
	out := make([]B, len(in))
	var taken atomic.Int64
	m.work = func(f *Fiber) (err error) {
		for err == nil {
			m.pause(f)
			i := taken.Add(1) - 1
			if i >= int64(len(in)) || m.failed.Load() {
				break
			}
			out[i], err = m.call(f, in[i])
		}
		return err
	}
	err := f.Scope(func() error {
		for range min(limit, len(in)) {
			m.start(f)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return out, nil
}

// MapChan is [Map] from one channel to another. A failure must never look like the end of
// the input, so MapChan closes out only on success.
func MapChan[A, B any](f *Fiber, limit int, in *Chan[A], out *Chan[B], fn func(*Fiber, A) (B, error), opts ...ChildOption) error {
	// Each job may send its result once the job before it has.
	type job struct {
		item       A
		turn, sent *Gate
	}
	m := newMapper(f, "MapChan", limit, fn, opts)
	jobs := NewChan[job](0)
	room := NewSemaphore(limit)
	m.work = func(f *Fiber) error {
		for j := range jobs.All(f) {
			result, err := m.call(f, j.item)
			if err != nil {
				return err
			}
			j.turn.Wait(f)
			out.Send(f, result)
			j.sent.Open()
			room.Release()
		}
		return nil
	}
	err := f.Scope(func() error {
		defer jobs.Close()
		turn := new(Gate)
		turn.Open()
		for started := 0; ; {
			room.Acquire(f)
			m.pause(f)
			item, ok := in.Recv(f)
			if !ok {
				return nil
			}
			j := job{item, turn, new(Gate)}
			turn = j.sent
			if jobs.TrySend(j) {
				continue
			}
			if started < limit {
				started++
				m.start(f)
			}
			jobs.Send(f, j)
		}
	})
	if err == nil {
		out.Close()
	}
	return err
}

// A mapper is the body of the fibers that Map and MapChan spread items over.
type mapper[A, B any] struct {
	op      string
	fn      func(*Fiber, A) (B, error)
	options sched.Options
	work    func(*Fiber) error
	failed  atomic.Bool // tells other workers sooner than the cancel can
}

func newMapper[A, B any](f *Fiber, op string, limit int, fn func(*Fiber, A) (B, error), opts []ChildOption) *mapper[A, B] {
	f.core().Enter(op)
	fault.NeedAtLeast(op, "limit", limit, 1)
	fault.NeedFunc(op, fn != nil)
	options := merge(sched.Go, opts)
	if options.Daemon {
		panic(fault.Misuse("%s was given Daemon(), but waits for every call; leave the option out", op))
	}
	return &mapper[A, B]{op: op, fn: fn, options: options}
}

func (m *mapper[A, B]) Run(f *sched.Fiber) error { return m.work((*Fiber)(f)) }
func (m *mapper[A, B]) Func() any                { return m.fn }

func (m *mapper[A, B]) start(f *Fiber) { f.core().Spawn(m, m.options) }

// pause comes between items, which may never park: it lets the worker's other
// fibers run now and then, and sees a cancel.
func (m *mapper[A, B]) pause(f *Fiber) {
	f.core().Checkpoint(m.op)
	f.core().UnwindIfCanceled()
}

func (m *mapper[A, B]) call(f *Fiber, item A) (result B, err error) {
	err = f.Scope(func() (err error) {
		result, err = m.fn(f, item)
		return err
	})
	if err != nil {
		m.failed.Store(true)
	}
	return result, err
}
