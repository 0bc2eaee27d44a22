package nopark

import (
	"encoding/json"
	"net/http"
	rt "runtime"
	locks "sync"

	"github.com/brew/brew"
	"github.com/brew/brew/brewvet/testdata/helpers"
)

type cache[T any] struct {
	locks.RWMutex
	mu    locks.Mutex
	items *brew.Chan[T]
}

func (c *cache[T]) lock() { c.mu.Lock() }

func (c *cache[T]) unlock() { c.mu.Unlock() }

func (c *cache[T]) between(f *brew.Fiber, v T) {
	c.mu.Lock()
	c.items.Send(f, v) // want `nopark: brew.Chan.Send parks after c.mu.Lock: .* brew.Mutex`
	c.mu.Unlock()
}

func (c *cache[T]) toTheEnd(f *brew.Fiber, fill func(*brew.Fiber)) {
	c.RLock()
	defer c.RUnlock()
	helpers.Pause(f) // want `helpers.Pause -> brew.Fiber.Sleep parks after c.RLock`
	fill(f)          // want `fill parks`
	yield := f.Yield
	yield()                    // want `brew.Fiber.Yield parks`
	for range c.items.All(f) { // want `All parks`
	}
	f.Contained(func() error { // want `brew.Fiber.Contained -> .* parks`
		f.Yield()
		return nil
	})
}

func (c *cache[T]) onOnePath(f *brew.Fiber, hit bool) {
	c.mu.Lock()
	if hit {
		c.mu.Unlock()
		return
	}
	f.Yield() // want `parks after c.mu.Lock`
	c.mu.Unlock()
}

func (c *cache[T]) oneOfTwo(f *brew.Fiber) {
	c.mu.Lock()
	c.Lock()
	c.Unlock()
	f.Yield() // want `parks after c.mu.Lock`
	c.mu.Unlock()
}

func (c *cache[T]) throughHelpers(f *brew.Fiber) {
	c.lock()
	f.Yield() // want `parks after c.lock`
	c.unlock()
	helpers.WithLock(&c.mu, func() { f.Yield() }) // want `parks while helpers.WithLock holds a lock`
}

func handler(f *brew.Fiber, mu locks.Locker, w http.ResponseWriter, r *http.Request) {
	mu.Lock()
	defer mu.Unlock()
	json.NewEncoder(w).Encode(1)        // want `json.NewEncoder -> w.Write parks`
	json.NewDecoder(r.Body).Decode(nil) // want `json.NewDecoder -> r.Body.Read parks`
}

func inOnce(f *brew.Fiber, once *locks.Once) {
	once.Do(func() { f.Sleep(1) }) // want `parks while sync.Once.Do holds a lock`
	once.Do(f.Yield)               // want `parks while sync.Once.Do holds a lock`
	locks.OnceValue(func() int {   // want `parks while sync.OnceValue holds a lock`
		return brew.Always(1).Sync(f)
	})
}

func lockedThread(f *brew.Fiber) {
	rt.LockOSThread() // want `runtime.LockOSThread on a fiber .* f.Blocking`
	helpers.Pin()     // want `helpers.Pin -> runtime.LockOSThread on a fiber`
}

func (c *cache[T]) deferredInside(f *brew.Fiber, v T) {
	defer c.items.Send(f, v) // want `^deferpark`
	c.mu.Lock()
	defer c.mu.Unlock()
	defer c.items.Send(f, v) // want `brew.Chan.Send parks after c.mu.Lock` `^deferpark`
}
