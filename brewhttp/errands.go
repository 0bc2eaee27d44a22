package brewhttp

import (
	"errors"
	"sync"
	"sync/atomic"
)

// errands run I/O that may block on goroutines.
type errands struct {
	running  sync.WaitGroup
	panicked atomic.Pointer[any] // by a middleware's writer or body
}

var errErrandPanicked = errors.New("brewhttp: the underlying writer or body panicked")

// start calls work on a goroutine, and then done with its error.
func (e *errands) start(work func() error, done func(error)) {
	e.running.Go(func() {
		err := errErrandPanicked
		defer func() {
			if v := recover(); v != nil {
				e.panicked.Store(&v)
			}
			done(err)
		}()
		err = work()
	})
}

// passPanicOn raises an errand's panic where the middleware expects it.
func (e *errands) passPanicOn() {
	if v := e.panicked.Load(); v != nil {
		panic(*v)
	}
}
