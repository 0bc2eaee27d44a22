package main

import (
	"context"

	"github.com/brew/brew"
	"github.com/brew/brew/inbox"
)

// relay passes one token round a ring of workers and a goroutine, through every
// primitive. No timer or cancel ever wakes them, so a lost wake-up stops it.
func relay(f *brew.Fiber, t *tally) error {
	const laps, operationsEach = 20, 10
	type token struct {
		lap  int
		done func(int, error) bool
		gate *brew.Gate
	}
	first, second := brew.NewChan[token](0), brew.NewChan[token](1)
	third, permit := inbox.New[token](1, inbox.DropNewest), brew.NewSemaphore(1)
	f.Go(func(f *brew.Fiber) error {
		for v := range first.All(f) {
			f.Select(second.SendEvent(v).Into(nil), second.Closed().Into(nil))
		}
		return nil
	}, brew.Thread(), brew.Daemon())
	f.Go(onGoroutine(func(ctx context.Context) error {
		for {
			v, err := second.RecvEvent().SyncContext(ctx)
			if err != nil {
				return err
			}
			third.Post(v)
		}
	}), brew.Daemon())
	f.Go(func(f *brew.Fiber) error {
		for v := range third.All(f) {
			v.done(v.lap, nil)
			v.gate.Wait(f)
			permit.Release()
		}
		return nil
	}, brew.Thread(), brew.Daemon())

	permit.Acquire(f)
	return t.repeat(f, func() error {
		for lap := range laps {
			future, done := brew.NewFuture[int]()
			gate := new(brew.Gate)
			first.Send(f, token{lap, done, gate})
			if got, _ := future.Wait(f); got != lap {
				return expect("lap", got, lap)
			}
			gate.Open()
			permit.Acquire(f)
		}
		t.operations.Add(laps * operationsEach)
		return nil
	}, nil)
}

// pipeline sends numbers through fibers of one worker, where switches are
// direct, and then through another worker. They must come out in order.
func pipeline(f *brew.Fiber, t *tally) error {
	const items = 2000
	head := brew.NewChan[int](0)
	tail := head
	stages := []struct {
		capacity int
		placed   brew.ChildOption
	}{{capacity: 0}, {capacity: 3}, {capacity: 500}, {500, brew.Thread()}}
	for _, stage := range stages {
		in, out := tail, brew.NewChan[int](stage.capacity)
		f.Go(func(f *brew.Fiber) error {
			for v := range in.All(f) {
				out.Send(f, v)
			}
			return nil
		}, stage.placed, brew.Daemon())
		tail = out
	}
	return t.repeat(f, func() error {
		f.Go(func(f *brew.Fiber) error {
			for i := range items {
				head.Send(f, i)
			}
			return nil
		})
		for i := range items {
			if got, _ := tail.Recv(f); got != i {
				return expect("next item", got, i)
			}
		}
		t.operations.Add(int64(items * 2 * (len(stages) + 1)))
		return nil
	}, nil)
}

// choices has parties on several workers offer to send and to receive on the same
// channels at once, and give up often. Each item must arrive once.
func choices(f *brew.Fiber, t *tally) error {
	const parties, sendsEach = 4, 100
	chans := [2]*brew.Chan[int]{brew.NewChan[int](0), brew.NewChan[int](0)}
	received := make(ledger, parties*sendsEach)
	trade := func(f *brew.Fiber, party int, sentAll func()) {
		a, b := chans[party%2], chans[1-party%2]
		recv := brew.Choose(b.RecvEvent(), a.RecvEvent()).Then(received.record)
		for item := party * sendsEach; item < (party+1)*sendsEach; {
			sent := func(struct{}) { item++ }
			choose := func() { f.Select(a.SendEvent(item).Then(sent), recv, b.SendEvent(item).Then(sent)) }
			if oneIn(2) {
				t.impatiently(f, choose)
			} else {
				choose()
			}
		}
		sentAll()
		for {
			f.Select(recv)
		}
	}
	return t.repeat(f, func() error {
		finished := brew.NewChan[int](parties)
		for party, placed := range [parties]brew.ChildOption{2: brew.Thread(), 3: brew.Thread()} {
			f.Go(func(f *brew.Fiber) error {
				trade(f, party, func() { finished.Send(f, party) })
				return nil
			}, placed, brew.Daemon())
		}
		for range parties {
			finished.Recv(f)
		}
		t.operations.Add(2 * parties * sendsEach)
		t.cancels.Add(parties)
		return nil
	}, received.balance)
}
