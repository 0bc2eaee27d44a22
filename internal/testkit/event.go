package testkit

import (
	"testing"

	"github.com/brew/brew"
)

// Ready checks that e commits at once, with want.
func Ready[T comparable](t testing.TB, e brew.Event[T], want T) {
	t.Helper()
	if got, ok := e.Poll(); !ok || got != want {
		t.Errorf("Poll gave %v, %v; want %v, true", got, ok, want)
	}
}

// NotReady checks that e does not commit at once.
func NotReady[T any](t testing.TB, e brew.Event[T]) {
	t.Helper()
	if got, ok := e.Poll(); ok {
		t.Errorf("the event is ready with %v", got)
	}
}

// Waiting runs wait on a child, and returns once that is parked or has ended.
func Waiting[T any](f *brew.Fiber, wait func(*brew.Fiber) T, opts ...brew.ChildOption) *brew.Child[T] {
	child := brew.Start(f, func(f *brew.Fiber) (T, error) { return wait(f), nil }, opts...)
	Settle(f)
	return child
}

// Joined checks that child succeeds with want.
func Joined[T comparable](t testing.TB, f *brew.Fiber, child *brew.Child[T], want T) {
	t.Helper()
	if got, err := child.Join(f); err != nil || got != want {
		t.Errorf("Join gave %v, %v; want %v, nil", got, err, want)
	}
}

// CancelAndJoin cancels child, and checks that this is what ends it.
func CancelAndJoin[T any](t testing.TB, f *brew.Fiber, child *brew.Child[T]) {
	t.Helper()
	child.Cancel()
	_, err := child.Join(f)
	Is(t, err, brew.ErrCanceled)
}
