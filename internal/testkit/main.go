package testkit

import (
	"testing"

	"go.uber.org/goleak"
)

// Main runs a package's tests, and fails if they leave a goroutine behind, apart
// from the one that Go's runtime keeps for JavaScript events on WebAssembly.
func Main(m *testing.M) { goleak.VerifyTestMain(m, goleak.IgnoreAnyFunction("runtime.handleEvent")) }
