package swallow

import (
	"context"
	"errors"
	"log"

	b "github.com/brew/brew"
	"github.com/brew/brew/brewvet/testdata/helpers"
)

func contained[T any](f *b.Fiber, queue *b.Chan[T]) (T, error) {
	return b.Contained(f, func() (T, error) {
		v, _ := queue.Recv(f)
		return v, nil
	})
}

func rollsBack(f *b.Fiber, rollBack func()) {
	defer func() {
		if r := recover(); r != nil {
			rollBack()
			panic(r)
		}
	}()
	defer func() { helpers.Rethrow(recover()) }()
	f.Yield()
}

func passesTheCancelOn(f *b.Fiber) {
	defer func() {
		if err, ok := recover().(error); ok && errors.Is(err, b.ErrCanceled) {
			panic(err)
		}
	}()
	f.Yield()
}

func nothingParksUnderIt(f *b.Fiber) {
	f.Yield()
	defer helpers.LogPanic()
	helpers.Safely(func() { helpers.Describe(f) })
	f.Brew(func(f *b.Fiber) error { return f.Scope(f.Cause) })
}

func whereNoCancelReaches(f *b.Fiber) {
	f.Defer(func() {
		defer helpers.LogPanic()
		f.Yield()
	})
	f.Blocking(func(context.Context) error {
		defer helpers.LogPanic()
		return nil
	})
	defer helpers.LogPanic()
	f.Shield(func() error { return f.Scope(f.Cause) })
}

func aroundRun(ctx context.Context) {
	defer helpers.LogPanic()
	b.Run(ctx, func(f *b.Fiber) error { return f.Scope(f.Cause) })
}

func logsAndPanics(f *b.Fiber) {
	defer func() {
		if r := recover(); r != nil {
			log.Panicf("worker: %v", r)
		}
	}()
	f.Yield()
}
