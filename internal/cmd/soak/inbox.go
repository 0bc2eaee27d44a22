package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync/atomic"

	"github.com/brew/brew"
	"github.com/brew/brew/inbox"
)

// inboxTraffic posts and sends to small inboxes in every way, and gives up often.
// Each item must be received, dropped, or known to its sender as not accepted.
func inboxTraffic(f *brew.Fiber, t *tally) error {
	const each = 300
	fates := make(ledger, 3*each)
	boxes := []*inbox.Inbox[int]{inbox.New[int](8, inbox.DropNewest), inbox.New[int](8, inbox.DropOldest)}
	for _, b := range boxes {
		b.OnDrop(fates.record)
	}
	produce := func(first int, send func(b *inbox.Inbox[int], item int) bool) {
		for item := first; item < first+each; item++ {
			if !send(boxes[rand.IntN(2)], item) {
				fates.record(item)
			}
		}
		t.operations.Add(each)
	}
	consume := func(f *brew.Fiber, b *inbox.Inbox[int]) error {
		batch := make([]int, 4)
		for {
			n := 0
			if oneIn(4) {
				t.impatiently(f, func() { n = b.RecvBatch(f, batch) })
			} else {
				n = b.RecvBatch(f, batch)
			}
			for _, item := range batch[:n] {
				fates.record(item)
			}
			t.operations.Add(int64(n))
		}
	}
	return t.repeat(f, func() error {
		for _, b := range boxes {
			f.Go(brew.Bind(consume, b), brew.Daemon())
		}
		f.Go(func(f *brew.Fiber) error {
			produce(0, func(b *inbox.Inbox[int], item int) (sent bool) {
				t.impatiently(f, func() { sent = b.Send(f, item) == nil })
				return sent
			})
			return nil
		}, brew.Thread())
		for _, first := range []int{each, 2 * each} {
			f.Go(onGoroutine(func(context.Context) error {
				produce(first, t.sendFromOutside)
				return nil
			}))
		}
		return nil
	}, func() error {
		for _, b := range boxes {
			for item, ok := b.RecvEvent().Poll(); ok; item, ok = b.RecvEvent().Poll() {
				fates.record(item)
			}
		}
		return fates.balance()
	})
}

// sendFromOutside reports whether b accepted item.
func (t *tally) sendFromOutside(b *inbox.Inbox[int], item int) bool {
	ctx, cancel := context.WithTimeout(context.Background(), moment())
	defer cancel()
	var err error
	switch rand.IntN(5) {
	case 0:
		return b.Post(item)
	case 1:
		err = b.SendContext(context.Background(), item)
	case 2:
		err = b.SendContext(ctx, item)
	case 3:
		_, err = b.SendAsync(ctx, item).WaitContext(context.Background())
	default:
		_, err = b.SendEvent(item).SyncContext(ctx)
	}
	if err != nil {
		t.cancels.Add(1)
	}
	return err == nil
}

// A request tells its handler what to do, and records what became of it.
type request struct {
	id    int
	fates atomic.Int32 // how often it was handled or dropped
}

func (q *request) panics() bool { return q.id%16 == 0 }
func (q *request) fails() bool  { return q.id%16 == 1 }

var errDeclined = errors.New("the handler declined")

// callTraffic makes calls, some of which fail, panic, are abandoned or are evicted, on
// two serving workers. Every call must get its own answer, and be handled or
// dropped once if it was accepted.
func callTraffic(f *brew.Fiber, t *tally) error {
	const callers, each = 12, 32
	var fates atomic.Uint64
	account := func(q *request) {
		q.fates.Add(1)
		fates.Add(1)
	}
	calls := inbox.NewCalls[*request, int](callers/2, inbox.DropOldest)
	calls.OnDrop(func(call *inbox.Call[*request, int]) { account(call.Request()) })
	handle := func(f *brew.Fiber, q *request) (int, error) {
		account(q)
		if q.panics() {
			t.logsDue.Add(1)
			t.panic()
		}
		if oneIn(2) {
			f.Yield()
		}
		if q.fails() {
			return 0, errDeclined
		}
		return q.id, nil
	}
	err := f.Scope(func() error {
		defer calls.Close()
		for range 2 {
			f.Go(func(f *brew.Fiber) error { return calls.Serve(f, 3, handle) }, brew.Thread())
		}
		return t.repeat(f, func() error {
			for caller := range callers {
				f.Go(func(f *brew.Fiber) error {
					for id := caller * each; id < (caller+1)*each; id++ {
						if err := t.call(f, calls, &request{id: id}); err != nil {
							return fmt.Errorf("call %d: %w", id, err)
						}
					}
					return nil
				})
			}
			t.operations.Add(callers * each)
			return nil
		}, nil)
	})
	if err != nil {
		return err
	}
	return expect("calls handled or dropped", fates.Load(), calls.Stats().Accepted)
}

// call makes one call in a random way, and checks its answer.
func (t *tally) call(f *brew.Fiber, calls *inbox.Calls[*request, int], q *request) error {
	ctx, cancel := context.WithTimeout(context.Background(), 20*moment())
	defer cancel()
	var (
		reply int
		err   error
	)
	switch rand.IntN(4) {
	case 0:
		reply, err = calls.Do(f, q)
	case 1:
		if !t.impatiently(f, func() { reply, err = calls.Do(f, q) }) {
			return nil
		}
	case 2:
		reply, err = calls.Call(ctx, q).Wait(f)
	default:
		reply, err = brew.Blocking(f, func(context.Context) (int, error) { return calls.DoContext(ctx, q) })
	}
	switch {
	case errors.Is(err, context.DeadlineExceeded) && ctx.Err() != nil:
		t.cancels.Add(1)
		return nil
	case errors.Is(err, inbox.ErrFull), q.panics() && errors.Is(err, errPlanted), q.fails() && errors.Is(err, errDeclined):
	case err != nil:
		return err
	case q.panics() || q.fails() || reply != q.id:
		return fmt.Errorf("wrong reply %d", reply)
	}
	return expect("times handled or dropped", q.fates.Load(), 1)
}
