package fixes

import (
	"context"

	"github.com/brew/brew"
	"github.com/brew/brew/brewnet"
)

func decides(f *brew.Fiber, undo func()) error {
	return f.Scope(func() (err error) {
		defer func() { // want `outcome`
			if err != nil {
				undo()
			}
		}()
		f.Yield()
		return nil
	})
}

func parksInADefer(f *brew.Fiber, done *brew.Chan[int]) {
	f.Brew(func(f *brew.Fiber) error {
		defer done.Send(f, 1) // want `deferpark`
		return nil
	})
	defer done.Send(f, 2) // want `deferpark`
}

func ignoresItsContext(f *brew.Fiber, given context.Context) {
	f.Blocking(func(context.Context) error { return ping(context.TODO()) })           // want `outercontext`
	f.Blocking(func(own context.Context) error { return ping(context.Background()) }) // want `outercontext`
	f.Blocking(func(context.Context) error { return ping(given) })                    // want `outercontext`
}

func ping(context.Context) error { return nil }

func races(f *brew.Fiber) {
	brew.Race(f, // want `discard`
		func(f *brew.Fiber) (*brewnet.Conn, error) { return brewnet.Dial(f, "tcp", "a:1") },
		func(f *brew.Fiber) (*brewnet.Conn, error) { return brewnet.Dial(f, "tcp", "b:1") })
}
