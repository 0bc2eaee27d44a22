package brewkit

import (
	"errors"
	"slices"

	"github.com/brew/brew"
)

// checkpoint comes before new work. It unwinds if a cancel is pending, and lets
// the other fibers run now and then, since the work itself may never park.
func checkpoint(f *brew.Fiber) {
	if f.Cause() != nil {
		f.Yield() // returns in cleanup, which no cancel interrupts
	} else {
		f.Sleep(0)
	}
}

// saysOnly reports whether every branch of err matches target. If target is a
// cancel, no failure is then lost when the fiber unwinds instead of returning err.
func saysOnly(err, target error) bool {
	if custom, ok := err.(interface{ Is(error) bool }); ok && custom.Is(target) {
		return true
	}
	switch err := err.(type) { //nolint:errorlint // this is the unwrapping
	case *brew.PanicError:
		return false
	case interface{ Unwrap() error }:
		return saysOnly(err.Unwrap(), target)
	case interface{ Unwrap() []error }:
		return !slices.ContainsFunc(err.Unwrap(), func(branch error) bool { return !saysOnly(branch, target) })
	}
	return errors.Is(err, target)
}

// isPanic reports whether err is, or wraps, a panic that has been caught.
func isPanic(err error) bool {
	_, ok := errors.AsType[*brew.PanicError](err)
	return ok
}
