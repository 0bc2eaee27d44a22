package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"github.com/brew/brew"
)

// errPlanted is the value of every deliberate panic.
var errPlanted = errors.New("a planted panic")

// A workload sets itself up, calls [tally.repeat], and returns any fault.
type workload struct {
	name string
	run  func(f *brew.Fiber, t *tally) error
}

// A tally counts what a workload has done. An operation is a send, a receive, a
// call, a read, a write, a lock or the start of a fiber.
type tally struct {
	deadline time.Time
	restless bool // it works through the lulls

	batches, operations, panics, cancels atomic.Int64
	logsDue                              atomic.Int64 // panics that brew must log
	finished                             atomic.Bool
}

// repeat runs batch, each time in a scope of its own, until time is up. After
// each it calls check, if that is not nil.
func (t *tally) repeat(f *brew.Fiber, batch, check func() error) error {
	for more := true; more; more = time.Now().Before(t.deadline) {
		if err := f.Scope(batch); err != nil {
			return err
		}
		if check != nil {
			if err := check(); err != nil {
				return err
			}
		}
		t.batches.Add(1)
		f.Sleep(t.lull())
	}
	return nil
}

// lull returns how long to rest. Go seldom polls the network while every core is
// busy, so all workloads but those with sockets rest for the same part of each
// cycle.
func (t *tally) lull() time.Duration {
	const cycle, rest = 200 * time.Millisecond, 50 * time.Millisecond
	if left := time.Until(t.deadline) % cycle; left < rest && !t.restless {
		return left
	}
	return 0
}

func (t *tally) panic() {
	t.panics.Add(1)
	panic(errPlanted)
}

// impatiently calls wait with a deadline so short that it races with the wait's
// end, and reports whether wait returned.
func (t *tally) impatiently(f *brew.Fiber, wait func()) (returned bool) {
	body := func() error {
		wait()
		returned = true
		return nil
	}
	if oneIn(2) {
		_ = f.Timeout(moment(), body) // body cannot fail, so returned says it all
	} else {
		ctx, cancel := context.WithTimeout(context.Background(), moment())
		defer cancel()
		_ = f.WithContext(ctx, body)
	}
	if !returned {
		t.cancels.Add(1)
	}
	return returned
}

// onGoroutine returns a child's body that runs fn on a plain goroutine.
func onGoroutine(fn func(context.Context) error) func(*brew.Fiber) error {
	return func(f *brew.Fiber) error { return f.Blocking(fn) }
}

func moment() time.Duration { return rand.N(50 * time.Microsecond) }

func oneIn(n int) bool { return rand.IntN(n) == 0 }

func expect[T comparable](what string, got, want T) error {
	if got != want {
		return fmt.Errorf("%s: got %v, want %v", what, got, want)
	}
	return nil
}

// A ledger records the fates of the items of a batch, which are numbered from 0.
// Each must have exactly one.
type ledger []atomic.Int32

func (l ledger) record(item int) { l[item].Add(1) }

// balance checks the ledger, and clears it for the next batch.
func (l ledger) balance() error {
	for item := range l {
		if fates := l[item].Swap(0); fates != 1 {
			return fmt.Errorf("item %d was accounted for %d times", item, fates)
		}
	}
	return nil
}
