package brewvet_test

import (
	"testing"

	"golang.org/x/tools/go/analysis/analysistest"

	"github.com/brew/brew/brewvet"
)

// The test data is part of this module, so that it compiles against the real
// library. Each file named wrong.go has its nearest correct twins in right.go.
func TestRules(t *testing.T) {
	var patterns []string
	for _, name := range []string{
		"escape", "wrongfiber", "freeze", "nopark", "earlycleanup", "swallow", "unsynced",
		"sockets", "ignore", "manual",
	} {
		patterns = append(patterns, "./brewvet/testdata/"+name)
	}
	analysistest.Run(t, "..", brewvet.Analyzer, patterns...)
}

func TestSuggestedFixes(t *testing.T) {
	analysistest.RunWithSuggestedFixes(t, "..", brewvet.Analyzer, "./brewvet/testdata/fixes")
}
