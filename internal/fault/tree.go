package fault

// This file asks questions about trees of wrapped errors.

import (
	"errors"
	"reflect"
	"slices"
)

// SaysOnly reports whether each branch of err wraps one of causes, so that no panic
// or other failure stands beside them. A nil cause matches nothing.
func SaysOnly(err error, causes ...error) bool {
	return everyBranch(err, func(e error) bool {
		return slices.ContainsFunc(causes, func(cause error) bool { return cause != nil && is(e, cause) })
	})
}

// Branches returns the errors that err wraps. A panic is more than its value,
// so it counts as wrapping none.
func Branches(err error) []error {
	defer surviveMethod()
	if IsPanic(err) {
		return nil
	}
	switch err := err.(type) { //nolint:errorlint // this is the unwrapping
	case interface{ Unwrap() []error }:
		return err.Unwrap()
	case interface{ Unwrap() error }:
		return []error{err.Unwrap()}
	}
	return nil
}

// surviveMethod stops the panic of an error's method, which a nil pointer in an
// error often has. Such an error then wraps and matches nothing.
func surviveMethod() { _ = recover() }

// everyBranch reports whether matches holds somewhere along each branch of the
// tree of wrapped errors below err.
func everyBranch(err error, matches func(error) bool) bool {
	if err == nil || matches(err) {
		return err != nil
	}
	below := Branches(err)
	return len(below) > 0 && !slices.ContainsFunc(below, func(e error) bool { return !everyBranch(e, matches) })
}

// AnyNode reports whether matches holds anywhere in the tree of wrapped errors below err.
func AnyNode(err error, matches func(error) bool) bool {
	return err != nil && (matches(err) || slices.ContainsFunc(Branches(err), func(e error) bool { return AnyNode(e, matches) }))
}

// Same is ==, extended to the types that cannot be compared.
func Same(a, b error) bool {
	if reflect.TypeOf(a) != reflect.TypeOf(b) {
		return false
	}
	if reflect.ValueOf(a).Comparable() && reflect.ValueOf(b).Comparable() {
		return a == b //nolint:errorlint // identity is the point
	}
	return reflect.DeepEqual(a, b)
}

// Within returns a test for the errors in the tree below root.
func Within(root error) func(error) bool {
	keys := map[error]bool{}
	var others []error
	AnyNode(root, func(err error) bool {
		if reflect.ValueOf(err).Comparable() {
			keys[err] = true
		} else {
			others = append(others, err)
		}
		return false
	})
	return func(err error) bool {
		if reflect.ValueOf(err).Comparable() {
			return keys[err]
		}
		return slices.ContainsFunc(others, func(other error) bool { return Same(err, other) })
	}
}

// is reports whether err itself, apart from what it wraps, matches target.
func is(err, target error) bool {
	defer surviveMethod()
	custom, ok := err.(interface{ Is(error) bool })
	return ok && custom.Is(target) || Same(err, target)
}

// Matches is [errors.Is], except that it does not look inside a panic.
func Matches(err, target error) bool {
	return AnyNode(err, func(e error) bool { return is(e, target) })
}

// Without returns err without part, if err is part or an [errors.Join] of it.
func Without(err, part error) error {
	if Same(err, part) {
		return nil
	}
	if reflect.TypeOf(err) != joinType {
		return err
	}
	return Join(slices.DeleteFunc(slices.Clone(Branches(err)), func(branch error) bool { return Same(branch, part) }))
}

var joinType = reflect.TypeOf(errors.Join(ErrClosed))

// Join is errors.Join, except that a lone error stays itself.
func Join(errs []error) error {
	if len(errs) == 1 {
		return errs[0]
	}
	return errors.Join(errs...)
}
