package brewkit

import (
	"fmt"

	"github.com/brew/brew"
)

// misuse returns the error to panic with when a caller breaks a rule.
func misuse(format string, args ...any) error {
	return fmt.Errorf("%w: %s", brew.ErrMisuse, fmt.Sprintf(format, args...))
}

// needFunc panics unless ok, which says that op was given its function.
func needFunc(op string, ok bool) {
	if !ok {
		panic(misuse("%s was given a nil function; pass one to call", op))
	}
}
