package wrongfiber

import (
	"context"
	"slices"
	"time"

	. "github.com/brew/brew"
	"github.com/brew/brew/brewvet/testdata/helpers"
)

func ownFibers(f *Fiber) {
	pause := func(f *Fiber) { f.Yield() }
	spawner := f.Spawner()
	f.Brew(func(f *Fiber) error {
		pause(f)
		spawner.Brew(f, func(f *Fiber) error { return f.Cause() })
		return f.Timeout(time.Second, func() error { return f.Cause() })
	})
}

func takenBeforehand(f *Fiber) {
	ctx, cancel := f.Context(), f.Canceler()
	go func() { cancel(ctx.Err()) }()
	go func(context.Context) {}(f.Context())
	f.Blocking(func(ctx context.Context) error { return ctx.Err() })
	f.Brew(Bind(func(*Fiber, context.Context) error { return nil }, f.Context()))
	go Run(ctx, func(f *Fiber) error { return f.Cause() })
}

func sameFiberCallbacks[T any](f *Fiber, mu *Mutex[T], ready Event[T], items []T) {
	mu.With(f, func(*T) { f.Yield() })
	Wrap(ready, func(T) error { return f.Cause() }).Sync(f)
	f.Defer(f.Yield)
	helpers.Call(func() { f.Yield() })
	helpers.Twice(f, func(*Fiber) { f.Yield() })
	_ = slices.IndexFunc(items, func(T) bool { return f.Cause() != nil })
}

func startsAParameter(f *Fiber, body func(*Fiber) error) error {
	return f.Scope(func() error {
		f.Brew(body)
		return nil
	})
}
