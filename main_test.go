package brew_test

import (
	"testing"

	"go.uber.org/goleak"
)

// ignoreHostEvents leaves out the goroutine that Go's runtime keeps for
// JavaScript events on WebAssembly.
var ignoreHostEvents = goleak.IgnoreAnyFunction("runtime.handleEvent")

func TestMain(m *testing.M) { goleak.VerifyTestMain(m, ignoreHostEvents) }
