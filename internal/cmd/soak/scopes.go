package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync/atomic"

	"github.com/brew/brew"
)

// A nursery starts families of fibers, which share a mutex and a semaphore.
type nursery struct {
	*tally
	permits *brew.Semaphore
	locked  brew.Mutex[int64] // counts updates

	updates, started, cleaned atomic.Int64
}

// scopes ends families of busy fibers by a panic, a timeout or a cancel from
// outside. Every cleanup must run once, before the family's scope returns, and no
// permit or update may be lost.
func scopes(f *brew.Fiber, t *tally) error {
	const families, permits = 30, 2
	n := &nursery{tally: t, permits: brew.NewSemaphore(permits)}
	return t.repeat(f, func() error {
		for range families {
			if err := n.endFamily(f); err != nil {
				return err
			}
			if err := expect("cleanups", n.cleaned.Load(), n.started.Load()); err != nil {
				return err
			}
		}
		return nil
	}, func() error {
		free := 0
		for n.permits.TryAcquire() {
			free++
		}
		for range free {
			n.permits.Release()
		}
		var updates int64
		n.locked.With(f, func(v *int64) { updates = *v })
		return errors.Join(expect("free permits", free, permits), expect("updates", updates, n.updates.Load()))
	})
}

// endFamily starts a family, ends it in a random way, and checks the result.
func (n *nursery) endFamily(f *brew.Fiber) error {
	// family runs until it is ended, which trigger may see to.
	family := func(trigger func()) func() error {
		return func() error {
			for range 4 {
				n.start(f, 1)
			}
			f.Yield()
			trigger()
			f.Select()
			return nil
		}
	}
	var err, want error
	switch rand.IntN(4) {
	case 0:
		want = context.DeadlineExceeded
		err = f.Timeout(moment(), family(f.Yield))
	case 1:
		want = brew.ErrCanceled
		err = f.Scope(family(func() { go f.Canceler()(nil) }))
	case 2:
		want = errPlanted
		err = f.Contained(family(n.panic))
	default:
		want = errPlanted
		err = f.Contained(family(func() {
			f.Go(func(*brew.Fiber) error {
				n.panic()
				return nil
			})
		}))
	}
	if !errors.Is(err, want) {
		return errors.Join(fmt.Errorf("a family did not end with %q", want.Error()), err)
	}
	return nil
}

// start starts a fiber that works until it is cancelled, and that many
// generations below it.
func (n *nursery) start(f *brew.Fiber, generations int) {
	var placed brew.ChildOption
	if oneIn(50) {
		placed = brew.Thread()
	}
	n.started.Add(1)
	n.operations.Add(1)
	f.Brew(func(f *brew.Fiber) error {
		f.Defer(func() {
			f.Yield()
			n.cleaned.Add(1)
			n.cancels.Add(1)
		})
		if generations > 0 {
			n.start(f, generations-1)
		}
		for range 3 {
			n.update(f)
		}
		f.Select()
		return nil
	}, placed)
}

func (n *nursery) update(f *brew.Fiber) {
	n.permits.Acquire(f)
	defer n.permits.Release()
	n.locked.With(f, func(v *int64) {
		before := *v
		f.Yield()
		*v = before + 1
		n.updates.Add(1)
	})
	n.operations.Add(2)
}
