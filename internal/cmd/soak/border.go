package main

import (
	"context"
	"errors"
	"iter"
	"sync/atomic"
	"time"

	"github.com/brew/brew"
)

// transactions runs blocking calls in two steps under deadlines that race with them.
// A transaction must commit if and only if both steps have succeeded.
func transactions(f *brew.Fiber, t *tally) error {
	const clients, each = 4, 10
	errAborted := errors.New("the library's own word for a cancel")
	query := func(ctx context.Context) error {
		select {
		case <-time.After(moment()):
			return nil
		case <-ctx.Done():
			return errAborted
		}
	}
	transact := func(f *brew.Fiber) error {
		steps, committed := 0, false
		err := f.Timeout(4*moment(), func() error {
			f.Finally(func(err error) error {
				return f.Blocking(func(ctx context.Context) error {
					committed = err == nil
					return ctx.Err()
				})
			})
			for range 2 {
				f.Go(func(f *brew.Fiber) error {
					if f.Blocking(query) == nil { // an ignored error must still stop the commit
						steps++
					}
					return nil
				})
			}
			return nil
		})
		t.operations.Add(3)
		if errors.Is(err, context.DeadlineExceeded) {
			t.cancels.Add(1)
			return expect("committed after a timeout", committed, false)
		}
		return errors.Join(err, expect("steps committed", steps, 2), expect("committed", committed, true))
	}
	return t.repeat(f, func() error {
		_, err := brew.Map(f, clients, make([]int, clients*each), func(f *brew.Fiber, _ int) (int, error) { return 0, transact(f) })
		return err
	}, nil)
}

// goChannels passes items over a Go channel, with deadlines that race with every
// send and receive. Each item must arrive once.
func goChannels(f *brew.Fiber, t *tally) error {
	const items = 100
	ch := make(chan int)
	received := make(ledger, items)
	return t.repeat(f, func() error {
		f.Go(func(f *brew.Fiber) error {
			for item := 0; item < items; {
				if t.impatiently(f, func() { brew.SendTo(f, ch, item) }) {
					item++
				}
			}
			return nil
		}, brew.Thread())
		followed, count := brew.FromChan(f, ch), 0
		record := func(item int, _ bool) {
			received.record(item)
			count++
		}
		for count < items {
			t.impatiently(f, []func(){
				func() { record(brew.RecvFrom(f, ch)) },
				func() { record(followed.Recv(f)) },
				func() { record(followed.RecvEvent().Sync(f), true) },
			}[f.Rand().IntN(3)])
		}
		t.operations.Add(2 * items)
		return nil
	}, received.balance)
}

// resources opens values that need closing in races and in abandoned calls. Each must
// be closed once.
func resources(f *brew.Fiber, t *tally) error {
	const rounds = 30
	var open atomic.Int64
	closeOne := func(int) { open.Add(-1) }
	var calls atomic.Int64 // under way
	dial := func(f *brew.Fiber) (int, error) {
		calls.Add(1)
		return brew.Abandonable(f, func(context.Context) (int, error) {
			defer calls.Add(-1)
			time.Sleep(moment())
			return int(open.Add(1)), nil
		}, closeOne)
	}
	return t.repeat(f, func() error {
		for range rounds {
			t.impatiently(f, func() {
				if v, err := brew.RaceWith(f, closeOne, dial, dial, dial); err == nil {
					closeOne(v)
				}
			})
		}
		t.operations.Add(3 * rounds)
		return nil
	}, func() error {
		// A value that is never closed keeps this loop going, and the soak says so.
		for calls.Load() != 0 || open.Load() > 0 {
			f.Sleep(time.Millisecond)
		}
		return expect("open values", open.Load(), 0)
	})
}

// iterators consumes iterators whose own timeouts race with the consumer, by range and
// by iter.Pull. No item may be skipped, and each scope must be cleaned up.
func iterators(f *brew.Fiber, t *tally) error {
	const rounds = 20
	started, cleaned := 0, 0
	numbers := func(yield func(int) bool) {
		started++
		_ = f.Timeout(4*moment(), func() error { // it can only time out
			f.Defer(func() { cleaned++ })
			ahead := brew.NewChan[int](1)
			f.Go(func(f *brew.Fiber) error {
				for i := 0; ; i++ {
					ahead.Send(f, i)
				}
			}, brew.Daemon())
			ahead.All(f)(yield)
			return nil
		})
	}
	pulled := func(yield func(int) bool) {
		next, stop := iter.Pull(numbers)
		defer stop()
		for i, more := next(); more && yield(i); {
			i, more = next()
		}
	}
	return t.repeat(f, func() error {
		for round := range rounds {
			want := 0
			for i := range []iter.Seq[int]{numbers, pulled}[round%2] {
				if i != want {
					return expect("next item", i, want)
				}
				want++
				t.impatiently(f, f.Yield)
			}
			t.operations.Add(int64(2 * want))
			t.cancels.Add(1)
		}
		return nil
	}, func() error { return expect("cleanups", cleaned, started) })
}
