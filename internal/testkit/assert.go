package testkit

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/brew/brew"
)

// Equal checks that got is want.
func Equal[T comparable](t testing.TB, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}

// EqualSlices checks that got has the elements of want, in order.
func EqualSlices[T comparable](t testing.TB, got, want []T) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("\n got %#v\nwant %#v", got, want)
	}
}

// NoError checks that err is nil.
func NoError(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Errorf("unexpected error: %v", err)
	}
}

// Is checks that err matches every target.
func Is(t testing.TB, err error, targets ...error) {
	t.Helper()
	for _, target := range targets {
		if !errors.Is(err, target) {
			t.Errorf("error %q does not match %q", err, target)
		}
	}
}

// IsNot checks that err matches no target.
func IsNot(t testing.TB, err error, targets ...error) {
	t.Helper()
	for _, target := range targets {
		if errors.Is(err, target) {
			t.Errorf("error %q should not match %q", err, target)
		}
	}
}

// Recovered calls fn, and returns what it panicked with, or nil.
func Recovered(fn func()) (v any) {
	defer func() { v = recover() }()
	fn()
	return nil
}

// Panics checks that fn panics with an error that matches target, and returns it.
func Panics(t testing.TB, target error, fn func()) error {
	t.Helper()
	v := Recovered(fn)
	err, _ := v.(error)
	if !errors.Is(err, target) {
		t.Errorf("panicked with %v, want an error that matches %q", v, target)
	}
	return err
}

// Misuse checks that fn panics with [brew.ErrMisuse], and that the text mentions
// what it is given.
func Misuse(t testing.TB, mention string, fn func()) {
	t.Helper()
	if err := Panics(t, brew.ErrMisuse, fn); err != nil && !strings.Contains(err.Error(), mention) {
		t.Errorf("%q does not mention %q", err, mention)
	}
}

// IsPanic checks that err is a [*brew.PanicError] with the given value.
func IsPanic(t testing.TB, err error, value any) {
	t.Helper()
	_ = PanicOf(t, err, value)
}

// PanicOf is [IsPanic] that also returns the panic, and never nil.
func PanicOf(t testing.TB, err error, value any) *brew.PanicError {
	t.Helper()
	p, ok := errors.AsType[*brew.PanicError](err)
	if !ok {
		t.Errorf("got %v, want a panic with %v", err, value)
		return new(brew.PanicError)
	}
	Equal(t, p.Value, value)
	return p
}
