package brew

import (
	"errors"
	"slices"

	"github.com/brew/brew/internal/fault"
	"github.com/brew/brew/internal/sched"
)

// Race runs each function on a child fiber, and returns the first success. It cancels
// the other children at that instant. If all fail, Race returns their errors joined. It
// leaves nothing running, and passes a panic on as a panic.
//
// A second function may succeed before it sees the cancel, and Race drops its value.
// If the values need closing, use [RaceWith]. To take an item from one of several
// channels, use [Choose].
func Race[T any](f *Fiber, fns ...func(*Fiber) (T, error)) (T, error) {
	return RaceWith(f, nil, fns...)
}

// RaceWith is [Race] for values that must not be dropped, such as connections. It calls
// discard once with each success that it does not return. That holds even when RaceWith
// fails, panics or is cancelled.
//
// The calls to discard are made on the calling fiber, after every function has ended. A
// nil discard does nothing.
func RaceWith[T any](f *Fiber, discard func(T), fns ...func(*Fiber) (T, error)) (v T, err error) {
	f.core().Enter("Race")
	if len(fns) == 0 {
		panic(fault.Misuse("Race was given no functions; pass at least one"))
	}
	for _, fn := range fns {
		fault.NeedFunc("Race", fn != nil)
	}
	r := race[T]{keepsValues: discard != nil}
	defer func() {
		if len(r.successes) > 0 {
			// If discard parks, a cancel must not lose the winner.
			_ = f.Shield(func() error {
				for _, unused := range slices.Backward(r.successes) {
					defer discard(unused.Value) // a panic of one call does not skip the rest
				}
				return nil
			})
		}
	}()
	var winner Result[T]
	if err := f.Scope(func() error {
		winner = r.run(f, fns)
		return winner.Err
	}); err != nil {
		return v, err
	}
	r.successes = slices.DeleteFunc(r.successes, func(s Result[T]) bool { return s.Index == winner.Index })
	return winner.Value, nil
}

// A race is one call of RaceWith.
type race[T any] struct {
	decided     bool
	keepsValues bool
	successes   []Result[T] // if it keeps values
}

func (r *race[T]) run(f *Fiber, fns []func(*Fiber) (T, error)) Result[T] {
	g := NewGroup[T](f)
	g.core.OnEnd = func(member *sched.Fiber) {
		if m := valuedOf[T](member); m.valid && r.keepsValues {
			r.successes = append(r.successes, Result[T]{Value: m.value, Index: m.index})
		}
		if err := member.Err(); !r.decided && (err == nil || fault.IsPanic(err)) {
			r.decided = true
			g.core.Cancel()
		}
	}
	for _, fn := range fns {
		g.Go(fn)
	}
	errs := make([]error, len(fns))
	for g.Len() > 0 {
		member := g.core.Next(f.core(), "Race")
		first := valuedOf[T](member)
		if err := member.Err(); err != nil && !fault.IsPanic(err) {
			errs[first.index] = err
			continue
		}
		// The race is over, and a later cancel must not lose its result.
		_ = f.Shield(func() error {
			g.core.WaitAll(f.core(), "Race")
			return nil
		})
		for ; member != nil; member = g.core.TryNext() {
			if err := member.Err(); fault.IsPanic(err) {
				g.discard()
				panic(err)
			}
		}
		return Result[T]{Value: first.value, Index: first.index}
	}
	return Result[T]{Err: errors.Join(errs...)}
}
