package inbox_test

import (
	"errors"
	"testing"

	"github.com/brew/brew/inbox"
	"github.com/brew/brew/internal/testkit"
)

func TestMain(m *testing.M) { testkit.Main(m) }

var (
	errFirst  = errors.New("the first failure")
	errSecond = errors.New("the second failure")
	errWhy    = errors.New("the reason to cancel")
)

// eachPolicy runs test once with each policy.
func eachPolicy(t *testing.T, test func(t *testing.T, policy inbox.WhenFull)) {
	t.Helper()
	t.Run("DropNewest", func(t *testing.T) { test(t, inbox.DropNewest) })
	t.Run("DropOldest", func(t *testing.T) { test(t, inbox.DropOldest) })
}
