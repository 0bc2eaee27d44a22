package nopark

import (
	"context"
	"net/http"
	rt "runtime"
	locks "sync"

	"github.com/brew/brew"
	"github.com/brew/brew/brewvet/testdata/helpers"
)

func (c *cache[T]) afterwards(f *brew.Fiber, ready func() bool) {
	defer f.Yield() // want `^deferpark`
	c.mu.Lock()
	for !ready() {
		c.mu.Unlock()
		f.Yield()
		c.mu.Lock()
	}
	c.mu.Unlock()
	f.Yield()
	func() {
		c.mu.Lock()
		defer c.mu.Unlock()
	}()
	f.Yield()
}

func (c *cache[T]) neverParks(f *brew.Fiber, v T, id *brew.Param[int], w http.ResponseWriter) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.items.TrySend(v)
	id.Get(f)
	f.Context()
	f.Brew(func(f *brew.Fiber) error {
		f.Yield()
		return nil
	})
	helpers.Spawn(f, func(f *brew.Fiber) error { return f.Scope(f.Cause) })
	f.Defer(f.Yield)
	f.Contained(func() error { return helpers.Describe(f) })
	w.Header().Set("Etag", "1")
	w.WriteHeader(http.StatusOK)
}

func (c *cache[T]) underOneCondition(f *brew.Fiber, shared bool) {
	if shared {
		c.mu.Lock()
	}
	if shared {
		c.mu.Unlock()
	}
	f.Yield()
}

func (c *cache[T]) releasedIndirectly(f *brew.Fiber) {
	c.mu.Lock()
	c.unlock()
	f.Yield()

	c.mu.Lock()
	unlock := c.mu.Unlock
	unlock()
	f.Yield()

	c.mu.Lock()
	c.yieldUnlocked(f)
	c.mu.Unlock()
}

func (c *cache[T]) yieldUnlocked(f *brew.Fiber) {
	c.mu.Unlock()
	f.Yield()
	c.mu.Lock()
}

func fibersOwnMutex(f *brew.Fiber, mu *brew.Mutex[int], once *locks.Once, gate *brew.Gate) {
	mu.With(f, func(*int) { f.Yield() })
	once.Do(gate.Open)
	f.Blocking(func(context.Context) error {
		rt.LockOSThread()
		defer rt.UnlockOSThread()
		return nil
	})
}

func aroundRun(mu *locks.Mutex) {
	rt.LockOSThread()
	mu.Lock()
	defer mu.Unlock()
	brew.Run(context.Background(), func(f *brew.Fiber) error { return f.Scope(f.Cause) })
}
