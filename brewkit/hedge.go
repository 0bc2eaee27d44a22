package brewkit

import (
	"time"

	"github.com/brew/brew"
)

// Hedge is [brew.RaceWith] with a staggered start. It calls the first function at
// once, and each later one delay after the one before it, or as soon as any fails.
// Several may take effect, so hedge only what is safe to repeat.
//
// It returns the first success once the others have been cancelled and have
// ended, or else all the errors joined. A success that is not returned goes to
// discard, which may be nil. A panic is passed on as a panic.
func Hedge[T any](f *brew.Fiber, delay time.Duration, discard func(T), fns ...func(*brew.Fiber) (T, error)) (T, error) {
	if len(fns) == 0 {
		panic(misuse("Hedge was given no functions; pass at least one"))
	}
	started := make([]brew.Gate, len(fns))
	failures := brew.NewChan[struct{}](len(fns)) // each one starts one more function
	racers := make([]func(*brew.Fiber) (T, error), len(fns))
	for i, fn := range fns {
		needFunc("Hedge", fn != nil)
		racers[i] = func(f *brew.Fiber) (T, error) {
			if i > 0 {
				started[i-1].Wait(f)
				f.Select(failures.RecvEvent().Into(nil), brew.After(delay).Into(nil))
				checkpoint(f) // the race may have ended since this fiber was woken
			}
			started[i].Open()
			f.Finally(func(err error) error {
				if err != nil {
					failures.TrySend(struct{}{})
				}
				return nil
			})
			return fn(f)
		}
	}
	return brew.RaceWith(f, discard, racers...)
}
