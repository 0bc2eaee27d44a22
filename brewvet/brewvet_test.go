package brewvet_test

import (
	"testing"

	"golang.org/x/tools/go/analysis/analysistest"

	"github.com/brew/brew/brewvet"
)

// The test data is part of this module, so that it compiles against the real
// library. Each file named wrong.go has its nearest correct twins in right.go.
func TestRules(t *testing.T) {
	t.Parallel()
	var patterns []string
	for _, name := range []string{
		"escape", "wrongfiber", "freeze", "nopark", "earlycleanup", "swallow", "unsynced",
		"outcome", "deferpark", "skipped", "outercontext", "discard", "shared", "shardstate",
		"services", "sockets", "ignore", "manual",
	} {
		patterns = append(patterns, "./brewvet/testdata/"+name)
	}
	analysistest.Run(t, "..", brewvet.Analyzer, patterns...)
}

// This test data is a module of its own, so that it can have a dependency.
func TestOtherLibraries(t *testing.T) {
	t.Parallel()
	analysistest.Run(t, "testdata/libraries", brewvet.Analyzer, "./app")
}

func TestSuggestedFixes(t *testing.T) {
	t.Parallel()
	analysistest.RunWithSuggestedFixes(t, "..", brewvet.Analyzer, "./brewvet/testdata/fixes")
}
