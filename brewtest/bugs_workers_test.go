package brewtest_test

// Programs whose bugs come from how workers interleave. Each has its fix.

import (
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/brew/brew"
)

// inParallel runs each function on a worker of its own, and waits for them all.
func inParallel(f *brew.Fiber, fns ...func(*brew.Fiber) error) error {
	return f.Scope(func() error {
		for _, fn := range fns {
			f.Go(fn, brew.Thread())
		}
		return nil
	})
}

func read[T any](f *brew.Fiber, m *brew.Mutex[T]) (v T) {
	m.With(f, func(held *T) { v = *held })
	return v
}

func write[T any](f *brew.Fiber, m *brew.Mutex[T], v T) {
	m.With(f, func(held *T) { *held = v })
}

// Two deposits each read the balance, and then write it.
func lostUpdate(f *brew.Fiber, fixed bool) error {
	balance := brew.NewMutex(0)
	deposit := func(f *brew.Fiber) error {
		if fixed {
			balance.With(f, func(n *int) { *n += 10 })
		} else {
			write(f, balance, read(f, balance)+10)
		}
		return nil
	}
	if err := inParallel(f, deposit, deposit); err != nil {
		return err
	}
	if n := read(f, balance); n != 20 {
		return fmt.Errorf("the balance is %d after two deposits of 10", n)
	}
	return nil
}

// Transfers lock the payer and then the payee.
func lockOrder(f *brew.Fiber, fixed bool) error {
	accounts := []*brew.Mutex[int]{brew.NewMutex(100), brew.NewMutex(100)}
	transfer := func(from, to, amount int) func(*brew.Fiber) error {
		if fixed && from > to {
			from, to, amount = to, from, -amount
		}
		return func(f *brew.Fiber) error {
			accounts[from].With(f, func(payer *int) {
				accounts[to].With(f, func(payee *int) {
					*payer -= amount
					*payee += amount
				})
			})
			return nil
		}
	}
	return inParallel(f, transfer(0, 1, 10), transfer(1, 0, 5))
}

// A signal that is dropped unless the consumer is already waiting for it.
func missedSignal(f *brew.Fiber, fixed bool) error {
	capacity := 0
	if fixed {
		capacity = 1
	}
	pending := brew.NewMutex(0)
	signal := brew.NewChan[struct{}](capacity)
	consume := func(f *brew.Fiber) error {
		for read(f, pending) == 0 {
			signal.Recv(f)
		}
		return nil
	}
	produce := func(f *brew.Fiber) error {
		write(f, pending, 1)
		signal.TrySend(struct{}{})
		return nil
	}
	return inParallel(f, consume, produce)
}

// A publisher checks that the feed is open, and then sends on it.
func sendAfterClose(f *brew.Fiber, fixed bool) error {
	feed := brew.NewChan[string](1)
	closed := brew.NewMutex(false)
	publish := func(f *brew.Fiber) error {
		if fixed {
			closed.With(f, func(closed *bool) {
				if !*closed {
					feed.Send(f, "news")
				}
			})
		} else if !read(f, closed) {
			feed.Send(f, "news")
		}
		return nil
	}
	shut := func(f *brew.Fiber) error {
		write(f, closed, true)
		feed.Close()
		return nil
	}
	return inParallel(f, publish, shut)
}

// A lock-free stack compares only its top, which may have gone and come back. It
// takes a long pause of one worker, at one step in many.
func reusedNode(f *brew.Fiber, fixed bool) error {
	type top struct{ node, version int }
	var (
		head  = brew.NewMutex(top{node: 1})
		below = [...]*brew.Mutex[int]{1: brew.NewMutex(2), 2: brew.NewMutex(3), 3: brew.NewMutex(0)}
		taken [4]atomic.Bool
	)
	swap := func(f *brew.Fiber, old top, node int) (swapped bool) {
		head.With(f, func(now *top) {
			if swapped = now.node == old.node && (!fixed || now.version == old.version); swapped {
				*now = top{node, now.version + 1}
			}
		})
		return swapped
	}
	pop := func(f *brew.Fiber) int {
		for {
			if old := read(f, head); swap(f, old, read(f, below[old.node])) {
				taken[old.node].Store(true)
				return old.node
			}
		}
	}
	push := func(f *brew.Fiber, node int) {
		taken[node].Store(false)
		for done := false; !done; {
			old := read(f, head)
			write(f, below[node], old.node)
			done = swap(f, old, node)
		}
	}
	err := inParallel(f,
		func(f *brew.Fiber) error {
			pop(f)
			return nil
		},
		func(f *brew.Fiber) error {
			first := pop(f)
			pop(f)
			push(f, first)
			return nil
		})
	if taken[read(f, head).node].Load() {
		return errors.New("a node that is in use is on the free list")
	}
	return err
}

// An audit adds two accounts up one at a time, and reads them again if the total
// is wrong. It is fooled only if transfers get into both attempts.
func tornAudit(f *brew.Fiber, fixed bool) error {
	checking, savings := brew.NewMutex(100), brew.NewMutex(100)
	both := func(f *brew.Fiber, fn func(checking, savings *int)) {
		checking.With(f, func(c *int) { savings.With(f, func(s *int) { fn(c, s) }) })
	}
	save := func(f *brew.Fiber) error {
		for range 3 {
			both(f, func(c, s *int) { *c, *s = *c-10, *s+10 })
		}
		return nil
	}
	audit := func(f *brew.Fiber) error {
		total := 0
		for attempt := 0; attempt < 2 && total != 200; attempt++ {
			if fixed {
				both(f, func(c, s *int) { total = *c + *s })
			} else {
				total = read(f, checking) + read(f, savings)
			}
		}
		if total != 200 {
			return fmt.Errorf("the audit found %d, twice", total)
		}
		return nil
	}
	return inParallel(f, audit, save)
}
