package inbox_test

import (
	"testing"

	"github.com/brew/brew"
	"github.com/brew/brew/internal/testkit"
)

// wantReady checks that e commits at once, with want.
func wantReady[T comparable](t *testing.T, e brew.Event[T], want T) {
	t.Helper()
	if got, ok := e.Poll(); !ok || got != want {
		t.Errorf("Poll gave %v, %v; want %v, true", got, ok, want)
	}
}

// wantNotReady checks that e does not commit at once.
func wantNotReady[T any](t *testing.T, e brew.Event[T]) {
	t.Helper()
	if got, ok := e.Poll(); ok {
		t.Errorf("the event is ready with %v", got)
	}
}

// startWaiting runs wait on a child, and returns once that is parked or has ended.
func startWaiting[T any](f *brew.Fiber, wait func(*brew.Fiber) T, opts ...brew.ChildOption) *brew.Child[T] {
	child := brew.Start(f, func(f *brew.Fiber) (T, error) { return wait(f), nil }, opts...)
	testkit.Settle(f)
	return child
}

// wantJoined checks that child succeeds with want.
func wantJoined[T comparable](t *testing.T, f *brew.Fiber, child *brew.Child[T], want T) {
	t.Helper()
	if got, err := child.Join(f); err != nil || got != want {
		t.Errorf("Join gave %v, %v; want %v, nil", got, err, want)
	}
}

// cancelAndJoin cancels child, and checks that this is what ends it.
func cancelAndJoin[T any](t *testing.T, f *brew.Fiber, child *brew.Child[T]) {
	t.Helper()
	child.Cancel()
	_, err := child.Join(f)
	testkit.Is(t, err, brew.ErrCanceled)
}
