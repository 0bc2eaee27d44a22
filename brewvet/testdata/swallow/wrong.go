package swallow

import (
	"fmt"

	b "github.com/brew/brew"
	"github.com/brew/brew/brewvet/testdata/helpers"
)

func intoAnError[T any](f *b.Fiber, queue *b.Chan[T]) (v T, err error) {
	defer func() {
		if r := recover(); r != nil { // want `swallow: this recover would swallow a cancel of brew.Chan.Recv; use f.Contained`
			err = fmt.Errorf("%v", r)
		}
	}()
	v, _ = queue.Recv(f)
	return v, nil
}

func inAHelper(f *b.Fiber) {
	defer helpers.LogPanic() // want `a cancel of helpers.Pause -> brew.Fiber.Sleep`
	helpers.Pause(f)
}

type guard struct{}

func (guard) catch() { recover() }

func asAMethodValue(f *b.Fiber, handle func(*b.Fiber) error) error {
	catch := guard{}.catch
	defer catch() // want `a cancel of handle`
	return handle(f)
}

func aroundACallback(f *b.Fiber) {
	helpers.Safely(func() { f.Yield() }) // want `the recover in helpers.Safely would swallow a cancel`
}

func inANestedScope(f *b.Fiber) error {
	return f.Timeout(1, func() error {
		defer func() { _ = recover() }() // want `would swallow a cancel`
		f.Yield()
		return nil
	})
}
