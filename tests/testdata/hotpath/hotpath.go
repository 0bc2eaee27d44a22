// Package hotpath makes the calls whose inlining is tested.
package hotpath

import (
	"github.com/brew/brew"
	"github.com/brew/brew/inbox"
)

// Use calls each once.
func Use(f *brew.Fiber, c *brew.Chan[int], g *brew.Gate, b *inbox.Inbox[int]) {
	v, _ := c.Recv(f)
	c.Send(f, v)
	f.Select(c.SendEvent(v).Into(nil), c.RecvEvent().Then(func(n int) { v = n }))
	f.Yield()
	f.Sleep(1)
	g.Wait(f)
	b.Post(v)
	b.SendEvent(v).Sync(f)
}

// Children starts and joins children.
func Children(f *brew.Fiber, fn func(*brew.Fiber) (int, error)) {
	_, _ = brew.Start(f, fn).Join(f)
	g := brew.NewGroup[int](f)
	g.Go(fn)
	_, _ = g.WaitAll(f)
}
