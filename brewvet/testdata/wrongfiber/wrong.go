package wrongfiber

import (
	"context"
	"net/http"
	"sync"
	"time"

	. "github.com/brew/brew"
	"github.com/brew/brew/brewvet/testdata/helpers"
)

func inChildren(f *Fiber) {
	f.Brew(func(child *Fiber) error {
		return child.Scope(func() error {
			f.Yield() // want `wrongfiber: f is an outer fiber`
			return nil
		})
	})
	body := func(*Fiber) error {
		return f.Cause() // want `f is an outer fiber`
	}
	helpers.Spawn(f, body)
	racers := []func(*Fiber) (int, error){
		func(*Fiber) (int, error) { return 0, f.Cause() }, // want `f is an outer fiber`
	}
	Race(f, racers...)
}

func generic[T any](f *Fiber, queues []*Chan[T]) {
	Map(f, 2, queues, func(_ *Fiber, queue *Chan[T]) (T, error) {
		v, _ := queue.Recv(f) // want `f is an outer fiber`
		return v, nil
	})
}

func onGoroutines(f *Fiber, wg *sync.WaitGroup) {
	Blocking(f, func(context.Context) (int, error) {
		return 0, f.Context().Err() // want `f belongs to a fiber, and this code runs on a plain goroutine`
	})
	go func() {
		f.Yield() // want `plain goroutine`
	}()
	wg.Go(func() { f.Yield() })                       // want `plain goroutine`
	time.AfterFunc(time.Second, func() { f.Yield() }) // want `plain goroutine`
	helpers.Async(func() { f.Yield() })               // want `plain goroutine`
	block := f.Blocking
	block(func(context.Context) error { return f.Cause() }) // want `plain goroutine`
}

func handedOver(f *Fiber) {
	go helpers.Pause(f)                                         // want `f belongs to this fiber, and is handed`
	go f.Sleep(time.Second)                                     // want `f.Sleep belongs to this fiber`
	go func(f *Fiber) { f.Yield() }(f)                          // want `f belongs to this fiber`
	helpers.Async(f.Yield)                                      // want `f.Yield belongs to this fiber`
	f.Brew(Bind(func(_, outer *Fiber) error { return nil }, f)) // want `f belongs to this fiber`
}

func inDisguise(f *Fiber, queue *Chan[int]) {
	sleep := f.Sleep
	pause := func() { f.Yield() }
	items := queue.All(f)
	f.Brew(func(*Fiber) error {
		sleep(time.Second) // want `sleep uses an outer fiber`
		pause()            // want `pause uses an outer fiber`
		for range items {  // want `items uses an outer fiber`
		}
		return nil
	})
}

func inAHandler(f *Fiber, mux *http.ServeMux) {
	mux.Handle("/", http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		f.Yield() // want `runs on a plain goroutine`
	}))
}
